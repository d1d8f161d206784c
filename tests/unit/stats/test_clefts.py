import numpy as np
import pytest

from audit.stats.clefts import clefts_of


def with_idle_labels(matrix):
    return list(clefts_of(matrix, np.arange(len(matrix)) % 2))


def cloud(seed, rows=600, width=80):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, width)) * np.geomspace(6, 1, width), random


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("share", [0.1, 0.5])
def test_two_kinds_are_found_beneath_wider_spreads_and_new_rows_are_told(seed, share):
    matrix, random = cloud(seed, 1200)
    kind = random.random(1200) < share
    matrix[:, -10:] += 5 * kind[:, None]
    best = min(with_idle_labels(matrix[:600]), key=lambda one: one.in_between)
    for told, truth in (
        (best.sides, kind[:600]),
        (matrix[600:] @ best.weights > best.limit, kind[600:]),
    ):
        assert abs(np.corrcoef(told, truth)[0, 1]) > 0.98


@pytest.mark.parametrize("shape", [np.asarray, np.tanh, np.abs, lambda one: one**3])
def test_rows_that_shade_into_each_other_have_no_kinds(shape):
    for seed in range(5):
        assert not with_idle_labels(shape(cloud(seed)[0] / 6))


def test_equal_rows_and_few_rows_have_no_kinds():
    assert not with_idle_labels(np.ones((600, 80))) and not with_idle_labels(cloud(0, 60)[0])


@pytest.mark.parametrize("seed", range(5))
def test_a_narrow_kind_that_goes_with_the_label_is_found_from_there(seed):
    matrix, random = cloud(seed)
    labels = np.arange(600) % 2
    kind = random.random(600) < np.where(labels, 0.75, 0.25)
    matrix[:, 40] = 0.1 * matrix[:, 40] + 5 * kind
    best = min(clefts_of(matrix, labels), key=lambda one: one.in_between)
    assert abs(np.corrcoef(best.sides, kind)[0, 1]) > 0.98 and not best.is_a_class


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("tie", [0, 0.7, 0.95, 1])
def test_labels_make_no_kinds_where_rows_shade_into_each_other(seed, tie):
    matrix, random = cloud(seed)
    hidden = tie * matrix[:, 20] / matrix[:, 20].std() + (1 - tie**2) ** 0.5 * random.normal(
        size=600
    )
    assert not list(clefts_of(matrix, hidden > 0))
