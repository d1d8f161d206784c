import csv
import json

import pytest

import audit
from audit.checks.nli_study.wordnet import has_wordnet
from audit.settings import TextSettings
from tests.audits.conftest import one_rate
from tests.datasets import pairs, write_rows


def study_of(run):
    study = audit.load_report(run).to_dict()["study"]
    return study, {split["name"]: split for split in study["stress"]}


def read_lines(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_twin_models_and_attribution_point_at_the_planted_words(text_run):
    study, _ = study_of(text_run)
    assert {one["model"] for one in study["twins"]} == {"bert", "lstm", "bag"}
    assert (study["twins"][0]["split"], study["twins"][0]["share"]) == ("test", pytest.approx(1))
    bins = study["reliance"]["bins"]
    assert (bins[-1]["low"], bins[-1]["types"]) == (2, 3)
    assert bins[-1]["attribution"] > 5 * bins[0]["attribution"]
    assert study["reliance"]["worst_error"] <= 0.01


def test_splits_without_rows_are_skipped_and_an_outside_set_is_folded(text_run):
    _, splits = study_of(text_run)
    assert (splits["base"]["rows"], splits["base"]["majority"]) == (150, pytest.approx(1 / 3))
    assert splits["filtered"]["skipped"] and splits["hard"]["skipped"]
    hans = splits["outside 1: hans.tsv"]
    assert (hans["majority"], hans["results"]["examined"]["accuracy"]) == (pytest.approx(2 / 3), 1)
    assert [(one["value"], one["rows"]) for one in hans["slices"]] == [
        ("a", 10),
        ("a", 20),
        ("b", 10),
        ("b", 20),
    ]


def test_paraphrases_are_exported_as_unverified(text_run):
    if not has_wordnet(TextSettings().wordnet):
        pytest.skip("Debian's wordnet-base is not installed")
    _, splits = study_of(text_run)
    rows = read_lines(text_run / splits["paraphrased"]["file"])
    assert 0 < len(rows) == splits["paraphrased"]["rows"] == splits["before paraphrase"]["rows"]
    assert not splits["paraphrased"]["verified"] and not any(row["label_verified"] for row in rows)
    for row in rows:
        assert row["hypothesis"] != row["original"]
        assert ("nobody" in row["hypothesis"]) == ("nobody" in row["original"])


def test_filtering_takes_away_a_cue_that_half_the_rows_have(tmp_path):
    rows = [row | {"label": "=" + row["label"]} for row in pairs(900, "label") + pairs(900, seed=1)]
    config = {
        "search": {"epochs": 4, "models": one_rate("bag")},
        "text": {"wordnet": str(tmp_path)},
    }
    audit.run(write_rows(tmp_path / "a.csv", rows), tmp_path / "run", config=config)
    _, splits = study_of(tmp_path / "run")
    filtered, hard = (splits[name]["results"]["examined"] for name in ("filtered", "hard"))
    assert filtered["accuracy"] < 0.45 and filtered["drop_interval"][0] > 0.2
    assert hard["accuracy"] == 0
    exported = read_lines(tmp_path / "run" / "stress" / "filtered.jsonl")
    assert len(exported) == splits["filtered"]["rows"]
    assert all(int(row["id"].split(":")[1]) > 900 for row in exported)
    assert splits["paraphrased"]["skipped"] and "wordnet-base" in splits["paraphrased"]["note"]

    with open(tmp_path / "run" / "cues.csv", encoding="utf-8-sig") as file:
        nobody = next(row for row in csv.DictReader(file) if row["cue"] == "nobody")
    assert (nobody["label"], nobody["rows_with_label"], nobody["lift"]) == (
        "'=contradiction",
        "300",
        "3",
    )


def test_copies_make_no_cues_and_the_group_column_is_not_cleared(tmp_path):
    rows = [row | {"site": f"s{n}"} for n, row in enumerate(pairs(600))] * 8
    config = {"data": {"metadata": ["site"]}}
    report = audit.run(
        write_rows(tmp_path / "a.csv", rows),
        tmp_path / "run",
        suite="probes",
        group="site",
        config=config,
    )
    assert report.to_dict()["cues"] == []
    assert [one.status for one in report.findings if one.id == "metadata:site"] == ["skipped"]
