"""A source's parts as raw shards with the same columns, whatever the format."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from audit.data.columns import INPUTS, METADATA_PREFIX, OTHER_PREFIX, Kind
from audit.data.formats.base import FAULT, Record
from audit.data.groups import NAME_IN_FILE
from audit.data.index import LISTED_PATH, PROBLEM
from audit.data.names import split_in_name
from audit.data.parts import FolderPart, Part, TablePart, is_in_memory
from audit.data.tables import explained
from audit.errors import InputError

MAX_TEXT = 1_000_000
_SHARD_ROWS = {"image": 512, "pair": 8192, "text": 8192}
_SHARD_BYTES = 128 * 2**20


def raw_shards(
    part: Part, kind: Kind, metadata: Sequence[str], others: Sequence[str] = ()
) -> Iterator[pa.Table]:
    """`others` are columns to take along where the part has them, and they hold plain values."""
    texts = ["id", "place", NAME_IN_FILE, LISTED_PATH, "split", "label", "group", PROBLEM]
    texts += [METADATA_PREFIX + column for column in metadata]
    texts += [OTHER_PREFIX + column for column in others]
    texts += ["image_path"] if kind == "image" else INPUTS[kind]
    fields = [(name, pa.string()) for name in texts]
    schema = pa.schema([*fields, ("image", pa.large_binary())] if kind == "image" else fields)
    batch: list[Record] = []
    size = 0
    for row in _folder_rows(part) if isinstance(part, FolderPart) else _table_rows(part, others):
        batch.append(row)
        size += sum(len(row.get(name) or "") for name in INPUTS[kind])
        if len(batch) == _SHARD_ROWS[kind] or size > _SHARD_BYTES:
            yield pa.Table.from_pylist(batch, schema)
            batch, size = [], 0
    if batch:
        yield pa.Table.from_pylist(batch, schema)


def content_stamp(part: Part) -> str:
    """Changes when data in memory does, or an image that a table lists by path."""
    stamp = hashlib.sha256()
    if isinstance(part, TablePart) and (is_in_memory(part) or part.columns.kind == "image"):
        for row in _table_rows(part, part.columns.likely_groups):
            if "image" in row and not is_in_memory(part):
                break  # the file holds its images, so its own stamp covers them
            stamp.update(row.pop("image", b"") + ascii(row).encode())
            if path := row.get("image_path"):
                info = part.root.listed(path).info()
                stamp.update(ascii((info.size, info.mtime_ns) if info.is_file else None).encode())
    return stamp.hexdigest()


def _folder_rows(part: FolderPart) -> Iterator[Record]:
    for file in part.files:
        name = part.prefix + file.path
        yield {
            "id": name,
            "place": name,
            NAME_IN_FILE: file.path,
            "split": file.split,
            "label": file.label,
            "image_path": file.path,
        }


def _table_rows(part: TablePart, others: Sequence[str]) -> Iterator[Record]:
    names, inputs = part.columns.names, INPUTS[part.columns.kind]
    class_names: dict[Any, str] = dict(
        enumerate(part.header.class_names.get(names.get("label", ""), []))
    )
    others = [column for column in others if column in part.header.names]
    with explained(part.table):
        records = part.table.records(sorted({*names.values(), *others}))
        for number, record in enumerate(records, start=1):
            place = f"{part.prefix}{part.name}:{number}"
            if FAULT in record:
                yield {
                    "id": place,
                    "place": place,
                    "split": part.split,
                    PROBLEM: str(record[FAULT]),
                }
                continue
            values = {name: record.get(column) for name, column in names.items()}
            row = _image(values.pop("image"), place) if "image" in values else {}
            row |= {name: _text(value, names[name], place) for name, value in values.items()}
            for column in others:
                if not isinstance(record.get(column), list | dict | bytes):
                    row[OTHER_PREFIX + column] = _text(record.get(column), column, place)
            if class_names:
                row["label"] = class_names.get(values["label"], row["label"])
            if "image" not in inputs:
                row |= _text_problem(row, inputs)
            if path := row.get("image_path"):
                row[LISTED_PATH] = (part.root / path.strip()).path
            own_id = (row.get("id") or "").strip()
            row[NAME_IN_FILE] = row.get("image_path") or own_id or None
            row["id"] = part.prefix + own_id if own_id else place
            row["split"] = _split(row.get("split"), part.split, place)
            yield row | {"place": place}


def _text_problem(row: Record, inputs: Sequence[str]) -> Record:
    if any(len(row[name] or "") > MAX_TEXT for name in inputs):
        return dict.fromkeys(inputs) | {PROBLEM: f"text of over {MAX_TEXT:,} characters"}
    return {} if all((row[name] or "").strip() for name in inputs) else {PROBLEM: "empty text"}


def _text(value: Any, column: str, place: str) -> str | None:
    if isinstance(value, str):
        # JSON can hold half an emoji.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list | tuple | dict | bytes):
        raise InputError(
            f"{place}: column {column!r} holds a {type(value).__name__}, where one text or number "
            "belongs. Name another column, or flatten this one."
        )
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    # pandas turns a column of integers into floats as soon as one is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _image(value: Any, place: str) -> Record:
    if isinstance(value, dict):
        value = value.get("bytes") or value.get("path")
    if value is not None and not isinstance(value, str | bytes):
        raise InputError(
            f"{place}: the image column holds a {type(value).__name__}. It must hold paths, the "
            "bytes of image files, or in Python images and arrays of height x width."
        )
    return {"image": value} if isinstance(value, bytes) else {"image_path": value}


def _split(named: str | None, default: str, place: str) -> str:
    if not named or not named.strip():
        return default
    if (split := split_in_name(named, of_table=True)) is None:
        raise InputError(f"{place}: unknown split {named!r}. Use train, validation or test.")
    return split
