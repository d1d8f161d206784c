import numpy as np
import pytest

from audit.checks.hull.words import hull_words
from audit.checks.text.surface import copied_features, overlap_features
from audit.text.drawing import shaded
from audit.text.words import as_whole_words, only_words, spans, words, words_and_marks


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
    pieces = shaded(text, [0, 4, -1])
    assert "".join(piece for piece, _ in pieces) == text
    assert [piece for piece in pieces if piece[1]] == [("dog", 1), ("asleep", -0.25)]


def test_overlap_features():
    assert overlap_features(words("A dog runs fast"), words("a dog a cat")) == [3, 2, 2 / 3, 2 / 5]


def test_copied_features():
    premise = words("the old dog runs in the park")
    assert copied_features(premise, words("old dog runs to the park")) == [3 / 5, 2 / 5]
    assert copied_features(premise, words("park the in runs")) == [0, 0]
    assert copied_features(premise, words("dog")) == [0, 0]


def test_hull_words_rank_by_rate_not_by_count():
    texts = ["a dog"] * 100 + ["nobody a"] * 10
    hulls = [np.array([n < 40, False]) for n in range(100)] + [np.array([True, False])] * 10
    ranked = hull_words(texts, ["x"] * 110, hulls)
    assert [(one.word, one.rows, one.rate) for one in ranked] == [
        ("nobody", 10, 1),
        ("a", 110, 40 / 110),
    ]


def test_ascii_is_cut_as_any_other_text_is():
    random = np.random.default_rng(0)
    for codes in random.integers(128, size=(300, 40)):
        text = "".join(map(chr, codes))
        for cut in (words, words_and_marks):
            assert [*cut(text), "é"] == cut(f"{text} é")


def test_each_word_has_one_whole_word():
    text = "It's 1.5bn in the U.S.A, #39;s"
    assert len(as_whole_words(text)) == len(spans(text))
    assert as_whole_words(text)[:4] == ["it's", "it's", "1.5", "1.5"]
