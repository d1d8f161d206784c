import pytest

from tests.datasets import Loaded, items, topics

EDITS = {
    '"(Wire)"': lambda text: f"{text.split()[1]} (Wire) {text}",
    "Sent from my phone": lambda text: f"{text}\nSent from my phone",
    '"<br />': lambda text: text.replace(" in ", " <br /> in ", 1),
    '"." at the end': lambda text: f"{text}.",
    "hitespace at the end": lambda text: f"{text} ",
}


@pytest.mark.parametrize("quoted", EDITS)
def test_a_string_or_habit_is_quoted_with_its_rates(tmp_path, quoted):
    found = Loaded(topics(400, EDITS[quoted]), tmp_path).findings("giveaway")["giveaway"]
    assert (found.status, found.accuracy) == ("shortcut", 1)
    assert quoted in found.summary and "100% of the class 'a' and 0% of" in found.summary


def test_a_spread_vocabulary_is_the_task_and_so_is_boilerplate_in_every_class(tmp_path):
    rows = [
        one | {"text": "(Wire) " * (n % 4 < 2) + one["text"]} for n, one in enumerate(topics(900))
    ]
    found = Loaded(rows, tmp_path).findings()
    assert found["tokens"].accuracy > 0.99
    assert {one.status for one in found.values()} == {"clear", "skipped"}


def test_one_word_that_stands_in_for_the_label_is_suspect(tmp_path):
    rows = topics(400, lambda text: text.replace(" in ", " in reuters ", 1))
    found = Loaded(rows, tmp_path).findings("giveaway")["giveaway"]
    assert found.status == "suspect" and '"reuters"' in found.summary


def test_empty_texts_of_one_class_are_reported_although_they_are_skipped(tmp_path):
    rows = [one | {"text": " "} if n % 12 == 0 else one for n, one in enumerate(topics(1200))]
    loaded = Loaded(rows, tmp_path)
    found = loaded.findings("giveaway")["giveaway:empty"]
    assert found.status == "suspect" and "100 of its 600 training rows, and 0 of" in found.summary
    assert found.summary in loaded.run.dataset.notes


def test_a_habit_of_the_right_options_is_found(tmp_path):
    found = Loaded(items(300, edit=lambda text: f"{text}."), tmp_path).findings("giveaway")
    assert found["giveaway"].status == "shortcut"
    assert "100% of the right options and 0% of the wrong" in found["giveaway"].summary
