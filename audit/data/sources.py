"""What a run will read: SOURCE, --validation and --test as a list of parts. Reads headers only."""

import hashlib
import os
import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import pyarrow.fs as pafs
from PIL import Image

from audit.data.columns import Columns, Kind, find_columns, split_named
from audit.data.tables import SETTINGS_KEY, SUFFIXES, read_header, stored_json, table_format
from audit.errors import InputError
from audit.settings import DataSettings, StoredSettings, validated
from audit.storage import Location

Where = str | os.PathLike[str] | Location

MANIFEST = ".manifest.json"  # of a generated source
_FILES_PER_PART = 512
_KIND_NAMES = {"image": "images", "pair": "sentence pairs", "text": "single texts"}


@dataclass(frozen=True)
class ImageFile:
    path: str  # below the source
    label: str
    split: str


@dataclass(frozen=True)
class FolderPart:
    root: Location
    prefix: str
    files: tuple[ImageFile, ...]


@dataclass(frozen=True)
class TablePart:
    file: Location
    name: str  # below the source
    prefix: str
    columns: Columns
    split: str  # of the rows that do not name their own


Part = FolderPart | TablePart


@dataclass(frozen=True)
class Source:
    name: str
    kind: Kind
    parts: tuple[Part, ...]
    stamp: str  # changes when a listed file's path, size or time does
    passed_over: tuple[str, ...]  # files that are no samples
    folders: tuple[Location, ...]
    first_files: tuple[Location, ...]  # one of each place that workers must see
    stored_settings: StoredSettings


def open_source(
    source: Where, validation: Where | None, test: Where | None, settings: DataSettings
) -> Source:
    opened = _open(source, None, settings)
    for split, where in (("validation", validation), ("test", test)):
        if where is None:
            continue
        extra = _open(where, split, settings)
        _require_same_kind(opened.kind, extra.kind, f"--{split}")
        opened = replace(
            opened,
            parts=opened.parts + extra.parts,
            stamp=f"{opened.stamp} {split} {extra.stamp}",
            passed_over=opened.passed_over + extra.passed_over,
            folders=opened.folders + extra.folders,
            first_files=opened.first_files + extra.first_files,
        )
    return opened


def open_split(where: Where, settings: DataSettings) -> Source:
    """A set that is only scored."""
    return _open(where, "outside", settings)


def _open(where: Where, split: str | None, settings: DataSettings) -> Source:
    root = where if isinstance(where, Location) else Location.parse(where)
    if not root.exists():
        raise InputError(f"{where} does not exist. Give a folder of classes or a table file.")
    if root.is_folder():
        _refuse_unfinished(root)
        files = _visible_files(root)
    elif table_format(root.name):
        files = {root.name: root.info()}
    else:
        raise InputError(
            f"{where} is not a known kind of file. Give a folder of classes, or a table whose "
            f"name ends in {', '.join(SUFFIXES)} (or one of these and .gz)."
        )
    prefix = f"{split}/" if split else ""
    parts: list[Part]
    kind: Kind = "image"
    stored = {}
    if used := [name for name in files if _is_image(name)]:
        parts = list(_folder_parts(root, used, split, prefix, settings))
    elif used := [name for name in files if table_format(name)]:
        tables = _table_parts(root, used, split, prefix, settings)
        parts, kind = list(tables), tables[0].columns.kind
        stored = stored_json(tables[0].file, SETTINGS_KEY)
    else:
        raise InputError(f"{where} holds no images and no tables. Check the path.")
    listing = [str(root), *((name, files[name].size, files[name].mtime_ns) for name in used)]
    return Source(
        name=root.name,
        kind=kind,
        parts=tuple(parts),
        stamp=hashlib.sha256(ascii(listing).encode()).hexdigest(),
        passed_over=tuple(prefix + name for name in sorted(files.keys() - set(used))),
        folders=(root,) if root.is_folder() else (),
        first_files=(root / used[0] if root.is_folder() else root,),
        stored_settings=validated(StoredSettings, stored, f"settings stored in {root}"),
    )


def _refuse_unfinished(root: Location) -> None:
    if (root / MANIFEST).exists() and b'"complete": false' in (root / MANIFEST).read_bytes():
        raise InputError(f"{root} is only partly generated. Repeat the command that wrote it.")


def _visible_files(root: Location) -> dict[str, pafs.FileInfo]:
    below = {entry.path[len(root.path) :].lstrip("/"): entry for entry in root.entries(True)}
    return {
        name: entry
        for name, entry in below.items()
        if entry.is_file and not any(step.startswith((".", "__MACOSX")) for step in name.split("/"))
    }


def _is_image(name: str) -> bool:
    return Image.registered_extensions().get(PurePosixPath(name).suffix.lower()) in Image.OPEN


def _folder_parts(
    root: Location, names: list[str], split: str | None, prefix: str, settings: DataSettings
) -> list[FolderPart]:
    named = settings.model_dump(
        exclude_defaults=True, exclude={"image_size", "max_unreadable", "unlabelled"}
    )
    if named and split is None:
        raise InputError(
            f"{root} is a folder of images, so it has no columns, but {', '.join(named)} names "
            "one. Drop the setting, or give a table that lists the images."
        )
    has_splits = _has_split_folders(root, names)
    depth = int(has_splits)
    files = []
    for name in names:
        steps = name.split("/")
        label = steps[depth] if len(steps) > depth + 1 else ""
        own_split = _split_in_name(steps[0]) if has_splits else None
        files.append(ImageFile(name, label, split or own_split or "train"))
    if not any(file.label for file in files):
        raise InputError(
            f"{root} has no class folders. Put each class's images in a folder of its own, or "
            "give a table that lists the images and their labels."
        )
    # Mixed classes in every shard let a trainer stream a few shards at a time.
    files.sort(key=lambda file: hashlib.sha256(file.path.encode()).digest())
    return [
        FolderPart(root, prefix, tuple(files[start : start + _FILES_PER_PART]))
        for start in range(0, len(files), _FILES_PER_PART)
    ]


def _table_parts(
    root: Location, names: list[str], split: str | None, prefix: str, settings: DataSettings
) -> list[TablePart]:
    parts = []
    in_folder = root.is_folder()
    for name in names:
        file = root / name if in_folder else root
        own_split = split or (_split_in_name(name) if in_folder else None) or "train"
        columns = find_columns(read_header(file), settings, str(file), own_split == "train")
        if split:
            columns.names.pop("split", None)
        parts.append(TablePart(file, name, prefix, columns, own_split))
        _require_same_kind(parts[0].columns.kind, columns.kind, str(file))
    return parts


def _split_in_name(name: str) -> str | None:
    return next(filter(None, map(split_named, reversed(re.split(r"[\W_\d]+", name)))), None)


def _has_split_folders(root: Location, names: list[str]) -> bool:
    """A folder called "train" that holds its images directly may well be a class."""
    inside: dict[str, set[str]] = {}
    for top, *rest in (name.split("/") for name in names if "/" in name):
        inside.setdefault(top, set()).add(rest[0] if len(rest) > 1 else "")
    nested = [top for top in inside if "" not in inside[top]]
    if all(map(split_named, inside)):
        return True
    if any(_split_in_name(top) == "train" for top in nested):
        if strays := sorted(top for top in inside if not _split_in_name(top)):
            raise InputError(
                f"{root} has split folders beside {strays[0]!r}, which is no split. Move that "
                "folder, or give the training folder as SOURCE and another as --test."
            )
        return True
    first = next(iter(inside.values()))
    if (
        len(inside) > 1
        and len(first) > 1
        and all(inside[top] == first for top in inside)
        and nested
    ):
        raise InputError(
            f"Every folder in {root} holds the same folders ({', '.join(sorted(first)[:3])}), so "
            "either level could be the classes. Give one of them as SOURCE and another as --test, "
            "or give a table that lists the images and their labels."
        )
    return False


def _require_same_kind(expected: Kind, found: Kind, what: str) -> None:
    if found != expected:
        raise InputError(
            f"{what} holds {_KIND_NAMES[found]}, but the rest holds {_KIND_NAMES[expected]}. "
            "Audit them separately."
        )
