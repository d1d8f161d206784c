"""Tables that were handed over in Python, and the blocks of a Ray Dataset."""

import copy
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from audit.data.formats.base import Header, Record, Table, gathered
from audit.data.formats.parquet import BATCH_ROWS
from audit.data.pixels import Scale, encoded, is_image_shape


class MemoryTable(Table):
    """It is read more than once."""

    on_the_driver = True

    def __init__(self, name: str, header: Header, rows: Callable[[], Iterator[Record]]) -> None:
        self._name, self._header, self._rows = name, header, rows
        self.scale = Scale()

    def __str__(self) -> str:
        return self._name

    def header(self) -> Header:
        return self._header

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        for row in self._rows():
            yield {name: self._plain(row.get(name)) for name in columns}

    def arrays(self, column: str) -> Iterator[np.ndarray]:
        """They have the range and the type of its images, if those are arrays."""
        return _arrays_among(row.get(column) for row in self._rows())

    def _plain(self, value: Any) -> Any:
        value = as_numpy(value)
        if isinstance(value, np.ndarray | np.generic) and value.size == 1 and value.ndim < 2:
            return value.item()
        if isinstance(value, np.ndarray):
            is_pixels = is_image_shape(value.shape) and value.dtype.kind in "biuf"
            return encoded(value, self.scale) if is_pixels else value.tolist()
        if isinstance(value, Image.Image):
            return encoded(value)
        return os.fspath(value) if isinstance(value, os.PathLike) else value


class RayTable(MemoryTable):
    """The dataset's steps run once. Its blocks stay in Ray's store, and only workers fetch them."""

    on_the_driver = False

    def __init__(self, name: str, dataset: Any) -> None:
        dataset = dataset.copy(dataset, _deep_copy=True)  # with settings of its own
        dataset.context.execution_options.preserve_order = True  # rows are named by their number
        self._dataset = dataset.materialize()
        bundles = list(self._dataset.iter_internal_ref_bundles())
        self._blocks = [block for one in bundles for block in one.block_refs]
        self._sizes = [(own.num_rows, own.size_bytes) for one in bundles for own in one.metadata]
        header = Header(self._dataset.columns() or [])
        super().__init__(name, header, partial(_rows_in, self._blocks))

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_name", "_header", "_rows", "scale")}

    def pieces(self) -> Sequence[tuple[Table, int | None]]:
        pieces = []
        for numbers, rows in gathered(self._sizes):
            pieces.append((piece := copy.copy(self), rows))
            piece._rows = partial(_rows_in, [self._blocks[number] for number in numbers])
        return pieces

    def arrays(self, column: str) -> Iterator[np.ndarray]:
        found = self._dataset.map_batches(_extremes, fn_args=(column,), batch_size=BATCH_ROWS)
        return (np.array(one["ends"]).astype(one["type"]) for one in found.iter_rows())


def _rows_in(blocks: Sequence[Any]) -> Iterator[Record]:
    for reference in blocks:
        if is_a(block := reference.future().result(), "pandas", "DataFrame"):
            yield from frame_rows(block)
            continue
        for batch in block.to_batches(BATCH_ROWS):
            # Arrow's own tensors would come as flat lists.
            columns = [
                one.to_numpy_ndarray() if hasattr(one, "to_numpy_ndarray") else one.to_pylist()
                for one in batch.columns
            ]
            rows = zip(*columns, strict=True)
            yield from (dict(zip(batch.schema.names, row, strict=True)) for row in rows)


def _extremes(batch: dict[str, np.ndarray], column: str) -> dict[str, list]:
    if not (images := list(_arrays_among(iter(batch[column])))):
        return {"ends": [], "type": []}
    values = np.concatenate([one[np.isfinite(one)] for one in images])
    ends = np.array([values.min(initial=0), values.max(initial=0)], float)
    return {"ends": [ends], "type": [images[0].dtype.name]}


def _arrays_among(values: Iterator[Any]) -> Iterator[np.ndarray]:
    given = (as_numpy(one) for one in values if one is not None)
    return itertools.takewhile(lambda one: isinstance(one, np.ndarray), given)


def frame_rows(frame: Any) -> Iterator[Record]:
    names = list(map(str, frame.columns))
    for start in range(0, len(frame), BATCH_ROWS):
        batch = frame.iloc[start : start + BATCH_ROWS].astype(object)
        for values, missing in zip(batch.to_numpy(), batch.isna().to_numpy(), strict=True):
            yield {n: one for n, one, gap in zip(names, values, missing, strict=True) if not gap}


def as_numpy(value: Any) -> Any:
    if is_a(value, "ray", "TensorArrayElement"):
        return np.asarray(value)
    if not is_a(value, "torch", "Tensor"):
        return value
    return (value.float() if value.is_floating_point() else value).detach().cpu().numpy()


def is_a(value: Any, package: str, name: str) -> bool:
    """Without importing the package."""
    return any(
        kind.__name__ == name and kind.__module__.partition(".")[0] == package
        for kind in type(value).__mro__
    )
