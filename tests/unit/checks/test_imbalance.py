"""Classes weigh alike, however unequal their sizes."""

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.preprocessing import normalize

from audit.findings.probes import fit_probabilities
from audit.stats.gains import Answers, gains_of

LABELS = np.repeat([0, 1], [1900, 100])


def test_a_probe_that_leans_to_the_large_class_leaves_no_more_doubt():
    odds = 2 * np.random.default_rng(0).normal(2 * LABELS - 1)  # the true ones
    answers = Answers(LABELS, np.arange(2000), 0 * LABELS)

    def gain(lean):
        rare = special.expit(odds - lean)
        return answers.weights @ gains_of(answers, np.column_stack([1 - rare, rare])).gain

    assert gain(2) == pytest.approx(gain(0), rel=0.1)


def test_words_recall_a_rare_class_about_as_often_as_a_common_one():
    random, new = np.random.default_rng(0), np.repeat([0, 1], 1000)

    def drawn(labels):
        rates = np.full((len(labels), 600), 0.02)
        rates[labels == 0, :60], rates[labels == 1, 60:120] = 0.06, 0.06
        return normalize(sparse.csr_matrix(1.0 * (random.random(rates.shape) < rates)))

    right = fit_probabilities("words", drawn(LABELS), LABELS, drawn(new), 0).argmax(axis=1) == new
    assert right[:1000].mean() == pytest.approx(right[1000:].mean(), abs=0.2)


def test_a_ridge_parts_two_classes_half_way_between_them():
    known = np.random.default_rng(0).normal(4 * LABELS[:, None], size=(2000, 5))
    new, centre = np.outer([1.8, 2.2], np.ones(5)), known.mean(axis=0)
    found = fit_probabilities("ridge", known - centre, LABELS, new - centre, 0)
    assert found.argmax(axis=1).tolist() == [0, 1]
