"""Homes that are not the user's: the demo's, and that of the synthetic sample."""

import json
import os
from pathlib import Path

from substrate.home.files import read_state, write_private
from substrate.home.folder import Home, cache_folder
from substrate.model.ids import fingerprint
from substrate.model.version import __version__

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
    return enter(_home(), SUBSTRATE_IDENTITY=IDENTITY, SUBSTRATE_PROJECT="*")


def story() -> str:
    return Path(__file__).with_name("sample.yaml").read_text(encoding="utf-8")


def is_built() -> bool:
    """To its end, and by this release."""
    return read_state(_home().path / "sample.json") == _edition()


def mark_built() -> None:
    write_private(_home().path / "sample.json", json.dumps(_edition()))


def _home() -> Home:
    """It can be built again, so it lives with the downloads."""
    return Home(cache_folder() / IDENTITY)


def _edition() -> dict[str, str]:
    return {"edition": fingerprint(story(), __version__)}
