from collections import defaultdict

import numpy as np
import pytest

from audit.checks.image.patterns import exclusive_windows, pattern_counts, pattern_totals


def drawings(count, side, seed=0):
    grey = np.random.default_rng(seed).choice([0, 90, 255], (count, side, side), p=[0.8, 0.1, 0.1])
    return np.repeat(grey[..., None], 3, axis=3).astype(np.uint8)


def test_hashed_windows_agree_with_brute_force_at_every_size():
    pixels, labels = drawings(60, 7), np.arange(60) % 3
    for found in exclusive_windows(pixels, labels, range(1, 8), seed=0):
        size, rows = found.size, defaultdict(list)
        for row, top, left in np.ndindex(60, 8 - size, 8 - size):
            rows[pixels[row, top : top + size, left : left + size].tobytes()].append(row)
        alone = [
            row for holders in rows.values() if len(set(labels[holders])) == 1 for row in holders
        ]
        assert found.windows == pytest.approx(len(alone) / (60 * (8 - size) ** 2))
        assert found.images == pytest.approx(len(set(alone)) / 60)


def test_a_planted_pattern_stands_out_from_shuffled_labels():
    pixels, labels = drawings(300, 8), np.arange(300) % 3
    pixels[labels == 1, 2, 2] = (255, 0, 0)
    (found,) = exclusive_windows(pixels, labels, [1], seed=0)
    assert (found.images, found.images_shuffled) == (pytest.approx(1 / 3), 0)


def test_patterns_are_counted_up_to_symmetry_and_alike_in_every_shard():
    pixels = drawings(5, 9)
    counts = pattern_counts(pixels)
    assert counts.sum() == 5 * 49
    for moved in (np.rot90(pixels, axes=(1, 2)), pixels[:, ::-1]):
        assert (pattern_counts(moved) != counts).nnz == 0
    two_colours = pixels[:1] // 255 * 255
    assert (
        pattern_counts(np.concatenate([two_colours, pixels]))[0] != pattern_counts(two_colours)
    ).nnz == 0


def test_there_are_102_black_and_white_patterns():
    bits = (np.arange(512)[:, None] >> np.arange(9) & 1).reshape(512, 3, 3, 1)
    pixels = np.repeat(255 * bits, 3, axis=3).astype(np.uint8)
    totals = pattern_totals(pixels, np.zeros(512, dtype=int), 1)
    assert len(totals) == len(set(pattern_counts(pixels).indices)) == 102  # Burnside's lemma
    assert sum(totals.values()) == 512
