"""Masks over a sample's units, and their intersection.

A mask is a boolean array whose last axis is the units. A sample lays its units out as a grid,
given by `shapes` (rows x 2): height x width for an image, 1 x words for a text. Units past the
grid are padding, and never set.
"""

import numpy as np


def unit_counts(shapes: np.ndarray) -> np.ndarray:
    return shapes.prod(axis=1)


def real_units(shapes: np.ndarray) -> np.ndarray:
    counts = unit_counts(shapes)
    return np.arange(max(counts.max(), 1)) < counts[:, None]


def mass_masks(maps: np.ndarray, masses: list[float]) -> np.ndarray:
    """For each mass, the fewest units that hold that share of each map's positive total.

    Units that tie with the last one taken are taken too, so a flat map gives a large mask, not
    an arbitrary small one.
    """
    positive = np.maximum(maps, 0).astype(np.float64)
    descending = -np.sort(-positive, axis=-1)
    running = np.cumsum(descending, axis=-1)
    masks = []
    for mass in masses:
        last = (running >= mass * running[..., -1:]).argmax(axis=-1)[..., None]
        masks.append((positive >= np.take_along_axis(descending, last, axis=-1)) & (positive > 0))
    return np.stack(masks)


def top_units(maps: np.ndarray, shapes: np.ndarray, share: float) -> np.ndarray:
    """The highest `share` of each sample's units, and at least one."""
    order = np.argsort(np.where(real_units(shapes), -maps, np.inf), axis=-1, kind="stable")
    return np.argsort(order, axis=-1) < np.ceil(share * unit_counts(shapes))[:, None]


def intersect(masks: np.ndarray, at_least: int | None = None) -> np.ndarray:
    """The units in `at_least` of the masks along the first axis; by default in all."""
    return masks.sum(axis=0) >= (len(masks) if at_least is None else at_least)


def displace(masks: np.ndarray, shapes: np.ndarray, seed: int) -> np.ndarray:
    """Each mask rolled over its grid by a quarter to three quarters of each side."""
    random = np.random.default_rng(seed)
    moved = np.zeros_like(masks)
    for row, shape in enumerate(shapes):
        shift = np.maximum(np.rint(random.uniform(0.25, 0.75, 2) * shape), 1).astype(int)
        grid = masks[row, : shape.prod()].reshape(shape)
        moved[row, : shape.prod()] = np.roll(grid, shift, axis=(0, 1)).ravel()
    return moved
