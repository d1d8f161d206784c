"""A source's parts as raw shards with the same columns, whatever the format."""

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from audit.data.columns import INPUTS, METADATA_PREFIX, Kind, split_named
from audit.data.sources import FolderPart, Part, TablePart
from audit.data.tables import Record, read_records, stored_class_names
from audit.errors import InputError
from audit.storage import Location

_SHARD_ROWS = {"image": 512, "pair": 8192, "text": 8192}


def raw_shards(part: Part, kind: Kind, metadata: Sequence[str]) -> Iterator[pa.Table]:
    texts = ["id", "place", "split", "label", "group"]
    texts += [METADATA_PREFIX + column for column in metadata]
    texts += ["image_path"] if kind == "image" else INPUTS[kind]
    fields = [(name, pa.string()) for name in texts]
    schema = pa.schema([*fields, ("image", pa.large_binary())] if kind == "image" else fields)
    rows = _folder_rows(part) if isinstance(part, FolderPart) else _table_rows(part)
    while batch := list(itertools.islice(rows, _SHARD_ROWS[kind])):
        yield pa.Table.from_pylist(batch, schema)


def image_root(part: Part) -> Location:
    """The folder that a row's `image_path` starts from."""
    return part.root if isinstance(part, FolderPart) else part.file.parent


def listed_files_stamp(part: Part) -> str:
    """Changes when an image that a table lists by path does."""
    stamp = hashlib.sha256()
    if isinstance(part, TablePart) and part.columns.kind == "image":
        for row in _table_rows(part):
            if "image" in row:
                break  # the table holds its images, so its own stamp covers them
            info = (image_root(part) / (row["image_path"] or "")).info()
            stamp.update(ascii((info.size, info.mtime_ns) if info.is_file else None).encode())
    return stamp.hexdigest()


def _folder_rows(part: FolderPart) -> Iterator[Record]:
    for file in part.files:
        name = part.prefix + file.path
        yield {
            "id": name,
            "place": name,
            "split": file.split,
            "label": file.label,
            "image_path": file.path,
        }


def _table_rows(part: TablePart) -> Iterator[Record]:
    names = part.columns.names
    class_names: dict[Any, str] = dict(enumerate(stored_class_names(part.file, names["label"])))
    records = read_records(part.file, sorted(set(names.values())))
    for number, record in enumerate(records, start=1):
        place = f"{part.prefix}{part.name}:{number}"
        values = {name: record.get(column) for name, column in names.items()}
        row = _image(values.pop("image"), place) if "image" in values else {}
        row |= {name: _text(value, names[name], place) for name, value in values.items()}
        row["label"] = class_names.get(values["label"], row["label"])
        row["id"] = part.prefix + row["id"] if row.get("id") else place
        row["split"] = _split(row.get("split"), part.split, place)
        yield row | {"place": place}


def _text(value: Any, column: str, place: str) -> str | None:
    if isinstance(value, list | dict | bytes):
        raise InputError(
            f"{place}: column {column!r} holds a {type(value).__name__}, where one text or number "
            "belongs. Name another column, or flatten this one."
        )
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can hold half an emoji
    # pandas turns a column of integers into floats as soon as one is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _image(value: Any, place: str) -> Record:
    if isinstance(value, dict):
        value = value.get("bytes") or value.get("path")
    if value is not None and not isinstance(value, str | bytes):
        raise InputError(
            f"{place}: the image column holds a {type(value).__name__}. It must hold paths, or "
            "the bytes of image files."
        )
    return {"image": value} if isinstance(value, bytes) else {"image_path": value}


def _split(named: str | None, default: str, place: str) -> str:
    if not named or not named.strip():
        return default
    if (split := split_named(named)) is None:
        raise InputError(f"{place}: unknown split {named!r}. Use train, validation or test.")
    return split
