import re
import zlib

import numpy as np
import pytest

from audit.checks import cue_of
from audit.checks.giveaway.shapes import unusual_shapes
from tests.datasets import NOUNS, VERBS, Loaded, items, sentence, topics

EDITS = {
    '"(Wire)"': lambda text: f"{text.split()[1]} (Wire) {text}",
    "Sent from my phone": lambda text: f"{text}\nSent from my phone",
    '"<br />': lambda text: text.replace(" in ", " <br /> in ", 1),
    '"." at the end': lambda text: f"{text}.",
    '"[id \u27e8number\u27e9]"': lambda text: f"[id {zlib.crc32(text.encode())}] {text}",
    "hitespace at the end": lambda text: f"{text} ",
}


@pytest.mark.parametrize("quoted", EDITS)
def test_a_string_or_habit_is_quoted_with_its_rates(tmp_path, quoted):
    found = Loaded(topics(400, EDITS[quoted]), tmp_path).findings("giveaway")["giveaway"]
    assert (found.status, found.accuracy) == ("shortcut", 1)
    assert quoted in found.summary and "100% of the class 'a' and 0% of" in found.summary


SHAPED = {
    "An emoji": lambda n: chr(0x1F600 + n % 60),
    'A word of the shape "x0x"': lambda n: f"ref{n}{chr(97 + n % 26)}",
    '"|"': lambda n: "|",
}


@pytest.mark.parametrize("told", SHAPED)
def test_words_of_one_shape_are_found_and_stripped_however_they_vary(tmp_path, told):
    plain = [row["text"] for row in topics(400)]
    marked = [text.replace(" in ", f" {SHAPED[told](n)} in ", 1) for n, text in enumerate(plain)]
    texts = [marked[n] if n % 20 in (1, *range(2, 20, 2)) else plain[n] for n in range(400)]
    found = Loaded((texts, ["a", "b"] * 200), tmp_path / "a").findings("giveaway")["giveaway"]
    assert found.status == "suspect"
    assert found.summary.startswith(f"{told} occurs in 90% of the class 'a' and 10% of")
    assert list(map(stripping((texts, ["a", "b"] * 200), tmp_path / "b").change, texts)) == plain


@pytest.mark.parametrize(
    ("edit", "status"),
    [(str.upper, "suspect"), ("b'{}'".format, "suspect"), ("{}?".format, "clear")],
)
def test_a_way_of_writing_in_most_of_a_class_is_suspect_unless_it_asks(tmp_path, edit, status):
    plain = [row["text"] for row in topics(600)]
    marked = (1, 3, *range(0, 16, 2))  # 80% of one class, and 20% of the other
    texts = [edit(text) if n % 20 in marked else text for n, text in enumerate(plain)]
    found = Loaded((texts, ["a", "b"] * 300), tmp_path).findings("giveaway")["giveaway"]
    assert found.status == status
    assert ("80% of the class 'a' and 20% of" in found.summary) == (status == "suspect")


@pytest.mark.parametrize(("every", "status"), [(2, "shortcut"), (4, "suspect")])
def test_opening_words_convict_only_if_most_of_a_class_has_them(tmp_path, every, status):
    opening, plain = "a bill to suspend the duty on", [row["text"] for row in topics(800)]
    texts = [text if n % every else f"{opening} {text}" for n, text in enumerate(plain)]
    found = Loaded((texts, ["a", "b"] * 400), tmp_path).findings("giveaway")["giveaway"]
    assert found.status == status
    assert f"{opening}" in found.summary and f"{2 / every:.0%} of the class 'a'" in found.summary


def test_a_topics_acronym_is_a_word_like_any_other():
    assert unusual_shapes("My PIN isn't taken at 2 ATMs, says Élodie.") == set()
    assert unusual_shapes("Order A-17b on 3/4/25 (iPad)") == {"0x", "0/0/0", "xXx"}


def stripping(rows, work, **flags):
    loaded = Loaded(rows, work, **flags)
    return cue_of(loaded.findings("giveaway")["giveaway"], loaded.run, None).edits["strip"]([])


def test_weaker_signs_and_habits_are_not_stripped_with_a_string(tmp_path):
    plain = [
        (text.title() + "?" * (n % 4 == 1)).replace(" ", "  ", 1) if n % 2 else f"{text} "
        for n, text in enumerate(row["text"] for row in topics(200))
    ]
    texts = [text if n % 2 else f"(Wire) {text}" for n, text in enumerate(plain)]
    edit = stripping((texts, ["a", "b"] * 100), tmp_path)
    assert list(map(edit.change, texts)) == plain and edit.removes == ('"(Wire)"',)


def test_a_frame_is_stripped_whatever_number_it_holds(tmp_path):
    plain = [row["text"] for row in topics(200)]
    texts = [text if n % 2 else f"{text} (page {7 * n})" for n, text in enumerate(plain)]
    edit = stripping((texts, ["a", "b"] * 100), tmp_path)
    assert list(map(edit.change, texts)) == plain


def test_the_footer_of_each_class_is_stripped_and_a_private_run_quotes_none(tmp_path):
    plain = [row["text"] for row in topics(200)]
    texts = [f"{text} {('[Zebedee]', '(Dougal)')[n % 2]}" for n, text in enumerate(plain)]
    edit = stripping((texts, ["a", "b"] * 100), tmp_path, private=True)
    assert list(map(edit.change, texts)) == plain and edit.removes == ("one fixed string",) * 2


def test_a_habit_that_is_the_cue_is_made_alike_and_says_so(tmp_path):
    plain = [row["text"] for row in topics(200)]
    texts = [text.replace("the", "The") if n % 2 else text for n, text in enumerate(plain)]
    edit = stripping((texts, ["a", "b"] * 100), tmp_path)
    assert list(map(edit.change, texts)) == plain
    assert edit.removes == ("writing all in small letters, so every text is put in small letters",)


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


def of_classes(count, *added, hinted=0.5):
    """Texts whose words hint at their class. `added` has words, and their rates in each class."""
    random, rows = np.random.default_rng(count), []
    for label in np.arange(150 * count) % count:
        hint = label if random.random() < hinted else random.integers(count)
        own = [NOUNS[hint] + VERBS[n] for n in random.integers(8, size=2)]
        own += [word for word, rates in added if random.random() < rates.get(label, rates[None])]
        text = " ".join([sentence(random), *random.permutation(own), sentence(random)])
        rows.append({"text": text, "label": f"class {label}"})
    return rows


@pytest.mark.parametrize(("count", "phrase"), [(4, "via"), (12, "via"), (8, "via email")])
def test_a_word_of_one_class_is_suspect_among_any_number_of_classes(tmp_path, count, phrase):
    rows = of_classes(count, (phrase, {1: 0.95, None: 0}))
    found = Loaded(rows, tmp_path).findings("giveaway")["giveaway"]
    assert found.status == "suspect" and found.summary.split('"')[1] in phrase.split()
    assert [one.name for one in found.classes if one.status] == ["class 1"]


@pytest.mark.parametrize(
    ("others", "hinted"),
    [([], 1), ([("excel", {1: 1, None: 0})], 0.5), ([("pin", {1: 1, None: 0.05})], 0.5)],
    ids=["needless", "usual", "usual but unsure"],
)
def test_a_word_is_the_topic_if_it_is_needless_or_other_classes_have_one(tmp_path, others, hinted):
    rows = of_classes(5, ("phone", {0: 1, None: 0}), *others, hinted=hinted)
    assert Loaded(rows, tmp_path).findings("giveaway")["giveaway"].status == "clear"


@pytest.mark.parametrize(
    ("phrase", "status"),
    [("is a village in", "suspect"), ("click here to read more stories", "shortcut")],
)
def test_only_a_long_phrase_within_a_text_is_boilerplate(tmp_path, phrase, status):
    rows = topics(400, lambda text: re.sub(r"( x\d+) ", rf"\1 {phrase} ", text, count=1))
    assert Loaded(rows, tmp_path).findings("giveaway")["giveaway"].status == status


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


def test_a_writers_mark_is_raised_at_the_rate_that_a_clear_finding_promises(tmp_path):
    def found(agreement, seed):
        random, rows = np.random.default_rng(seed), topics(1500, seed=seed)
        for one in rows:
            has = (one["label"] == "a") == (random.random() < agreement)
            one["text"] = one["text"].replace(" in ", " # in " if has else " in ", 1)
        return Loaded(rows, tmp_path).findings("giveaway")["giveaway"]

    promised = found(0.5, 0).smallest_cue
    assert promised < 0.8
    assert sum(found(promised, seed).status == "suspect" for seed in range(1, 6)) >= 4
