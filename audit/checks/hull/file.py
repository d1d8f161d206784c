"""Each attributed sample's masks, bit-packed, with what the gallery shows of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import ndimage

from audit.checks.regions import enlarged
from audit.errors import InputError
from audit.learning.masks import intersect
from audit.storage import Location

HULL_FILE = "hull.parquet"

_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("label", pa.string()),
        ("split", pa.string()),
        ("shape", pa.list_(pa.int32())),
        ("masks", pa.binary()),
        ("original", pa.list_(pa.int32())),
        ("in_gallery", pa.bool_()),
        ("text", pa.string()),
        ("pixels", pa.binary()),
    ]
)


@dataclass(frozen=True)
class SampleHull:
    id: str
    label: str
    split: str
    masks: np.ndarray  # models x height x width, as the models saw the sample
    original: tuple[int, ...]  # the user's height and width; for a text, 1 and its words
    in_gallery: bool
    text: str | None
    pixels: np.ndarray | None

    def hull(self) -> np.ndarray:
        """Over the upright original's pixels, or the text's words."""
        hull = intersect(self.masks)
        if self.text is not None:
            return np.pad(hull[0], (0, self.original[1] - hull.shape[1]))
        return enlarged(hull, self.original)


def usual_region(labels: np.ndarray, hulls: np.ndarray) -> np.ndarray | None:
    """Where images' hulls lie, with a margin. None if that is no small part of the image."""
    shares = np.array([hulls[labels == label].mean(axis=0) for label in np.unique(labels)])
    region = ndimage.maximum_filter(shares.max(axis=0) >= 0.15, 3)
    holds_most = hulls[:, region].sum() >= 0.7 * hulls.sum()
    return region if holds_most and 0 < region.mean() <= 0.25 else None


def write_hulls(file: Location, hulls: Sequence[SampleHull]) -> None:
    rows = [
        vars(one)
        | {
            "shape": one.masks.shape,
            "masks": np.packbits(one.masks).tobytes(),
            "pixels": None if one.pixels is None else one.pixels.tobytes(),
        }
        for one in hulls
    ]
    file.write_table(pa.Table.from_pylist(rows, _SCHEMA))


def read_hulls(run: Location) -> list[SampleHull]:
    if not (run / HULL_FILE).exists():
        raise InputError(f"{run} has lost its {HULL_FILE}. Repeat the run's command to write it.")
    hulls = []
    for row in (run / HULL_FILE).read_table().to_pylist():
        shape = row.pop("shape")
        bits = np.unpackbits(np.frombuffer(row["masks"], np.uint8), count=int(np.prod(shape)))
        row["masks"] = bits.astype(bool).reshape(shape)
        row["original"] = tuple(row["original"])
        if row["pixels"] is not None:
            row["pixels"] = np.frombuffer(row["pixels"], np.uint8).reshape(*shape[1:], 3)
        hulls.append(SampleHull(**row))
    return hulls
