"""Delimited text and spreadsheets: rows of cells, with a header somewhere near the top."""

import csv
import io
import itertools
import warnings
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from audit.data.columns import header_score
from audit.data.formats.base import (
    DOUBT,
    FAULT,
    HEADER_RECORDS,
    MAX_LINE,
    Fault,
    Header,
    Record,
    Table,
    TableFile,
)
from audit.errors import InputError

Cells = Sequence[Any]

_DELIMITERS = ",\t;|"
_LINES_LEARNED = 1000
_COLA = ["source", "label", "acceptability_mark", "sentence"]


def _blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _filled(rows: Iterable[Cells]) -> Iterator[Cells]:
    return (row for row in rows if not all(map(_blank, row)))


def _names(row: Cells) -> list[str]:
    return ["" if cell is None else str(cell) for cell in row]


class Grid(TableFile):
    @abstractmethod
    def _top(self) -> list[Cells]:
        """The first rows that are not blank."""

    @abstractmethod
    def _rows(self) -> Iterator[Cells]:
        """Those from the header on."""

    def header(self) -> Header:
        if not (top := self._top()):
            return Header([])
        if given := list(self.settings.columns):
            if len(given) != len(top[0]):
                raise InputError(
                    f"{self} has {len(top[0])} columns, but --columns names {len(given)}. Name "
                    "each, in their order."
                )
            return Header(given)
        at = self._header_row(top)[1]
        notes = [f"{self.file.name}: {at} lines above the header were taken for a title."]
        return Header(_names(top[at]), notes[:at])

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        rows = self._rows()
        first: Cells = list(self.settings.columns) if self.settings.columns else next(rows)
        names = _names(first)
        for row in rows:
            record: Record = dict(zip(names, row, strict=False))
            if isinstance(row, _Merged):
                record[DOUBT] = row.doubt
            if row == first:
                record[FAULT] = Fault.HEADER
            elif len(row) > len(names) and not all(map(_blank, row[len(names) :])):
                record[FAULT] = Fault.LONG
            elif len(row) < len(names):
                record[FAULT] = Fault.SHORT
            yield record

    def _header_row(self, top: list[Cells]) -> tuple[tuple[int, int], int]:
        """How much like a header the likeliest row is, and its place."""
        scores = [header_score(_names(row), self.settings) for row in top]
        widths = [sum(not _blank(cell) for cell in row) for row in top]
        if self.settings.columns:
            return (len(top[0]) == len(self.settings.columns), widths[0]), 0
        at = scores.index(max(scores))
        if max(scores) == 0:
            at = next((at for at, width in enumerate(widths) if width > 1), 0)
        return (scores[at], widths[at]), at


class Delimited(Grid):
    def _top(self) -> list[Cells]:
        return self.dialect()[1]

    def pieces(self) -> Sequence[tuple[Table, int | None]]:
        """It is never divided, since only a reader from the start knows what lies in quotes."""
        return [(self, sum(1 for _ in self.lines()))]

    def dialect(self) -> tuple[str, list[Cells]]:
        """The delimiter under which the header is recognised, and each top line's cells."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        lines = list(itertools.islice(self._lines(), HEADER_RECORDS))
        tops: dict[str, list[Cells]] = {
            mark: list(_filled(next(csv.reader([line], delimiter=mark), []) for line in lines))
            for mark in _DELIMITERS
        }
        best = max(tops, key=lambda mark: self._header_row(tops[mark])[0] if tops[mark] else (0, 0))
        return best, tops[best]

    def _lines(self) -> Iterator[str]:
        """GLUE's CoLA has no header, so it gets one."""
        lines = self.lines()
        first = list(itertools.islice(lines, 20))
        cells = [line.split("\t") for line in first]
        is_cola = len(first) > 1 and all(
            len(row) == 4 and row[1] in ("0", "1") and not row[2].strip("*?") for row in cells
        )
        if is_cola and not self.settings.columns:
            yield "\t".join(_COLA) + "\n"
        yield from first
        yield from lines

    def _rows(self) -> Iterator[Cells]:
        delimiter, top = self.dialect()
        header = top[self._header_row(top)[1]]

        def body() -> Iterator[str]:
            """A title may hold anything, so its lines are blanked."""
            lines = self._lines()
            for line in () if self.settings.columns else lines:
                if next(csv.reader([line], delimiter=delimiter), None) == header:
                    yield line
                    break
                yield "\n"
            yield from lines

        quoted = delimiter != "\t" or _is_quoted(body(), len(header))
        quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
        reader, start = csv.reader(body(), delimiter=delimiter, quoting=quoting, strict=True), 1
        usual: list[set[str]] = [set() for _ in header]
        try:
            for row in reader:
                if reader.line_num > start and _holds_rows(row, delimiter, usual):
                    row = _Merged(row)
                    row.doubt = (
                        f"{self.file.name}: lines {start} to {reader.line_num} look like rows, but "
                        "were read as one, since a quote opens in the first and closes in the "
                        "last. If they are rows, put those texts in quotes and double their own."
                    )
                for values, cell in zip(usual, row if start < _LINES_LEARNED else (), strict=False):
                    values.add(cell)
                start = reader.line_num + 1
                yield from _filled([row])
        except csv.Error as error:
            raise InputError(
                f"{self}, line {start}: a quote is not closed where its field ends ({error}). "
                "Double each quote inside a quoted field, or save the table as JSON Lines."
            ) from error


class _Merged(list):
    doubt: str


def _holds_rows(row: list[str], delimiter: str, usual: list[set[str]]) -> bool:
    """Whether each of its lines has a row's fields, and most a value that their column has had."""
    lines = [one.split(delimiter) for one in delimiter.join(row).splitlines() if one.strip()]
    if len(lines) < 2 or any(len(cells) != len(usual) for cells in lines):
        return False
    own = [{cell} for cell in lines[0]]
    known = [
        any(c in a or c in b for c, a, b in zip(one, usual, own, strict=True) if c)
        for one in lines[1:]
    ]
    return sum(known) >= len(known) / 2


def _is_quoted(lines: Iterator[str], width: int) -> bool:
    """Many TSV files are written without quoting, where a stray quote would swallow rows."""
    try:
        for row in csv.reader(lines, delimiter="\t", strict=True):
            tabs = [cell.count("\t") for cell in row]
            if any(tabs) and (
                len(row) < width
                or any(
                    n >= width - 1 and len(c.splitlines()) > 1
                    for n, c in zip(tabs, row, strict=True)
                )
            ):
                return False
    except csv.Error:
        return False
    return True


class Spreadsheet(Grid):
    def _top(self) -> list[Cells]:
        return self._sheet()[1]

    def _rows(self) -> Iterator[Cells]:
        sheet, top = self._sheet()
        at = self._header_row(top)[1]
        width = len(top[at])
        rows = itertools.islice(_filled(sheet.iter_rows(values_only=True)), at, None)
        # A cell cannot shift into its neighbour, so what lies beside the table is no fault.
        return (list(map(_unescaped, [*row, *[None] * width][:width])) for row in rows)

    def _sheet(self) -> tuple[Any, list[Cells]]:
        import openpyxl

        with warnings.catch_warnings(action="ignore"):
            content = io.BytesIO(self.file.read_bytes())
            sheets = openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets
        found: list[tuple[int, Any, list]] = []
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write a size that cuts rows off
            rows = itertools.islice(_filled(sheet.iter_rows(values_only=True)), HEADER_RECORDS)
            top: list[Cells] = [list(map(_unescaped, row)) for row in rows]
            if top:
                found.append((self._header_row(top)[0][0], sheet, top))
        best = [one for one in found if one[0] == max(score for score, *_ in found)]
        if len(best) > 1 and best[0][0]:
            raise InputError(
                f"{self}: the sheets {best[0][1].title!r} and {best[1][1].title!r} could both be "
                "the data. Save each as a file of its own."
            )
        return best[0][1:] if best else (None, [])


def _unescaped(cell: Any) -> Any:
    """Excel writes a carriage return as _x000D_."""
    from openpyxl.utils.escape import unescape

    return unescape(cell) if isinstance(cell, str) else cell
