"""Datasets handed over in Python. Their libraries are recognised without being imported."""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from audit.data.class_folders import folder_parts
from audit.data.formats.base import Header, Record
from audit.data.formats.in_memory import MemoryTable, RayTable, as_numpy, frame_rows, is_a
from audit.data.formats.npz import Npz
from audit.data.formats.parquet import BATCH_ROWS, header_of
from audit.data.formats.text_files import SampleFile
from audit.data.labels import told_apart
from audit.data.names import is_image, split_in_name, with_training
from audit.data.parts import (
    Origin,
    Source,
    TablePart,
    implied_by,
    on_tables,
    table_part,
)
from audit.data.pixels import Scale, notes_on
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


def with_one_scale(source: Source, settings: DataSettings) -> Source:
    """Gives all arrays of images one range, whatever file or split they are in."""
    tables = [
        (part.table, part.columns.names["image"])
        for part in source.parts
        if isinstance(part, TablePart)
        and isinstance(part.table, MemoryTable | Npz)
        and "image" in part.columns.names
    ]
    images = (image for table, column in tables for image in table.arrays(column))
    if (first := next(images, None)) is None:
        return source
    deep, given = first.dtype != np.uint8, settings.pixel_range
    scale = Scale(*given) if deep and given else Scale.of(itertools.chain([first], images))
    for table, _ in tables:
        table.scale = scale
    told = notes_on(first.shape, first.dtype) + [scale.told] * deep
    return replace(source, notes=(*source.notes, *told))


def _by_split(data: Mapping, split: str | None, settings: DataSettings) -> Source:
    splits = {name: split_in_name(str(name)) for name in data}
    known = with_training({name: own for name, own in splits.items() if own})
    sources = [
        _one_split(data[name], str(name), str(own), split, settings) for name, own in known.items()
    ]
    opened = reduce(lambda first, one: first.joined(one, one.name), sources)
    unread = [f"{name!r} is no split, so it was not read." for name in data if not splits[name]]
    return replace(opened, name=type(data).__name__, notes=(*unread, *opened.notes))


def _one_split(data: Any, name: str, own: str, split: str | None, settings: DataSettings) -> Source:
    root, called, title = Location.parse("."), f"The {type(data).__name__}", type(data).__name__
    table: MemoryTable
    if is_a(data, "torchvision", "DatasetFolder"):
        # Its files are read, not its transforms' output, so that their own cues are audited.
        root, names = Location.parse(data.root), _class_names(data)
        paths = (os.path.relpath(path, data.root) for path, _ in data.samples)
        files = [
            SampleFile(path, names[label], split or own)
            for path, (_, label) in zip(paths, data.samples, strict=True)
        ]
        if all(one.path.startswith(f"{one.label}/") for one in files):
            return _image_folder(root, files, split or (own if name != "rows" else None), settings)
        rows = [{"id": one.path, "image": one.path, "label": one.label} for one in files]
        table = MemoryTable(called, Header(list(rows[0])), partial(iter, rows))
    elif is_a(data, "ray", "Dataset"):
        table = RayTable(called, data)
    else:
        table = MemoryTable(called, *_table(data))
    part = table_part(table, root, name, own, split, settings)
    table.parts = part.columns.names
    return Source(
        "arrays" if isinstance(data, tuple) else title,
        part.columns.task,
        (part,),
        stamp=f"{name} {own}",
        notes=tuple(on_tables([part])),
        origins=(Origin(root, 1, split or (own if own != "train" else None)),),
        implied=implied_by(part),
    )


def _class_names(data: Any) -> list[str]:
    """Of a torchvision dataset, by the number that it stores. A target_transform can join them."""
    names = told_apart([one[0] if isinstance(one, tuple) else str(one) for one in data.classes])
    if not (transform := getattr(data, "target_transform", None)):
        return names
    targets = [repr(np.asarray(as_numpy(transform(n))).tolist()) for n in range(len(names))]
    joined = defaultdict(list)
    for target, name in zip(targets, names, strict=True):
        joined[target].append(name)
    return [" or ".join(joined[target]) for target in targets]


def _image_folder(
    root: Location, files: list[SampleFile], split: str | None, settings: DataSettings
) -> Source:
    infos = root.filesystem.get_file_info([(root / file.path).path for file in files])
    stamp = ascii([root.path, files, [(info.size, info.mtime_ns) for info in infos]])
    size, prefix = sum(info.size or 0 for info in infos), f"{split}/" if split else ""
    parts = tuple(folder_parts(root, files, prefix, settings.object_mask, size))
    origin = Origin(root, len(parts), split if split != "train" else None, whole=True)
    found = Source(root.name, IMAGES, parts, stamp, origins=(origin,), first_files=(root,))
    return replace(found, implied=implied_by(parts[0]))


def _table(data: Any) -> tuple[Header, Callable[[], Iterator[Record]]]:
    if isinstance(data, pa.Table | pa.RecordBatch):
        starts = range(0, len(data), BATCH_ROWS)
        return header_of(data.schema), lambda: (
            row for start in starts for row in data.slice(start, BATCH_ROWS).to_pylist()
        )
    if is_a(data, "pandas", "DataFrame"):
        if data.index.names == [None] and data.index.dtype.kind not in "iu":
            data = data.rename_axis("index")  # it holds names or dates, and not row numbers
        data = data.reset_index([one for one in data.index.names if one and one not in data])
        plain = {str(name): kind for name, kind in data.dtypes.items() if kind.kind in "biuf"}
        kinds = {name: pa.from_numpy_dtype(kind.type) for name, kind in plain.items()}
        return Header(list(map(str, data.columns)), schema=pa.schema(kinds)), partial(
            frame_rows, data
        )
    if is_a(data, "datasets", "Dataset") or is_a(data, "datasets", "IterableDataset"):
        return _hugging_face(data)
    rows = _items(data)
    # torchvision's datasets name their classes, also when Subsets wrap them.
    while not hasattr(data, "classes") and hasattr(data, "dataset"):
        data = data.dataset
    named = hasattr(data, "classes") and not getattr(data, "target_transform", None)
    classes = _class_names(data) if named else []
    names = [name for row in itertools.islice(rows(), 100) for name in row]
    return Header(list(dict.fromkeys(names)), class_names={"label": classes}), rows


def _hugging_face(data: Any) -> tuple[Header, Callable[[], Iterator[Record]]]:
    features, raw = data.features or {}, data.with_format("arrow")  # images stay undecoded

    def rows() -> Iterator[Record]:
        return (row for batch in raw.iter(BATCH_ROWS) for row in batch.to_pylist())

    inner = {column: getattr(one, "feature", one) for column, one in features.items()}
    names = {column: one.names for column, one in inner.items() if hasattr(one, "names")}
    return Header(
        list(features or next(rows(), {})),
        class_names=names,
        schema=getattr(features, "arrow_schema", None),
    ), rows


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
