"""Clusters one class's patches, and keeps the clusters that may be things beside its subject."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, sparse

from audit.images.patches import GRID, grown, ranks, unit

_CENTRES, _ROUNDS = 64, 8
_LEAST_GAP = 0.2  # between its rate in the class and elsewhere
# The encoder's summary of a photo is about the subject, so the subject's parts resemble it.
_MOST_LIKE_THE_WHOLE, _FOREIGN_LIKE_THE_WHOLE = 0.35, 0.2  # as ranks among the photo's patches
# The parts of one object resemble each other. A foreign thing is unlike all that is around it.
_FOREIGN = 0.6  # the likeness of its patches to their centre, less that of the patches nearby
# What lies around a part of something is alike from photo to photo.
_UNATTACHED = 0.1  # the distance of its mean from that of other patches
_SLACKS = np.linspace(0, 0.25, 11)


@dataclass(frozen=True)
class Detector:
    centres: np.ndarray  # one thing can fall into several clusters
    limits: np.ndarray
    slack: float = 0  # allowed to a photo's best patch, since a small or faint thing fits worse

    def fit(self, patches: np.ndarray) -> np.ndarray:
        return (patches @ self.centres.T).max(axis=-1)

    def excess(self, patches: np.ndarray) -> np.ndarray:
        """Positive in the patches that show the thing."""
        excess = (patches @ self.centres.T - self.limits).max(axis=-1)
        return excess + self.slack * (excess == excess.max(axis=(1, 2), keepdims=True))


@dataclass(frozen=True)
class Candidate:
    label: int
    detector: Detector
    gap: float
    contrast: float
    likeness: float
    anywhere: bool  # what lies around it is like the rest of its photo
    alone: bool  # or it has a fixed place off the subject, so it is no part of something larger
    extent: float = 1  # the share of a photo that it covers, with any foreign thing that it touches

    @property
    def foreign(self) -> bool:
        apart = self.anywhere or self.likeness <= _FOREIGN_LIKE_THE_WHOLE
        return self.contrast >= _FOREIGN and apart

    @property
    def stands_alone(self) -> bool:
        return self.foreign and self.alone


def candidates(
    label: int, own: np.ndarray, wholes: np.ndarray, subjects: np.ndarray, others: np.ndarray
) -> list[Candidate]:
    """`own` and `others` are patches in and outside the class. Only a foreign thing may lie on
    the `subjects`."""
    like_the_whole = ranks(np.einsum("nyxd,nd->nyx", own, unit(wholes)))
    unlike = like_the_whole <= _MOST_LIKE_THE_WHOLE
    centres = _clustered(own[unlike])
    fits, elsewhere = own @ centres.T, (others @ centres.T).max(axis=(1, 2))
    nearest = fits.argmax(axis=3)
    found = []
    for number in np.unique(nearest[unlike]).tolist():
        fit, members = fits[..., number], (nearest == number) & unlike
        tight = fit[members].mean()
        limit = (tight + np.quantile(fit, 0.9)) / 2
        mask = fit >= limit
        nearby = grown(mask | members, 2) & ~grown(mask | members)
        gap = mask.any(axis=(1, 2)).mean() - (elsewhere[:, number] >= limit).mean()
        if gap < _LEAST_GAP or not nearby.any():
            continue
        detector = Detector(centres[number, None], np.array([limit]))
        contrast, likeness = tight - fit[nearby].mean(), like_the_whole[mask].mean()
        if likeness > _MOST_LIKE_THE_WHOLE:
            continue
        ring = grown(mask, 2) & ~grown(mask)
        anywhere, at_its_place = (one <= _UNATTACHED for one in _attachments(own, mask, ring))
        # A part of a centred subject has a fixed place too, with the subject around it.
        alone = anywhere or (at_its_place and subjects[ring].mean() <= subjects.mean())
        one = Candidate(label, detector, gap, contrast, likeness, anywhere, alone)
        if one.foreign or subjects[mask].mean() < 0.3:
            found.append((one, mask))
    return [_eased(one, own, others) if one.stands_alone else one for one in _merged(found)]


def _attachments(patches: np.ndarray, mask: np.ndarray, ring: np.ndarray) -> list[float]:
    """How far the ring around a thing is from its whole photo, and from another's same place."""
    if (count := int((has := ring.any(axis=(1, 2))).sum())) < 2:
        return [np.inf, np.inf]

    def means(where: np.ndarray, shift: int = 0) -> np.ndarray:
        rows = (np.flatnonzero(has) + shift) % len(ring)
        return np.array(
            [patches[row][at].mean(0) for row, at in zip(rows, where[has], strict=True)]
        )

    distances = []
    for steps in (means(ring) - means(~grown(mask)), means(ring) - means(ring, 1)):
        # Only products of different photos, so that noise does not add to the distance.
        square = (steps.sum(axis=0) ** 2).sum() - (steps**2).sum()
        distances.append(float(np.sqrt(max(square, 0) / (count * (count - 1)))))
    return distances


def _eased(one: Candidate, own: np.ndarray, others: np.ndarray) -> Candidate:
    best = (one.detector.excess(at).max(axis=(1, 2)) for at in (own, others))
    inside, outside = ((at + _SLACKS[:, None] > 0).mean(axis=1) for at in best)
    return replace(one, detector=replace(one.detector, slack=_SLACKS[(inside - outside).argmax()]))


def _clustered(patches: np.ndarray) -> np.ndarray:
    """Spherical k-means. Its seeds favour outliers, so a rare thing gets a centre of its own."""
    from sklearn.cluster import kmeans_plusplus

    centres = kmeans_plusplus(patches, _CENTRES, random_state=0, n_local_trials=2)[0]
    for _ in range(_ROUNDS):
        nearest = (patches @ centres.T).argmax(axis=1), np.arange(len(patches))
        members = sparse.csr_matrix(
            (np.ones(len(patches), np.float32), nearest), (_CENTRES, len(patches))
        )
        centres = unit(members @ patches)
    return centres


def _merged(found: list[tuple[Candidate, np.ndarray]]) -> list[Candidate]:
    """Clusters that lie side by side are one thing. The most distinct of them stands for it."""
    kept: list[tuple[Candidate, np.ndarray]] = []
    for one, mask in sorted(found, key=lambda pair: -pair[0].contrast):
        for at, (first, place) in enumerate(kept):
            both = place.any(axis=(1, 2))
            if (mask & grown(place)).sum() >= max(mask[both].sum() / 2, 1):
                if one.foreign:
                    centres = np.vstack([first.detector.centres, one.detector.centres])
                    joined = Detector(
                        centres, np.append(first.detector.limits, one.detector.limits)
                    )
                    kept[at] = replace(first, detector=joined), place | mask
                break
        else:
            kept.append((one, mask))
    foreign = np.any([mask & one.foreign for one, mask in found], axis=0)
    sized = [replace(one, extent=_extent(mask, mask | foreign)) for one, mask in kept]
    return sorted(sized, key=lambda one: (not one.foreign, -one.gap))


def _extent(mask: np.ndarray, joined: np.ndarray) -> float:
    whole = ndimage.binary_propagation(mask, np.ones((1, 3, 3)), joined)
    touched = np.median(whole.sum(axis=(1, 2))[mask.any(axis=(1, 2))])
    # A thing that is n patches wide touches n + 1 of them, on average.
    return float(((np.sqrt(touched) - 1) / GRID) ** 2)
