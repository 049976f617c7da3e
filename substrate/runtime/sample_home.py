"""Homes that are not the user's: the demo's, and that of the synthetic sample."""

import os

from substrate.runtime.home import Home, cache_folder

IDENTITY = "synthetic-sample"
_KEPT_VARIABLES = ("SUBSTRATE_CACHE", "SUBSTRATE_MAVEN_MIRROR")


def enter(home: Home, **variables: str) -> Home:
    """Point this process and its children at a home, with no setting of the user's left to lead elsewhere."""
    for name in list(os.environ):
        if name.startswith("SUBSTRATE_") and name not in _KEPT_VARIABLES:
            del os.environ[name]
    os.environ.update(variables, SUBSTRATE_HOME=str(home.path))
    return home


def enter_sample() -> Home:
    """It can be built again, so it lives with the downloads."""
    return enter(Home(cache_folder() / IDENTITY), SUBSTRATE_IDENTITY=IDENTITY, SUBSTRATE_PROJECT="*")
