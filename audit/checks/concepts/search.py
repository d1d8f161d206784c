"""Finds one class's hull layer by layer: fit a head, hide what it points to, and fit again.

A head is a direction among the patches' features, and scores a photo by its best patch. So it can
rest on one place only. Patches are arrays of photos x patches x features.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from audit.images.patches import GRID, unit
from audit.learning.masks import intersect

_STARTS, _LAYERS, _REFITS = 1200, 24, 2
_WIDENING = (0.1, 0.25, 0.5)  # the share of the class's photos that a start is fitted to, in turn
_LEAST_GAP = 0.2  # between a layer's rate in the class and elsewhere
_MARKED, _FITTED = 0.5, 0.7  # of a photo's best score
_NEAR = 2  # patches
_PRESENT = 0.6  # of its usual score, from which a thing is there whatever the class


@dataclass(frozen=True)
class Head:
    weights: np.ndarray
    limit: float
    ends: Sequence[int]  # where each model's features end

    def scores(self, patches: np.ndarray) -> np.ndarray:
        return patches @ self.weights

    def maps(self, patches: np.ndarray) -> np.ndarray:
        """Each model's exact part in the scores."""
        parts = map(slice, [0, *self.ends], self.ends)
        return np.array([patches[..., one] @ self.weights[one] for one in parts])

    def hulls(self, patches: np.ndarray) -> np.ndarray:
        """Photos x GRID x GRID: what all models mark, in the photos that have the layer."""
        maps = self.maps(patches)
        best = (scores := maps.sum(axis=0)).max(axis=1, keepdims=True)
        hulls = intersect(_near_the_best(maps, _MARKED)) | (scores == best)
        return (hulls & (best > self.limit)).reshape(-1, GRID, GRID)

    def agreement(self, patches: np.ndarray) -> float:
        """The share of these photos in which every model's best patch is at the same place."""
        places = np.array(np.divmod(self.maps(patches).argmax(axis=2), GRID))
        return float((np.ptp(places, axis=1).max(axis=0) <= _NEAR).mean())


def joined(hulls: Sequence[np.ndarray]) -> np.ndarray:
    """Of the layers that make up one thing. The first says which photos have it."""
    return np.any(hulls, axis=0) & hulls[0].any(axis=(1, 2), keepdims=True)


def hulls_of(heads: Sequence[Head], patches: np.ndarray) -> np.ndarray:
    return joined([one.hulls(patches) for one in heads])


def layers(own: np.ndarray, others: np.ndarray, ends: Sequence[int], seed: int) -> list[Head]:
    """The plainest first. `own` and `others` are patches in and outside the class."""
    flat = own.reshape(-1, own.shape[2])
    weights = flat[np.random.default_rng(seed).permutation(len(flat))[:_STARTS]]
    for share in _WIDENING:
        weights = _of_the_best_photos(weights, own, round(share * len(own)))
    (best, places), elsewhere = _best_patches(weights, own), _best_patches(weights, others)[0]
    gaps, limits = _best_limits(best, elsewhere)
    both = np.concatenate([own, others])
    hidden, found = np.zeros(own.shape[:2], bool), []
    # By its clearer photos, so that a thing in only some of them is not passed over.
    plainness = np.quantile(best, 0.75, axis=1) - elsewhere.mean(axis=1)
    for at in np.argsort(-plainness):
        has, on_hidden = best[at] > limits[at], hidden[np.arange(len(own)), places[at]]
        if gaps[at] < _LEAST_GAP or on_hidden[has].mean() > 0.5:
            continue
        head = _refitted(Head(weights[at], limits[at], ends), both, hidden)
        for one in (own @ weights[at], head.scores(own)):
            hidden |= _near_the_best(one, _FITTED) & has[:, None]
        found.append(head)
        if len(found) == _LAYERS:
            break
    return found


def _best_patches(weights: np.ndarray, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Heads x photos: the best score, and its patch. They only pick starts, so may be rough."""
    import torch

    from audit.learning.devices import device, fastest_type

    heads, photos = (torch.from_numpy(x).to(device(), fastest_type()) for x in (weights, patches))
    best, places = [], []
    for photo in photos:
        scores = (heads @ photo.T).float().cpu().numpy()
        places.append(scores.argmax(axis=1))
        best.append(scores[np.arange(len(scores)), places[-1]])
    return np.column_stack(best), np.column_stack(places)


def _near_the_best(scores: np.ndarray, share: float) -> np.ndarray:
    return scores >= share * scores.max(axis=-1, keepdims=True)


def _of_the_best_photos(weights: np.ndarray, patches: np.ndarray, count: int) -> np.ndarray:
    """Each head moves to the mean of its best patch in the photos that it scores highest."""
    best, places = _best_patches(weights, patches)
    photos = np.argsort(-best, axis=1)[:, :count]
    chosen = zip(photos.T, np.take_along_axis(places, photos, axis=1).T, strict=True)
    return unit(reduce(np.add, (patches[one] for one in chosen)))


def _refitted(head: Head, patches: np.ndarray, hidden: np.ndarray) -> Head:
    """To all that it marks, but for what earlier layers took. The class's photos come first.

    A thing takes on some of its photo's look. A head fitted in one class alone, with a limit made
    to part the classes, would therefore tell them apart by a thing that all of them have.
    """
    own = len(hidden)
    for turn in range(_REFITS + 1):
        best = (scores := head.scores(patches)).max(axis=1)
        parting = _best_limits(best[None, :own], best[None, own:])[1][0]
        usual = np.median(best[best >= parting])
        head = Head(head.weights, float(min(parting, _PRESENT * usual)), head.ends)
        scores[:own][hidden] = 0
        marked = _near_the_best(scores, _FITTED) & (scores.max(axis=1) > head.limit)[:, None]
        if turn < _REFITS and marked.any():
            shares = 1 / marked.sum(axis=1)[np.nonzero(marked)[0]]
            head = Head(unit(shares @ patches[marked]), head.limit, head.ends)
    return head


def _best_limits(own: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each head's scores of photos: the widest gap in rates, and the limit that gives it."""
    scores = np.hstack([own, others])
    steps = np.repeat([1 / own.shape[1], -1 / others.shape[1]], [own.shape[1], others.shape[1]])
    order = np.argsort(-scores, axis=1)
    gaps, ranked = steps[order].cumsum(axis=1), np.take_along_axis(scores, order, axis=1)
    gaps = np.where(np.diff(ranked) < 0, gaps[:, :-1], 0)  # no limit parts equal scores
    heads, last = np.arange(len(scores)), gaps.argmax(axis=1)
    return gaps[heads, last], (ranked[heads, last] + ranked[heads, last + 1]) / 2
