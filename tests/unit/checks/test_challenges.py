import csv

import numpy as np
import pytest

from audit import InputError
from audit.checks.nli_study.challenges import filtered_split, outside_split
from audit.checks.nli_study.paraphrase import paraphrase, perplexities
from audit.checks.nli_study.splits import (
    SLICE_COLUMNS,
    Split,
    describe,
    hits_of,
    matched_labels,
    slices_of,
)
from audit.checks.nli_study.wordnet import Thesaurus, has_wordnet
from audit.data.sources import open_split
from audit.settings import DataSettings, TextSettings
from audit.stats.intervals import difference_interval
from tests.datasets import LABELS
from tests.unit.checks.test_cues import FINDER


@pytest.fixture(scope="module")
def thesaurus():
    if not has_wordnet(TextSettings().wordnet):
        pytest.skip("Debian's wordnet-base is not installed")
    return Thesaurus(TextSettings().wordnet)


@pytest.mark.parametrize(
    ("before", "word", "synonym"),
    [
        ("the", "car", "automobile"),
        ("the", "cars", "automobiles"),
        ("the", "kids", "children"),
        ("is", "buying", "purchasing"),
        ("he", "buys", "purchases"),
        ("she", "tried", "attempted"),
        ("are", "outdoors", "outside"),
    ],
)
def test_synonyms_keep_the_inflection(thesaurus, before, word, synonym):
    assert synonym in thesaurus.synonyms(word, before)


def test_synonyms_keep_the_part_of_speech(thesaurus):
    assert "aid" in thesaurus.synonyms("help", "will")
    assert "assistance" in thesaurus.synonyms("help", "the")
    assert "assistance" not in thesaurus.synonyms("help", "will")
    assert "buyed" not in thesaurus.synonyms("purchased", "he")
    assert thesaurus.synonyms("at", "is") == thesaurus.synonyms("qwzx") == []


def test_only_strong_cues_are_replaced_and_only_by_weak_ones():
    lifts = {"car": 2.5, "auto": 1.6, "nobody": 3.0, "sees": 2.0, "sleeping": 2.5}
    known = {
        "car": ["auto", "automobile"],
        "nobody": ["cipher"],
        "sees": ["spots"],
        "sleeping": ["napping"],
    }

    def rewritten(text):
        return paraphrase(text, lifts, lambda word, before: known[word], FINDER.negates)

    assert rewritten("Nobody sees a car, sleeping.") == "Nobody sees an automobile, napping."
    assert rewritten("Car or CAR?") == "Automobile or AUTOMOBILE?"


def test_perplexity_is_the_models_own_and_prefers_fluent_text():
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name, texts = (
        "distilbert/distilgpt2",
        ["A man is sleeping on the couch.", "Couch the on man.", "Hi"],
    )
    found = perplexities(name, texts)
    ids = torch.tensor([AutoTokenizer.from_pretrained(name).encode("<|endoftext|>" + texts[1])])
    loss = AutoModelForCausalLM.from_pretrained(name)(ids, labels=ids).loss
    assert found[1] == pytest.approx(loss.exp().item(), rel=1e-3)
    assert found[1] > 10 * found[0]


def test_a_filtered_split_with_its_baseline_and_drop():
    texts = np.array([["nobody naps"], ["a dog"], ["a cat"], ["a cow"]] * 50, dtype=object)
    labels = np.array(["c", "e", "e", "n"] * 50, dtype=object)
    base = Split("base", "", np.arange(200), texts, labels, np.arange(200))
    filtered = filtered_split(base, {"nobody": 3.0, "dog": 1.2}, FINDER)
    hits = np.array([True, True, False, False] * 50)
    found = describe(filtered, {"whole": hits[filtered.ids]}, base, {"whole": hits})
    assert (found.rows, found.majority) == (150, pytest.approx(2 / 3))
    result = found.results["whole"]
    assert (result.accuracy, result.drop) == pytest.approx((1 / 3, 1 / 6))
    assert 0.1 < result.drop_interval[0] < result.drop < result.drop_interval[1] < 0.23


def test_a_drops_interval_pairs_shared_rows_and_not_others():
    hits, groups = np.random.default_rng(0).random(1000) < 0.5, np.arange(1000)
    assert difference_interval(hits, groups, hits, groups) == pytest.approx((0, 0), abs=0.006)
    apart = difference_interval(hits, groups, hits, groups + 1000)
    assert apart == pytest.approx(1.96 * np.sqrt(0.5 / 1000) * np.array([-1, 1]), abs=0.005)


def test_three_labels_fold_into_two():
    gold = matched_labels(["Entailment"] * 3 + ["not_entailment"] * 3, LABELS, "a.tsv")
    assert hits_of(gold, np.array(LABELS * 2)).tolist() == [True, False, False, False, True, True]
    with pytest.raises(InputError, match=r"a\.tsv has the labels \['non-entailment'\]"):
        matched_labels(["non-entailment"], ["0", "1", "2"], "a.tsv")


def test_the_published_hans_predictions_get_their_published_scores(real_data):
    source = open_split(
        real_data / "hans" / "hans_eval_rebuilt.tsv", DataSettings(metadata=SLICE_COLUMNS)
    )
    hans = outside_split(source, "hans", LABELS, 0)
    with open(real_data / "hans" / "bert_preds.txt") as file:
        answers = {f"outside/{row['pairID']}": row["gold_label"] for row in csv.DictReader(file)}
    slices = slices_of(
        hans, {"whole": hits_of(hans.labels, np.array([answers[name] for name in hans.ids]))}
    )
    found = {
        (one.value, one.label): round(one.accuracy["whole"], 4)
        for one in slices
        if one.column == "heuristic"
    }
    heuristics = ("lexical_overlap", "subsequence", "constituent")
    assert [found[name, "entailment"] for name in heuristics] == [0.9464, 0.9932, 0.9844]
    assert [found[name, "non-entailment"] for name in heuristics] == [0.1640, 0.0386, 0.1612]
    assert [one.rows for one in slices if one.column == "subcase"] == [1000] * 30
