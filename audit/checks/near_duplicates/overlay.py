"""Lays one image over another, and says how far their fine detail agrees."""

import cv2
import numpy as np

from audit.checks.near_duplicates.landmarks import MIRRORED, SIDE, THUMB, Sketch

_LEAST_LANDMARKS = 6  # that agree on a pose
_CLEARLY_NEARER = 0.85  # than the second nearest landmark
_MOST_OF_ONE, _SOME_OF_THE_OTHER = 0.4, 0.15  # the overlap's share of each image
_FAINT = 0.05  # detail with this share of the image's mean energy counts half
_BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def agreement(first: Sketch, second: Sketch) -> tuple[float, int]:
    """From 0 to 1, and how many landmarks agree on the pose."""
    pose, landmarks = _by_landmarks(first, second)
    pose = _as_wholes(first, second) if pose is None else pose
    # Compared in the frame of the one that shows the overlap smaller.
    if abs(np.linalg.det(pose[:, :2])) < 1:
        first, second, pose = second, first, cv2.invertAffineTransform(pose)
    own, other = (one.grey.astype(np.float32) for one in (first, second))
    return _agreement(own, other, pose), landmarks


def _by_landmarks(first: Sketch, second: Sketch) -> tuple[np.ndarray | None, int]:
    """The map from the first's pixels to the second's."""
    if min(len(first.landmarks), len(second.landmarks)) < _LEAST_LANDMARKS:
        return None, 0
    best, most = None, _LEAST_LANDMARKS - 1
    for looks in (second.looks, second.looks[:, MIRRORED]):
        distances = np.sqrt(np.maximum(2 - 2 * first.looks @ looks.T, 0))
        nearest, two = distances.argmin(axis=1), np.partition(distances, 1, axis=1)
        mutual = distances.argmin(axis=0)[nearest] == np.arange(len(nearest))
        at = np.flatnonzero(mutual & (two[:, 0] < _CLEARLY_NEARER * two[:, 1]))
        if len(at) > most:
            ends = first.landmarks["place"][at], second.landmarks["place"][nearest[at]]
            here, there = (one.astype(np.float32) for one in ends)
            pose, fits = cv2.estimateAffine2D(here, there, maxIters=300)
            if pose is not None and fits.sum() > most and _is_plausible(pose):
                best, most = pose, fits.sum()
    return best, 0 if best is None else most


def _is_plausible(pose: np.ndarray) -> bool:
    most, least = np.linalg.svd(pose[:, :2], compute_uv=False)
    return bool(least > max(most / 2.5, 0.3) and most < 3.3)


def _as_wholes(first: Sketch, second: Sketch) -> np.ndarray:
    """The best of the mirrors and quarter turns, each at its best shift."""
    own, other = (one.thumb - one.thumb.mean() for one in (first, second))
    ways = [(swap, down, across) for swap in (0, 1) for down in (1, -1) for across in (1, -1)]
    turned = np.array([(other.T if swap else other)[::dy, ::dx] for swap, dy, dx in ways])
    shared = np.fft.rfft2(turned) * np.fft.rfft2(own).conj()
    fits = np.fft.irfft2(shared / np.sqrt(np.abs(shared) + 1e-9))
    way, y, x = np.unravel_index(fits.argmax(), fits.shape)
    swap, down, across = ways[way]
    # In units of each image's sides, about its centre.
    move = (np.array([_peak(fits[way, y]), _peak(fits[way, :, x])]) / THUMB + 0.5) % 1 - 0.5
    turn = np.diag([across, down])[:: -1 if swap else 1]
    sides, other_sides = (np.array(one.grey.shape[::-1]) for one in (first, second))
    linear = other_sides[:, None] * turn / sides
    offset = (other_sides - 1) / 2 + other_sides * (turn @ move) - linear @ (sides - 1) / 2
    return np.column_stack([linear, offset])


def _peak(values: np.ndarray) -> float:
    """Between the places, by a parabola through the highest and its neighbours."""
    at = int(values.argmax())
    before, top, after = values.take([at - 1, at, at + 1], mode="wrap")
    return at + (after - before) / (4 * top - 2 * before - 2 * after + 1e-9)


def _agreement(first: np.ndarray, second: np.ndarray, pose: np.ndarray) -> float:
    size, scale = first.shape[::-1], abs(np.linalg.det(pose[:, :2])) ** 0.5
    inside = cv2.warpAffine(np.ones_like(second), pose, size, flags=_BACKWARDS) > 0.99
    shares = inside.mean(), inside.sum() * scale**2 / second.size
    if max(shares) < _MOST_OF_ONE or min(shares) < _SOME_OF_THE_OTHER:
        return 0
    grain = max(first.size**0.5 / SIDE, 0.5)
    laid = cv2.warpAffine(
        _blurred(second, scale * grain),
        pose,
        size,
        flags=_BACKWARDS,
        borderMode=cv2.BORDER_REPLICATE,
    )
    first = _blurred(first, grain)
    own, other = (inside * (one - _blurred(one, 2.5 * grain)) for one in (first, laid))
    shared, *energies = (_blurred(one, 4 * grain) for one in (own * other, own**2, other**2))
    local = (shared / (np.sqrt(energies[0] * energies[1]) + 1e-6)).clip(0)
    # Flat parts agree in any two images, so a place counts where either has detail.
    detail = np.maximum(*(one / (one[inside].mean() + 1e-6) for one in energies))
    weights = inside * detail / (detail + _FAINT)
    return float((local * weights).sum() / (weights.sum() + 1e-6))


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)
