"""A file of predictions, and the rows that it speaks of."""

from collections.abc import Mapping, Sequence

import numpy as np

from audit.data.columns import prediction_columns
from audit.data.formats.base import FAULT, Fault
from audit.data.formats.logs import Log
from audit.data.rows import text_of
from audit.data.tables import explained, reader_of, table_at
from audit.errors import InputError, some_of
from audit.model_tests.labels import Matching
from audit.settings import DataSettings
from audit.storage import Location


def read_predictions(where: str, matching: Matching, encoding: str) -> dict[str, str] | Log:
    """By id. A log is matched later, by its items."""
    file = Location.parse(where)
    if reader_of(file.name) is None or not file.exists():
        raise InputError(
            f"Cannot read {file}. Give a CSV, TSV, JSONL, Parquet or xlsx file, or an evaluation's "
            "log."
        )
    table = table_at(file, DataSettings(encoding=encoding, label="prediction", text="id"))
    if isinstance(table, Log):
        return table
    ids, values = [], []
    with explained(table):
        key, columns = prediction_columns(table.header().names, matching.classes, str(file))
        for number, record in enumerate(table.records([key, *columns]), start=1):
            if record.get(FAULT) == Fault.HEADER:
                continue
            place = f"{file}, row {number}"
            row = [(text_of(record.get(one), one, place) or "").strip() for one in (key, *columns)]
            if record.get(FAULT) == Fault.LONG or not all(row):
                raise InputError(f"{place} lacks an id or a prediction, or has too many fields.")
            ids.append(row[0].replace("\\", "/"))
            values.append(row[1:])
    if not ids:
        raise InputError(f"{file} has no predictions. Check the file.")
    if len(columns) == 1:
        answers = matching.of_names(one for (one,) in values)
    else:
        answers = [matching.classes[best] for best in _numbers(values, file).argmax(axis=1)]
    found = dict(zip(ids, answers, strict=True))
    if twice := [name for name, one in zip(ids, answers, strict=True) if found[name] != one]:
        raise InputError(f"{file} has differing predictions for {some_of(twice)}. Keep one each.")
    return found


def _numbers(values: list[list[str]], file: Location) -> np.ndarray:
    try:
        return np.asarray_chkfinite(values, dtype=float)
    except ValueError as error:
        raise InputError(
            f"{file}: a class's column must hold numbers with a decimal point ({error})."
        ) from error


def spread_over(
    predictions: Mapping[str, str], sets: Mapping[str, Sequence[str]]
) -> tuple[dict[str, np.ndarray], int]:
    """Each set's answers, with None for a row that has none, and how many ids match no row.

    An id may leave off its set's prefix, unless that makes it the id of two rows.
    """
    owners: dict[str, str] = {}
    answers = {}
    for name, ids in sets.items():
        keys = [one.replace("\\", "/") for one in ids]
        prefix = f"{name.partition(' ')[0]}/"
        if not any(key in predictions for key in keys):
            keys = [key.removeprefix(prefix) for key in keys]
        for key in filter(predictions.__contains__, keys):
            if owners.setdefault(key, name) != name:
                raise InputError(
                    f"The id {key!r} could be a row of {owners[key]} or of {name}. Write the ids "
                    f"as the run has them, such as {ids[0]!r}."
                )
        answers[name] = np.array(list(map(predictions.get, keys)), dtype=object)
    if not owners:
        raise InputError(
            f"No id of the predictions, such as {next(iter(predictions))!r}, is one of the run's, "
            f"such as {next(iter(sets.values()))[0]!r}. Use those, or name their data by --outside."
        )
    return answers, len(predictions) - len(owners)
