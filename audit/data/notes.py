"""What a user should know about rows that were read without an error."""

import posixpath
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from audit.data.groups import LikelyGroups, crossing
from audit.data.splits import Role
from audit.errors import some_of


def on_labels(names: np.ndarray, splits: np.ndarray, classes: Sequence[str]) -> list[str]:
    notes = []
    for split in ("train", "validation", "test"):
        present = set(names[splits == split])
        if extra := sorted(present - set(classes)):
            why = "too few training rows" if split == "train" else f"{split} rows but are no class"
            notes.append(f"These labels have {why}, so their rows were skipped: {some_of(extra)}.")
        if present and (missing := [name for name in classes if name not in present]):
            notes.append(f"The {split} split has no rows of {some_of(missing)}.")
    return notes


def on_paths(paths: pa.ChunkedArray) -> list[str]:
    counts = Counter(paths.drop_null().to_pylist())
    twice = [posixpath.basename(path) for path, count in counts.items() if count > 1]
    note = f"{len(twice):,} paths are listed more than once, and kept each time: {some_of(twice)}."
    return [note] if twice else []


def on_groups(named: np.ndarray, likely: Sequence[LikelyGroups], roles: np.ndarray) -> list[str]:
    notes = []
    if count := crossing(named, np.maximum(roles, Role.HELD_OUT)):
        notes.append(
            f"{count:,} of your groups have rows in more than one supplied split, which flatters "
            "the scores there. Keep each group in one split."
        )
    if (named >= 0).any() and (count := int((named < 0).sum())):
        notes.append(f"{count:,} rows have no group, so each stands alone.")
    for one in likely:
        if count := crossing(one.codes, roles):
            notes.append(
                f"There seem to be groups in {one.origin}, and {count:,} of them cross this run's "
                "splits. If rows of a group are alike, a view can score by recognising the group: "
                f"set {one.as_setting}."
            )
    return notes
