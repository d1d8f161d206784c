"""Tests a layer in the pixels, by moving it to another place in photos of other classes."""

import numpy as np

from audit.checks.concepts.backbones import Backbones, Load
from audit.checks.concepts.cue import thing_at
from audit.checks.concepts.search import Head, hulls_of
from audit.checks.handles.base import Sample
from audit.checks.photos.encoding import photos_at
from audit.data.samples import Samples
from audit.images.patches import GRID, PATCH, grown

_ROWS = 8


def carried(
    load: Load,
    backbones: Backbones,
    samples: Samples,
    searched: np.ndarray,
    label: int,
    heads: list[Head],
    seed: int,
) -> float:
    """How much of its score it brings along, from 0 to about 1.

    A head may only have learned a corner of the frame, or plain wall beside this subject. That
    does not outlast the move, whereas a thing does.
    """
    head = heads[0]
    random, inside = np.random.default_rng(seed), samples.labels[searched] == label
    givers, takers = (random.permutation(searched[at])[: 5 * _ROWS] for at in (inside, ~inside))
    own, other = backbones.stored(samples, givers), backbones.stored(samples, takers)
    has = np.flatnonzero(head.hulls(own).any(axis=(1, 2)))[:_ROWS]
    if not len(has) or not len(free := np.flatnonzero(~head.hulls(other).any(axis=(1, 2)))):
        return 0
    free, hulls = np.resize(free, len(has)), head.hulls(own[has])
    places = np.column_stack(np.divmod(head.scores(own[has]).argmax(axis=1), GRID))
    shifts = random.integers(3, 7, places.shape) + 6 * (places < GRID // 2) - places
    moved, covered = (
        np.array([np.roll(*one, (0, 1)) for one in zip(masks, shifts, strict=True)])
        for masks in (hulls, grown(hulls_of(heads, own[has])))
    )
    pairs = zip(photos_at(samples, givers[has]), photos_at(samples, takers[free]), strict=True)
    pasted = [
        _pasted(np.roll(giver, PATCH * shift, (0, 1)), mask, taker)
        for (giver, taker), shift, mask in zip(pairs, shifts, covered, strict=True)
    ]

    def gain(patches: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return (head.scores(patches - other[free]) * masks.reshape(len(has), -1)).sum(axis=1)

    away, at_home = gain(backbones.encoded(load, np.array(pasted)), moved), gain(own[has], hulls)
    return float(np.median(away / np.maximum(at_home, 1e-6)))


def _pasted(giver: np.ndarray, mask: np.ndarray, taker: np.ndarray) -> np.ndarray:
    """By the edit that `stress` makes."""
    thing = thing_at({"giver": mask, "taker": np.zeros_like(mask)})
    return thing.apply(("swapped", None), Sample("taker", taker), Sample("giver", giver))
