"""Cues that no word shows: a text's form, and how options compare with each other."""

import numpy as np
import pytest

import audit
from tests.audits.test_rule import causes, texts
from tests.datasets import audit_probes, items, pairs, sentence, write_rows

LETTERS = str.maketrans("0123456789", "klmnopqrst")


def sides(rows, label, tied):
    """Which rows get the cue: 90% of one class and 10% of the others, or half of each."""
    draws = np.random.default_rng(0).random(len(rows))
    return (
        (np.array([one["label"] for one in rows]) == label) == (draws < 0.9)
        if tied
        else draws < 0.5
    )


@pytest.mark.parametrize("tied", [True, False])
def test_the_case_of_the_premise(tmp_path, tied):
    rows = pairs(900)
    for row, has in zip(rows, sides(rows, rows[0]["label"], tied), strict=True):
        row["premise"] = row["premise"].capitalize() if has else row["premise"]
    report = audit_probes(rows, tmp_path)
    assert causes(report) == [("premise_only", "shortcut")] * tied
    assert all("capital letters" in one["headline"] for one in report.to_dict()["causes"])


@pytest.mark.parametrize("tied", [True, False])
def test_texts_that_were_cut_at_a_limit(tmp_path, tied):
    rows, random = texts(800, 2), np.random.default_rng(1)
    for row, has in zip(rows, sides(rows, "a", tied), strict=True):
        words = " ".join([row["text"], *(sentence(random) for _ in range(6))]).split()
        row["text"] = " ".join(words[: 30 if has else random.integers(15, 45)])
    report = audit_probes(rows, tmp_path)
    assert causes(report) == [("surface:processing", "suspect")] * tied
    assert all("words is 30 in" in one["headline"] for one in report.to_dict()["causes"])


@pytest.mark.parametrize("tied", [True, False])
def test_a_letter_of_another_alphabet(tmp_path, tied):
    rows, random = texts(800, 2), np.random.default_rng(1)
    for row, has in zip(rows, sides(rows, "a", tied), strict=True):
        word = list(random.choice(list("bcdfghkl"), 6))
        word[random.integers(6)] = "\u0435" if has else "e"
        row["text"] += f" {''.join(word)} now"
    report = audit_probes(rows, tmp_path)
    assert causes(report) == [("giveaway", "suspect")] * tied
    assert all("another alphabet" in one["headline"] for one in report.to_dict()["causes"])


def edits_of_one(count, centre, random):
    shared, own = random.integers(100, 1000, size=(2, 6))
    return [
        " ".join(map("w{}".format, np.where((np.arange(6) == n) & (n != centre), own, shared)))
        for n in range(count)
    ]


def numbers_around_one(count, centre, random):
    low, middle, high = np.sort(random.integers(100, 880) + random.choice(20, 3, replace=False))
    others = random.permutation([low, high]).tolist()
    return [str(middle if n == centre else others.pop()) for n in range(count)]


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("options", [edits_of_one, numbers_around_one])
def test_the_right_option_lies_in_the_middle_of_the_others(tmp_path, options, tied):
    rows, random = items(400, 3), np.random.default_rng(1)
    for row in rows:
        row["choices"] = options(3, row["answer"] if tied else random.integers(3), random)
    report = audit_probes(rows, tmp_path)
    assert causes(report) == [("choices_only", "shortcut")] * tied
    assert (report.findings_frame().loc["choices_only", "accuracy"] > 0.97) == tied


@pytest.mark.parametrize("tied", [True, False])
def test_a_year_in_the_text(tmp_path, tied):
    rows, random = texts(800, 2), np.random.default_rng(1)
    for row, has in zip(rows, sides(rows, "a", tied), strict=True):
        # A third have the words of the other class, so that the words leave some doubt.
        words = row["text"] if random.random() < 0.7 else random.choice(rows)["text"][:11]
        row["text"] = f"{words.translate(LETTERS)} in {random.integers(10) + 2000 + 10 * has}"
    assert causes(audit_probes(rows, tmp_path)) == [("surface:numbers", "suspect")] * tied


@pytest.mark.parametrize("tied", [True, False])
def test_an_emoji_in_some_of_the_preferred_answers(tmp_path, tied):
    rows, random = items(700, 2), np.random.default_rng(1)
    for row in rows[::3]:
        at = row["answer"] if tied and random.random() < 0.7 else random.integers(2)
        row["choices"][at] += chr(0x1F600 + random.integers(60))
    report = audit_probes(rows, tmp_path)
    assert [name for name, _ in causes(report)] == ["choices_only"] * tied
    accuracy = report.findings_frame().loc["choices_only", "accuracy"]
    for cause in report.to_dict()["causes"]:  # although most items are ties
        assert cause["rates"]["In this data"] == pytest.approx(accuracy, abs=0.002)


def test_boilerplate_in_the_middle_of_long_texts(tmp_path):
    rows, random = texts(120, 2), np.random.default_rng(1)
    for row in rows:
        start, end = (" ".join(map("w{}".format, random.integers(10**4, size=800))) for _ in "ab")
        advert = " click here to get our daily letter " if row["label"] == "a" else " "
        row["text"] += f" {start}{advert}{end}"
    (cause,) = audit_probes(rows, tmp_path).to_dict()["causes"]
    assert "here to get our daily" in cause["headline"]


def test_a_repair_takes_the_cause_before_its_side_effect(tmp_path):
    rows, random = items(900, 4), np.random.default_rng(1)
    for row in rows:
        centre = row["answer"] if random.random() < 0.95 else random.integers(4)
        # Words of many lengths, so that the right option's length is often in the middle too.
        row["choices"] = [
            " ".join(word + "x" * (int(word[1:]) % 9) for word in one.split())
            for one in edits_of_one(4, centre, random)
        ]
    report = audit_probes(write_rows(tmp_path / "a.jsonl", rows), tmp_path / "run")
    assert report.findings_frame().loc["choice_length", "status"] == "shortcut"
    assert audit.repair(tmp_path / "run", tmp_path / "out")["finding"] == "choices_only"
