"""Datasets handed over in Python. Their libraries are recognised without being imported."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from audit.data.class_folders import folder_parts
from audit.data.formats.base import Header, Record
from audit.data.formats.in_memory import MemoryTable, RayTable, as_numpy, frame_rows, is_a
from audit.data.formats.parquet import BATCH_ROWS, header_of
from audit.data.names import is_image, split_in_name
from audit.data.parts import (
    ImageFile,
    Part,
    Source,
    TablePart,
    require_same_task,
    table_part,
)
from audit.data.pixels import Scale
from audit.data.task import IMAGES
from audit.errors import InputError
from audit.settings import DataSettings
from audit.storage import Location

_KNOWN = (
    "Give a path, a pandas or Arrow table, a Hugging Face, torch or Ray dataset, an (X, y) pair, "
    "or a dict of these by split."
)


def open_in_memory(data: Any, split: str | None, settings: DataSettings) -> Source:
    if isinstance(data, Mapping) and any(split_in_name(str(name)) for name in data):
        return _by_split(data, split, settings)
    return _one_split(data, "rows", "train", split, settings)


def share_one_scale(parts: Sequence[Part]) -> None:
    tables = [
        (part.table, part.columns.names["image"])
        for part in parts
        if isinstance(part, TablePart)
        and isinstance(part.table, MemoryTable)
        and part.columns.task.has_images
    ]
    scale = Scale.of(image for table, column in tables for image in table.arrays(column))
    for table, _ in tables:
        table.scale = scale


def _by_split(data: Mapping, split: str | None, settings: DataSettings) -> Source:
    splits = {name: split_in_name(str(name)) for name in data}
    sources = [
        _one_split(data[name], str(name), own if len(data) > 1 else "train", split, settings)
        for name, own in splits.items()
        if own
    ]
    for source in sources:
        require_same_task(sources[0].task, source.task, source.name)
    return replace(
        sources[0],
        name=type(data).__name__,
        parts=tuple(part for source in sources for part in source.parts),
        stamp=" ".join(source.stamp for source in sources),
        notes=tuple(
            f"{name!r} is no split, so it was not read." for name in data if not splits[name]
        ),
    )


def _one_split(data: Any, name: str, own: str, split: str | None, settings: DataSettings) -> Source:
    if is_a(data, "torchvision", "DatasetFolder"):
        return _image_folder(
            data, split or own, split or (own if name != "rows" else None), settings.object_mask
        )
    called = f"The {type(data).__name__}"
    table = (
        RayTable(called, data)
        if is_a(data, "ray", "Dataset")
        else MemoryTable(called, *_table(data))
    )
    part = table_part(table, Location.parse("."), name, own, split, settings)
    title = "arrays" if isinstance(data, tuple) else type(data).__name__
    return Source(title, part.columns.task, (part,), stamp=f"{name} {own}")


def _image_folder(data: Any, split: str, prefix: str | None, masks: str | None) -> Source:
    """Its files are read, not its transforms' output, so that their own cues are audited."""
    root = Location.parse(data.root)
    files = [
        ImageFile(os.path.relpath(path, data.root), data.classes[label], split)
        for path, label in data.samples
    ]
    infos = root.filesystem.get_file_info([(root / file.path).path for file in files])
    stamp = ascii([root.path, files, [(info.size, info.mtime_ns) for info in infos]])
    size = sum(info.size or 0 for info in infos)
    parts = tuple(folder_parts(root, files, f"{prefix}/" if prefix else "", masks, size))
    return Source(root.name, IMAGES, parts, stamp, folders=(root,), first_files=(root,))


def _table(data: Any) -> tuple[Header, Callable[[], Iterator[Record]]]:
    if isinstance(data, pa.Table | pa.RecordBatch):
        starts = range(0, len(data), BATCH_ROWS)
        return header_of(data.schema), lambda: (
            row for start in starts for row in data.slice(start, BATCH_ROWS).to_pylist()
        )
    if is_a(data, "pandas", "DataFrame"):
        return Header(list(map(str, data.columns))), partial(frame_rows, data)
    if is_a(data, "datasets", "Dataset") or is_a(data, "datasets", "IterableDataset"):
        return _hugging_face(data)
    rows = _items(data)
    # torchvision's datasets name their classes, also when a Subset wraps them.
    classes = getattr(data, "classes", None) or getattr(
        getattr(data, "dataset", None), "classes", []
    )
    names = [name for row in itertools.islice(rows(), 100) for name in row]
    return Header(list(dict.fromkeys(names)), class_names={"label": list(classes)}), rows


def _hugging_face(data: Any) -> tuple[Header, Callable[[], Iterator[Record]]]:
    features, raw = data.features or {}, data.with_format("arrow")  # images stay undecoded

    def rows() -> Iterator[Record]:
        return (row for batch in raw.iter(BATCH_ROWS) for row in batch.to_pylist())

    inner = {column: getattr(one, "feature", one) for column, one in features.items()}
    names = {column: one.names for column, one in inner.items() if hasattr(one, "names")}
    return Header(list(features or next(rows(), {})), class_names=names), rows


def _items(data: Any) -> Callable[[], Iterator[Record]]:
    if isinstance(data, Mapping):
        _require_equal_lengths(dict(data))
        return lambda: (
            dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)
        )
    if isinstance(data, tuple) and len(data) == 2:
        inputs, labels = (one.to_numpy() if hasattr(one, "iloc") else one for one in data)
        _require_equal_lengths({"X": inputs, "y": labels})
        return lambda: map(_item, zip(inputs, labels, strict=True))
    if is_a(data, "torch", "IterableDataset"):
        return lambda: map(_item, data)
    if hasattr(data, "__getitem__") and hasattr(data, "__len__") and not hasattr(data, "shape"):
        return lambda: (_item(data[number]) for number in range(len(data)))
    hint = "Give its .dataset." if is_a(data, "torch", "DataLoader") else _KNOWN
    raise InputError(f"A {type(data).__name__} cannot be audited. {hint}")


def _require_equal_lengths(columns: dict[str, Any]) -> None:
    lengths = {name: len(one) if hasattr(one, "__len__") else None for name, one in columns.items()}
    if len(set(lengths.values())) != 1 or None in lengths.values():
        raise InputError(f"The lengths differ or are unknown: {lengths}. Give one label a sample.")


def _item(item: Any) -> Record:
    """A dict, (input, label), or (premise, hypothesis, label)."""
    if isinstance(item, Mapping):
        return dict(item)
    if not isinstance(item, tuple | list) or len(item) not in (2, 3):
        raise InputError(
            f"A sample is a {type(item).__name__}. Make each (input, label) or a dict."
        )
    given, label = item[0] if len(item) == 2 else item[:2], item[-1]
    given = as_numpy(given)
    if isinstance(given, tuple | list) or (np.ndim(given) == 1 and isinstance(given, np.ndarray)):
        if len(given) > 2 or not any(isinstance(one, str) for one in given):
            raise InputError(
                f"A sample's input is a list of {len(given)} values. Give a text, two texts, or an "
                "image as height x width, with or without channels."
            )
        names = ("premise", "hypothesis") if len(given) == 2 else ("text",)
        return dict(zip(names, given, strict=True)) | {"label": label}
    if given is None or isinstance(given, float):
        return {"label": label}  # a missing value
    is_text = isinstance(given, str) and not (is_image(given) and os.path.isfile(given))
    return {"text" if is_text else "image": given, "label": label}
