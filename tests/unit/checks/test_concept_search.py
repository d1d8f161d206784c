"""The search for concepts, on patches whose contents are known."""

import numpy as np
import pytest

from audit.checks.concepts.search import candidates
from audit.images.patches import GRID, unit

GROUND, SUBJECT, THING = np.eye(32, dtype=np.float32)[:3]
ROWS = 60


def search_with_a_thing_at(corners):
    """Every subject is in the middle, as photographers put it."""
    subjects = np.zeros((ROWS, GRID, GRID), bool)
    subjects[:, 4:12, 4:12] = True
    others = np.where(subjects[..., None], SUBJECT, GROUND)
    own = others.copy()
    for photo, (y, x) in zip(own, corners, strict=True):
        photo[y : y + 2, x : x + 2] = THING
    noise = np.random.default_rng(0).normal(0, 0.03, own.shape).astype(np.float32)
    wholes = np.tile(SUBJECT + GROUND / 2, (ROWS, 1))
    return candidates(0, unit(own + noise), wholes, subjects, unit(others + noise))[0]


@pytest.mark.parametrize(
    ("corners", "stands_alone"),
    [
        pytest.param([(14, 0)] * ROWS, True, id="a credit line in a corner"),
        pytest.param(np.random.default_rng(0).integers(15, size=(ROWS, 2)), True, id="a logo"),
        pytest.param([(5, 7)] * ROWS, False, id="the subject's face"),
    ],
)
def test_a_thing_stands_alone_unless_the_subject_is_always_around_it(corners, stands_alone):
    found = search_with_a_thing_at(corners)
    assert found.foreign and found.gap > 0.9
    assert found.stands_alone == stands_alone
