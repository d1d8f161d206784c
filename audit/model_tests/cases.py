"""Which rows a model is tried on, and which row lends its cue to which."""

from dataclasses import dataclass

import numpy as np

from audit.checks.handles import OWN_CLASS, Handle, Sample, Variant
from audit.data.samples import Samples, from_vectors
from audit.data.splits import Role
from audit.findings.views import values_in
from audit.images.objects import OBJECT
from audit.images.pixels import PIXELS, pixels_of

TRAINING = "training"
NO_DONOR = -1


@dataclass(frozen=True)
class Pairing:
    """For each scored row."""

    carries: np.ndarray
    other: np.ndarray  # a donor of another class
    own: np.ndarray
    unrelated: np.ndarray  # any other scored row

    def applies(self, variant: Variant) -> np.ndarray:
        return self.carries | ((self.other != NO_DONOR) & (variant[0] == "swapped"))

    def donors(self, variant: Variant) -> np.ndarray:
        if variant[0] != "swapped":
            return self.unrelated
        return self.own if variant[1] == OWN_CLASS else self.other


def training_sample(samples: Samples, limit: int, seed: int) -> np.ndarray:
    """Held-out rows come first, since only they have hulls."""
    held_out = samples.balanced(samples.rows(Role.HELD_OUT), limit, seed)
    rest = samples.balanced(samples.rows(Role.FIT, Role.CHOOSE), limit - len(held_out), seed)
    return np.union1d(held_out, rest)


def stored_samples(samples: Samples, rows: np.ndarray, columns: list[str]) -> list[Sample]:
    """As the audit saw them."""
    table, ids = samples.take(rows, columns), samples.ids(rows)
    if PIXELS not in columns:
        return list(map(Sample, ids, map(tuple, values_in(table))))
    pixels = pixels_of(table)
    if OBJECT not in columns:
        return list(map(Sample, ids, pixels))
    return list(map(Sample, ids, pixels, from_vectors(table[OBJECT]).reshape(pixels.shape[:3])))


def paired(
    handle: Handle,
    seen: dict[int, Sample],
    labels: np.ndarray,
    scored: np.ndarray,
    lenders: np.ndarray,
    seed: int,
) -> Pairing:
    """`lenders` are training rows on which the cue agrees with the label: a test split may lack
    the cue, and removing nothing would prove nothing."""
    random = np.random.default_rng(seed)
    carries = {row: handle.carries(seen[row]) for row in np.union1d(scored, lenders).tolist()}
    lenders = lenders[[carries[row] for row in lenders.tolist()]] if len(lenders) else lenders
    other, own = np.full((2, len(scored)), NO_DONOR)
    for at, row in enumerate(scored):
        alike = labels[lenders] == labels[row]
        for donors, able in ((other, ~alike), (own, alike & (lenders != row))):
            if able.any():
                donors[at] = random.choice(lenders[able])
    order, unrelated = random.permutation(len(scored)), np.empty_like(scored)
    unrelated[order] = scored[np.roll(order, 1)]
    return Pairing(np.array([carries[row] for row in scored.tolist()]), other, own, unrelated)
