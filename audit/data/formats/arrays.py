"""Images stored as arrays: IDX files, and .npz archives. Both are read an image at a time."""

import math
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np

from audit.data.formats.base import Header, Record, TableFile
from audit.data.pixels import MAX_PIXELS, Scale, encoded, is_image_shape
from audit.errors import InputError

IDX_IMAGES = re.compile(r"(?i)images([-.])idx3-ubyte(?=(\.gz)?$)")
IDX_LABELS = re.compile(r"(?i)labels[-.]idx1-ubyte(\.gz)?$")

_NPZ_IMAGES = re.compile(r"(?i)(?:^|(?<=_))(images|x)(?=_|$)")


class Idx(TableFile):
    def header(self) -> Header:
        next(self.records([]), None)
        return Header(["image", "label"])

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        beside = self.file.parent / IDX_IMAGES.sub(r"labels\1idx1-ubyte", self.file.name)
        if not beside.exists():
            raise InputError(f"{self} has no labels. Put {beside.name} beside it.")
        with self.file.open_stream() as images, beside.open_stream() as labels:
            image_mark, count, *shape = struct.unpack(">4I", images.read(16))
            if (image_mark, *struct.unpack(">2I", labels.read(8))) != (0x803, 0x801, count):
                raise InputError(
                    f"{self} and {beside.name} are not IDX files of as many 8-bit images as "
                    "labels. Download them again."
                )
            _require_images(str(self), (count, *shape))
            for image in _each(images, count, shape, np.dtype(np.uint8)):
                yield {"image": encoded(image), "label": struct.unpack("B", labels.read(1))[0]}


class Npz(TableFile):
    def header(self) -> Header:
        with self._opened() as archive:
            for images, labels, _ in self._pairs(archive):
                self._labels(archive, images, labels)
        return Header(["image", "label", "split"])

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        with self._opened() as archive:
            pairs = self._pairs(archive)
            scale = Scale.of(one for images, *_ in pairs for one in _images(archive, images))
            for images, labels, split in pairs:
                named = self._labels(archive, images, labels).tolist()
                for image, label in zip(_images(archive, images), named, strict=True):
                    yield {"image": encoded(image, scale), "label": label, "split": split}

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        with self.file.filesystem.open_input_file(self.file.path) as file:
            yield zipfile.ZipFile(file)

    def _pairs(self, archive: zipfile.ZipFile) -> list[tuple[str, str, str]]:
        """The names of each array of images and of its labels, and their split."""
        names = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
        pairs = []
        for name in filter(_NPZ_IMAGES.search, names):
            labels = [_NPZ_IMAGES.sub(word, name) for word in ("labels", "y")]
            if found := next(filter(None, map(names.get, labels)), None):
                pairs.append((names[name], found, _NPZ_IMAGES.sub("", name).strip("_")))
        if not pairs or len(pairs) < len(list(filter(_NPZ_IMAGES.search, names))):
            raise InputError(
                f"{self} holds the arrays {sorted(names)[:12]}. Name them in pairs: train_images "
                "and train_labels, x_train and y_train, or images and labels."
            )
        return pairs

    def _labels(self, archive: zipfile.ZipFile, images: str, labels: str) -> np.ndarray:
        with archive.open(images) as pixels, archive.open(labels) as classes:
            (shape, _, kind), (label_shape, _, label_kind) = map(_array_header, (pixels, classes))
        if kind.kind not in "biuf" or label_kind.hasobject:
            raise InputError(
                f"{self} holds pickled objects or text in {images} or {labels}, and pickles are "
                "never loaded. Save plain arrays of one shape."
            )
        _require_images(f"{self}: {images}", shape)
        if label_shape[:1] != shape[:1] or len(label_shape) > 2:
            raise InputError(
                f"{self}: {labels} has the shape {label_shape}, for {shape[0]} images. Give one "
                "class, or one row of 0 and 1, for each image."
            )
        with archive.open(labels) as classes:
            named = np.lib.format.read_array(classes, allow_pickle=False)
        named = named.ravel() if named.size == len(named) else named
        return named.astype(str) if label_kind.kind == "S" else named


def _require_images(where: str, shape: tuple[int, ...]) -> None:
    if not is_image_shape(shape[1:]) or math.prod(shape[1:]) > MAX_PIXELS:
        raise InputError(
            f"{where} has the shape {shape}. Give images as N x height x width, with 1, 3 or 4 "
            f"channels or none, of at most {MAX_PIXELS:,} values each."
        )


def _array_header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(member) == (1, 0):
        return np.lib.format.read_array_header_1_0(member)
    return np.lib.format.read_array_header_2_0(member)


def _images(archive: zipfile.ZipFile, name: str) -> Iterator[np.ndarray]:
    with archive.open(name) as member:
        shape, by_column, kind = _array_header(member)
        if by_column:
            yield from np.frombuffer(member.read(), kind).reshape(shape, order="F")
        else:
            yield from _each(member, shape[0], shape[1:], kind)


def _each(
    stream: IO[bytes], count: int, shape: Sequence[int], kind: np.dtype
) -> Iterator[np.ndarray]:
    size = math.prod(shape) * kind.itemsize
    for number in range(count):
        if len(content := stream.read(size)) < size:
            raise EOFError(f"it ends at image {number + 1} of {count}")
        yield np.frombuffer(content, kind).reshape(shape)
