"""What the caller's side keeps in the home to stay quick. All of it can be made again. Hooks import this module."""

import os
import time

from substrate.home.files import file_name, read_state, to_json, write_private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")

# A local service drops a list when it changes. A remote one cannot.
_LIST_SECONDS = 300
_ANSWERS = 2000
# An answer that may go out of date unseen is kept for this many times as long as it took.
_THRIFT = 100


def cited_files(home: str, identity: str, checkout: str) -> list[str] | None:
    stored = read_state(_list_path(home, identity, checkout))
    fresh = 0 <= time.time() - stored.get("at", 0) < _LIST_SECONDS
    return stored.get("paths") if fresh else None


def keep_cited_files(home: str, identity: str, checkout: str, paths: list[str]) -> None:
    _write(_list_path(home, identity, checkout), {"at": time.time(), "paths": paths})


def drop_cited_files(home: str, identity: str) -> None:
    _empty(os.path.dirname(_list_path(home, identity, "")))


def drop_answers(home: str) -> None:
    _empty(os.path.join(home, "citations"))


class Answers:
    """What git and the parser said of one checkout, so that neither is started twice for one question."""

    def __init__(self, home: str, checkout: str) -> None:
        self._path = os.path.join(home, "citations", file_name(checkout) + ".json")
        self._known: dict[str, Any] | None = None
        self._changed = False

    def get(self, question: "tuple[object, ...]", answer: "Callable[[], T]", *, lasting: bool = True) -> "T":
        """The question must name all that a `lasting` answer depends on."""
        if self._known is None:
            self._known = read_state(self._path)
        key, started = file_name(*question), time.time()
        known = self._known.get(key)
        if not isinstance(known, list) or len(known) != 2 or (known[1] and known[1] < started):
            value = answer()
            ended = time.time()
            self._known.pop(key, None)
            known = self._known[key] = [value, 0 if lasting else ended + _THRIFT * (ended - started)]
            self._changed = True
        found: T = known[0]
        return found

    def save(self) -> None:
        if self._changed and self._known:
            self._known, self._changed = dict(list(self._known.items())[-_ANSWERS:]), False
            _write(self._path, self._known)


def _list_path(home: str, identity: str, checkout: str) -> str:
    return os.path.join(home, "cited-files", file_name(identity), file_name(checkout) + ".json")


def _write(path: str, value: object) -> None:
    try:  # noqa: SIM105 (importing contextlib would slow every hook)
        write_private(path, to_json(value), durable=False)
    except OSError:
        pass


def _empty(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)
