"""Which rows a model is tried on, and which row lends its cue to which."""

from dataclasses import dataclass

import numpy as np

from audit.checks.handles.base import OWN_CLASS, Handle, Sample, Variant
from audit.checks.handles.options import rival_of
from audit.data.samples import Samples
from audit.data.splits import Role

TRAINING = "training"
NO_DONOR = -1


@dataclass(frozen=True)
class Pairing:
    """For each scored row. Donors are draws x rows."""

    carries: np.ndarray
    other: np.ndarray  # a donor of another class
    own: np.ndarray
    unrelated: np.ndarray  # any other scored row
    towards: np.ndarray  # the class that a swap points to

    @property
    def has_donor(self) -> np.ndarray:
        return self.other[0] != NO_DONOR

    def applies(self, variant: Variant) -> np.ndarray:
        return self.carries | (self.has_donor & (variant[0] == "swapped"))

    def donors(self, variant: Variant) -> np.ndarray:
        if variant[0] != "swapped":
            return self.unrelated[None]
        return self.own if variant[1] == OWN_CLASS else self.other


def training_sample(samples: Samples, among: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """Held-out rows come first, since only they have hulls."""
    held_out = samples.balanced(np.intersect1d(samples.rows(Role.HELD_OUT), among), limit, seed)
    rest = np.intersect1d(samples.rows(Role.FIT, Role.CHOOSE), among)
    return np.union1d(held_out, samples.balanced(rest, limit - len(held_out), seed))


def paired(
    handle: Handle,
    seen: dict[int, Sample],
    labels: np.ndarray,
    scored: np.ndarray,
    lenders: np.ndarray,
    seed: int,
    items: bool = False,
    draws: int = 1,
) -> Pairing:
    """`lenders` are training rows on which the cue agrees with the label: a test split may lack
    the cue, and removing nothing would prove nothing."""
    random = np.random.default_rng(seed)
    carries = {row: handle.carries(seen[row]) for row in np.union1d(scored, lenders).tolist()}
    lenders = lenders[[carries[row] for row in lenders.tolist()]] if len(lenders) else lenders
    other, own = np.full((2, draws, len(scored)), NO_DONOR)
    for at, row in enumerate(scored):
        alike = labels[lenders] == labels[row]
        for donors, able in ((other, ~alike), (own, alike & (lenders != row))):
            if able.any():
                donors[:, at] = random.choice(lenders[able], draws)
    order, unrelated = random.permutation(len(scored)), np.empty_like(scored)
    unrelated[order] = scored[np.roll(order, 1)]
    towards = labels[other]
    if items and len(lenders):
        other = own = random.choice(lenders, other.shape)
        towards = np.tile([rival_of(seen[row]) for row in scored.tolist()], (draws, 1))
    carrying = np.array([carries[row] for row in scored.tolist()])
    return Pairing(carrying, other, own, unrelated, towards)
