"""Identity Substrate: memory and identity for AI agents. Only the names in `__all__` are public."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from substrate.api import Substrate
    from substrate.model.errors import SubstrateError
    from substrate.model.version import __version__

__all__ = ["Substrate", "SubstrateError", "__version__"]
_HOMES = {"Substrate": "api", "SubstrateError": "model.errors", "__version__": "model.version"}


def __getattr__(name: str) -> object:
    # Hooks import this package on every event, so nothing loads until it is asked for.
    if name not in _HOMES:
        raise AttributeError(f"module 'substrate' has no attribute {name!r}")
    return getattr(__import__(f"substrate.{_HOMES[name]}", fromlist=[name]), name)
