"""How a layer stands in its photos: as a thing of its own, or as a part of something larger."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.checks.concepts.search import joined
from audit.images.patches import GRID, grown, ranks, unit

_OF_THE_SUBJECT = 0.55  # a rank among a photo's patches, by their likeness to its summary
# The likeness of its patches to their mean, less that of the patches nearby. The parts of one
# object resemble each other, so they stay under the second.
_STANDS_OUT, _GLARING = 0.4, 0.55
# How far the mean of the patches nearby may be from that of the whole photo, or of that place.
_LIKE_THE_PHOTO, _LIKE_THE_PLACE = 0.11, 0.04
_SCATTERED = 3.2  # patches of deviation. A small thing that falls anywhere has about 4


@dataclass(frozen=True)
class Standing:
    subject: bool  # or a part of it: the encoder's summary of the photo is about it
    foreign: bool = False  # it has nothing to do with what lies around it, as if it was added
    extent: float | None = None  # the share of a photo that it covers, if it is surely all of it


@dataclass(frozen=True)
class Seen:
    """One class's photos, as the encoder sees them."""

    patches: np.ndarray
    wholes: np.ndarray
    subjects: np.ndarray

    def things(self, hulls: Sequence[np.ndarray]) -> list[tuple[list[int], Standing]]:
        """Which layers make up each thing. A large one falls into several, side by side."""
        likeness = ranks(np.einsum("nyxd,nd->nyx", self.patches, unit(self.wholes)))
        rest = {
            at: Standing(likeness[one].mean() >= _OF_THE_SUBJECT) for at, one in enumerate(hulls)
        }
        left = [
            at for at in rest if not rest[at].subject and self._contrast(hulls[at]) >= _STANDS_OUT
        ]
        found = [([at], rest[at]) for at in rest if at not in left]

        def whole(members: list[int]) -> np.ndarray:
            return joined([hulls[at] for at in members])

        while left:
            members = [left.pop(0)]
            while touching := [at for at in left if _touch(hulls[at], whole(members))]:
                members, left = members + touching, [at for at in left if at not in touching]
            found.append((members, self._standing(whole(members))))
        return sorted(found, key=lambda one: (not one[1].foreign, one[0][0]))

    def _contrast(self, hulls: np.ndarray) -> float:
        likeness, rings = self.patches @ unit(self.patches[hulls].mean(axis=0)), _rings(hulls)
        return likeness[hulls].mean() - likeness[rings].mean() if rings.any() else 0

    def _standing(self, hulls: np.ndarray) -> Standing:
        has, contrast = _rings(hulls).any(axis=(1, 2)), self._contrast(hulls)
        if has.sum() < 2 or contrast < _STANDS_OUT:
            return Standing(False)
        hulls, rings, patches = hulls[has], _rings(hulls[has]), self.patches[has]
        # The patches at its rim are only partly covered.
        extent = ((np.sqrt(np.median(hulls.sum(axis=(1, 2)))) - 0.5) / GRID) ** 2
        patches = patches - _means(patches, ~grown(hulls))[:, None, None]
        like_the_photo = _distance(_means(patches, rings)) <= _LIKE_THE_PHOTO
        # Where all photos are laid out alike, a ring can only be like that place in any of them.
        like_the_place = _distance(_means(patches - patches.mean(axis=0), rings)) <= _LIKE_THE_PLACE
        middles = np.array([np.argwhere(one).mean(axis=0) for one in hulls])
        if like_the_photo or (like_the_place and middles.std(axis=0).min() >= _SCATTERED):
            return Standing(False, True, extent)
        if contrast < _GLARING:
            return Standing(False)
        # A credit line keeps to one place. So does a centred subject's part, but on the subject.
        beside = self.subjects[has][rings].mean() <= self.subjects.mean()
        return Standing(False, True, extent if like_the_place and beside else None)


def _rings(hulls: np.ndarray) -> np.ndarray:
    return grown(hulls, 2) & ~grown(hulls)


def _touch(first: np.ndarray, second: np.ndarray) -> bool:
    """In most of the photos that have either."""
    either, meeting = (one.any(axis=(1, 2)) for one in (first | second, first & grown(second)))
    return bool(meeting[either].mean() > 0.5)


def _means(patches: np.ndarray, masks: np.ndarray) -> np.ndarray:
    shares = (masks / masks.sum(axis=(1, 2), keepdims=True)).astype(np.float32)
    return np.einsum("nyx,nyxd->nd", shares, patches)


def _distance(steps: np.ndarray) -> float:
    """The length of their mean. Only different photos are multiplied, or noise would add to it."""
    square = (steps.sum(axis=0) ** 2).sum() - (steps**2).sum()
    return float(np.sqrt(max(square, 0) / (len(steps) * (len(steps) - 1))))
