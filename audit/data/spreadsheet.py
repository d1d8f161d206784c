"""Tables for people to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Mapping


def spreadsheet(columns: Mapping[str, Iterable]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads other scripts


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return f"{value:.6g}" if isinstance(value, float) else value
