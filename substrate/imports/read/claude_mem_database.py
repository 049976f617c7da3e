"""claude-mem's SQLite database, read only. Like a ZIP it counts as a folder, with a file for each project."""

import io
import json
import sqlite3
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

TABLE_FIELD = "claude_mem_table"
_TABLES = ("observations", "session_summaries", "user_prompts")
_BYTES_A_ROW = 1000
_OBSERVER = "observer-sessions"
"""The project of the sessions that claude-mem runs itself, on the output of every tool call."""


def projects_in(path: Path) -> dict[str, int] | None:
    """About how many bytes each project has, or None for any other kind of file."""
    with path.open("rb") as file:
        if file.read(16) != b"SQLite format 3\0":
            return None
    sizes = Counter[str]()
    with closing(_open(path)) as database:
        queries = _queries(database)
        for query in queries.values():
            for project, count in database.execute(f"SELECT own_project, count(*) FROM ({query}) GROUP BY 1"):
                sizes[project] += count * _BYTES_A_ROW
    del sizes[_OBSERVER]
    return dict(sorted(sizes.items())) if queries else None


def open_rows(path: Path, project: str) -> io.BufferedReader:
    """As JSON Lines."""
    return io.BufferedReader(_Stream(_lines(path, project)))


def _open(path: Path) -> sqlite3.Connection:
    # An import reads ahead on another thread.
    database = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
    database.text_factory = lambda raw: raw.decode(errors="replace")
    database.row_factory = sqlite3.Row
    return database


def _queries(database: sqlite3.Connection) -> dict[str, str]:
    """For each table that it has, all rows with their `own_project`. Its columns have changed between versions."""
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if not tables >= {"observations", "sdk_sessions"}:
        return {}
    queries = {}
    for table in (table for table in _TABLES if table in tables):
        columns = {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])}
        name = "coalesce(merged_into_project, project)" if "merged_into_project" in columns else "project"
        if table == "user_prompts":
            session = "content_session_id" if "content_session_id" in columns else "claude_session_id"
            name = f"(SELECT project FROM sdk_sessions s WHERE s.{session} = user_prompts.{session})"
        # A worktree is called PROJECT/WORKTREE.
        own = f"coalesce(nullif(substr({name}, 1, instr({name} || '/', '/') - 1), ''), 'unknown-project')"
        queries[table] = f"SELECT *, {own} AS own_project FROM {table}"
    return queries


def _lines(path: Path, project: str) -> Generator[bytes, None, None]:
    with closing(_open(path)) as database:
        for table, query in _queries(database).items():
            for row in database.execute(f"SELECT * FROM ({query}) WHERE own_project = ? ORDER BY id", [project]):
                yield json.dumps({TABLE_FIELD: table} | dict(row), default=_text).encode() + b"\n"


def _text(blob: bytes) -> str:
    return blob.decode(errors="replace")


class _Stream(io.RawIOBase):
    def __init__(self, lines: Generator[bytes, None, None]) -> None:
        self._lines, self._rest, self._position = lines, memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._lines, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        self._position += size
        return size

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._lines.close()
        super().close()
