"""What tells whether the service's caches of an identity are current. Every write keeps it on the identity's node."""

from typing import NamedTuple


class CopyVersion(NamedTuple):
    """Of the vectors. Within an epoch no chunk leaves its space, and each change raises the stamp."""

    epoch: str | None
    stamp: int


class Versions(NamedTuple):
    """The `versions` fragment."""

    catalog: str | None
    epoch: str | None
    stamp: int

    @property
    def of_vectors(self) -> CopyVersion:
        return CopyVersion(self.epoch, self.stamp)
