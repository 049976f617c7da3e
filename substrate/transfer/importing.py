"""The caller's side of an import: reading the file, and sending it in batches."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from substrate.model.errors import SubstrateError
from substrate.model.imports import Imported, Message, Rejection
from substrate.transfer.chat import SHAPE, read_chat
from substrate.transfer.text_files import open_text

Ask = Callable[[str, dict[str, Any]], dict[str, Any]]
_BATCH_MESSAGES, _BATCH_CHARACTERS = 250, 500_000


def import_path(
    ask: Ask, path: Path, report: Callable[[str], None], *, project: str | None, format: str | None, dry_run: bool
) -> Imported:
    total, rejections, answered = Imported(), list[Rejection](), False
    try:
        with path.open("rb") as binary, open_text(binary) as text:
            for batch in _batches(read_chat(text), rejections):
                messages = [message.model_dump(exclude_none=True) for message in batch]
                done = ask(
                    "import",
                    {"source": str(path.resolve()), "messages": messages, "project": project},
                )
                total.stored += done["stored"]
                total.skipped += done["skipped"]
                rejections += [Rejection(**rejection) for rejection in done["rejections"]]
                answered = True
                report(f"read {total.stored + total.skipped:,} messages")
    except OSError as error:
        raise SubstrateError("BAD_FILE", f"{path} cannot be read ({error.strerror}); give the path of a file") from None
    if not answered:
        cause = f"{rejections[0].place}: {rejections[0].cause}" if rejections else "it is empty"
        raise SubstrateError("UNKNOWN_FORMAT", f"{path} holds no message ({cause}); a line should read {SHAPE}")
    while remaining := ask("reindex", {"pending_only": True})["remaining"]:
        report(f"embedding: {remaining:,} chunks to go")
    total.rejected, total.rejections = len(rejections), rejections or None
    total.read = total.stored + total.skipped + total.rejected
    return total


def _batches(records: Iterable[Message | Rejection], rejections: list[Rejection]) -> Iterator[list[Message]]:
    batch: list[Message] = []
    size = 0
    for record in records:
        if isinstance(record, Rejection):
            rejections.append(record)
            continue
        batch.append(record)
        size += len(record.text) + len(record.metadata or "")
        if len(batch) == _BATCH_MESSAGES or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
