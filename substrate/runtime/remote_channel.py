"""Release 0.1 loads this at its first call to a remote service."""

from substrate.transport.remote_channel import RemoteChannel

__all__ = ["RemoteChannel"]
