"""Subjects and mosaics, in made-up patches whose answer is known."""

import numpy as np

from audit.images.patches import GRID, PATCH, SIDE, in_pixels, packed, unit, unpacked
from audit.images.subjects import Subjects, mosaic, widest_view

SUBJECT, GROUND = np.eye(64, dtype=np.float32)[:2]


def scene(count, seed=0, at_edge=False):
    """Patches of a ground with a square subject, and its mask."""
    random, masks = np.random.default_rng(seed), np.zeros((count, GRID, GRID), bool)
    for mask, (top, left) in zip(masks, random.integers(2, 8, (count, 2)), strict=True):
        mask[np.s_[:7] if at_edge else np.s_[top : top + 7, left : left + 7]] = True
    noise = random.normal(0, 0.06, (count, GRID, GRID, 64))
    return np.where(masks[..., None], SUBJECT, GROUND) + noise, masks


def spotty(masks):
    return np.random.default_rng(0).random(masks.shape) * (1 + 4 * masks)


def test_spotty_attention_gives_whole_subjects():
    patches, masks = scene(40)
    subjects = Subjects.fitted(unit(patches), spotty(masks))
    assert subjects.exist and (subjects.masks(unit(patches)) == masks).mean() > 0.97


def test_more_of_the_subject_elsewhere_in_the_photo_is_no_background():
    patches, masks = scene(40)
    subjects, scattered = Subjects.fitted(unit(patches), spotty(masks)), np.zeros_like(masks)
    scattered[:, 0, ::3] = scattered[:, -1, 1::3] = True
    patches[scattered] = SUBJECT
    assert not subjects.masks(unit(patches))[scattered].any()
    found = subjects.with_their_like(unit(patches))
    assert found[scattered].all() and (found == masks | scattered).mean() > 0.97


def test_what_runs_out_of_the_frame_is_no_subject():
    patches, masks = scene(40, at_edge=True)
    assert not Subjects.fitted(unit(patches), spotty(masks)).exist


def test_nothing_of_the_subject_gets_into_a_mosaic_or_a_view():
    for seed, mask in enumerate(scene(20)[1]):
        pixels = np.dstack([in_pixels(mask) * np.uint8(255)] * 3)
        assert mosaic(pixels, mask, seed).shape == (8 * PATCH, 8 * PATCH, 3)
        assert mosaic(pixels, mask, seed).max() == widest_view(pixels, mask).max() == 0
        assert widest_view(pixels, mask).size >= 3 * SIDE * 5 * PATCH
    assert mosaic(pixels, np.pad(np.ones((12, 12), bool), 2), 0) is None


def test_stored_patches_keep_their_direction():
    patches = scene(3)[0]
    assert (unpacked(packed(patches)) * unit(patches)).sum(axis=-1).min() > 0.999
