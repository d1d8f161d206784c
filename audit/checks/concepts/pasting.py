"""Tests a candidate in the pixels, by pasting it into photos of another class."""

from typing import TYPE_CHECKING

import numpy as np

from audit.checks.concepts.search import Candidate
from audit.checks.photos.encoding import patches_of, photos_at
from audit.data.samples import Samples
from audit.images.patches import grown, swapped, unit

if TYPE_CHECKING:
    from audit.images.encoder import Encoder

_ROWS = 10


def least_carried(one: Candidate) -> float:
    """Only the clearest views of a small thing are found, so in a new place it fits worse."""
    return 0.5 if one.stands_alone else 0.7


def carried(
    encoder: "Encoder", samples: Samples, searched: np.ndarray, one: Candidate, seed: int
) -> float:
    """How much of its likeness it brings along, from 0 to about 1.

    Each patch has seen the whole photo, so a cluster may be only plain wall beside this subject.
    That does not outlast the move, whereas a thing does.
    """
    random, inside = np.random.default_rng(seed), samples.labels[searched] == one.label
    givers, takers = (random.permutation(searched[at])[: 5 * _ROWS] for at in (inside, ~inside))
    own, other = patches_of(samples, givers), patches_of(samples, takers)
    masks, already = (one.detector.excess(at) > 0 for at in (own, other))
    has = np.flatnonzero(masks.any(axis=(1, 2)))[:_ROWS]
    if not len(has) or not len(free := np.flatnonzero(~already.any(axis=(1, 2)))):
        return 0
    free, masks = np.resize(free, len(has)), masks[has]
    sides = photos_at(samples, givers[has]), photos_at(samples, takers[free])
    pasted = unit(encoder(swapped(*sides, grown(masks))[1]).patches)
    at_home, before, after = (
        (one.detector.fit(at) * masks).sum(axis=(1, 2)) for at in (own[has], other[free], pasted)
    )
    return float(np.median((after - before) / np.maximum(at_home - before, 1e-6)))
