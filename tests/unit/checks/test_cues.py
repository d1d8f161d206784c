import gzip
import json

import numpy as np
import pytest
from scipy import stats

from audit.checks.nli_study.reliance import compare
from audit.checks.text.cue_counts import CueFinder, add_counts, as_written
from audit.checks.text.cues import WordStatistics, cue_table, upper_tail
from audit.settings import TextSettings
from tests.datasets import LABELS

FINDER = CueFinder(study=False, negations=TextSettings().negations)


def table_of(texts, labels, finder=FINDER):
    inputs, labels = np.array(texts, dtype=object).reshape(len(labels), -1), np.array(labels)
    counts = finder.count(inputs, labels, np.arange(len(labels)))
    return cue_table(counts, np.bincount(labels), 0.05, finder.study)


def rows_of(table, cue):
    return {row["label"]: row for row in table.to_pylist() if row["cue"] == cue}


def read_pairs(file, label="gold_label"):
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row[label] in LABELS]
    return [(r["sentence1"], r["sentence2"]) for r in rows], [LABELS.index(r[label]) for r in rows]


def test_a_worked_example():
    texts = ["No no way"] * 18 + ["way"] * 32 + ["no way"] * 2 + ["way"] * 48
    table = table_of(texts, [0] * 50 + [1] * 50)
    assert table["cue"].to_pylist()[:3] == ["no no", "no", "no way"]
    first = table.to_pylist()[1]
    assert (first["cue"], first["label"], first["rows"], first["rows_with_label"]) == (
        "no",
        0,
        20,
        18,
    )
    assert (first["precision"], first["lift"], first["coverage"]) == (0.9, 1.8, 0.2)
    assert (first["first"], first["last"]) == (0, 17)
    assert first["pmi"] == pytest.approx(np.log2(1.8))
    assert first["z"] == pytest.approx(0.4 / np.sqrt(0.25 / 20))
    assert first["gain"] == pytest.approx(0.2 * 0.4)
    # "no no" has the smallest p-value of the 4 cues x 2 labels, and "no" the second smallest.
    fisher = stats.fisher_exact([[18, 32], [2, 48]], alternative="greater").pvalue
    assert first["p_value"] == pytest.approx(7 * fisher)
    assert not rows_of(table, "way")[0]["significant"]


@pytest.mark.parametrize("total", [30, 2000, 550_000])
def test_the_exact_test_agrees_with_scipy(total):
    random = np.random.default_rng(total)
    marked, drawn = random.integers(1, total, (2, 200))
    drawn[100:] = random.integers(1, 30, 100)
    hits = random.hypergeometric(marked, total - marked, drawn) + random.integers(0, 6, 200)
    hits = np.minimum(hits, np.minimum(marked, drawn))
    expected = stats.hypergeom.sf(hits - 1, total, marked, drawn)
    assert upper_tail(hits, total, marked, drawn) == pytest.approx(expected, rel=1e-6)


def test_counts_of_shards_add_up_to_the_whole():
    inputs = np.array([[f"a b{n % 3}", f"b{n % 4} a"] for n in range(40)], dtype=object)
    labels, rows = np.arange(40) % 2, np.arange(40)
    parts = [
        FINDER.count(inputs[at], labels[at], rows[at]) for at in (rows[25:], rows[:0], rows[:25])
    ]
    order = [(name, "ascending") for name in ("kind", "cue", "label")]
    assert add_counts(parts).sort_by(order) == FINDER.count(inputs, labels, rows).sort_by(order)


@pytest.mark.parametrize(
    ("premise", "hypothesis", "expected"),
    [
        ("The actor near the judge ran.", "The judge ran.", {"every", "three", "a"}),
        ("The judge saw the actor.", "The actor saw the judge.", {"every", "three"}),
        (
            "A man is walking home.",
            "A man isn\u2019t walking.",
            {"three", "negation in the hypothesis only"},
        ),
        (
            "Nobody is at the north gate.",
            "The north gate opens.",
            {"three", "negation in the premise only"},
        ),
        ("No dogs.", "Never any cats.", {"at"}),
        ("猫がいます。", "猫がいません。", {"negation in the hypothesis only"}),
    ],
)
def test_cues_of_a_pair(premise, hypothesis, expected):
    counts = FINDER.count(
        np.array([[premise, hypothesis]], dtype=object), np.zeros(1, int), np.zeros(1, int)
    )
    found = [row["cue"] for row in counts.to_pylist() if row["kind"] == "sentence pair"]
    assert {cue if cue.startswith("negation") else cue.split()[0] for cue in found} == expected


def test_the_studys_definitions_use_word_pieces_and_shares_of_tokens():
    texts = ["Snowboarders"] * 100 + ["a b c d e f"] * 100 + ["rare"] * 99
    table = table_of(texts, [0] * 100 + [1] * 199, CueFinder(study=True, negations=()))
    assert set(table["cue"].to_pylist()) == {"snow", "##board", "##ers", *"abcdef"}
    assert rows_of(table, "##board")[0]["lift"] == pytest.approx(999 / 300)


def test_attribution_is_compared_among_words_of_like_frequency():
    names = [f"w{n}" for n in range(12)]
    lifts = dict(zip(names, np.linspace(1, 3, 12), strict=True))
    rows = dict.fromkeys(names, 100) | {"w0": 9000, "w1": 9000}
    counted = WordStatistics(rows, lifts, frozenset({"w10", "w11"}))
    scores = np.array([[-float(n) for n in range(12)] + [99.0, 99.0]])
    found = compare("model", [" ".join(names) + " uncounted"], scores, np.array([0.02]), counted)
    assert (found.rho, found.types, found.incomplete_rows) == (pytest.approx(1), 12, 1)
    assert (found.cue_attribution, found.other_attribution) == (10.5, 5.5)
    assert [(one.types, one.attribution) for one in found.bins] == [
        (2, 0.5),
        (1, 2),
        (3, 4),
        (6, 8.5),
    ]


def test_snli_has_its_reference_counts(real_data):
    table = table_of(*read_pairs(real_data / "snli" / "snli_train_subset.jsonl.gz"))
    reference = {
        "nobody": [0, 0, 247],
        "sleeping": [49, 56, 641],
        "outdoors": [488, 107, 47],
        "tall": [16, 172, 14],
        "least": [36, 1, 0],
    }
    for word, counts in reference.items():
        found = rows_of(table, word)
        assert [found.get(label, {}).get("rows_with_label", 0) for label in range(3)] == counts


def test_shuffled_labels_give_no_cue_until_one_is_planted(real_data):
    texts, labels = read_pairs(real_data / "snli" / "snli_1.0_dev.jsonl.gz")
    texts, random = texts[:3000], np.random.default_rng(0)
    shuffles = [random.permutation(labels[:3000]) for _ in range(20)]
    assert sum(any(table_of(texts, one)["significant"].to_pylist()) for one in shuffles) <= 2
    for row in np.flatnonzero(shuffles[0] == 1)[::20]:
        texts[row] = (texts[row][0], f"{texts[row][1]} Zephyr")
    first = table_of(texts, shuffles[0]).to_pylist()[0]
    assert (first["cue"], first["label"], first["significant"]) == ("zephyr", 1, True)


def test_japanese_has_cues(real_data):
    table = table_of(*read_pairs(real_data / "jnli" / "valid-v1.3.json", "label"))
    found = table.filter(table["significant"]).to_pylist()
    written = [as_written(row["cue"]) for row in found if row["kind"] == "word pair"]
    assert "ます" in written and not any(" " in cue for cue in written)
