"""JSON Lines and JSON arrays, whichever the file's name says."""

import codecs
import copy
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any

from audit.data.detection_layouts import refusal
from audit.data.formats.base import (
    FAULT,
    HEADER_RECORDS,
    PIECE_BYTES,
    Fault,
    Header,
    Record,
    Span,
    Table,
    TableFile,
)
from audit.errors import InputError

MAX_DOCUMENT = 256 * 2**20
_SOUGHT = 2**16  # bytes at a time
_REMEDY = "Write one whole object a line, or one array of objects."


class JsonRows(TableFile):
    span: Span | None = None  # if it is a piece

    def header(self) -> Header:
        first = itertools.islice(self._objects(), HEADER_RECORDS)
        names = (name for record in first for name in record if name is not FAULT)
        return Header(list({name.strip().casefold(): name for name in names}.values()))

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        wanted = {column.strip().casefold(): column for column in columns}
        for record in self._objects():
            if FAULT not in record and not all(column in record for column in columns):
                record = {
                    wanted.get(name.strip().casefold(), name): one for name, one in record.items()
                }
            yield record

    def pieces(self) -> Sequence[tuple[Table, int | None]]:
        if self.is_document():
            return [(self, None)]
        size = self.file.info().size
        plain = codecs.lookup(self.settings.encoding).name == "utf-8"
        if size <= PIECE_BYTES or not plain or self.file.is_zipped:
            return [(self, sum(1 for _ in self.lines()))]
        pieces, start, first_line = [], 0, 1
        while start < size:
            piece, end = copy.copy(self), self._end_of_line(start + PIECE_BYTES, size)
            piece.span = Span(start, end - start, first_line)
            filled = [bool(line.strip()) for line in self.lines(span=piece.span)]
            pieces.append((piece, sum(filled)))
            start, first_line = end, first_line + len(filled)
        return pieces if sum(rows for _, rows in pieces) > 1 else [(self, None)]

    def _end_of_line(self, after: int, size: int) -> int:
        for start in range(after, size, _SOUGHT):
            if (at := self.file.read_span(start, _SOUGHT).find(b"\n")) >= 0:
                return start + at + 1
        return size

    def is_document(self) -> bool:
        with self.file.open_text(self.settings.encoding) as text:
            start = text.read(4096).lstrip("\ufeff").lstrip().partition("\n")[0].strip()
        return start == "{" or start.startswith("[")

    def _objects(self) -> Iterator[Record]:
        if not self.span and self.is_document():
            yield from self._rows_of(self._document())
            return
        numbered = enumerate(self.lines(span=self.span), self.span.first_line if self.span else 1)
        lines = ((number, line) for number, line in numbered if line.strip())
        first = list(itertools.islice(lines, 2))
        for number, line in itertools.chain(first, lines):
            if not isinstance(record := self._parsed(line, number), dict):
                raise InputError(f"{self}, line {number}: not a JSON object. {_REMEDY}")
            yield from self._rows_of(record) if len(first) == 1 and not self.span else [record]

    def _document(self) -> Any:
        with self.file.open_text(self.settings.encoding) as text:
            content = text.read(MAX_DOCUMENT).removeprefix("\ufeff")
        if len(content) >= MAX_DOCUMENT - 1:
            raise InputError(
                f"{self} is one JSON value of over {MAX_DOCUMENT:,} characters. Save it as JSON "
                "Lines, which has no limit."
            )
        try:
            content.encode()
        except UnicodeError:
            for _ in self.lines():  # raises, with the line
                pass
        return self._parsed(content, 1)

    def _rows_of(self, document: Any) -> Iterator[Record]:
        """An array, or the only array of objects in a wrapper such as {"data": [...]}."""
        if isinstance(document, dict) and {"images", "annotations"} <= document.keys():
            raise refusal(self, "COCO")
        if isinstance(document, dict) and (rows := _of_pandas(document)):
            document = rows
        if isinstance(document, dict):
            arrays = [
                one
                for one in document.values()
                if isinstance(one, list) and one and isinstance(one[0], dict)
            ]
            document = arrays[0] if len(arrays) == 1 else [document]
        for row in document:
            yield row if isinstance(row, dict) else {FAULT: Fault.NO_OBJECT}

    def _parsed(self, text: str, first_line: int) -> Any:
        try:
            return json.loads(text.rstrip())
        except RecursionError:
            raise InputError(
                f"{self}, line {first_line}: JSON nested hundreds of levels deep. Flatten it."
            ) from None
        except ValueError as error:
            line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
            raise InputError(
                f"{self}, line {line}: not a JSON object ({cause}). {_REMEDY}"
            ) from None


def _of_pandas(document: dict) -> list[Record] | None:
    """The other shapes that `DataFrame.to_json` writes."""
    values = list(document.values())
    if document.keys() - {"index"} == {"columns", "data"}:
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    if len(values) < 2 or not all(isinstance(one, dict) for one in values):
        return None
    if len(values) > max(map(len, values)):  # there are more rows than columns
        return values
    return [{name: one.get(row) for name, one in document.items()} for row in values[0]]
