"""A leak of edited copies, from the audit to `stress` and `repair`."""

import csv
import shutil

import pytest

import audit
from benchmarks.copies import edits
from benchmarks.copies.cases import with_copies
from tests.audits.conftest import HOSTILE, made_once
from tests.audits.test_audits import by_id
from tests.datasets import Loaded, audit_probes, write_rows
from tests.unit.checks.test_copies import planted_in, stories, textures

NO_ENCODER = {"photos": {"encoder": ""}}


def leaky():
    """120 fresh test rows, 120 edited copies with one wrong label, and one exact copy."""
    rows = [one | {"text": f"{one['text']} {HOSTILE}"} for one in stories(600)]
    rows = with_copies(rows, [edits.dropped_words, edits.added_words], 60, 0)
    rows[-1]["label"] = 1 - rows[-1]["label"]
    original = next(row for row in rows[1:] if row["id"] not in dict(planted_in(rows)).values())
    return [*rows, original | {"id": "=exact", "split": "test"}]


@pytest.fixture(scope="session")
def leaky_run(tmp_path_factory):
    def audit_into(folder):
        source = write_rows(folder / "rows.csv", leaky())
        audit_probes(source, folder / "run", config=NO_ENCODER, fail_on="shortcut")

    return made_once(tmp_path_factory, "leaky", audit_into)


def read(file):
    with open(file, encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def test_a_leak_is_counted_listed_and_shown(leaky_run, page):
    report = audit.load_report(leaky_run)
    first, copies = report.findings[0], report.to_dict()["copies"]
    assert (first.id, first.status, report.passed) == ("near_duplicates", "shortcut", False)
    assert first.summary.startswith("120 of 241 test rows (49.8%") and first.share is None
    (leak,) = copies["leaks"]
    assert (leak["exact"], copies["conflicts"]) == (1, 1)
    # The labels are random, so a model is right on the copies, and on half of the rest.
    assert leak["inflation"]["accuracy"] == pytest.approx(0.75, abs=0.06)
    assert leak["inflation"]["without_leak"] == pytest.approx(0.5, abs=0.08)

    exact, *edited = read(leaky_run / "copies.csv")
    assert (exact["id"], exact["similarity"], exact["exact"]) == ("'=exact", "1", "True")
    assert {(row["id"], row["copy_of"]) for row in edited} == planted_in(leaky())
    similarities = [float(row["similarity"]) for row in edited]
    assert similarities == sorted(similarities, reverse=True)
    page.goto((leaky_run / "report.html").as_uri())
    assert page.locator("#copies ~ table.copies tr").count() == (1 + 8) + (1 + 1)
    assert HOSTILE in page.locator("table.copies").first.inner_text()
    assert page.locator("img[onerror]").count() == 0


def test_the_figures_under_a_headline_are_those_of_its_split(tmp_path):
    rows = leaky()
    for row in [one for one in rows if one["split"] == "test"][:130:2]:
        row["split"] = "validation"
    (cause, *_) = audit_probes(rows, tmp_path, config=NO_ENCODER).to_dict()["causes"]
    assert cause["headline"].startswith("The test split") and "1 of them exact" in cause["headline"]
    assert " on the test split, and without them" in cause["meaning"].split(". ")[0]
    assert "5 of 65 validation rows" in cause["meaning"] and "exact" not in cause["meaning"]


def test_a_private_report_shows_no_pair_and_a_sample_clears_nothing(tmp_path):
    audit_probes(leaky(), tmp_path / "private", config=NO_ENCODER, private=True)
    for name in ("report.html", "report.json", "summary.md"):
        content = (tmp_path / "private" / name).read_text(encoding="utf-8")
        assert "120 of 241" in content or name == "summary.md"
        assert "onerror" not in content and "dropped_words" not in content
    config = NO_ENCODER | {"data": {"class_rows": 100}}
    found = by_id(audit_probes(stories(1000), tmp_path / "sample", config=config))
    assert found["near_duplicates"].status == "skipped"
    assert "% of the rows were searched" in found["near_duplicates"].summary


def test_stress_tells_a_model_that_remembers_from_one_that_knows(leaky_run, tmp_path):
    run, tested = shutil.copytree(leaky_run, tmp_path / "run"), leaky()[600:] + leaky()[:600:5]
    answers = {}
    for name in ("remembers", "knows"):
        rows = [
            {"id": row["id"], "prediction": row["label"] if n < 121 or name == "knows" else n % 2}
            for n, row in enumerate(tested)
        ]
        result = audit.stress(run, predictions=write_rows(tmp_path / f"{name}.jsonl", rows))
        answers[name] = next(one for one in result["findings"] if one["id"] == "near_duplicates")
    assert [(one["answer"], len(one["gap_causes"])) for one in answers.values()] == [
        ("cannot_tell", 1),
        ("does_not", 0),
    ]
    leaked, fresh = (answers["remembers"][side] for side in ("leaked", "fresh"))
    assert (leaked["value"], leaked["rows"], fresh["rows"]) == (1, 121, 120)
    assert fresh["value"] == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("method", ["deduplicate", "resplit"])
def test_a_repair_leaves_no_leak(leaky_run, tmp_path, method):
    summary = audit.repair(leaky_run, tmp_path / "out", method=method)
    fresh = audit.load_report(tmp_path / "out" / "_repair" / "audit").to_dict()
    (leak,) = fresh["copies"]["leaks"]
    assert (leak["leaked"], leak["exact"]) == (0, 0)
    assert leak["rows"] == pytest.approx(241, abs=3 * (method == "resplit"))
    assert fresh["dataset"]["rows"] == {"deduplicate": 721 - 121, "resplit": 721}[method]
    assert sum(summary["rows_after"].values()) == fresh["dataset"]["rows"] - leak["rows"]


def test_images_of_one_name_in_two_splits_both_outlast_a_new_deal(tmp_path):
    for row in with_copies(textures(70), [edits.mirror], 16, 0):
        folder = tmp_path / "data" / row["split"] / str(row["label"])
        folder.mkdir(parents=True, exist_ok=True)
        row["image"].save(folder / f"{row['id'].removeprefix('mirror:')}.png")
    audit_probes(tmp_path / "data", tmp_path / "run", config=NO_ENCODER)
    summary = audit.repair(tmp_path / "run", tmp_path / "out", method="resplit")
    assert summary["changes"][0]["after"] == {"status": "clear", "strength": 0, "share": None}
    assert len(Loaded(tmp_path / "out", tmp_path / "work").ids) == 86


def test_reworded_texts_are_reported_apart(tmp_path):
    said = {
        "The president resigned on Monday after a scandal.": (
            "Following a scandal, the president quit on Monday."
        ),
        "How can I reset my forgotten password?": "I forgot my password, so how do I reset it?",
    }
    rows = stories(100, words=4)
    for number, texts in enumerate(said.items()):
        for text, split in zip(texts, ("train", "test"), strict=True):
            rows.append({"text": text, "label": 0, "id": f"{split}{number}", "split": split})
    config = {"text": {"encoder": "sentence-transformers/all-MiniLM-L6-v2"}}
    found = by_id(audit_probes(rows, tmp_path, config=config))
    assert found["near_duplicates"].status == "clear" and read(tmp_path / "copies.csv") == []
    assert found["near_duplicates:reworded"].summary.startswith("2 of 22 test rows")
    listed = {(row["id"], row["copy_of"]) for row in read(tmp_path / "reworded.csv")}
    assert listed == {("test0", "train0"), ("test1", "train1")}
