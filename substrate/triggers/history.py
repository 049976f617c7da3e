"""What has happened in a checkout, as far as required steps go."""

CHANGED, RESTORED, RAN, PASSED = "changed", "restored", "ran", "passed"
"""A file changed, git took its changes back, a step ran without failing, or a call that needs a step went through."""


class Happening:
    def __init__(self, kind: str, what: str, session: str, at: float) -> None:
        # `what` is the file's path, or the label of the step or the check. No command is kept.
        self.kind, self.what, self.session, self.at = kind, what, session, at


def latest(happenings: list[Happening]) -> list[Happening]:
    """Only a session's last of each sort can matter, so the others may go."""
    last = {(each.kind, each.what, each.session): n for n, each in enumerate(happenings)}
    return [happenings[n] for n in sorted(last.values())]
