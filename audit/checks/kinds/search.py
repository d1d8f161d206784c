"""Finds distinct kinds of image, and tells which kind an image is of."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from audit.checks.image.content import FILTERS
from audit.checks.kinds.looks import described
from audit.data.samples import Samples, from_vectors
from audit.findings.pointers import FEWEST_EXCEPTIONS
from audit.images.pixels import PIXELS, pixels_of
from audit.stats.clefts import SHARP, clefts_of

BY_A_NETWORK = "what a pretrained network's first layers see"
_ROWS = 1500
_OVERLAPPING = 0.3  # a correlation


class Kind(BaseModel):
    look: str
    weights: list[float]
    limit: float


class Sought(BaseModel):
    every: list[Kind]  # the cleanest first, but for those that are just one class
    made: list[Kind]  # sharply apart and across the classes, as no kind of subject is


class Found(NamedTuple):
    in_between: float
    sides: np.ndarray
    kind: Kind
    is_made: bool
    is_a_class: bool = False  # then nothing tells it from that class's subject


def seek(samples: Samples, look: str, seed: int) -> list[Found]:
    rows = samples.balanced(samples.training_rows(), _ROWS, seed)
    order = np.argsort(samples.digests[rows], kind="stable")  # the search draws rows by their place
    table = samples.take(rows, [FILTERS if look == BY_A_NETWORK else PIXELS])
    matrix, labels, found = _described(look, table)[order], samples.labels[rows][order], []
    scale = matrix.std(axis=0) + 1e-3 if look == BY_A_NETWORK else 1  # filters share no unit
    for between, sides, weights, limit, is_a_class in clefts_of(matrix / scale, labels):
        made = between <= SHARP and cuts_across(sides, labels)
        sign = -1 if sides.mean() > 0.5 else 1  # the rarer side is the one to show
        kind = Kind(look=look, weights=(sign * weights / scale).tolist(), limit=sign * limit)
        found.append(Found(between, sides, kind, made, is_a_class))
    return found


def cuts_across(sides: np.ndarray, labels: np.ndarray) -> bool:
    """Subjects form kinds too, such as shoes and shirts. But only what was done to an image
    turns up in the classes that seldom have it, and is missing in those that mostly do."""
    labels = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(labels)
    rates = np.bincount(labels, sides) / sizes
    seldom, mostly = rates[rates <= rates.mean()], rates[rates >= rates.mean()]
    rarest = (np.minimum(rates, 1 - rates) + 1 / sizes).min()  # a small class may just lack one
    return bool(min(np.median(seldom), 1 - np.median(mostly), rarest) >= FEWEST_EXCEPTIONS)


def gathered(found: Sequence[Found]) -> Sought:
    """A kind that overlaps a cleaner one is a blend, such as "blurred, or a shoe". It would go
    with the label even where the blur does not."""
    ranked = sorted(found, key=lambda one: one.in_between)
    kept = [one for at, one in enumerate(ranked) if not any(_blends(one, x) for x in ranked[:at])]
    every = [one.kind for one in kept if not one.is_a_class]
    return Sought(every=every, made=[one.kind for one in kept if one.is_made])


def _blends(one: Found, cleaner: Found) -> bool:
    if one.is_made and cleaner.is_a_class and not one.is_a_class:
        return False  # every cue overlaps its class, and a blend would hold all of it
    return bool(abs(np.corrcoef(one.sides, cleaner.sides)[0, 1]) >= _OVERLAPPING)


def members(kinds: Sequence[Kind], rows: pa.Table) -> np.ndarray:
    """Rows x kinds."""
    looks = {look: _described(look, rows) for look in {one.look for one in kinds}}
    found = [looks[one.look] @ one.weights > one.limit for one in kinds]
    return np.array(found, dtype=np.float32).reshape(len(kinds), len(rows)).T


def _described(look: str, rows: pa.Table) -> np.ndarray:
    return from_vectors(rows[FILTERS]) if look == BY_A_NETWORK else described(look, pixels_of(rows))
