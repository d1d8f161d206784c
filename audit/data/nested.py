"""Fields inside a cell, which are named as in `question.stem` or `turns.0.text`."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from audit.data.formats.base import HEADER_RECORDS, Record, Table
from audit.data.printed_lists import parsed_list, printed_like
from audit.errors import InputError, some_of

Nested = Mapping[str, tuple[str, ...]]  # by name: its column, then the steps inside that

_NATIVE = ("question.stem", "question.choices")  # as ARC and CommonsenseQA are published


def paths_among(header: Sequence[str], names: Iterable[str]) -> Nested:
    """Of those names that are no column, but start with one."""
    paths = {}
    for name in (one for one in names if one not in header):
        if columns := [one for one in header if name.startswith(f"{one}.")]:
            column = max(columns, key=len)
            paths[name] = (column, *name[len(column) + 1 :].split("."))
    return paths


def nested_in(table: Table, header: Sequence[str], named: Sequence[str]) -> Nested:
    """The `named` fields that the table's first records have, and any of a known layout."""
    if not (paths := dict(paths_among(header, [*named, *_NATIVE]))):
        return {}
    first = list(islice(table.records(sorted({one[0] for one in paths.values()})), HEADER_RECORDS))
    for name, path in list(paths.items()):
        if all(value_at(record, path) is None for record in first):
            del paths[name]
            inner = (value_at(record, path[:-1]) for record in first)
            keys = next((list(one) for one in map(_opened, inner) if isinstance(one, dict)), [])
            if name in named and path[-1] not in keys:
                has = f"the fields {some_of(keys, 20)}" if keys else "no fields"
                raise InputError(
                    f"{table}: there is no field {name!r}. {'.'.join(path[:-1])!r} has {has}."
                )
    return paths


def value_at(cell: Any, path: Sequence[str]) -> Any:
    for step in path:
        if isinstance(cell := _opened(cell), Mapping):
            cell = cell.get(step)
        elif isinstance(cell, list | tuple) and step.removeprefix("-").isdecimal():
            cell = cell[int(step)] if -len(cell) <= int(step) < len(cell) else None
        else:
            return None
    return cell


def in_their_columns(change: Record, record: Record, nested: Nested) -> Record:
    """The same change, with each nested field put into the cell that holds it."""
    cells = {name: one for name, one in change.items() if name not in nested}
    for name in filter(change.__contains__, nested):
        column, *steps = nested[name]
        cells[column] = _replaced(cells.get(column, record[column]), steps, change[name])
    return cells


def _replaced(cell: Any, path: Sequence[str], value: Any) -> Any:
    if not path:
        return value
    if isinstance(cell, str):
        return printed_like(cell, _replaced(_opened(cell), path, value))
    new: Any = dict(cell) if isinstance(cell, Mapping) else list(cell)
    step = path[0] if isinstance(cell, Mapping) else int(path[0])
    new[step] = _replaced(new[step], path[1:], value)
    return new


def _opened(cell: Any) -> Any:
    """A CSV file holds objects as text."""
    return parsed_list(cell) if isinstance(cell, str) and cell.startswith(("{", "[")) else cell
