"""What every kind of table provides."""

import codecs
import gzip
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import pyarrow as pa

from audit.errors import InputError
from audit.settings import DataSettings
from audit.storage import Location

Record = dict[Any, Any]
# For each record in turn: the cells that change, or None if it is dropped. It never ends.
Changes = Iterator[Record | None]

FAULT = object()  # a record's key for its Fault
DOUBT = object()  # and for a warning on how it was read
ARRAY = object()  # and for its image, where that was stored as an array
BOM = "\ufeff"  # files that were joined have one inside
HEADER_RECORDS = 100
MAX_LINE = 32 * 2**20
PIECE_ROWS, PIECE_BYTES = 131_072, 64 * 2**20


class Fault(StrEnum):
    HEADER = "repeats the header"
    LONG = "more fields than the header"
    SHORT = "fewer fields than the header"
    NO_OBJECT = "not a JSON object"
    UNREADABLE_LABEL = "unreadable .cls or .json file"


@dataclass(frozen=True)
class Header:
    names: list[str]
    notes: list[str] = field(default_factory=list)
    class_names: dict[str, list[str]] = field(default_factory=dict)  # by column
    stored_settings: Any = field(default_factory=dict)
    schema: pa.Schema | None = None  # of those columns whose type is declared


class Span(NamedTuple):
    """Whole lines of a file, by their bytes."""

    start: int
    size: int
    first_line: int


def gathered(sizes: Sequence[tuple[int, int]]) -> list[tuple[range, int]]:
    """Neighbours that make up a piece, and their rows. `sizes` are each one's rows and bytes."""
    pieces, start, rows, size = [], 0, 0, 0
    for end, (own_rows, own_size) in enumerate(sizes, start=1):
        rows, size = rows + own_rows, size + own_size
        if rows >= PIECE_ROWS or size >= PIECE_BYTES or end == len(sizes):
            pieces.append((range(start, end), rows))
            start, rows, size = end, 0, 0
    return pieces


class Table(ABC):
    on_the_driver = False  # whether no other process can read it

    @abstractmethod
    def header(self) -> Header: ...

    @abstractmethod
    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        """Records that hold at least `columns`, where the table gives them a value."""

    def rewrite(self, to: Location, changes: Changes, added: str | None) -> None:
        """Writes it as one file, with those changes and no others. `added` names a new column."""
        raise NotImplementedError

    def takes_a_column(self) -> bool:
        return True

    def obstacle(self, drops: bool, moves: bool) -> str | None:
        """Why `rewrite` would lose something, where rows are dropped or change their split."""
        return None

    def files_at(self, file: Location) -> list[Location]:
        """All its files, if it lay there."""
        return [file]

    def pieces(self) -> Sequence[tuple["Table", int | None]]:
        """Tables that hold its records in turn, and how many each has.

        The last one's count may be a guess, or unknown.
        """
        return [(self, None)]


class TableFile(Table):
    def __init__(self, file: Location, settings: DataSettings) -> None:
        self.file, self.settings = file, settings

    def __str__(self) -> str:
        return str(self.file)

    def encoding(self) -> str:
        """The one that the file's first bytes declare, or else the user's."""
        declared = json.detect_encoding(self._first_bytes())
        return self.settings.encoding if declared == "utf-8" else declared

    @contextmanager
    def text_output(self, to: Location) -> Iterator[Callable[[str], Any]]:
        """In the file's own encoding."""
        encoding, start = self.encoding(), ""
        if self._first_bytes().startswith(codecs.BOM_UTF16_BE):
            encoding, start = "utf-16-be", BOM  # "utf-16" would write this machine's byte order
        with output(to) as stream:
            write = codecs.getwriter(encoding)(stream).write
            write(start)
            yield write

    def _first_bytes(self) -> bytes:
        with self.file.open_stream() as stream:
            return stream.read(4)

    def lines(self, span: Span | None = None) -> Iterator[str]:
        """With their own line ends."""
        file, encoding, number = self.file, self.encoding(), 0
        try:
            with file.open_text(encoding, span and (span.start, span.size)) as text:
                read = iter(lambda: text.readline(MAX_LINE), "")
                for number, line in enumerate(read, span.first_line if span else 1):
                    if len(line) == MAX_LINE:
                        raise InputError(
                            f"{file}, line {number}: over the limit of {MAX_LINE:,} characters a "
                            "line. Write one row a line."
                        )
                    line.encode()  # fails where a byte did not decode
                    yield line
        except UnicodeError as error:
            raise InputError(
                f"{file}, line {max(number, 1)}: not {encoding.upper()} text. Give --encoding, "
                "such as cp1252 or shift-jis, or save the file as UTF-8."
            ) from error


@contextmanager
def output(file: Location) -> Iterator[Any]:
    """Compressed, when the name says so."""
    with file.output() as stream:
        if not file.is_zipped:
            yield stream
            return
        with gzip.GzipFile("", "wb", 6, stream, mtime=0) as zipped:
            yield zipped
