"""The two hierarchies of shortcut hull learning. Sizes are means over samples, in units."""

import itertools

import numpy as np

from audit.learning.masks import intersect
from audit.records import Record, Shared


class Locality(Record):
    """Local against global: can any model make do with few units?"""

    mass: float
    least_size: float  # the smallest model's mask, sample by sample
    least_share: float


class Step(Record):
    """Cross-model: the intersection once this model is added."""

    model: Shared[str]
    mask_size: float
    mask_deviation: float
    hull_size: float
    hull_deviation: float
    chance_size: float  # what independent masks of the same sizes would share


class Overlap(Record):
    models: Shared[tuple[str, str]]
    overlap: float  # intersection over union
    chance: float


def locality(masks: np.ndarray, units: np.ndarray, mass: float) -> Locality:
    """`masks` is models x samples x units. An empty mask says nothing, so it counts as whole."""
    sizes = masks.sum(axis=-1)
    least = np.where(sizes > 0, sizes, units).min(axis=0)
    share = (least / np.maximum(units, 1)).mean()
    return Locality(mass=mass, least_size=least.mean(), least_share=share)


def convergence(masks: np.ndarray, units: np.ndarray, models: list[str]) -> list[Step]:
    sizes = masks.sum(axis=-1)
    shared = np.logical_and.accumulate(masks, axis=0).sum(axis=-1)
    chance = units * np.cumprod(sizes / np.maximum(units, 1), axis=0)
    return [
        Step(
            model=model,
            mask_size=sizes[number].mean(),
            mask_deviation=sizes[number].std(),
            hull_size=shared[number].mean(),
            hull_deviation=shared[number].std(),
            chance_size=chance[number].mean(),
        )
        for number, model in enumerate(models)
    ]


def overlaps(masks: np.ndarray, units: np.ndarray, models: list[str]) -> list[Overlap]:
    sizes = masks.sum(axis=-1)
    pairs = []
    for first, second in itertools.combinations(range(len(models)), 2):
        both = sizes[first].sum() + sizes[second].sum()
        shared = (masks[first] & masks[second]).sum()
        chance = (sizes[first] * sizes[second] / np.maximum(units, 1)).sum()
        pairs.append(
            Overlap(
                models=(models[first], models[second]),
                overlap=shared / max(both - shared, 1),
                chance=chance / max(both - chance, 1),
            )
        )
    return pairs


def agreement(masks: np.ndarray) -> list[float]:
    """The size of what at least 1, 2, ... n models mark."""
    return [float(intersect(masks, k).sum(axis=-1).mean()) for k in range(1, len(masks) + 1)]
