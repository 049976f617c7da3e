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
