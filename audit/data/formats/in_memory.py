"""Tables that were handed over in Python, and the blocks of a Ray Dataset."""

import copy
import io
import itertools
import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from PIL import Image

from audit.data.columns import MASK
from audit.data.formats.base import ARRAY, Changes, Header, Record, Table, gathered
from audit.data.formats.parquet import BATCH_ROWS
from audit.data.pixels import Scale, channels_last, encoded, is_image_shape
from audit.storage import Location


class MemoryTable(Table):
    """It is read more than once."""

    on_the_driver = True

    def __init__(self, name: str, header: Header, rows: Callable[[], Iterator[Record]]) -> None:
        self._name, self._header, self._rows = name, header, rows
        self.scale = Scale()
        self.parts: dict[str, str] = {}  # the column that plays each, once that is known

    def __str__(self) -> str:
        return self._name

    @property
    def image_column(self) -> str:
        return self.parts.get("image", "")

    def header(self) -> Header:
        return self._header

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        for row in self._rows():
            record: Record = {name: self._plain(row.get(name), name) for name in columns}
            if isinstance(image := as_numpy(row.get(self.image_column)), np.ndarray):
                record[ARRAY] = image
            yield record

    def files_at(self, file: Location) -> list[Location]:
        """No image format holds every kind of array, so deep ones are saved as they are."""
        ending = "npz" if self._is_deep() else "parquet"
        return [file.parent / f"{file.name}.{ending}"]

    def obstacle(self, drops: bool, moves: bool) -> str | None:
        shapes = (np.shape(row.get(self.image_column, 0)) for row in self._rows())
        if self._is_deep() and len(set(shapes)) > 1:
            return "holds deep arrays of several sizes. Save each as a TIFF file, and audit those"
        return None

    def rewrite(self, to: Location, changes: Changes, added: str | None) -> None:
        pairs, header = zip(self._rows(), changes, strict=False), self._header
        rows = [row | change for row, change in pairs if change is not None]
        names = [*header.names, *(name for row in rows for name in row)]
        columns = {name: [as_numpy(row.get(name)) for row in rows] for name in dict.fromkeys(names)}
        (file,) = self.files_at(to)
        if self._is_deep():
            label = self.parts.get("label", "")
            if (classes := header.class_names.get(label)) and np.ndim(columns[label]) == 1:
                columns[label] = [classes[one] for one in columns[label]]
            renamed = {self.image_column: "images", label: "labels"}
            arrays = {renamed.get(name, name): _array(one) for name, one in columns.items()}
            np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
            return file.write_bytes(buffer.getvalue())
        for name in filter(None, map(self.parts.get, ("image", MASK))):
            columns[name] = [self._plain(one, name) for one in columns[name]]
        schema = header.schema or pa.schema([])
        kinds = {one.name: one.type for one in schema}
        table = pa.table({name: _column(one, kinds.get(name)) for name, one in columns.items()})
        named = {
            n: {"names": one, "_type": "ClassLabel"} for n, one in header.class_names.items() if one
        }
        stored = {"huggingface": json.dumps({"info": {"features": named}})} if named else None
        file.write_table(table.replace_schema_metadata(schema.metadata or stored))

    def _is_deep(self) -> bool:
        images = (row.get(self.image_column) for row in self._rows() if self.image_column)
        first = itertools.islice(_arrays_among(images), 1)
        return any(one.dtype != np.uint8 or channels_last(one).shape[2] == 4 for one in first)

    def arrays(self, column: str) -> Iterator[np.ndarray]:
        """They have the range and the type of its images, if those are arrays."""
        return _arrays_among(row.get(column) for row in self._rows())

    def _plain(self, value: Any, column: str) -> Any:
        value = as_numpy(value)
        if isinstance(value, np.ndarray | np.generic) and value.size == 1 and value.ndim < 2:
            return value.item()
        if isinstance(value, np.ndarray):
            is_pixels = is_image_shape(value.shape) and value.dtype.kind in "biuf"
            scale = self.scale if column == self.image_column else None  # a mask holds codes
            return encoded(value, scale) if is_pixels else value.tolist()
        if isinstance(value, Image.Image):
            return encoded(value)
        return os.fspath(value) if isinstance(value, os.PathLike) else value


class RayTable(MemoryTable):
    """The dataset's steps run once. Its blocks stay in Ray's store, and only workers fetch them."""

    on_the_driver = False

    def __init__(self, name: str, dataset: Any) -> None:
        # Rows are named by their number. The caller's dataset gets its own setting back.
        with patch.object(dataset.context.execution_options, "preserve_order", True):
            self._dataset = whole = dataset.materialize()
        # Arrow cannot hold every column of a DataFrame, so each kind of block stays what it is.
        is_arrow = isinstance(getattr(whole.schema(), "base_schema", None), pa.Schema)
        self._blocks = whole.to_arrow_refs() if is_arrow else whole.to_pandas_refs()
        singly = whole.split(len(self._blocks)) if self._blocks else []
        self._sizes = [(one.count(), one.size_bytes()) for one in singly]
        header = Header(self._dataset.columns() or [])
        super().__init__(name, header, partial(_rows_in, self._blocks))

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_name", "_header", "_rows", "scale", "parts")}

    def pieces(self) -> Sequence[tuple[Table, int | None]]:
        pieces = []
        for numbers, rows in gathered(self._sizes):
            pieces.append((piece := copy.copy(self), rows))
            piece._rows = partial(_rows_in, [self._blocks[number] for number in numbers])
        return pieces

    def arrays(self, column: str) -> Iterator[np.ndarray]:
        found = self._dataset.map_batches(_extremes, fn_args=(column,), batch_size=BATCH_ROWS)
        return (np.array([one["ends"]]).astype(one["type"]) for one in found.iter_rows())


def _column(values: list[Any], kind: pa.DataType | None) -> pa.Array:
    """Of its declared type, or else of the one that all its values show."""
    plain = [
        encoded(one) if isinstance(one, Image.Image)
        else one.tolist() if isinstance(one, np.ndarray) and one.ndim != 1
        else one
        for one in values
    ]  # fmt: skip
    try:
        return pa.array(plain, kind)
    except pa.ArrowException:  # a DataFrame's column can mix kinds
        return pa.array([None if one is None else str(one) for one in plain])


def _array(values: list[Any]) -> np.ndarray:
    if not any(one is None for one in values):
        return np.array(values)
    texts = any(isinstance(one, str) for one in values)
    return np.array([("" if texts else np.nan) if one is None else one for one in values])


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
