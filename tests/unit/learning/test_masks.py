"""The hull's algebra, on seeded random cases."""

import numpy as np
import pytest

from audit.checks.hull import hierarchies
from audit.learning.masks import displace, intersect, mass_masks, real_units, top_units

pytestmark = pytest.mark.parametrize("seed", range(20))


def random_masks(seed):
    random = np.random.default_rng(seed)
    models = random.integers(2, 6)
    return random.random((models, 30, 50)) < random.uniform(0.2, 0.9, (models, 1, 1))


def test_a_mask_is_the_fewest_units_that_hold_the_mass(seed):
    maps = np.random.default_rng(seed).normal(size=(10, 40))
    masses = [0.1, 0.5, 0.9, 1.0]
    masks, positive = mass_masks(maps, masses), np.maximum(maps, 0)
    for mass, mask in zip(masses, masks, strict=True):
        held = (positive * mask).sum(axis=1)
        weakest = np.where(mask, positive, np.inf).min(axis=1)
        assert (held >= mass * positive.sum(axis=1) - 1e-9).all()
        assert (held - weakest < mass * positive.sum(axis=1)).all()
        assert (weakest >= (positive * ~mask).max(axis=1)).all()
    assert (masks[:-1] <= masks[1:]).all()
    assert np.array_equal(mass_masks(8 * maps, masses), masks)


def test_flat_and_negative_maps_give_no_small_mask(seed):
    level = np.random.default_rng(seed).uniform(0.1, 5)
    flat, zero, negative = mass_masks(np.outer([level, 0, -level], np.ones(20)), [0.3])[0]
    assert flat.all() and not zero.any() and not negative.any()


def test_the_hull_is_the_intersection_of_sets(seed):
    masks = random_masks(seed)
    hull = intersect(masks)
    for row in range(masks.shape[1]):
        sets = [set(np.flatnonzero(mask[row])) for mask in masks]
        assert set(np.flatnonzero(hull[row])) == set.intersection(*sets)
    assert np.array_equal(intersect(np.random.default_rng(seed).permutation(masks)), hull)
    assert np.array_equal(intersect(np.concatenate([masks, masks[:1]])), hull)
    assert np.array_equal(intersect(masks, at_least=1), masks.any(axis=0))


def test_hierarchies_shrink_and_independent_masks_meet_at_chance(seed):
    masks = random_masks(seed)
    units, names = np.full(30, 50), list("abcde"[: len(masks)])
    steps, agreement = hierarchies.convergence(masks, units, names), hierarchies.agreement(masks)
    sizes = [step.hull_size for step in steps]
    assert sizes == sorted(sizes, reverse=True) and agreement == sorted(agreement, reverse=True)
    assert sizes[0] == steps[0].mask_size and sizes[-1] == agreement[-1]
    assert sum(agreement) == pytest.approx(sum(step.mask_size for step in steps))
    assert sizes[-1] <= hierarchies.locality(masks, units, 0.5).least_size <= sizes[0]
    assert sizes == pytest.approx([step.chance_size for step in steps], abs=1.2)
    for pair in hierarchies.overlaps(masks, units, names):
        assert pair.overlap == pytest.approx(pair.chance, abs=0.05)
    assert hierarchies.overlaps(masks[[0, 0]], units, ["a", "b"])[0].overlap == 1


def test_displaced_and_top_masks_keep_their_size_and_stay_off_the_padding(seed):
    random = np.random.default_rng(seed)
    shapes = np.column_stack([random.integers(1, 5, 30), random.integers(2, 9, 30)])
    real = real_units(shapes)
    top = top_units(random.normal(size=real.shape) - 5 * real, shapes, 0.25)
    moved = displace(top, shapes, seed)
    assert np.array_equal(top.sum(axis=1), np.ceil(shapes.prod(axis=1) / 4))
    assert np.array_equal(moved.sum(axis=1), top.sum(axis=1))
    assert not ((top | moved) & ~real).any()
    assert (moved & top).sum() < top.sum() / 2
