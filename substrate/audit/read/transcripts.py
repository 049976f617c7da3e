"""Which client wrote a transcript, and the events of many transcripts in the order in which they happened."""

import heapq
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice, takewhile
from pathlib import Path

from substrate.audit.events import Event, Transcript
from substrate.audit.read import claude_code, codex, gemini
from substrate.audit.read.rows import Rows, time_of

Complain = Callable[[Path, str], None]
"""Is told of a transcript that cannot be read, or not all of it, and why."""

_EVENTS = {"claude-code": claude_code.events, "codex": codex.events, "gemini": gemini.events}
_HEAD_ROWS = 2000


def open_transcript(path: Path, complain: Complain) -> Transcript | None:
    """None if it holds no session. Claude Code leaves files that hold only titles, and that is no fault."""
    rows, started, has_rows = Rows(path), 0.0, False
    try:
        if not path.is_file():
            raise ValueError("it is not a file")
        with closing(iter(rows)) as reading:
            for row in islice(reading, _HEAD_ROWS):
                started, has_rows = started or time_of(row, 0), has_rows or "type" in row or "id" in row
                if found := claude_code.heading(path, row) or codex.heading(path, row) or gemini.heading(path, row):
                    return found._replace(started=found.started or started or path.stat().st_mtime)
        if not has_rows and path.stat().st_size:
            raise ValueError("it is not a transcript")
    except (OSError, ValueError) as error:
        complain(path, _cause(error))
    return None


def read_events(transcript: Transcript, complain: Complain, deadline: float = math.inf) -> list[Event]:
    """At the `deadline`, by the monotonic clock, it gives those that it has."""
    rows = Rows(transcript.path)
    try:
        with closing(iter(rows)) as reading:
            events = _EVENTS[transcript.client](transcript, takewhile(lambda _: time.monotonic() < deadline, reading))
    except (OSError, ValueError) as error:
        complain(transcript.path, _cause(error))
        return []
    if rows.damaged:
        more = f" and {len(rows.damaged) - 1:,} more" if rows.damaged[1:] else ""
        complain(transcript.path, f"line {rows.damaged[0]:,}{more} could not be read; the rest was")
    return events


def in_order(
    transcripts: Iterable[Transcript], read: Callable[[Transcript], list[Event]]
) -> Iterator[tuple[Transcript, Event]]:
    """Sessions that ran side by side are interleaved, and only those are in memory together.

    What a resumed or forked session repeats comes once.
    """
    waiting = sorted(transcripts, key=lambda transcript: (transcript.started, transcript.path), reverse=True)
    running: list[tuple[float, int, Transcript, list[Event]]] = []
    seen: set[int] = set()
    while waiting or running:
        if waiting and (not running or waiting[-1].started <= running[0][0]):
            transcript = waiting.pop()
            events, rank = read(transcript)[::-1], -len(waiting)
        else:
            _, rank, transcript, events = heapq.heappop(running)
            event = events.pop()
            if not event.key or hash(event.key) not in seen:
                seen.add(hash(event.key))
                yield transcript, event
        if events:
            heapq.heappush(running, (events[-1].at, rank, transcript, events))


def _cause(error: Exception) -> str:
    return (error.strerror or str(error)).lower() if isinstance(error, OSError) else str(error)
