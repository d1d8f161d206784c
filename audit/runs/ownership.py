"""A command replaces and removes only the files that it has on record as its own."""

from collections.abc import Collection, Iterable

import pyarrow.fs as pafs

from audit.errors import InputError
from audit.storage import Location


def require_own(root: Location, names: Iterable[str], own: Collection[str]) -> None:
    for name in sorted(names):
        if name not in own and (root / name).exists():
            raise in_the_way(root / name)


def in_the_way(file: Location) -> InputError:
    return InputError(
        f"{file} is in the way, and is not known to be this command's own, so it was left alone. "
        "Move it and repeat the command, or use another folder."
    )


def remove_files(root: Location, names: Iterable[str]) -> None:
    """Never a folder, nor anything outside `root`, whatever a record says."""
    for file in (root / name for name in names):
        if root.holds(file.parent) and not file.is_folder():
            file.remove()


def files_in(folder: Location) -> list[str]:
    entries = [one for one in folder.entries(recursive=True) if one.type != pafs.FileType.Directory]
    return [one.path.removeprefix(f"{folder.path}/") for one in entries]
