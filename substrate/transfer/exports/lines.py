"""The export file, a line at a time. Its form is a public contract: docs/export.md."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from pydantic import ValidationError

from substrate.model.errors import SubstrateError
from substrate.transfer.text_files import not_unicode, numbered_lines, open_text

FORMAT, VERSION = "identity-substrate", 1


class Line(NamedTuple):
    number: int
    sort: str
    value: Any


def write_line(file: IO[bytes], sort: str, value: object) -> None:
    # A hand edit can leave any Neo4j type in a property.
    text = json.dumps({sort: value}, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=repr)
    # Some readers take these for line ends.
    for character in "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    file.write(text.encode() + b"\n")


def write_header(file: IO[bytes], **fields: object) -> None:
    write_line(file, "export", {"format": FORMAT, "version": VERSION} | fields)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file for its owner alone, which takes its name only once it is whole. It replaces only one of its like."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        if path.exists() and not path.is_file():
            raise OSError(0, "it is a folder or a device")
        if path.exists() and not _is_ours(path):
            raise OSError(0, "a file is there that is no export or backup")
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise unwritable(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(200)
    return not start or start.startswith(b"age-encryption.org/") or b"<graphml" in start or is_export(path)


def absolute(path: str) -> Path:
    if not Path(path).is_absolute():
        raise SubstrateError("INVALID_ARGUMENT", "path is relative, and the service has another folder; give all of it")
    return Path(path)


def unwritable(path: Path, error: OSError) -> SubstrateError:
    return SubstrateError("BAD_FILE", f"{path} cannot be written ({error.strerror}); give another path")


def is_export(path: Path) -> bool:
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as binary, open_text(binary) as text:
        # A damaged export is still one, and is refused as damaged when it is read.
        text.reconfigure(errors="replace")
        start = "".join(text.read(2000).split()).lstrip("\ufeff")
        return start.startswith('{"export":{') and f'"format":"{FORMAT}"' in start
    return False


def read_header(path: Path) -> dict[str, Any]:
    # A stray byte further on is for whoever reads on to report.
    first = next(read_lines(path, lenient=True), None) if is_export(path) or not path.is_file() else None
    if not first or first.sort != "export" or first.value.get("format") != FORMAT:
        raise SubstrateError("UNKNOWN_FORMAT", f"{path} is not an export in JSON Lines; `substrate export` writes one")
    if first.value.get("version") != VERSION:
        raise SubstrateError(
            "FILE_TOO_NEW", f"{path} is not of version {VERSION}, which this release reads; upgrade identity-substrate"
        )
    return dict(first.value)


def read_lines(path: Path, *sorts: str, lenient: bool = False) -> Iterator[Line]:
    try:
        with path.open("rb") as binary, open_text(binary) as text:
            if lenient:
                text.reconfigure(errors="replace")
            for number, line in numbered_lines(text):
                with blaming(number):
                    ((sort, value),) = json.loads(line or "").items()
                    if not isinstance(value, dict):
                        raise ValueError("it is not one of an export's lines")
                if not sorts or sort in sorts:
                    yield Line(number, sort, value)
    except UnicodeDecodeError as error:
        raise SubstrateError("DAMAGED_FILE", f"{path} {not_unicode(error)}") from None
    except OSError as error:
        raise SubstrateError("BAD_FILE", f"{path} cannot be read ({error.strerror}); give the path of a file") from None


@contextmanager
def blaming(number: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}" if first else str(error)[:200]
        raise damaged(f"line {number} cannot be read ({cause})") from None


def damaged(cause: str) -> SubstrateError:
    return SubstrateError("DAMAGED_FILE", f"{cause}. Nothing was changed; use another copy, or export it again")
