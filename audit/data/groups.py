"""Rows of one patient, speaker or video: those that the user names, and likely ones."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.data.columns import OTHER_PREFIX
from audit.data.splits import Role
from audit.errors import InputError
from audit.margins import MIN_GROUPS
from audit.records import Record, Shared

NAME_IN_FILE = "name"  # an image's path, or else the row's own id
PATIENT = "patient"  # a hash of a scan's patient id
THE_IMAGES = "the images"  # that rows of text are about

_NAME_PATTERNS = (
    r"(?i)(?:^|[^a-z])((?:patient|person|participant|subject|sub|case|pid|video)[-_ ]?\d+)",
    r"(?:^|/)([^/_]*\d[^/_]*)_[^/]*$",
    r"([^/]+)/[^/]+$",
)


@dataclass(frozen=True)
class LikelyGroups:
    setting: str  # group or group_pattern
    value: str
    codes: np.ndarray

    @property
    def origin(self) -> str:
        return f"the column {self.value!r}" if self.setting == "group" else "the samples' names"

    @property
    def as_setting(self) -> str:
        return f"data.{self.setting} = '{self.value}'"


class Crossing(Record):
    """The rows of a supplied split whose group is in an earlier one too."""

    split: Shared[str]
    rows: int
    crossed: int
    origin: Shared[str]
    setting: Shared[str]  # that would name the groups, if they are only likely ones


def crossings_of(
    named: np.ndarray, likely: list[LikelyGroups], roles: np.ndarray
) -> list[Crossing]:
    kinds = [(one.codes, one.origin, one.as_setting) for one in likely]
    return [
        one
        for codes, origin, setting in kinds or [(named, "your groups", "")]
        for one in crossed(codes, roles, origin, setting)
    ]


def crossed(codes: np.ndarray, roles: np.ndarray, origin: str, setting: str = "") -> list[Crossing]:
    found = []
    for role in (one for one in (Role.VALIDATION, Role.TEST) if one in roles and codes.max() >= 0):
        own, earlier = codes[roles == role], codes[(roles < role) & (codes >= 0)]
        counts = {"rows": len(own), "crossed": int(np.isin(own, earlier).sum())}
        found.append(Crossing(split=role.name.lower(), origin=origin, setting=setting, **counts))
    return found


def named_groups(rows: pa.Table, pattern: str | None) -> np.ndarray:
    """Each row's group by the settings or else its scan's patient, or -1."""
    if pattern is None and (
        rows["group"].null_count < len(rows) or PATIENT not in rows.column_names
    ):
        return codes_of(rows["group"])
    if pattern is None:
        # Anonymisers often give every scan the same id.
        patients = codes_of(rows[PATIENT].cast(pa.string()))
        return patients if patients.max() + 1 >= MIN_GROUPS else codes_of(rows["group"])
    codes = _matched(rows[NAME_IN_FILE], pattern)
    if (codes < 0).all():
        raise InputError(
            f"data.group_pattern matches no sample's path or id, such as "
            f"{rows[NAME_IN_FILE][0].as_py()!r}. Correct the pattern."
        )
    return codes


def likely_groups(rows: pa.Table, columns: list[str], classes: int) -> list[LikelyGroups]:
    def likely(codes: np.ndarray) -> bool:
        sizes = np.bincount(codes[codes >= 0])
        # A few values are a category, and as many as the classes may be their names.
        many = len(sizes) >= max(10, 3 * classes + 1)
        return (
            many and sizes.sum() >= 0.3 * len(codes) and sizes[sizes > 1].sum() > 0.2 * sizes.sum()
        )

    found = [LikelyGroups("group", one, codes_of(rows[OTHER_PREFIX + one])) for one in columns]
    found = [one for one in found if likely(one.codes)]
    for pattern in _NAME_PATTERNS if rows[NAME_IN_FILE].null_count < len(rows) else ():
        if likely(codes := _matched(rows[NAME_IN_FILE], pattern)):
            return [*found, LikelyGroups("group_pattern", pattern, codes)]
    return found


def crossing(codes: np.ndarray, sides: np.ndarray) -> int:
    """How many groups have rows on more than one side."""
    pairs = np.unique(codes[codes >= 0].astype(np.int64) * 256 + sides[codes >= 0])
    return int((np.bincount(pairs // 256) > 1).sum())


def codes_of(column: pa.ChunkedArray | pa.Array) -> np.ndarray:
    named = pc.utf8_trim_whitespace(
        pa.chunked_array([column] if isinstance(column, pa.Array) else column).combine_chunks()
    )
    named = pc.if_else(pc.equal(named, ""), None, named)
    return named.dictionary_encode().indices.fill_null(-1).to_numpy()


def _matched(names: pa.ChunkedArray, pattern: str) -> np.ndarray:
    search = re.compile(pattern).search
    matches = (search(name or "") for name in names.to_pylist())
    found = [match and match[min(match.re.groups, 1)] for match in matches]
    return codes_of(pa.array(found, pa.string()))
