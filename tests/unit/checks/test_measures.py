"""An image's statistics are of how it was made, and not of how much room its subject takes."""

from types import SimpleNamespace

import numpy as np
import pytest

from audit.checks.image.measures import NAMES, _describe
from tests.datasets import noise_images


def measured(images):
    decoded = [SimpleNamespace(image=one, width=1, height=1) for one in images]
    found = _describe([SimpleNamespace(decoded=one) for one in decoded])
    return dict(zip(NAMES, found, strict=True))


@pytest.mark.parametrize("ground", [0, 255])
def test_more_of_a_plain_ground_changes_no_statistic(ground):
    subjects = np.random.default_rng(0).integers(60, 200, (5, 16, 16, 3), np.uint8)
    tight, loose = (
        measured(np.pad(subjects, [(0, 0), (n, n), (n, n), (0, 0)], constant_values=ground))
        for n in (8, 24)
    )
    for name, count in (("brightness", 5), ("sharpness", 4), ("noise", 3)):
        assert tight[name][:, :count] == pytest.approx(loose[name][:, :count], rel=1e-4)
    assert tight["brightness"][:, 0] == pytest.approx(subjects.mean(axis=(1, 2, 3)))


def test_a_subject_that_touches_the_edge_of_a_plain_ground_is_no_border():
    images = np.zeros((2, 32, 32, 3), np.uint8)
    images[0, :, 10:22], images[1, 10:22] = 200, 200
    assert not measured(images)["ring"].any()


def test_without_a_plain_ground_every_pixel_counts():
    images = np.array(noise_images(5, 32))
    grey = images.mean(axis=3)
    expected = np.column_stack([grey.mean(axis=(1, 2)), grey.std(axis=(1, 2))])
    assert measured(images)["brightness"][:, :2] == pytest.approx(expected, rel=1e-4)
