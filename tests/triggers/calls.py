"""Calls as the tests' tables write them."""

from substrate.triggers.calls import finishing, read_call
from substrate.triggers.checks import compile_checks
from substrate.triggers.judging import Surroundings, judge, record

ROOT = "/srv/shop"


def call_of(written):
    """A command, `finish`, or a path with the text that is added there."""
    if isinstance(written, list | tuple):
        return read_call("Edit", {"file_path": written[0], "new_string": written[1]}, ROOT)
    if written.startswith("finish"):
        return finishing(written.removeprefix("finish"), ROOT)
    return read_call("Bash", {"command": written}, ROOT)


def verdict(checks, call, *, after=(), branch="topic", scope=()):
    """What is wrong, or "followed", or None."""
    compiled, surroundings = compile_checks([(checks, scope)]), Surroundings(ROOT, branch)
    for earlier in after:
        record(compiled, call_of(earlier), surroundings)
    return next((each.breach or "followed" for each in judge(compiled, call_of(call), surroundings)), None)
