"""The caller's side of an import: reading the files, and sending them in batches."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

from substrate.model.errors import SubstrateError
from substrate.model.imports import Contents, Entry, Imported, Tie
from substrate.transfer.detection import format_named
from substrate.transfer.reading import Reading
from substrate.transfer.sources import find_files, valid

Ask = Callable[[str, dict[str, Any]], dict[str, Any]]
_BATCH_RECORDS, _BATCH_CHARACTERS = 250, 500_000
_FIELDS: dict[type, str] = {Entry: "entries", Tie: "ties", Contents: "contents"}
_BAR = 24


def import_path(
    ask: Ask, path: Path, report: Callable[[str], None], *, project: str | None, format: str | None, dry_run: bool
) -> Imported:
    def send(reading: Reading) -> Imported:
        return _send(lambda batch: ask("import", batch | {"project": project}), reading, report, dry_run=dry_run)

    chosen = format_named(format) if format else None
    with ExitStack() as open_archives:
        files = find_files(path, open_archives)
        reading = Reading(files, chosen)
        total = send(reading)
        if not (reading.entries or reading.tally.skipped or total.archived):
            raise _nothing_in(path, reading)
        # A section that moved between two files of one name was skipped as known, and then archived as gone.
        if total.archived and max(reading.documents.values()) > 1 and not dry_run:
            moved = send(Reading(files, chosen)).stored
            total.count("stored", moved)
            total.count("skipped", -moved)
    reply = reading.tally
    reply.include(total)
    reply.unread, reply.formats = reading.unread or None, dict(reading.formats) if dry_run else None
    return reply


def _send(
    ask: Callable[[dict[str, Any]], dict[str, Any]], reading: Reading, report: Callable[[str], None], *, dry_run: bool
) -> Imported:
    """One batch is read and embedded while the one before it commits."""
    total, batches = Imported(), _batches(reading)

    def next_batch() -> tuple[dict[str, Any] | None, float]:
        batch = next(batches, None)
        if batch and "entries" in batch and not dry_run:
            ask(batch | {"step": "embed"})
        return batch, reading.share_done()

    with ThreadPoolExecutor(1) as ahead:
        batch, share = next_batch()
        while batch:
            coming = ahead.submit(next_batch)
            total.include(Imported(**ask(batch | {"step": "count" if dry_run else "store"})))
            report(f"importing records [{'#' * int(share * _BAR):-<{_BAR}}] {share:4.0%} {total.read:,}")
            batch, share = coming.result()
    return total


def _batches(records: Iterable[Entry | Tie | Contents]) -> Iterator[dict[str, Any]]:
    for kind, alike in groupby(records, type):
        batch: list[dict[str, Any]] = []
        size = 0
        for record in alike:
            batch.append(record.model_dump(exclude_defaults=True))
            size += len(str(batch[-1]))
            if len(batch) == _BATCH_RECORDS or size > _BATCH_CHARACTERS:
                yield {_FIELDS[kind]: batch}
                batch, size = [], 0
        if batch:
            yield {_FIELDS[kind]: batch}


def _nothing_in(path: Path, reading: Reading) -> SubstrateError:
    causes = [f"{rejection.place}: {rejection.cause}" for rejection in reading.tally.rejections or ()]
    more = f", and {len(causes) - 5:,} more" if len(causes) > 5 else ""
    cause = " | ".join(causes[:5]) + more or "it has no Markdown, JSON or CSV file with a record in it"
    return SubstrateError("UNKNOWN_FORMAT", f"{valid(str(path))} holds nothing to import: {cause}")
