"""Images in a folder for each class, perhaps inside a folder for each split."""

import hashlib
import re
from collections.abc import Sequence

from audit.data.formats.text_files import SampleFile, TextFiles
from audit.data.labels import told_apart
from audit.data.names import split_in_name, split_named, with_training
from audit.data.parts import FolderPart, TablePart, table_part
from audit.data.remarks import Quoting
from audit.errors import InputError
from audit.settings import DataSettings
from audit.storage import Location

_FEWEST_FILES, _MOST_FILES, _BYTES_PER_PART = 64, 512, 8 * 2**20
_TEXTS_PER_PART = 8192
_NO_CLASS = re.compile(r"(?i)unsup(ervised)?|un[ _-]?label+ed([ _-]?(data|images))?")


def classified(root: Location, names: list[str], split: str | None) -> list[SampleFile]:
    has_splits = _has_split_folders(root, [n for n in names if not _is_no_class(n.split("/")[0])])
    places = {}
    for name in names:
        first, _, rest = name.partition("/")
        top = f"{first}/" * bool(has_splits and rest and not _is_no_class(first))
        folder, within, _ = name.removeprefix(top).partition("/")
        places[name] = top, folder * (bool(within) and not _is_no_class(folder))
    labels = {folder: folder for _, folder in places.values()}
    for top in sorted({top for top, _ in places.values()}):  # folders side by side are two classes
        folders = sorted({folder for own, folder in set(places.values()) if own == top})
        labels |= {a: b for a, b in zip(folders, told_apart(folders), strict=True) if a != b}
    splits = with_training({top: split_in_name(top) for top, _ in set(places.values())})
    return [
        SampleFile(name, labels[own], split or splits[top] or "train", top)
        for name, (top, own) in places.items()
    ]


def on_folders(files: Sequence[SampleFile]) -> list[str]:
    told = ["Each folder's name was taken for the class of its files."]
    if len(tops := {one.top[:-1]: one.split for one in files if one.top}) > 1:
        told += ["Splits: " + ", ".join(f"{top!r} is {own}" for top, own in tops.items()) + "."]
    steps = {step for one in files if not one.label for step in one.path.split("/")[:-1]}
    if unlabelled := sorted(filter(_is_no_class, steps)):
        told.append(Quoting.of("These folders were taken to hold unlabelled files", unlabelled))
    return told


def _is_no_class(folder: str) -> bool:
    return bool(_NO_CLASS.fullmatch(folder))


def folder_parts(
    root: Location, files: Sequence[SampleFile], prefix: str, masks: str | None, size: int
) -> list[FolderPart]:
    """`size` is that of all the files. Large ones make short parts, so that no worker is idle."""
    mixed = _mixed(files)
    count = max(min(_BYTES_PER_PART * len(files) // max(size, 1), _MOST_FILES), _FEWEST_FILES)
    return [
        FolderPart(root, prefix, tuple(mixed[start : start + count]), masks)
        for start in range(0, len(mixed), count)
    ]


def empty_classes(files: Sequence[SampleFile], folders: Sequence[str]) -> list[str]:
    """Folders beside the class folders that hold no image."""
    depth = max(file.top.count("/") for file in files)
    used = {"/".join(file.path.split("/")[: depth + 1]) for file in files}
    return [name for name in folders if name.count("/") == depth and name not in used]


def _has_split_folders(root: Location, names: list[str]) -> bool:
    """A folder called "train" that holds its images directly may well be a class."""
    inside: dict[str, set[str]] = {}
    for top, *rest in (name.split("/") for name in names if "/" in name):
        inside.setdefault(top, set()).add(rest[0] if len(rest) > 1 else "")
    nested = [top for top in inside if "" not in inside[top]]
    if all(map(split_named, inside)):
        return bool(inside)
    if any(split_in_name(top) == "train" for top in nested):
        if strays := sorted(top for top in inside if not split_in_name(top)):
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


def text_parts(
    root: Location, files: Sequence[SampleFile], forced: str | None, settings: DataSettings
) -> list[TablePart]:
    parts = []
    for split in sorted({one.split for one in files}):
        own = _mixed([one for one in files if one.split == split])
        for start in range(0, len(own), _TEXTS_PER_PART):
            given = (root, f"{split}-{start}", split, forced, settings)
            parts.append(
                table_part(TextFiles(root, settings, own[start : start + _TEXTS_PER_PART]), *given)
            )
    return parts


def _mixed(files: Sequence[SampleFile]) -> list[SampleFile]:
    """Mixed classes in every shard let a trainer stream a few shards at a time."""
    return sorted(files, key=lambda file: hashlib.sha256(file.path.encode()).digest())
