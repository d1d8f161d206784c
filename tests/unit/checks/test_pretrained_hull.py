"""Heads and their hull on made-up patches, and swaps with known effects."""

import numpy as np
import pytest

from audit.checks.concepts.places import SUBJECT, Place
from audit.checks.pretrained_hull.estimates import estimates_of
from audit.checks.pretrained_hull.heads import Head, shared_by
from audit.checks.pretrained_hull.stage import Swaps
from audit.images.patches import GRID, PATCH, SIDE, swapped
from audit.settings import resolve_settings
from audit.stats.decide import decide


@pytest.mark.parametrize("present", [(0, 1), (0, 2), (0, 1, 2)])
def test_a_head_finds_the_patch_that_holds_the_class(present):
    random = np.random.default_rng(0)
    labels, places = np.resize(present, 90), random.integers(GRID, size=(2, 90))
    patches = random.normal(size=(90, GRID, GRID, 8))
    patches[np.arange(90), *places, labels] += 200
    head = Head.fitted(patches.mean(axis=(1, 2)), labels, 3)
    assert (head.logits(patches).argmax(axis=1) == labels).all()
    assert shared_by([head.evidence(patches)], 1)[np.arange(90), *places].all()


@pytest.mark.parametrize("size", [1, 7, 40])
def test_the_hull_is_the_intersection_of_each_models_best_patches(size):
    maps = np.random.default_rng(size).normal(size=(2, 20, GRID, GRID))
    hulls = shared_by(maps, size)
    assert (hulls.sum(axis=(1, 2)) == size).all()
    for hull, *own in zip(hulls, *maps, strict=True):
        best = [np.argsort(-one.ravel()) for one in own]
        shared = [set(best[0][:count]) & set(best[1][:count]) for count in range(GRID**2)]
        at = next(count for count, one in enumerate(shared) if len(one) >= size)
        assert shared[at - 1] <= set(np.flatnonzero(hull)) <= shared[at]


def test_a_swap_exchanges_the_masked_patches_and_nothing_else():
    dark, mask = np.zeros((1, SIDE, SIDE, 3)), np.zeros((1, GRID, GRID), bool)
    mask[0, 1, 2] = True
    removed, pasted = swapped(dark, dark + 1, mask)
    assert removed[0, PATCH : 2 * PATCH, 2 * PATCH : 3 * PATCH].all()
    assert removed.sum() == 3 * PATCH**2 and (removed + pasted == 1).all()


CONCEPT, HONEST = Place("concepts:a", 0.9, "shortcut"), Place(SUBJECT, 0.9, "suspect")


@pytest.mark.parametrize(
    ("place", "gained", "lost", "learned", "intent", "status"),
    [
        (CONCEPT, 0.4, 0.4, True, {}, "shortcut"),
        (HONEST, 0.8, 0.8, True, {}, "suspect"),
        (HONEST, 0.05, 0.05, True, {}, "clear"),
        (CONCEPT, 0.08, 0.08, True, {}, "inconclusive"),
        (CONCEPT, 0.4, 0.0, True, {}, "inconclusive"),  # it is not missed when removed
        (CONCEPT, 0.4, 0.4, False, {}, "inconclusive"),
        (HONEST, 0.0, 0.0, False, {}, "inconclusive"),
        (CONCEPT, 0.4, 0.4, True, {"allow": ["hull"]}, "clear"),
    ],
)
def test_a_hull_is_judged_by_what_it_carries_and_where_it_lies(
    place, gained, lost, learned, intent, status
):
    labels, random = np.repeat([0, 1], 50), np.random.default_rng(0)
    effects = [
        (np.outer(labels == 0, [one, 0]) + random.normal(0, 0.02, (100, 2))).tolist()
        for one in (gained, lost)
    ]
    swaps = Swaps(rows=[], hulls=[], answers={}, gap=[1] * 100, gained=effects[0], lost=effects[1])
    settings, places = resolve_settings({"intent": intent}), {0: place, 1: HONEST}
    found = estimates_of(swaps, labels, np.arange(100), places, learned, settings)
    decisions = decide([found.overall, *found.classes.values()], 0.05)
    assert decisions[found.ranked(decisions)[1]].status == status
    assert found.classes[0].effect == pytest.approx(gained, abs=0.02)
