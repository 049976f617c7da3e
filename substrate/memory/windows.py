"""Valid time."""

from substrate.model.errors import SubstrateError


def require_window(valid_from: str, valid_until: str) -> None:
    if valid_until <= valid_from:
        raise SubstrateError(
            "INVALID_WINDOW",
            f"valid_until ({valid_until}) must be after valid_from ({valid_from}); for what is already over, give both",
        )
