"""What every kind of table provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from audit.errors import InputError
from audit.settings import DataSettings
from audit.storage import Location

Record = dict[Any, Any]

FAULT = object()  # a record's key for its Fault
DOUBT = object()  # and for a warning on how it was read
HEADER_RECORDS = 100
MAX_LINE = 32 * 2**20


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


class Table(ABC):
    @abstractmethod
    def header(self) -> Header: ...

    @abstractmethod
    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        """Records that hold at least `columns`, where the table gives them a value."""


class TableFile(Table):
    def __init__(self, file: Location, settings: DataSettings) -> None:
        self.file, self.settings = file, settings

    def __str__(self) -> str:
        return str(self.file)

    def lines(self, file: Location | None = None) -> Iterator[str]:
        """With their own line ends."""
        file, encoding, number = file or self.file, self.settings.encoding, 0
        try:
            with file.open_text(encoding) as text:
                for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), start=1):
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
