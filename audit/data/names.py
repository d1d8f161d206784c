"""What a file's name says about it."""

import functools
import re
from collections.abc import Mapping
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
_WHAT_IT_HOLDS = re.compile(r"[ _-]?(set|data|dataset|images?|imgs?|files|split)$")
# Pillow would hand these to another program, or cannot decode them at all.
_NOT_DECODED = {"EPS", "WMF", "BUFR", "GRIB", "HDF5", "MPEG"}


def split_named(name: str) -> str | None:
    return _SPLIT_NAMES.get(_WHAT_IT_HOLDS.sub("", name.strip().casefold()))


def split_in_name(name: str, of_table: bool = False) -> str | None:
    known = _TABLE_SPLIT_NAMES if of_table else _SPLIT_NAMES
    words = re.findall(r"t10k|[^\W\d_]+", name.casefold())
    words += [_WHAT_IT_HOLDS.sub("", word) for word in words if not set(words) & set(known)]
    return next(filter(None, map(known.get, reversed(words))), None)


def with_training(splits: Mapping[str, str | None]) -> dict[str, str | None]:
    """A benchmark often has no training split. Its first split then stands in for one."""
    found = set(splits.values())
    first = next((one for one in ("train", None, "validation") if one in found), "test")
    return {name: "train" if one == first else one for name, one in splits.items()}


def is_hidden(path: str) -> bool:
    return any(
        step.startswith((".", "__MACOSX", "~$", "@eaDir", REPAIR_FOLDER))
        for step in path.split("/")
    )


@functools.cache
def image_formats() -> list[str]:
    import pi_heif

    pi_heif.register_heif_opener()
    Image.init()
    return [name for name in Image.ID if name not in _NOT_DECODED]


@functools.cache
def _image_suffixes() -> set[str]:
    formats = image_formats()
    return {".dcm", ".dicom"} | {s for s, one in Image.EXTENSION.items() if one in formats}


def is_image(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _image_suffixes()


def may_be_a_scan(name: str) -> bool:
    """Scanners name their files by a number, with no ending."""
    return bool(re.fullmatch(r"[^.]*\d[\d.]*", PurePosixPath(name).name))
