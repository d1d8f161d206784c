"""Tables for people to open in a spreadsheet."""

import codecs
import csv
import io
from collections.abc import Iterable, Mapping

import pyarrow as pa

from audit.storage import Location

_ROWS_AT_ONCE = 65_536


def spreadsheet(columns: Mapping[str, Iterable]) -> bytes:
    # Without the mark, Excel misreads other scripts.
    return codecs.BOM_UTF8 + _lines([list(columns)]) + _lines(zip(*columns.values(), strict=True))


def write_spreadsheet(file: Location, table: pa.Table) -> None:
    with file.output() as stream:
        stream.write(spreadsheet(dict.fromkeys(table.column_names, ())))
        for batch in table.to_batches(_ROWS_AT_ONCE):
            stream.write(_lines(zip(*batch.to_pydict().values(), strict=True)))


def _lines(rows: Iterable[Iterable]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return f"{value:.6g}" if isinstance(value, float) else value
