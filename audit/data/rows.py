"""A source's parts as raw shards with the same columns, whatever the format."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from audit.data.chats import as_text
from audit.data.choices.items import item_of
from audit.data.choices.keys import READINGS, readings_of
from audit.data.columns import (
    BOX,
    LABEL_PREFIX,
    MASK,
    MASK_PATH,
    METADATA_PREFIX,
    OTHER_PREFIX,
    keys_of,
)
from audit.data.facts import UNMATCHED, Facts
from audit.data.formats.base import DOUBT, FAULT, Fault, Record
from audit.data.formats.text_files import SampleFile
from audit.data.groups import NAME_IN_FILE
from audit.data.image_folder import ImageFolder
from audit.data.index import LISTED_PATH, PROBLEM, WARNING
from audit.data.label_sets import as_list, ticked
from audit.data.labels import EMPTY, told_apart
from audit.data.parts import FolderPart, Part, TablePart
from audit.data.shown import IMAGE_KEY, key_of_image
from audit.data.task import Task, joined
from audit.errors import InputError
from audit.storage import Location

MAX_TEXT = 1_000_000
_SHARD_BYTES = 128 * 2**20
_LONGEST_UNNAMED = 100


def raw_shards(
    part: Part,
    task: Task,
    metadata: Sequence[str],
    groups: Sequence[str] = (),
    unnamed: Sequence[str] = (),
) -> Iterator[pa.Table]:
    """Likely `groups` and `unnamed` columns are taken along where they hold plain values."""
    texts = ["id", "place", NAME_IN_FILE, LISTED_PATH, "split", "label", "group", PROBLEM, WARNING]
    texts += [UNMATCHED] * bool(part.facts)
    unnamed = [column for column in unnamed if column not in metadata]
    texts += [METADATA_PREFIX + column for column in (*metadata, *unnamed)]
    texts += [OTHER_PREFIX + column for column in groups] + [READINGS] * task.has_options
    texts += ["image_path", MASK_PATH, BOX] if task.has_images else task.inputs
    texts += ["image_path", IMAGE_KEY] if task.beside and not task.has_images else []
    fields = [(name, pa.string()) for name in texts]
    schema = pa.schema(
        fields + [(name, pa.large_binary()) for name in ("image", MASK) if task.has_images]
    )
    batch: list[Record] = []
    size = 0
    for row, _ in raw_rows(part, [*groups, *unnamed]):
        for column in unnamed:
            value = row.get(OTHER_PREFIX + column)
            row[METADATA_PREFIX + column] = value and value[:_LONGEST_UNNAMED]
        batch.append(row)
        size += sum(len(row.get(name) or "") for name in task.inputs)
        if len(batch) == task.examined.shard_rows or size > _SHARD_BYTES:
            yield pa.Table.from_pylist(batch, schema)
            batch, size = [], 0
    if batch:
        yield pa.Table.from_pylist(batch, schema)


def content_stamp(raw: pa.Table, task: Task, root: Location) -> str:
    """Changes with any column of a shard, and with an image or mask that it names by its path."""
    others = raw.drop_columns([one for one in (*task.inputs, MASK) if one in raw.column_names])
    return hashlib.sha256(
        ascii([inputs_stamp(raw, task, root), others.to_pydict()]).encode()
    ).hexdigest()


def inputs_stamp(raw: pa.Table, task: Task, root: Location) -> str:
    """Changes when a shard's inputs do, but not with its labels or other columns."""
    stamp, paths = hashlib.sha256(), ("image_path", MASK_PATH)
    for name in (*task.inputs, PROBLEM, *(*paths, MASK, BOX) * task.has_images):
        for value in raw[name].to_pylist():
            stamp.update(value if isinstance(value, bytes) else ascii(value).encode())
            if value and name in paths:
                stamp.update(root.path.encode() + _file_stamp(root, value))
    return stamp.hexdigest()[:16]


def _file_stamp(root: Location, path: str) -> bytes:
    with suppress(OSError):  # reading the file will say what is wrong with it
        info = root.listed(path).info()
        return ascii((info.size, info.mtime_ns) if info.is_file else None).encode()
    return b""


def raw_rows(part: Part, others: Sequence[str] = ()) -> Iterator[tuple[Record, Record]]:
    """Each row, and the record that it came from."""
    for row, record in _own_rows(part, others):
        yield row | _joined(part, row, part.facts) if part.facts else row, record


def _own_rows(part: Part, others: Sequence[str]) -> Iterator[tuple[Record, Record]]:
    if isinstance(part, FolderPart):
        yield from ((_folder_row(part, file), {}) for file in part.files)
        return
    others = [column for column in others if column in part.header.names]
    class_names = part.header.class_names.get(part.columns.names.get("label", ""), [])
    numbered = dict(enumerate(told_apart(class_names)))
    folder = part.settings.image_folder if "image" in part.columns.names else None
    images = ImageFolder(part.root, folder) if folder else None
    records = part.records([*part.columns.names.values(), *others])
    for number, record in enumerate(records, part.rows_before + 1):
        place = f"{part.prefix}{part.name}:{number}"
        yield _table_row(part, record, place, others, numbered, images), record


def names_of(part: Part, row: Record) -> list[str | None]:
    """By which another table may know the row."""
    return [row["id"], row["id"].removeprefix(part.prefix), row.get(NAME_IN_FILE)]


def _joined(part: Part, row: Record, facts: Facts) -> Record:
    if (line := facts.about(names_of(part, row))) is None:
        return {UNMATCHED: row["id"]}
    columns = {OTHER_PREFIX + one: one for one in facts.columns} | dict(facts.parts)
    return {
        name: text_of(line.get(column), column, str(facts.table))
        for name, column in columns.items()
        if not isinstance(line.get(column), list | tuple | dict | bytes)
    }


def _folder_row(part: FolderPart, file: SampleFile) -> Record:
    name = part.prefix + file.path
    row = {"id": name, "place": name, NAME_IN_FILE: file.path, "image_path": file.path}
    row[LISTED_PATH] = (part.root / file.path).path
    if part.masks:
        # Masks are usually PNG files, whatever the images are.
        same, as_png = (
            f"{part.masks}/{one}" for one in (file.path, f"{file.path.rpartition('.')[0]}.png")
        )
        row[MASK_PATH] = as_png if same != as_png and (part.root / as_png).exists() else same
    return row | {"split": file.split, "label": file.label}


def _table_row(
    part: TablePart,
    record: Record,
    place: str,
    others: Sequence[str],
    class_names: dict[Any, str],
    images: ImageFolder | None,
) -> Record:
    names, fault = part.columns.names, record.get(FAULT)
    # Some programs leave off a row's last fields when they are empty.
    if fault and not (fault == Fault.SHORT and all(one in record for one in names.values())):
        return {"id": place, "place": place, "split": part.split, PROBLEM: str(fault)}
    values = {name: record.get(column) for name, column in names.items()}
    task = part.columns.task
    if images and not isinstance(values["image"], bytes | dict | None):
        values["image"] = images.path_of(text_of(values["image"], names["image"], place) or "")
    if task.has_images:
        row = _image_fields(values, place, part.root)
    elif task.has_options:
        row = _item_fields(values, place, task, names.get("label", ""), bool(class_names))
    else:
        row = _text_fields(values, place, task)
    if task.beside:
        row |= {LISTED_PATH: None}  # an image is meant to have several rows
    if "image" in values:
        shown = _image("image", values.pop("image"), place)
        row |= shown | {IMAGE_KEY: key_of_image(shown, part.root)}
    row |= _several_labels(values, place, part, class_names) | {WARNING: record.get(DOUBT)}
    row |= {name: text_of(value, names[name], place) for name, value in values.items()}
    for column in others:
        if not isinstance(record.get(column), list | tuple | dict | bytes):
            row[OTHER_PREFIX + column] = text_of(record.get(column), column, place)
    if class_names and "label" in values:
        row["label"] = class_names.get(values["label"], row["label"])
    if not task.has_images and any(len(row[name]) > MAX_TEXT for name in task.inputs):
        row |= dict.fromkeys(task.inputs) | {PROBLEM: f"text of over {MAX_TEXT:,} characters"}
    own_id = (row.get("id") or "").strip()
    return row | {
        NAME_IN_FILE: row.get("image_path") or own_id or None,
        "id": part.prefix + own_id if own_id else place,
        "split": _split(row.get("split"), part, place),
        "place": place,
    }


def _several_labels(
    values: Record, place: str, part: TablePart, class_names: dict[Any, str]
) -> Record:
    """Takes a list of labels, or a column for each, out of `values`."""
    if keys := [key for key in values if key.startswith(LABEL_PREFIX)]:
        cells = {
            key.removeprefix(LABEL_PREFIX): text_of(values.pop(key), key, place) for key in keys
        }
        return {"label": ticked(cells, part.settings.unlabelled or (), place)}
    if not isinstance(values.get("label"), list | tuple):
        return {}
    listed = [text_of(one, "of labels", place) or "" for one in values.pop("label")]
    return {"label": as_list([class_names.get(int(n), n) if n.isdecimal() else n for n in listed])}


def _image_fields(values: Record, place: str, root: Location) -> Record:
    """Takes the image, its mask and its box out of `values`."""
    row = _image("image", values.pop("image"), place) | _image(MASK, values.pop(MASK, None), place)
    if path := row.get("image_path"):
        row[LISTED_PATH] = (root / path.strip()).path
    if corners := [str(values.pop(name)) for name in list(values) if name.startswith(BOX)]:
        row[BOX] = " ".join(corners)
    return row


def _text_fields(values: Record, place: str, task: Task) -> Record:
    """Takes the texts out of `values`."""
    row: Record = {}
    for field in task.fields:
        cells = {column: as_text(values.pop(key)) for key, column in keys_of(field).items()}
        texts = [text_of(cell, column, place) or "" for column, cell in cells.items()]
        row[field.name] = joined(texts) if field.is_joined else texts[0]
        if not any(map(str.strip, texts)):
            row[PROBLEM] = EMPTY
    return row


def _item_fields(values: Record, place: str, task: Task, answers: str, from_0: bool) -> Record:
    """Takes the question, the options and the answer out of `values`. `answers` is its column."""
    asked, listed = task.fields
    item = item_of(*([values.pop(key) for key in keys_of(one)] for one in task.fields))
    context = [text_of(one, ", ".join(asked.columns), place) or "" for one in item.context]
    options = [text_of(one, ", ".join(listed.columns), place) or "" for one in item.options]
    while len(options) > 2 and not options[-1].strip():
        options.pop()  # an item can have fewer options than the table has columns
    key = values.pop("label", None)
    if task.always_right is not None:
        key, from_0 = task.always_right, True
    key, *further = (key or [None]) if isinstance(key, list | tuple) else [key]
    key = text_of(key, answers, place) or ""
    problem = "several right options" if further else None
    names = item.marks or listed.columns * (len(listed.columns) > 1)
    return {
        asked.name: joined(context),
        listed.name: joined(options),
        "label": key,
        READINGS: readings_of(key, options, names, from_0),
        PROBLEM: problem if len(options) > 1 else "fewer than two options",
    }


def text_of(value: Any, column: str, place: str) -> str | None:
    if isinstance(value, str):
        # JSON can hold half an emoji.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list | tuple | dict | bytes):
        raise InputError(
            f"{place}: column {column!r} holds a {type(value).__name__}, where one text or number "
            f"belongs. Name another column, or a field of this one, as in {column}.NAME."
        )
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    # pandas turns a column of integers into floats as soon as one is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _image(column: str, value: Any, place: str) -> Record:
    if isinstance(value, dict):
        value = value.get("bytes") or value.get("path")
    if value is not None and not isinstance(value, str | bytes):
        raise InputError(
            f"{place}: the {column} column holds a {type(value).__name__}. It must hold paths, the "
            "bytes of image files, or in Python images and arrays of height x width."
        )
    return {column: value} if isinstance(value, bytes) else {f"{column}_path": value}


def _split(named: str | None, part: TablePart, place: str) -> str:
    if split := part.split_called(named or ""):
        return split
    raise InputError(
        f"{place}: unknown split {named!r}. Say what each value means, as in data.splits = "
        '{ 0 = "train", 1 = "validation", 2 = "test" }.'
    )
