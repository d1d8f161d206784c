"""What every kind of table provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from audit.errors import InputError
from audit.settings import DataSettings
from audit.storage import Location

Record = dict[Any, Any]

FAULT = object()  # a record's key for its Fault
DOUBT = object()  # and for a warning on how it was read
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

    def lines(self, file: Location | None = None, span: Span | None = None) -> Iterator[str]:
        """With their own line ends."""
        file, encoding, number = file or self.file, self.settings.encoding, 0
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
                    yield line.removeprefix("\ufeff")
        except UnicodeError as error:
            raise InputError(
                f"{file}, line {max(number, 1)}: not {encoding.upper()} text. Give --encoding, "
                "such as cp1252 or utf-16, or save the file as UTF-8."
            ) from error
