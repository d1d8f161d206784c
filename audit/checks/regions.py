"""Where findings lie in single images, for `Report.region`. Each check has a file of its own."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from audit.data.samples import Samples, from_vectors
from audit.images.modality import ORIGINAL
from audit.storage import Location


def regions_file(check: str) -> str:
    return f"regions/{check}.parquet"


def write_regions(
    file: Location, samples: Samples, regions: Mapping[str, tuple[np.ndarray, np.ndarray]]
) -> None:
    """By finding: its rows, and a square mask for each."""
    tables = [
        pa.table(
            {
                "finding": [finding] * len(rows),
                "id": samples.ids(rows),
                "original": from_vectors(samples.take(rows, [ORIGINAL])[0]).tolist(),
                "mask": [one.astype(bool).tobytes() for one in masks],
            }
        )
        for finding, (rows, masks) in regions.items()
        if len(rows)
    ]
    file.write_table(pa.concat_tables(tables) if tables else pa.table({}))


def read_regions(file: Location) -> dict[tuple[str, str], tuple[bytes, list[int]]]:
    rows = file.read_table().to_pylist() if file.exists() else []
    return {(row["finding"], row["id"]): (row["mask"], row["original"]) for row in rows}


def square_of(stored: bytes) -> np.ndarray:
    return np.frombuffer(stored, bool).reshape(-1, round(len(stored) ** 0.5))


def over_the_original(stored: bytes, original: list[int]) -> np.ndarray:
    return enlarged(square_of(stored), original)


def enlarged(mask: np.ndarray, shape: list[int] | tuple[int, ...]) -> np.ndarray:
    nearest = [
        ((np.arange(size) + 0.5) * stored / size).astype(int)
        for size, stored in zip(shape, mask.shape[:2], strict=True)
    ]
    return mask[np.ix_(*nearest)]
