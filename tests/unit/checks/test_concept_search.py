"""The search for a hull's layers, on patches whose contents are known."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from audit.checks.concepts.search import Head, _best_limits, layers
from audit.checks.concepts.standing import Seen
from audit.images.patches import GRID, unit

WIDTH, ROWS = 32, 60
GROUND, SUBJECT, THING, OTHER = np.eye(WIDTH, dtype=np.float32)[:4]
MIDDLE = np.zeros((ROWS, GRID, GRID), bool)
MIDDLE[:, 4:12, 4:12] = True  # where photographers put the subject
ANYWHERE = np.random.default_rng(0).integers(15, size=(ROWS, 2))


def squares(corners, side=2):
    masks = np.zeros_like(MIDDLE)
    for mask, (y, x) in zip(masks, corners, strict=False):
        mask[y : y + side, x : x + side] = True
    return masks


def by_two_models(*things, seed):
    """Noise, and each thing's feature in its mask for one model and for the other."""
    patches = np.random.default_rng(seed).normal(0, 0.1, (2, *MIDDLE.shape, WIDTH))
    for feature, *masks in things:
        patches[np.array(masks)] += feature
    return np.concatenate(unit(patches), axis=3).reshape(ROWS, GRID**2, -1)


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_a_weaker_cue_is_found_behind_the_first():
    rare = squares(ANYWHERE[: ROWS // 2]) & ~MIDDLE
    own = by_two_models((SUBJECT, MIDDLE, MIDDLE), (THING, rare, rare), seed=0)
    others = by_two_models(seed=1)
    heads = layers(own, others, [WIDTH, 2 * WIDTH], seed=0)[:2]
    hulls = sorted((one.hulls(own) for one in heads), key=np.sum)
    assert overlap(hulls[0], rare) > 0.85 and overlap(hulls[1], MIDDLE) > 0.95
    assert not any(one.hulls(others).any() for one in heads)


def test_a_thing_that_every_class_has_is_seen_in_all_though_it_takes_on_their_look():
    everywhere = squares(ANYWHERE)
    own, others = (
        by_two_models((THING + 0.6 * look, everywhere, everywhere), seed=seed)
        for seed, look in enumerate([SUBJECT, OTHER])
    )
    head = layers(own, others, [WIDTH, 2 * WIDTH], seed=0)[0]
    assert all(overlap(head.hulls(one), everywhere) > 0.95 for one in (own, others))


@pytest.mark.parametrize(("shift", "agreement"), [(0, 1), (8, 0)])
def test_models_agree_only_if_they_point_to_one_place(shift, agreement):
    corners = ANYWHERE % 6
    patches = by_two_models((THING, squares(corners), squares(corners + shift)), seed=0)
    head = Head(np.tile(THING, 2), 0.5, [WIDTH, 2 * WIDTH])
    assert head.agreement(patches) == agreement
    assert head.maps(patches).sum(axis=0) == pytest.approx(head.scores(patches), abs=1e-5)


def test_the_best_limit_is_that_of_the_roc_curve_even_with_ties():
    own, others = np.random.default_rng(0).integers(10, size=(2, 5, 40)) + np.c_[[3, 0]][..., None]
    for *scores, gap, limit in zip(own, others, *_best_limits(own, others), strict=True):
        wrong, right, _ = roc_curve(np.repeat([1, 0], 40), np.concatenate(scores))
        assert gap == pytest.approx((right - wrong).max())
        assert gap == pytest.approx((scores[0] > limit).mean() - (scores[1] > limit).mean())


def things_among(*parts):
    patches = np.where(MIDDLE[..., None], SUBJECT, GROUND)
    for feature, mask in parts:
        patches[mask] = feature
    noise = np.random.default_rng(0).normal(0, 0.03, patches.shape)
    seen = Seen(unit(patches + noise), np.tile(SUBJECT + GROUND / 2, (ROWS, 1)), MIDDLE)
    return seen.things([mask for _, mask in parts])


@pytest.mark.parametrize(
    ("corners", "is_whole"),
    [
        pytest.param([(14, 0)] * ROWS, True, id="a credit line in a corner"),
        pytest.param(ANYWHERE, True, id="a logo"),
        pytest.param([(5, 7)] * ROWS, False, id="the subject's badge"),
    ],
)
def test_a_thing_can_be_convicted_unless_the_subject_is_always_around_it(corners, is_whole):
    ((_, standing),) = things_among((THING, squares(corners)))
    assert standing.foreign and standing.extent == (
        pytest.approx(1.5**2 / 256) if is_whole else None
    )


def test_the_subject_and_what_blends_with_it_are_context():
    blending = things_among((THING / 3 + GROUND, squares(ANYWHERE)))
    subject = things_among((SUBJECT, squares([(5, 7)] * ROWS)))
    assert not blending[0][1].foreign and not subject[0][1].foreign and subject[0][1].subject


def test_layers_side_by_side_are_one_thing_with_its_whole_extent():
    left, right = (squares([(0, x)] * ROWS, 3) for x in (0, 3))
    far = squares([(14, 14)] * ROWS)
    found = things_among((THING, left), (OTHER, far), (THING + OTHER, right))
    assert [members for members, _ in found] == [[0, 2], [1]]
    assert found[0][1].extent > 0.03 > found[1][1].extent
