"""What a user should know about rows that were read without an error."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from audit.data.groups import LikelyGroups, codes_of, crossing
from audit.data.remarks import Quoting
from audit.data.splits import Role
from audit.errors import some_of
from audit.records import Record, Shared

_MOST_COMPARED = 200


class Lopsided(Record):
    """Training rows that were skipped for one reason, far more often in one class."""

    reason: Shared[str]
    label: Shared[str]
    inside: tuple[int, int]  # skipped rows and all rows, of that class
    outside: tuple[int, int]
    p_value: float

    @property
    def rate(self) -> float:
        return self.inside[0] / self.inside[1]

    def __str__(self) -> str:
        return (
            f"Skipped rows ({self.reason}) go with the class {self.label!r}: {self.inside[0]:,} of "
            f"its {self.inside[1]:,} training rows, and {self.outside[0]:,} of the other "
            f"{self.outside[1]:,}. A model that is given them can use that."
        )


def lopsided(names: np.ndarray, reasons: np.ndarray) -> list[Lopsided]:
    """`names` are all classes: a rarer label may be a misplaced text, and is not to be quoted."""
    sizes, found = Counter(names), []
    for reason in sorted(set(reasons) - {""}) if len(sizes) > 1 else ():
        counts = Counter(names[reasons == reason])
        tails = {
            name: special.bdtrc(count - 1, counts.total(), sizes[name] / len(names))
            for name, count in sorted(counts.items())
        }
        name = min(tails, key=tails.__getitem__)
        inside = counts[name], sizes[name]
        outside = counts.total() - counts[name], len(names) - sizes[name]
        p_value = tails[name] * len(sizes)
        if p_value < 0.01 and inside[0] * outside[1] >= 2 * outside[0] * inside[1]:
            found.append(
                Lopsided(reason=reason, label=name, inside=inside, outside=outside, p_value=p_value)
            )
    return found


def on_labels(names: np.ndarray, splits: np.ndarray, classes: Sequence[str]) -> list[str]:
    notes: list[str] = []
    for split in ("train", "validation", "test"):
        present = set(names[splits == split])
        if extra := sorted(present - set(classes)):
            why = "too few training rows" if split == "train" else f"{split} rows but are no class"
            notes.append(Quoting.of(f"Some labels have {why}, so their rows were skipped", extra))
        if present and (missing := [name for name in classes if name not in present]):
            notes.append(f"The {split} split has no rows of {some_of(missing)}.")
    return notes


def on_spellings(labels: np.ndarray, places: pa.ChunkedArray, classes: Sequence[str]) -> list[str]:
    """Like names are suspect if one is rare beside the other, or if no file has both."""
    if len(classes) > _MOST_COMPARED:
        return []
    read = cache(lambda: codes_of(pc.replace_substring_regex(places, r"^[^:]*$|:\d+$", "")))
    sizes, notes = np.bincount(labels, minlength=len(classes)), []
    for first, second in itertools.combinations(range(len(classes)), 2):
        if _are_alike(classes[first].casefold(), classes[second].casefold()):
            files = read()
            own, other = (set(files[labels == one].tolist()) for one in (first, second))
            mixed = np.isin(files, list(own | other)) & ~np.isin(labels, (first, second))
            rare, common = sorted(sizes[[first, second]])
            if (not own & other and mixed.any()) or rare < common / 10:
                notes.append(
                    f"The labels {classes[first]!r} and {classes[second]!r} were read as two "
                    "classes, but may be two spellings of one. If so, write them alike."
                )
    return notes[:5]


def _are_alike(first: str, second: str) -> bool:
    """Names that differ in a number, or by a whole word or a prefix, are meant to differ."""
    words, numbers = (
        [re.findall(kind, one) for one in (first, second)] for kind in (r"[^\W_]+", r"\d")
    )
    if len(words[0]) != len(words[1]) or numbers[0] != numbers[1]:
        return False
    return all(
        a == b
        or (not (a.endswith(b) or b.endswith(a)) and SequenceMatcher(None, a, b).ratio() >= 0.8)
        for a, b in zip(*words, strict=True)
    )


def on_reading(warnings: pa.ChunkedArray) -> list[str]:
    told = warnings.drop_null()
    more = [f"{len(told) - 3:,} more rows were read in that way."] * (len(told) > 3)
    private = "Some lines were read as one row, since a quote opens in one and closes in another."
    return [Quoting.instead(one, private) for one in told[:3].to_pylist()] + more


def on_the_join(unmatched: pa.ChunkedArray) -> str:
    if not len(ids := unmatched.drop_null()):
        return f"All {len(unmatched):,} rows have a line in the table of metadata."
    start = f"{len(ids):,} of {len(unmatched):,} rows have no line in the table of metadata"
    return Quoting.instead(f"{start}, such as {ids[0].as_py()!r}.", f"{start}.")


def on_paths(paths: pa.ChunkedArray) -> list[str]:
    counts = Counter(paths.drop_null().to_pylist())
    twice = [posixpath.basename(path) for path, count in counts.items() if count > 1]
    note = Quoting.of(f"{len(twice):,} paths are listed more than once, and kept each time", twice)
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
