"""Keeps the proposals that are marks: hide each one found, and look again."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from audit.checks.marks.mark import ABSENT, WINDOW, Mark, nearest_windows, windows
from audit.checks.marks.outline import Surroundings
from audit.checks.marks.proposals import MIN_ROWS, Repeats, overlays
from audit.images.pixels import plain_colour
from audit.margins import SMALL

_ROUNDS = 6
_MAX_MARKS = 60
_MIN_Z = 3.0  # a mark that passes by luck fails on the rows that score it
# Nature's likenesses shade into each other. A stamp's copies are close, and then comes a gap.
_GAP_FACTOR, _GAP_LEVELS, _SHARE_IN_GAP = 2.0, 2.0, 0.1
_LIMITS = (0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_ROWS_FOR_A_PLACE = 100
_WINDOWS, _MOST_WINDOWS = 5_000_000, 30_000_000
_SHARE_OF_A_LARGE_SET = 0.03


@dataclass(frozen=True)
class Found:
    mark: Mark
    label: int
    picture: np.ndarray
    small: bool  # if not, it may be a part of a drawn object or of a fixed scene


def affordable_rows(side: int, classes: int, rows: int) -> int:
    """A large set repays a longer search, which sees rarer marks."""
    usual = min(max(1500, 100 * classes), _WINDOWS // side**2)
    return max(usual, min(int(_SHARE_OF_A_LARGE_SET * rows), _MOST_WINDOWS // side**2))


def find_marks(images: np.ndarray, labels: np.ndarray, extent: float) -> list[Found]:
    """`extent` is the share of the pixels that the label is meant to need."""
    side, repeats, plain = images.shape[1], Repeats(images, labels), plain_colour(images)
    largest = max(2 * extent * side**2, (WINDOW + 2) ** 2)
    covered = np.zeros(images.shape[:3], dtype=bool)
    found: list[Found] = []
    for _ in range(_ROUNDS):
        before = len(found)
        rough = _telling(_stamps(list(repeats.best(covered)), images), labels)
        centred = [
            Surroundings.of(mark, at, images, plain).richest_window() for mark, at, _ in rough
        ]
        for mark, places, label in _telling(_stamps(centred, images), labels):
            known = (mark.cover(places, side) & covered).any(axis=(1, 2))
            if known.sum() > (places[:, 0] != ABSENT).sum() / 2:
                continue
            if (outline := Surroundings.of(mark, places, images, plain)).is_distinct():
                mark = replace(mark, box=outline.box())
                if _only_easier_to_see(mark, places, label, images, labels, plain):
                    continue
                small = mark.area <= largest and not outline.goes_on()
                small = small and not _is_the_subject(mark, places, images, plain)
                found.append(Found(mark, label, outline.picture(), small))
                covered |= mark.cover(places, side)
        if len(found) == before or len(found) >= _MAX_MARKS:
            break
    if plain is not None:
        # There a faint mark repeats exactly too, and a spike is a detail of the aligned subject.
        return found[:_MAX_MARKS]
    stamped = covered.mean(axis=0) > 0.05 / len(np.unique(labels))
    faint = [(mark, mark.find(images)) for mark in overlays(images, labels)]
    for mark, places, label in _telling(faint, labels):
        if not (mark.cover(places, side) & stamped).any():
            picture = 127.5 + 127.5 * mark.template / np.abs(mark.template).max()
            found.append(Found(mark, label, picture, small=True))
    return found[:_MAX_MARKS]


def _is_the_subject(
    mark: Mark, places: np.ndarray, images: np.ndarray, plain: np.ndarray | None
) -> bool:
    """Print repeats exactly too. But a stamp lies beside the subject, or on a far larger one."""
    if plain is None:
        return False
    ink = np.abs(images - plain.astype(np.int16)).max(axis=3) > 2 * mark.limit
    if max(mark.area, WINDOW**2) < SMALL * np.median(ink.sum(axis=(1, 2))):
        return False
    present = places[:, 0] != ABSENT
    ink, own = ink[present], mark.cover(places[present], images.shape[1])
    joined = ndimage.binary_propagation(ink & own, np.ones((1, 3, 3)), ink)
    return bool((2 * joined.sum(axis=(1, 2)) > ink.sum(axis=(1, 2))).mean() > 0.5)


def _only_easier_to_see(
    mark: Mark,
    places: np.ndarray,
    label: int,
    images: np.ndarray,
    labels: np.ndarray,
    plain: np.ndarray | None,
) -> bool:
    """A mark that every class has is matched only where no subject touches it, and the subject's
    shape is the label's. So it must also favour its class among images that are clear there.
    Where too few are, its ink must, whatever lies around that."""
    present, side = places[:, 0] != ABSENT, images.shape[1]
    usual, counts = np.unique(places[present], axis=0, return_counts=True)
    if plain is None or counts.max() < present.sum() / 2:
        return False
    place = usual[counts.argmax()][None]
    box, window = (one.cover(place, side)[0] for one in (mark, replace(mark, box=Mark.box)))
    beside = (window | ndimage.maximum_filter(box, 3)) & ~box
    blank = np.abs(images[:, beside] - plain.astype(int)).max(axis=2) <= 2 * mark.limit
    clear = blank[:, blank[present].mean(axis=0) >= 0.8].all(axis=1)
    own = labels == label
    if min((clear & own).sum(), (clear & ~own).sum()) < MIN_ROWS:
        ink = np.abs(mark.template - plain).max(axis=2) > 2 * mark.limit
        seen = windows(images)[:, *place[0]][:, ink]
        inked = (np.abs(seen - mark.template[ink]) <= 2 * mark.limit).all(axis=(1, 2))
        return bool(_z(inked, own)[1] < _MIN_Z)
    return bool(_z(clear, own)[1] >= _MIN_Z > _z(present[clear], own[clear])[1])


def _telling(
    marks: list[tuple[Mark, np.ndarray]], labels: np.ndarray
) -> list[tuple[Mark, np.ndarray, int]]:
    """Those that favour a class, the clearest first, each with that class."""
    rated = [(*_favoured(places, labels), mark, places) for mark, places in marks]
    rated.sort(key=lambda one: -one[0])
    return [(mark, places, label) for z, label, mark, places in rated if z >= _MIN_Z]


def _stamps(proposals: list[Mark], images: np.ndarray) -> list[tuple[Mark, np.ndarray]]:
    if not proposals:
        return []
    anywhere, where = nearest_windows(images, np.array([mark.template for mark in proposals]))
    stamps = []
    for number, mark in enumerate(proposals):
        free = anywhere[:, number], where[:, number]
        distances, places = mark.distances(images) if mark.place else free
        limit = _limit(distances)
        # Plain background repeats exactly too, but nearly every image has some. A stamp that every
        # image has can still tell by its place.
        if limit is not None and (
            (free[0] <= limit).mean() < 0.95 or _only_there(mark, images[distances <= limit])
        ):
            present = (distances <= limit)[:, None]
            stamps.append((replace(mark, limit=limit), np.where(present, places, ABSENT)))
    return stamps


def _only_there(mark: Mark, images: np.ndarray) -> bool:
    """Whether its first and its last best match in these images are both at its own place."""
    if mark.place is None:
        return False
    images, template = images[:_ROWS_FOR_A_PLACE], mark.template[None]
    first = nearest_windows(images, template)[1]
    last = nearest_windows(images[:, ::-1, ::-1], template[:, ::-1, ::-1])[1]
    both = (first == mark.place) & (images.shape[1] - WINDOW - last == mark.place)
    return bool(both.all(axis=2).mean() >= 0.9)


def _limit(distances: np.ndarray) -> float | None:
    for limit in _LIMITS:
        close = (distances <= limit).sum()
        in_gap = (distances <= _GAP_FACTOR * limit + _GAP_LEVELS).sum() - close
        if close >= MIN_ROWS and in_gap <= _SHARE_IN_GAP * close:
            return None if close == len(distances) else 1.5 * limit + _GAP_LEVELS / 2
    return None


def _favoured(places: np.ndarray, labels: np.ndarray) -> tuple[float, int]:
    """The class that has it most beyond the others, and the z-statistic of that."""
    z = _z(places[:, 0] != ABSENT, labels)
    return float(z.max()), int(z.argmax())


def _z(flags: np.ndarray, labels: np.ndarray) -> np.ndarray:
    sizes, counts, share = np.bincount(labels), np.bincount(labels, flags), flags.mean()
    spread = np.sqrt(np.maximum(sizes * share * (1 - share) * (1 - sizes / sizes.sum()), 1e-9))
    return (counts - sizes * share) / spread
