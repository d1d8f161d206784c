"""Columns that are derived from the inputs. Each feature has its own file for each shard."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from audit.data.samples import to_bytes, to_vectors

_UNITS_AT_ONCE = 50_000


class Item(Protocol):
    """One row's input, decoded."""

    id: str
    given: Any  # as a user's function gets it
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Feature:
    name: str
    version: int | str  # change it when the values change
    columns: tuple[str, ...]
    # From items of one shape to each column's values, as a list or an array with a row for each.
    compute: Callable[[Sequence[Any]], Iterable[Any]]


def derive(
    features: Sequence[Feature], items: Iterable[Item | str]
) -> tuple[list[pa.Table], pa.Array]:
    """A table for each feature, in one pass, and each row's problem. A problem is given as text."""
    pieces: dict[str, list] = {column: [] for one in features for column in one.columns}
    problems: list[str | None] = []
    batch: list[Item] = []

    def compute() -> None:
        for feature in features if batch else ():
            for column, values in zip(feature.columns, feature.compute(batch), strict=True):
                pieces[column].append(values)
        batch.clear()

    for item in items:
        problems.append(item if isinstance(item, str) else None)
        if not isinstance(item, str):
            # Small images of one size are described together, which is many times faster.
            full = len(batch) * math.prod(item.shape) > _UNITS_AT_ONCE
            if full or (batch and batch[0].shape != item.shape):
                compute()
            batch.append(item)
    compute()
    # An unusable row is never read, so it repeats a neighbour.
    places = np.maximum(np.cumsum([one is None for one in problems]) - 1, 0)
    tables = [
        pa.table({column: _joined(pieces[column], places) for column in one.columns})
        for one in features
    ]
    return tables, pa.array(problems, pa.string())


def _joined(pieces: list, places: np.ndarray) -> pa.Array:
    if not pieces:
        return pa.nulls(len(places))
    if isinstance(pieces[0], np.ndarray):
        values = np.concatenate(pieces)[places]
        return to_bytes(values) if values.dtype == np.uint8 else to_vectors(values)
    return pa.array([value for piece in pieces for value in piece]).take(places)
