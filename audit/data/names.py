"""What a file's name says about it."""

import functools
import re
from pathlib import PurePosixPath

from PIL import Image

REPAIR_FOLDER = "_repair"  # what a repair writes beside its dataset

_SPLIT_NAMES = {
    "train": "train", "training": "train",
    "val": "validation", "valid": "validation", "validation": "validation", "dev": "validation",
    "test": "test", "testing": "test",
}  # fmt: skip
# SICK's validation split and MNIST's test split. A folder of classes may use these for classes.
_TABLE_SPLIT_NAMES = _SPLIT_NAMES | {"trial": "validation", "t10k": "test"}
# Pillow would hand these to another program, or cannot decode them at all.
_NOT_DECODED = {"EPS", "WMF", "BUFR", "GRIB", "HDF5", "MPEG"}


def split_named(name: str) -> str | None:
    return _SPLIT_NAMES.get(name.strip().casefold())


def split_in_name(name: str, of_table: bool = False) -> str | None:
    known = _TABLE_SPLIT_NAMES if of_table else _SPLIT_NAMES
    words = re.findall(r"t10k|[^\W\d_]+", name.casefold())
    return next(filter(None, map(known.get, reversed(words))), None)


def is_hidden(path: str) -> bool:
    return any(
        step.startswith((".", "__MACOSX", "~$", "@eaDir", REPAIR_FOLDER))
        for step in path.split("/")
    )


@functools.cache
def image_formats() -> list[str]:
    Image.init()
    return [name for name in Image.ID if name not in _NOT_DECODED]


def is_image(name: str) -> bool:
    known = Image.registered_extensions().get(PurePosixPath(name).suffix.lower())
    return known in Image.OPEN and known not in _NOT_DECODED
