"""Writes the kept rows of one part of a source, in that part's format."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from PIL import Image

from audit.data.columns import BOX, MASK
from audit.data.formats.base import Record, TableFile
from audit.data.parts import FolderPart, Part, TablePart
from audit.data.rows import raw_rows
from audit.data.writers import write_records
from audit.images.decoding import decode
from audit.images.drawing import png
from audit.images.editing import Edit
from audit.images.objects import object_of
from audit.storage import Location

WEIGHT = "weight"


@dataclass(frozen=True)
class Output:
    folder: Location
    kept: Mapping[str, float]  # each kept row's place, and its weight
    edit: Edit | None = None
    weighted: bool = False
    by_split: bool = False  # whether names must say which split they hold
    split: str | None = None  # that its rows move to

    def of(self, part: Part) -> "Output":
        """With no more rows than a task for this part must be sent."""
        if isinstance(part, FolderPart):
            places = [part.prefix + file.path for file in part.files]
        else:
            places = [one for one in self.kept if one.startswith(f"{part.prefix}{part.name}:")]
        return replace(self, kept={one: self.kept[one] for one in places if one in self.kept})


def write_part(part: Part, number: int, alone: bool, output: Output) -> None:
    if isinstance(part, FolderPart):
        _write_images(part, output)
        return
    stem = f"{output.split or (part.split if output.by_split else 'part')}-{number:05}"
    records = _records(part, number, output)
    added = ["label"] * bool(part.label) + [WEIGHT] * output.weighted
    write_records(part, records, output.folder, None if alone else stem, added)


def _write_images(part: FolderPart, output: Output) -> None:
    for file, (row, _) in zip(part.files, raw_rows(part), strict=True):
        if row["place"] not in output.kept:
            continue
        steps = file.path.split("/")
        below = steps[steps.index(file.label) :] if file.label in steps else [file.label, *steps]
        split = output.split or file.split
        if split != file.split:  # its name may be taken there
            below[-1] = f"from-{file.split}-{below[-1]}"
        name = "/".join([split] * output.by_split + below)
        content = _content(row, part.root, output.edit)
        suffix = ".png" * bool(output.edit and not name.lower().endswith(".png"))
        (output.folder / (name + suffix)).write_bytes(content)


def _records(part: TablePart, number: int, output: Output) -> Iterator[Record]:
    names = part.columns.names
    for count, (row, record) in enumerate(raw_rows(part, whole=True)):
        if row["place"] not in output.kept:
            continue
        record = {name: one for name, one in record.items() if isinstance(name, str)}
        if part.label or not (isinstance(part.table, TableFile) or part.columns.task.has_options):
            record[names.get("label", "label")] = row["label"]
        if (part.prefix or output.split) and (column := names.get("split", "split")) in record:
            record[column] = output.split or row["split"]  # a flag or the repair overruled it
        if output.weighted:
            record[WEIGHT] = round(output.kept[row["place"]], 4)
        for column in filter(names.__contains__, ("image", MASK)):
            edit = (
                output.edit if column == "image" or (output.edit and output.edit.margin) else None
            )
            content = _content(row, part.root, edit, column)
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


def _content(row: Record, root: Location, edit: Edit | None, column: str = "image") -> bytes:
    content = row.get(column) or root.listed(row[f"{column}_path"]).read_bytes()
    if edit is None:
        return content
    decoded = decode(content)
    assert not isinstance(decoded, str), "the row was readable when it was indexed"
    mask_file = row.get(f"{MASK}_path") and root.listed(row[f"{MASK}_path"])
    inside = object_of(row.get(MASK), mask_file or None, row.get(BOX), decoded)
    edited = edit.apply(decoded.image, None if isinstance(inside, str) else inside)
    return png(_plainest(edited))


def _plainest(image: Image.Image) -> Image.Image:
    red, green, blue = (band.tobytes() for band in image.split())
    return image.convert("L") if red == green == blue else image
