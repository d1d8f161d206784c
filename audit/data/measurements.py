"""A label that is a number, such as a rating. Its rows are ranked, and cut into thirds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from audit.data.columns import METADATA_PREFIX, is_usual_label
from audit.data.groups import codes_of
from audit.data.remarks import Quoting
from audit.errors import InputError
from audit.settings import DataSettings

THIRDS = ("low", "middle", "high")
RANK = "rank"  # the index's column: from 0 to 1, among the training rows of the same scale

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_MEASURES = re.compile(r"(?i)(?<![a-z])(score|rating|age|grade|similarity|stars)s?(?![a-z])")
_SCALES = re.compile(r"(?i)(.*[ _-])?(set|prompt|rubric|scale|task)([ _-]?(id|name))?")
_MOST_GRADES, _FEWEST_FRACTIONS = 12, 5
_NUMERIC_ROWS = 0.9
_OWN_SCALES = 0.5  # the share of the label's variance that such a column explains
_ROWS_A_SCALE = 30


@dataclass(frozen=True)
class Graded:
    names: np.ndarray  # each row's third, or ""
    ranks: np.ndarray
    told: str
    cuts: tuple[float, ...] = ()  # between the thirds, if all rows share one scale
    scale_by: str | None = None


@dataclass(frozen=True)
class Scaling:
    columns: Mapping[str, pa.ChunkedArray]  # the `scale_columns`
    digests: np.ndarray  # of each row's input


def is_a_score(column: str) -> bool:
    """Beside a label that is a number, such a column is a part of it, or its like."""
    return bool(re.search("(?i)rater|rating|score", column))


def scale_columns(names: Sequence[str], settings: DataSettings) -> list[str]:
    """Those of a shard that may say which scale a row is on."""
    if settings.scale_by is not None:
        return [one for one in names if one == METADATA_PREFIX + settings.scale_by]
    others = (one for one in names if one.startswith(METADATA_PREFIX))
    return [one for one in others if _SCALES.fullmatch(one.removeprefix(METADATA_PREFIX))]


def numbers_of(names: np.ndarray) -> np.ndarray:
    """NaN where a label is none."""
    read = {one: float(one.replace(",", ".")) for one in set(names) if _NUMBER.fullmatch(one)}
    return np.array([read.get(one, np.nan) for one in names])


def are_measured(names: np.ndarray, settings: DataSettings) -> tuple[bool, list[str]]:
    """For the training rows' labels. And what to say, if doubtful ones are read as classes."""
    if settings.target == "classes" or not len(names):
        return False, []
    numbers = numbers_of(names)
    if np.isfinite(numbers).mean() < _NUMERIC_ROWS:
        if settings.target:
            raise InputError("--target number is given, but the labels are no numbers. Drop it.")
        return False, []
    values, column = np.unique(numbers[np.isfinite(numbers)]), settings.label or "label"
    many, named = len(values) > _MOST_GRADES, bool(_MEASURES.search(column))
    fractions = (values % 1).any() and len(values) >= _FEWEST_FRACTIONS
    codes = is_usual_label(column) or (values[0] <= 1 and values[-1] <= 1.2 * len(values))
    if settings.target or fractions or (many and (named or not codes)):
        return True, []
    told = (
        f"The {len(values)} numbers in the label were read as classes, without an order. If they "
        "measure something, give --target number."
    )
    return False, [told] * (many or (named and len(values) > 2))


def graded(
    numbers: np.ndarray, training: np.ndarray, scaling: Scaling, settings: DataSettings
) -> Graded:
    known = np.isfinite(numbers)
    scale_by, scales = _scales(numbers, training & known, scaling.columns, settings)
    below, up_to = np.full((2, len(numbers)), np.nan, np.float32)
    for scale in np.unique(scales[known]):
        own = known & (scales == scale)
        ordered = np.sort(numbers[own & training if (own & training).any() else own])
        below[own] = np.searchsorted(ordered, numbers[own], "left") / len(ordered)
        up_to[own] = np.searchsorted(ordered, numbers[own], "right") / len(ordered)
    ranks = (below + up_to) / 2
    # Ties would give each scale thirds of other sizes, and then whatever tells the scale would
    # seem to tell the label. So there they are broken by lot.
    lots = scaling.digests % 1009 / 1009 if scale_by else 0.5
    thirds = np.digitize(below + lots * (up_to - below), [1 / 3, 2 / 3])
    filled = np.unique(thirds[known & training])
    # Many equal values can leave a third empty.
    called = THIRDS[::2] if len(filled) == 2 else THIRDS[: len(filled)]
    thirds = np.searchsorted(filled, thirds).clip(max=len(filled) - 1)
    names = np.where(known, np.array(called, dtype=object)[thirds], "")
    told = "The label was read as a number. The checks tell apart its "
    other = " If the numbers stand for classes, give --target classes."
    if scale_by:
        told += (
            f"{', '.join(called[:-1])} and high values within each value of {scale_by!r}, which "
            'was taken to have a scale of its own. If all share one, set data.scale_by = "".'
        )
        return Graded(names, ranks, told + other, scale_by=scale_by)
    parts = [numbers[training & (names == one)] for one in called]
    spans = [f"{a} ({b.min():g} to {b.max():g})" for a, b in zip(called, parts, strict=True)]
    cuts = tuple(float(a.max() + b.min()) / 2 for a, b in pairwise(parts))
    whole = f"{told}{', '.join(spans[:-1])} and {spans[-1]} rows.{other}"
    return Graded(names, ranks, Quoting.instead(whole, f"{told}thirds.{other}"), cuts)


def _scales(
    numbers: np.ndarray,
    fitted: np.ndarray,
    columns: Mapping[str, pa.ChunkedArray],
    settings: DataSettings,
) -> tuple[str | None, np.ndarray]:
    for name, column in columns.items():
        codes = codes_of(column) + 1
        own, values = codes[fitted], numbers[fitted]
        means = np.bincount(own, values) / np.maximum(np.bincount(own), 1)
        few = 1 < len(np.unique(own)) <= len(own) / _ROWS_A_SCALE
        if settings.scale_by or (few and means[own].var() >= _OWN_SCALES * values.var()):
            return name.removeprefix(METADATA_PREFIX), codes
    if settings.scale_by:
        raise InputError(
            f"data.scale_by: there is no column {settings.scale_by!r}, or it plays another part."
        )
    return None, np.zeros(len(numbers), int)
