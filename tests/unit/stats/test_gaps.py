"""Gaps, in values whose kinds are known."""

import numpy as np
import pytest

from audit.stats.gaps import COUNTED, cuts_of, kinds_of


@pytest.mark.parametrize("rows", [100, 600, 30_000])
@pytest.mark.parametrize("draw", ["normal", "uniform", "exponential", "lognormal"])
def test_values_of_one_kind_seldom_have_a_gap(draw, rows):
    samples = getattr(np.random.default_rng(0), draw)(size=(40, rows))
    assert sum(len(cuts_of(one, 0.1)) > 0 for one in samples) <= 1


@pytest.mark.parametrize("sizes", [(300, 300), (570, 30), (150, 150, 150, 150)])
def test_each_kind_is_parted_from_the_next(sizes):
    kinds = np.repeat(range(len(sizes)), sizes)
    values = np.random.default_rng(0).normal(10 * kinds, 1)
    assert (kinds_of(values[:, None], (0.5,), kinds >= 0)[:, 0] == kinds).all()


def test_rounding_within_a_step_makes_no_gap():
    values = np.random.default_rng(0).normal(0, 5, 5000).round()
    assert len(cuts_of(values, 1)) == 0 < len(cuts_of(values, 0.2))


def test_only_known_rows_place_the_cuts_and_their_order_does_not():
    values = np.repeat([0.0, 10], 100)
    assert cuts_of(values, 1) == cuts_of(values[::-1], 1) == pytest.approx([5], abs=0.3)
    assert not kinds_of(values[:, None], (1,), values == 0).any()


def test_a_count_is_cut_out_only_where_it_stands_out():
    random = np.random.default_rng(0)
    lengths = [
        random.gamma(shape, 8, rows).round() for shape in (1, 4, 20) for rows in (200, 50_000)
    ]
    assert not any(len(cuts_of(one, COUNTED)) for one in lengths)
    assert cuts_of(np.minimum(lengths[2], 35), COUNTED).tolist() == [34.5, 35.5]
