"""The one error that the product raises."""

RETRYABLE = frozenset({"STARTING", "DATABASE_UNAVAILABLE", "SERVICE_UNAVAILABLE", "RATE_LIMITED"})


class SubstrateError(Exception):
    """A refusal or a failure. `code` is stable; `message` names the cause and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    @property
    def retryable(self) -> bool:
        """Whether the same call may succeed in a moment."""
        return self.code in RETRYABLE

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Download(str):
    """A line of progress that tells of a download, which not every caller can wait for."""


class DownloadingError(SubstrateError):
    pass


def starting(phase: str, remedy: str) -> SubstrateError:
    error = DownloadingError if isinstance(phase, Download) else SubstrateError
    return error("STARTING", f"{phase}; {remedy}")
