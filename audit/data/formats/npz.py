"""NumPy's .npz archives: for each split, images, labels and any further columns."""

import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple

import numpy as np

from audit.data.formats.arrays import each_array, require_images
from audit.data.formats.base import ARRAY, Changes, Header, Record, TableFile
from audit.data.pixels import Scale, encoded
from audit.errors import InputError, some_of
from audit.storage import Location

_IMAGES = re.compile(r"(?i)(?:^|(?<=_))(images|x)(?=_|$)")


class _Array(NamedTuple):
    member: str
    shape: tuple[int, ...]
    by_column: bool
    kind: np.dtype


_Splits = dict[str, dict[str, _Array]]  # each one's arrays, by column


class Npz(TableFile):
    scale = Scale()

    def header(self) -> Header:
        with self._opened() as archive:
            splits, _ = self._splits(archive)
        plain = (name for own in splits.values() for name in own if _is_read(name, own[name]))
        return Header(list(dict.fromkeys(["image", "label", "split", *plain])))

    def takes_a_column(self) -> bool:
        return False

    def arrays(self, column: str) -> Iterator[np.ndarray]:
        with self._opened() as archive:
            for own in self._splits(archive)[0].values():
                yield from _images(archive, own["image"])

    def records(self, columns: Sequence[str]) -> Iterator[Record]:
        with self._opened() as archive:
            for split, own in self._splits(archive)[0].items():
                wanted = [one for one in columns if one in own and _is_read(one, own[one])]
                cells = {name: _cells(_whole(archive, own[name])) for name in wanted}
                for at, image in enumerate(_images(archive, own["image"])):
                    record: Record = {"split": split, ARRAY: image}
                    record |= {"image": encoded(image, self.scale)} if "image" in columns else {}
                    yield record | {name: one[at] for name, one in cells.items()}

    def obstacle(self, drops: bool, moves: bool) -> str | None:
        with self._opened() as archive:
            splits, unclear = self._splits(archive)
        forms = [
            {n: (one.shape[1:], one.kind) for n, one in own.items()} for own in splits.values()
        ]
        if moves and any(one != forms[0] for one in forms):
            return "has splits with unlike arrays, so rows cannot move. Use --method deduplicate"
        if unclear and (drops or moves):
            return (
                f"holds {some_of(unclear)}, whose rows cannot be matched with the images'. Save a "
                "plain array for each split, named as in train_patient, and audit again"
            )
        return None

    def rewrite(self, to: Location, changes: Changes, added: str | None) -> None:
        with self._opened() as archive, to.output() as stream, zipfile.ZipFile(stream, "w") as new:
            splits = self._splits(archive)[0]
            rows: dict[str, list[tuple[str, int, Record]]] = {name: [] for name in splits}
            for split, own in splits.items():
                for at, change in zip(range(own["image"].shape[0]), changes, strict=False):
                    if change is not None:
                        home = split if "split" in own else change.get("split", split)
                        rows[home].append((split, at, change))
            places = {one.member: (s, n) for s, own in splits.items() for n, one in own.items()}
            for member in archive.infolist():
                info = zipfile.ZipInfo(member.filename, member.date_time)
                info.compress_type = member.compress_type
                with new.open(info, "w", force_zip64=True) as written:
                    split, name = places.get(member.filename, ("", ""))
                    if not name or _is_intact(rows[split], split, name, splits[split][name]):
                        shutil.copyfileobj(archive.open(member), written)
                    else:
                        gathered = _gathered(archive, splits, split, name, rows[split])
                        np.lib.format.write_array(written, gathered, allow_pickle=False)

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        with self.file.filesystem.open_input_file(self.file.path) as file:
            yield zipfile.ZipFile(file)

    def _splits(self, archive: zipfile.ZipFile) -> tuple[_Splits, list[str]]:
        """And the arrays that may have an entry for each row, but of no one split."""
        members = (one for one in archive.namelist() if one.endswith(".npy"))
        rest = {one.removesuffix(".npy").lower(): _described(archive, one) for one in members}
        names, splits, unclear = sorted(rest), {}, []
        for name in list(filter(_IMAGES.search, rest)):
            labels = [_IMAGES.sub(word, name) for word in ("labels", "y")]
            if not (found := next((one for one in labels if one in rest), None)):
                break
            own = {"image": rest.pop(name), "label": rest.pop(found)}
            splits[_IMAGES.sub("", name).strip("_")] = self._checked(**own)
        if not splits or any(map(_IMAGES.search, rest)):
            raise InputError(
                f"{self} holds the arrays {names[:12]}. Name them in pairs: train_images and "
                "train_labels, x_train and y_train, or images and labels."
            )
        counts = {split: own["image"].shape[:1] for split, own in splits.items()}
        for name, array in rest.items():
            words, total = name.split("_"), (sum(one for (one,) in counts.values()),)
            named = [split for split in splits if split in words]
            homes = [split for split in named or splits if counts[split] == array.shape[:1]]
            column = "_".join(one for one in words if one not in named)
            if len(homes) == 1 and not array.kind.hasobject and column not in splits[homes[0]]:
                splits[homes[0]][column] = array
            elif homes or array.shape[:1] == total:
                unclear.append(name)
        return splits, unclear

    def _checked(self, image: _Array, label: _Array) -> dict[str, _Array]:
        if image.kind.kind not in "biuf" or label.kind.hasobject:
            raise InputError(
                f"{self} holds pickled objects or text in {image.member} or {label.member}, and "
                "pickles are never loaded. Save plain arrays of one shape."
            )
        require_images(f"{self}: {image.member}", image.shape)
        if label.shape[:1] != image.shape[:1] or len(label.shape) > 2:
            raise InputError(
                f"{self}: {label.member} has the shape {label.shape}, for {image.shape[0]} images. "
                "Give one class, or one row of 0 and 1, for each image."
            )
        return {"image": image, "label": label}


def _described(archive: zipfile.ZipFile, name: str) -> _Array:
    with archive.open(name) as member:
        return _Array(name, *_array_header(member))


def _array_header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(member) == (1, 0):
        return np.lib.format.read_array_header_1_0(member)
    return np.lib.format.read_array_header_2_0(member)


def _is_read(name: str, array: _Array) -> bool:
    return name == "label" or (array.shape[1:] in ((), (1,)) and array.kind.kind in "biufSU")


def _whole(archive: zipfile.ZipFile, array: _Array) -> np.ndarray:
    with archive.open(array.member) as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _cells(values: np.ndarray) -> list:
    values = values.ravel() if values.size == len(values) else values
    return (np.char.decode(values) if values.dtype.kind == "S" else values).tolist()


def _images(archive: zipfile.ZipFile, array: _Array) -> Iterator[np.ndarray]:
    if array.by_column:
        yield from _whole(archive, array)
        return
    with archive.open(array.member) as member:
        _array_header(member)
        yield from each_array(member, array.shape[0], array.shape[1:], array.kind)


def _is_intact(rows: list[tuple[str, int, Record]], split: str, name: str, array: _Array) -> bool:
    own = all(home == split and name not in change for home, _, change in rows)
    return own and len(rows) == array.shape[0]


def _gathered(
    archive: zipfile.ZipFile,
    splits: _Splits,
    split: str,
    name: str,
    rows: list[tuple[str, int, Record]],
) -> np.ndarray:
    old = {home: _whole(archive, splits[home][name]) for home in {split, *(row[0] for row in rows)}}
    values = [change.get(name, old[home][at]) for home, at, change in rows]
    return np.array(values, old[split].dtype) if rows else old[split][:0]
