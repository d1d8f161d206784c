"""The one writer of a repair: a copy of a part, in which only what was asked for differs."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, NamedTuple

from audit.data.columns import MASK
from audit.data.formats.base import ARRAY, Changes, Record, TableFile
from audit.data.formats.npz import Npz
from audit.data.formats.text_files import SampleFile, TextFile
from audit.data.names import is_image
from audit.data.nested import in_their_columns
from audit.data.parts import FolderPart, Part, TablePart
from audit.data.rows import raw_rows
from audit.errors import InputError
from audit.images.editing import Edit
from audit.repairing.journal import Journal
from audit.repairing.layout import files_of
from audit.repairing.revising import Shown, further_keys, retouched, rewritten_cells
from audit.storage import Location
from audit.text.editing import Rewrite

PICTURES = ("image", MASK)


class Fate(NamedTuple):
    """Of a row that the audit used."""

    place: str
    id: str
    label: int
    weight: float
    split: str  # in the copy
    paths: list[str | None]  # of its `PICTURES`, where those are files
    chosen: bool


@dataclass(frozen=True)
class Copy:
    journal: Journal
    home: Location  # stands for the root of the part's origin
    name: str = ""  # of a table, below its home
    # For a file that changes its split: the home and the `top` of that split's class folders.
    folders: Mapping[str, tuple[Location, str]] = field(default_factory=dict)
    by_split: bool = True  # whether class folders stay in the folder of their split
    whole: bool = True  # whether rows that the audit skipped come along
    edit: Edit | Rewrite | None = None
    weight: str | None = None  # the name of a column to add
    answers: str | None = None  # the way that keys are read, if options move
    shown: Shown = field(default_factory=Shown)


def write_part(part: Part, copy: Copy, fates: Iterable[Fate]) -> Location | None:
    """`fates` come in the order of the part's rows. Gives its table, if that has any left."""
    if files_of(part):
        _write_files(part, copy, fates)
        return None
    assert isinstance(part, TablePart)
    table, target = part.table, copy.home / copy.name
    if not (any(one.chosen for one in fates) or copy.whole):
        return None
    named = (path for one in fates if one.chosen for path in one.paths if path)
    files = table.files_at(target)
    copy.journal.claim([*files, *(beside(part, target, path) for path in named)])
    added = copy.weight if table.takes_a_column() else None
    changes, intact = _changes(part, copy, target, added, fates), 0
    while (first := next(changes, ...)) == {}:
        intact += 1
    if first is ... and isinstance(table, TableFile):
        for new, old in zip(files, table.files_at(table.file), strict=True):
            new.copy_from(old)
    else:
        rest = chain(repeat({}, intact), [] if first is ... else [first], changes, repeat({}))
        table.rewrite(target, rest, added)
    return files[0] if first is ... or intact or any(one.chosen for one in fates) else None


def beside(part: TablePart, table: Location, path: str) -> Location:
    """Where the file goes that a row names, if the copy of its table is there."""
    steps = posixpath.relpath(own := part.root.listed(path).path, part.root.path)
    elsewhere = posixpath.isabs(path.strip()) and steps.startswith("../")
    return table.parent / (f"outside/{own}" if elsewhere else steps)


def with_fates(
    part: Part, fates: Iterable[Fate], others: Sequence[str] = ()
) -> Iterator[tuple[Record, Record, Fate | None]]:
    """Each row, its record, and its fate unless it was skipped."""
    fate = next(rest := iter(fates), None)
    for row, record in raw_rows(part, others):
        if fate and row["place"] == fate.place:
            yield row, record, fate
            fate = next(rest, None)
        else:
            yield row, record, None
    if fate:
        raise InputError(f"{fate.place} is gone. The data changed while it was being repaired.")


def _changes(
    part: TablePart, copy: Copy, target: Location, added: str | None, fates: Iterable[Fate]
) -> Changes:
    """It also writes the files that the rows name."""
    names, spellings = part.columns.names, dict[str, Any]()
    others, keys = part.columns.others, dict[str, str]()
    if copy.answers and isinstance(copy.edit, Rewrite):
        used = ((b, fate.label) for _, b, fate in with_fates(part, fates, others) if fate)
        keys = {names["label"]: copy.answers} | further_keys(part, used)
    for row, record, fate in with_fates(part, fates, others):
        if not (fate.chosen if fate else copy.whole):
            yield None
            continue
        change: Record = {added: fate and round(fate.weight, 4)} if added else {}
        if part.columns.task.has_images:
            change |= _unused_pictures(part, copy, target, record, None if fate else row)
        elif path := row.get("image_path"):
            change |= _shown_image(part, copy, target, path, record)
        if fate is None:
            yield in_their_columns(change, record, part.nested)
            continue
        if fate.split != row["split"] and names.get("split") in record.keys() - part.constants:
            spellings = spellings or {a["split"]: b.get(names["split"]) for a, b in raw_rows(part)}
            if fate.split in spellings or not isinstance(part.table, Npz):
                declared = (name for name, one in part.settings.splits.items() if one == fate.split)
                change[names["split"]] = spellings.get(fate.split, next(declared, fate.split))
        if isinstance(copy.edit, Rewrite):
            change |= rewritten_cells(part, record, row, copy.edit, fate[1:3], keys)
        for column in filter(names.__contains__, PICTURES * part.columns.task.has_images):
            cell = _picture(part, copy, target, column, row, record, fate.id)
            change |= {} if cell is None else {names[column]: cell}
        yield in_their_columns(change, record, part.nested)


def _shown_image(
    part: TablePart, copy: Copy, target: Location, path: str, record: Record
) -> Record:
    """Copies the image that a row of text is about."""
    old, new = part.root.listed(path), beside(part, target, path)
    if not old.info().is_file:
        return {}
    if not new.exists():
        copy.journal.claim([new])
        new.copy_from(old)
    column = part.columns.names["image"]
    moved = isinstance(record[column], str) and posixpath.isabs(record[column].strip())
    return {column: posixpath.relpath(new.path, target.parent.path)} if moved else {}


def _unused_pictures(
    part: TablePart, copy: Copy, target: Location, record: Record, skipped: Record | None
) -> Record:
    """Copies those that other columns name, or a `skipped` row by an absolute path."""
    cells = {name: record.get(name) for name in part.columns.others}
    paths = {
        name: one
        for name, one in cells.items()
        if isinstance(one, str) and is_image(one) and not re.search(r"^/|\.\.|://", one)
    }
    for column in PICTURES if skipped else ():
        if skipped and posixpath.isabs(path := skipped.get(f"{column}_path") or ""):
            paths[part.columns.names[column]] = path
    change = {}
    for name, path in paths.items():
        old, new = part.root.listed(path), beside(part, target, path)
        if old.info().is_file and not new.exists():
            copy.journal.claim([new])
            new.copy_from(old)
        if posixpath.isabs(path) and new.exists() and isinstance(record.get(name), str):
            change[name] = posixpath.relpath(new.path, target.parent.path)
    return change


def _picture(
    part: TablePart,
    copy: Copy,
    target: Location,
    column: str,
    row: Record,
    record: Record,
    name: str,
) -> Any:
    """Its new cell, if that changes."""
    cell, path, edit = record.get(part.columns.names[column]), row.get(f"{column}_path"), copy.edit
    old = part.root.listed(path).read_bytes() if path else row.get(column)
    shown = copy.shown
    if column == "image" and ARRAY in record:
        old, shown = record[ARRAY], shown._replace(scale=getattr(part.table, "scale", None))
    new = old
    if isinstance(edit, Edit) and old is not None:
        new = retouched(old, column, row, part.root, name, edit, shown)
    if not path:
        same = new is old or (isinstance(new, bytes) and new == old)
        return None if same else cell | {"bytes": new} if isinstance(cell, dict) else new
    assert isinstance(new, bytes)
    is_absolute = posixpath.isabs(path.strip())  # it would go on naming the source's file
    if is_absolute and isinstance(cell, dict):
        return cell | {"bytes": new, "path": posixpath.basename(path)}
    (file := beside(part, target, path)).write_bytes(new)
    return posixpath.relpath(file.path, target.parent.path) if is_absolute else None


def _write_files(part: Part, copy: Copy, fates: Iterable[Fate]) -> None:
    rows = zip(files_of(part), with_fates(part, fates), strict=True)
    files = [
        (column, part.root / row.get(f"{column}_path", file.path), target, row, fate)
        for file, (row, _, fate) in rows
        if (fate.chosen if fate else copy.whole and (part.root / file.path).info().is_file)
        for column, target in _targets(part, copy, file, fate).items()
    ]
    copy.journal.claim(one[2] for one in files)
    for column, source, target, row, fate in files:
        if fate and isinstance(copy.edit, Edit):
            old = source.read_bytes()
            target.write_bytes(
                bytes(retouched(old, column, row, part.root, fate.id, copy.edit, copy.shown))
            )
        elif fate and isinstance(copy.edit, Rewrite) and isinstance(part, TablePart):
            changes = iter([{"text": copy.edit.change(row["text"])}])
            TextFile(source, part.settings).rewrite(target, changes, None)
        else:
            target.copy_from(source)


def _targets(part: Part, copy: Copy, file: SampleFile, fate: Fate | None) -> dict[str, Location]:
    """Of a sample in a class folder, and of its mask."""
    home, top = copy.home, file.top * copy.by_split
    folder, name = posixpath.split(file.path.removeprefix(file.top))
    if fate and fate.split != file.split:  # its name may be taken there
        (home, top), name = copy.folders[fate.split], f"from-{file.split}-{name}"
    path, mask = posixpath.join(top, folder, name), fate and fate.paths[1]
    targets = {"image": home / path}
    if isinstance(part, FolderPart) and part.masks and mask and not posixpath.isabs(mask):
        stem, ending = posixpath.splitext(path)[0], posixpath.splitext(mask)[1]
        targets[MASK] = home / part.masks / (stem + ending)
    return targets
