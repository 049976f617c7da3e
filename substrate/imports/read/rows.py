"""The records of JSON Lines, a JSON document or a table, one at a time."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import IO, Any

import ijson

from substrate.imports.read.formats import LISTS
from substrate.imports.read.records import Row, plain
from substrate.imports.read.sources import LINE_CHARACTERS, File, mended, numbered_lines
from substrate.model.imports import Rejection

RECORD_CHARACTERS = 128 << 20
NESTING = 200
_LINES_ABOVE_A_HEADER = 20
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_BETWEEN_OBJECTS = re.compile(r"[\s,\ufeff]*")
_decoder = json.JSONDecoder()
Events = Iterator[tuple[str, Any]]


def json_lines(file: File, text: IO[str]) -> Iterator[Row | Rejection]:
    for number, line in numbered_lines(text):
        place, start = f"line {number}", 0
        if line is None:
            yield file.rejection(place, f"the line is over {LINE_CHARACTERS:,} characters; split it")
        # Two writers can leave two objects on a line.
        while line and start < len(line):
            try:
                value, end = _decoder.raw_decode(line, start)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "too deep or too long")
                yield file.rejection(place, f"not JSON ({cause}); write one object a line")
                break
            yield Row(f"{place}, column {start + 1}" if start else place, value)
            gap = _BETWEEN_OBJECTS.match(line, end)
            start = gap.end() if gap and isinstance(value, dict) else len(line)


class _Bytes:
    """Feeds the parser UTF-8, and stops it in a record that is over the limit."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self.in_this_record = 0

    def read(self, size: int) -> bytes:
        if size:
            # The parser scans an unfinished string afresh after each read, so reads grow with the record.
            size = max(size, self.in_this_record // 2)
            size = min(size, RECORD_CHARACTERS + 1 - self.in_this_record)
        pieces = [self._text.read(size)]
        self.in_this_record += len(pieces[0])
        while "\\" in pieces[-1][-12:] and self.in_this_record <= RECORD_CHARACTERS:
            pieces.append(self._text.read(256))
            self.in_this_record += 256
        if self.in_this_record > RECORD_CHARACTERS:
            raise ValueError(f"one record is over {RECORD_CHARACTERS >> 20} MB")
        # Half an emoji would stop the parser for good.
        text = _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], "".join(pieces))
        return mended(text).strip("\x1a").encode()


def json_document(file: File, text: IO[str]) -> Iterator[Row | Rejection]:
    """The items of an array, or of the arrays in an object, or else the object itself."""
    source, last = _Bytes(text), None
    events = ijson.basic_parse(source, use_float=True, multiple_values=True, buf_size=4096)
    try:
        for number, (event, value) in enumerate(events, 1):
            if event == "start_array":
                rows = _items(events, "")
            elif event == "start_map":
                rows = _members(events, f"object {number}")
            else:
                rows = iter([Row(f"value {number}", value)])
            for row in rows:
                source.in_this_record, last = 0, row.place
                yield row
    except UnicodeDecodeError:
        raise
    except (ijson.JSONError, ValueError) as error:
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        cause = f"not JSON that can be read ({said.splitlines()[0].strip()}); mend it, or export it again"
        yield file.rejection(f"all after {last}" if last else "", cause)


def _items(events: Events, name: str) -> Iterator[Row]:
    for number, (event, value) in enumerate(events, 1):
        if event == "end_array":
            return
        yield Row(f"{name} record {number}".lstrip(), _value(events, event, value))


def _members(events: Events, place: str) -> Iterator[Row]:
    others, listed = {}, False
    for event, name in events:
        if event == "end_map":
            break
        event, value = next(events)
        if event == "start_array" and plain(name) in LISTS:
            listed = True
            yield from _items(events, name)
        else:
            others[name] = _value(events, event, value)
    if not listed:
        yield Row(place, others)


def _value(events: Events, event: str, value: Any) -> Any:
    if event not in ("start_map", "start_array"):
        return value
    builder, depth = ijson.ObjectBuilder(), 0
    for kind, item in chain([(event, value)], events):
        builder.event(kind, item)
        if kind in ("start_map", "start_array"):
            if (depth := depth + 1) > NESTING:
                raise ValueError(f"nested over {NESTING} deep")
        elif kind in ("end_map", "end_array") and not (depth := depth - 1):
            break
    return builder.value


def table(fits: Callable[[dict[str, str]], bool], file: File, text: IO[str]) -> Iterator[Row | Rejection]:
    """The header is the first line that `fits`, with the separator that makes it fit."""
    csv.field_size_limit(max(csv.field_size_limit(), LINE_CHARACTERS))
    lines = iter(lambda: text.readline(LINE_CHARACTERS), "")
    for above, line in enumerate(islice(lines, _LINES_ABOVE_A_HEADER), 1):
        for separator in ",;\t|":
            header = [name.strip() for name in next(csv.reader([line[:10_000]], delimiter=separator), [])]
            if fits(dict.fromkeys(header, "")):
                yield from _table_rows(file, lines, separator, header, above)
                return


def _table_rows(
    file: File, lines: Iterator[str], separator: str, header: list[str], above: int
) -> Iterator[Row | Rejection]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    needed = max(n for n, name in enumerate(header, 1) if name)
    while True:
        place = f"line {above + reader.line_num + 1}"
        try:
            cells = [cell.strip().strip("\x1a") for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield file.rejection(place, f"its quotes do not pair up ({error}); mend them")
            continue
        if not any(cells) or cells == header:
            continue
        if any(cells[len(header) :]):
            yield file.rejection(
                place, f"it has {len(cells)} cells for {needed} columns; quote text with {separator!r}"
            )
        else:
            yield Row(place, {name: cell for name, cell in zip(header, cells, strict=False) if name})
