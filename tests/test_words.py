import numpy as np
import pytest
from scipy import stats

from audit.text.cues import count_words, significant_cues
from audit.text.drawing import highlighted
from audit.text.hull_words import hull_words
from audit.text.views import overlap_features
from audit.text.words import only_words, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nobody's here, No. 5!", ["nobody", "s", "here", "no", "5"]),
        ("猫がいる。OK", ["猫", "が", "い", "る", "ok"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("?!", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_keeping_words():
    text = '"A dog, asleep."'
    assert only_words(text, [True, True, True, False]) == text
    assert only_words(text, [False, True, False]) == "dog,"
    assert only_words(text, [False] * 3) == only_words("", [True]) == ""
    pieces = highlighted(text, np.array([False, True, False]))
    assert pieces == [('"A ', False), ("dog", True), (', asleep."', False)]


def test_overlap_features():
    assert overlap_features("A dog runs fast", "a dog a cat") == [3, 2, 2 / 3, 2 / 5]


def test_a_cue_has_fishers_p_value_times_the_number_of_tests():
    texts = ["no no way"] * 18 + ["way"] * 32 + ["no way"] * 2 + ["way"] * 48
    counts = count_words(texts, [0] * 50 + [1] * 50)
    (cue,) = significant_cues(counts, np.array([50, 50]), ["a", "b"], 1e-3)[:1]
    assert (cue.cue, cue.label, cue.rows, cue.precision, cue.lift) == ("no", "a", 20, 0.9, 1.8)
    fisher = stats.fisher_exact([[18, 32], [2, 48]], alternative="greater").pvalue
    assert cue.p_value == pytest.approx(4 * fisher)


def test_hull_words_rank_by_rate_not_by_count():
    texts = ["a dog"] * 100 + ["nobody a"] * 10
    hulls = [np.array([n < 40, False]) for n in range(100)] + [np.array([True, False])] * 10
    ranked = hull_words(texts, ["x"] * 110, hulls)
    assert [(one.word, one.rows, one.rate) for one in ranked] == [
        ("nobody", 10, 1),
        ("a", 110, 40 / 110),
    ]
