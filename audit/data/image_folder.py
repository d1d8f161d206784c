"""Finds the images that a table names, in the folder that data.image_folder gives."""

import posixpath
import unicodedata
from collections.abc import Sequence

from audit.data.listing import list_files
from audit.data.names import is_image, may_be_a_scan
from audit.errors import InputError
from audit.storage import Location


class ImageFolder:
    """A name may leave off the folders that lie between, and its ending."""

    def __init__(self, root: Location, folder: str) -> None:
        self._folder, self._where = folder, root / folder
        if not self._where.is_folder():
            raise InputError(
                f"{self._where} is no folder. Give data.image_folder as a path from the table's."
            )
        self._files: dict[str, set[str]] = {}
        for path in list_files(self._where).files:
            for name in (path, posixpath.basename(path)) * (is_image(path) or may_be_a_scan(path)):
                for key in (name, posixpath.splitext(name)[0]):
                    self._files.setdefault(_plain(key), set()).add(path)

    def path_of(self, name: str) -> str:
        """From the table's folder."""
        first, *others = sorted(self._files.get(_plain(name), [name]))
        if others:
            raise InputError(
                f"{name!r} could be {first!r} or {others[0]!r} in {self._where}. Give "
                "data.image_folder one of those folders, or write whole paths in the table."
            )
        return posixpath.join(self._folder, first)


def folder_of_images(root: Location, cells: Sequence[object]) -> str | None:
    """`images`, if that lies beside a table whose bare names lead to no file."""
    names = [one for one in cells if isinstance(one, str) and one.strip()]
    if not names or any("/" in one or root.listed(one).exists() for one in names):
        return None
    return "images" if (root / "images").is_folder() else None


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().replace("\\", "/"))
