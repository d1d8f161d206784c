"""Writes the kept rows of one part of a source, in that part's format."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from PIL import Image

from audit.data.choices.items import item_of, with_options
from audit.data.choices.keys import respelled
from audit.data.columns import BOX, MASK, keys_of
from audit.data.formats.base import Record, TableFile
from audit.data.label_sets import is_list
from audit.data.parts import FolderPart, Part, TablePart
from audit.data.pixels import Scale
from audit.data.rows import raw_rows
from audit.data.task import parts_of
from audit.data.writers import write_records
from audit.errors import InputError
from audit.images.decoding import decode
from audit.images.drawing import png
from audit.images.editing import ImageEdit
from audit.images.objects import object_of
from audit.storage import Location
from audit.text.editing import Rewrite, shuffled

WEIGHT = "weight"


class Kept(NamedTuple):
    place: str
    id: str
    label: int
    weight: float


@dataclass(frozen=True)
class Output:
    folder: Location
    edit: ImageEdit | Rewrite | None = None
    weighted: bool = False
    by_split: bool = False  # whether names must say which split they hold
    split: str | None = None  # that its rows move to
    answers: str | None = None  # the way that keys are read, if options move
    scale: Scale | None = None


Chosen = Iterator[tuple[int, Record, Record, Kept]]  # each one's number, row, record and facts


def write_part(part: Part, number: int, alone: bool, output: Output, kept: Iterable[Kept]) -> None:
    """`kept` come in the order of the part's rows."""
    chosen = _chosen(part, iter(kept))
    if isinstance(part, FolderPart):
        _write_images(part, output, chosen)
        return
    stem = f"{output.split or (part.split if output.by_split else 'part')}-{number:05}"
    records = _records(part, number, output, chosen)
    added = ["label"] * bool(part.label) + [WEIGHT] * output.weighted
    write_records(part, records, output.folder, None if alone else stem, added)


def _chosen(part: Part, kept: Iterator[Kept]) -> Chosen:
    rows = enumerate(raw_rows(part, whole=True))
    for one in kept:
        for count, (row, record) in rows:
            if row["place"] == one.place:
                yield count, row, record, one
                break
        else:
            raise InputError(f"{one.place} is gone. The data changed while it was being repaired.")


def _write_images(part: FolderPart, output: Output, chosen: Chosen) -> None:
    for count, row, _, kept in chosen:
        file = part.files[count]
        steps = file.path.split("/")
        below = steps[steps.index(file.label) :] if file.label in steps else [file.label, *steps]
        split = output.split or file.split
        if split != file.split:  # its name may be taken there
            below[-1] = f"from-{file.split}-{below[-1]}"
        name = "/".join([split] * output.by_split + below)
        content = _content(row, part.root, output, kept.id)
        suffix = ".png" * bool(output.edit and not name.lower().endswith(".png"))
        (output.folder / (name + suffix)).write_bytes(content)


def _records(part: TablePart, number: int, output: Output, chosen: Chosen) -> Iterator[Record]:
    names = part.columns.names
    for count, row, record, kept in chosen:
        record = {name: one for name, one in record.items() if isinstance(name, str)}
        as_stored = isinstance(part.table, TableFile) or part.columns.task.has_options
        if part.label or not (as_stored or is_list(row["label"])):
            record[names.get("label", "label")] = row["label"]
        if (part.prefix or output.split) and (column := names.get("split", "split")) in record:
            record[column] = output.split or row["split"]  # a flag or the repair overruled it
        if output.weighted:
            record[WEIGHT] = round(kept.weight, 4)
        if isinstance(output.edit, Rewrite):
            record |= _rewritten(part, record, row, kept, output)
        for column in filter(names.__contains__, ("image", MASK)):
            moves = isinstance(output.edit, ImageEdit) and output.edit.margin
            edit = output.edit if column == "image" or moves else None
            content = _content(row, part.root, replace(output, edit=edit), kept.id, column)
            path = row.get(f"{column}_path")
            name = f"files/{number}-{count}-{column}"
            name += ".png" if edit or not path else posixpath.splitext(path.strip())[1]
            if isinstance(record[names[column]], dict):
                record[names[column]] = {"bytes": content, "path": None}
            elif path and isinstance(part.table, TableFile):
                (output.folder / name).write_bytes(content)
                record[names[column]] = name
            else:
                record[names[column]] = content
        yield record


def _rewritten(part: TablePart, record: Record, row: Record, kept: Kept, output: Output) -> Record:
    """The cells that change."""
    task, names, edit = part.columns.task, part.columns.names, output.edit
    assert isinstance(edit, Rewrite)
    columns = [names[key] for key in keys_of(task.examined)]
    cells = [record.get(column) for column in columns]
    if not task.has_options:
        texts = {at: one for at, one in zip(columns, cells, strict=True) if isinstance(one, str)}
        return {column: edit.change(text) for column, text in texts.items()}
    count = len(parts_of(row[task.examined.name]))
    order = shuffled(kept.id, count) if edit.shuffles else list(range(count))
    changed = dict(zip(columns, with_options(cells, edit.change, order), strict=True))
    if edit.shuffles and output.answers:
        called, moved = item_of([], cells).marks or columns, (kept.label, order.index(kept.label))
        changed[names["label"]] = respelled(record[names["label"]], output.answers, *moved, called)
    return changed


def _content(
    row: Record, root: Location, output: Output, name: str, column: str = "image"
) -> bytes:
    content = row.get(column) or root.listed(row[f"{column}_path"]).read_bytes()
    if not isinstance(edit := output.edit, ImageEdit):
        return content
    decoded = decode(content, output.scale if column == "image" else None)
    assert not isinstance(decoded, str), "the row was readable when it was indexed"
    mask_file = row.get(f"{MASK}_path") and root.listed(row[f"{MASK}_path"])
    inside = object_of(row.get(MASK), mask_file or None, row.get(BOX), decoded)
    edited = edit.apply(decoded.image, None if isinstance(inside, str) else inside, name)
    return png(_plainest(edited))


def _plainest(image: Image.Image) -> Image.Image:
    red, green, blue = (band.tobytes() for band in image.split())
    return image.convert("L") if red == green == blue else image
