"""Images in a folder for each class, perhaps inside a folder for each split."""

import hashlib
from collections.abc import Sequence

from audit.data.formats.text_files import TextFiles
from audit.data.names import split_in_name, split_named
from audit.data.parts import FolderPart, ImageFile, TablePart, table_part
from audit.errors import InputError
from audit.settings import DataSettings
from audit.storage import Location

_FEWEST_FILES, _MOST_FILES, _BYTES_PER_PART = 64, 512, 8 * 2**20
_TEXTS_PER_PART = 8192


def classified(root: Location, names: list[str], split: str | None) -> list[ImageFile]:
    has_splits = _has_split_folders(root, names)
    depth = int(has_splits)
    files = []
    for name in names:
        steps = name.split("/")
        label = steps[depth] if len(steps) > depth + 1 else ""
        own_split = split_in_name(steps[0]) if has_splits else None
        files.append(ImageFile(name, label, split or own_split or "train"))
    return files


def folder_parts(
    root: Location, files: Sequence[ImageFile], prefix: str, masks: str | None, size: int
) -> list[FolderPart]:
    """`size` is that of all the files. Large ones make short parts, so that no worker is idle."""
    mixed = _mixed(files)
    count = max(min(_BYTES_PER_PART * len(files) // max(size, 1), _MOST_FILES), _FEWEST_FILES)
    return [
        FolderPart(root, prefix, tuple(mixed[start : start + count]), masks)
        for start in range(0, len(mixed), count)
    ]


def empty_classes(files: Sequence[ImageFile], folders: Sequence[str]) -> list[str]:
    """Folders beside the class folders that hold no image."""
    depth = max(file.path.split("/").index(file.label) for file in files if file.label)
    used = {"/".join(file.path.split("/")[: depth + 1]) for file in files}
    return [name for name in folders if name.count("/") == depth and name not in used]


def _has_split_folders(root: Location, names: list[str]) -> bool:
    """A folder called "train" that holds its images directly may well be a class."""
    inside: dict[str, set[str]] = {}
    for top, *rest in (name.split("/") for name in names if "/" in name):
        inside.setdefault(top, set()).add(rest[0] if len(rest) > 1 else "")
    nested = [top for top in inside if "" not in inside[top]]
    if all(map(split_named, inside)):
        return True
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
    root: Location, files: Sequence[ImageFile], forced: str | None, settings: DataSettings
) -> list[TablePart]:
    parts = []
    for split in sorted({one.split for one in files}):
        own = _mixed([one for one in files if one.split == split])
        for start in range(0, len(own), _TEXTS_PER_PART):
            labels = {one.path: one.label for one in own[start : start + _TEXTS_PER_PART]}
            given = (root, f"{split}-{start}", split, forced, settings)
            parts.append(table_part(TextFiles(root, settings, labels), *given))
    return parts


def _mixed(files: Sequence[ImageFile]) -> list[ImageFile]:
    """Mixed classes in every shard let a trainer stream a few shards at a time."""
    return sorted(files, key=lambda file: hashlib.sha256(file.path.encode()).digest())
