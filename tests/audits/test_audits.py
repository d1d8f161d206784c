import json
import shutil
import tomllib

import numpy as np
import pytest
import safetensors.numpy
from sklearn.datasets import load_digits

import audit
from audit.settings import resolve_settings
from audit.text.words import words
from benchmarks.planted import GLYPH, digits, stamped
from tests.audits.conftest import IMAGE_CONFIG, one_rate
from tests.datasets import CUES, pairs, write_folders, write_rows


def by_id(report):
    return {finding.id: finding for finding in report.findings}


def stages(run):
    return {
        path.parent.name: path.stat().st_mtime_ns for path in run.glob("stages/*/manifest.json")
    }


def test_a_planted_glyph_is_found_and_located(image_run):
    report = audit.load_report(image_run)
    assert report.verdict == by_id(report)["hull"].status == "shortcut"
    assert by_id(report)["border"].status == "clear"
    assert (by_id(report)["marks"].status, by_id(report)["marks"].accuracy) == ("shortcut", 1)
    boxes = {
        tuple(row.split(",")[-4:]) for row in (image_run / "marks.csv").read_text().splitlines()[1:]
    }
    assert ("1", "1", "5", "5") in boxes and {one for box in boxes for one in box} <= set("12345")
    hulls = np.array([report.hull(name) for name in report.hull_ids])
    assert hulls.dtype == bool and hulls.shape == (200, 28, 28)
    assert hulls[:, *GLYPH].sum() / hulls.sum() > 0.8
    assert np.array_equal(report.region("hull", report.hull_ids[0]), hulls[0])
    marks = np.array([report.region("marks", name) for name in report.hull_ids])
    assert marks[:, *GLYPH].sum() == marks.sum() > 0.8 * 16 * len(marks)
    with pytest.raises(KeyError, match="No hull was made"):
        report.hull("nowhere.png")


def test_glyphs_dealt_at_random_are_no_shortcut(tmp_path):
    images, labels = digits()
    source = write_folders(
        tmp_path / "data", stamped(images, np.random.default_rng(0).permutation(labels)), labels
    )
    config = {
        "search": {"epochs": 20, "gate": 0.3, "models": one_rate("cnn", "convmixer")},
        "hull": {"rows": 200},
    }
    report = audit.run(source, tmp_path / "run", config=config)
    assert report.hull_ids, "the control must reach the hull to test it"
    assert report.verdict != "shortcut"


def test_a_small_subject_is_a_shortcut_only_if_the_intent_or_a_mask_says_so(tmp_path, page):
    """Half of the slides have a lesion. No two lesions are alike."""
    random, labels = np.random.default_rng(0), np.arange(800) % 2
    places = random.uniform(6, 18, (800, 2, 1, 1))
    distances = np.linalg.norm(np.indices((24, 24)) - places, axis=1)
    spots = np.exp(-((distances / random.uniform(1, 1.6, (800, 1, 1))) ** 2))
    depths = labels[:, None, None] * random.uniform(100, 180, (800, 1, 1))
    images = random.uniform(170, 210, (800, 1, 1)) + random.normal(0, 10, spots.shape)
    source = ((images - depths * spots).clip(0, 255).astype(np.uint8), labels)
    config = {"search": {"epochs": 12, "models": one_rate("cnn", "convmixer")}}
    report = audit.run(source, tmp_path, config=config)
    assert report.verdict == by_id(report)["hull"].status == "suspect"
    assert report.to_dict()["hull"]["local"] and "intent.allow" in by_id(report)["hull"].next_step
    others = {one.check for one in report.findings if one.status == "suspect"} - {"hull"}
    audit.run(source, tmp_path, config=config | {"intent": {"allow": sorted(others)}})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h1").inner_text() == "A few pixels are enough to point to the label."
    assert page.locator("#cause-1").get_by_alt_text("Its hull").count() == 12
    for intent in ({"min_extent": 0.03}, {"rule_out": ["hull"]}):
        stated = audit.run(source, tmp_path, config=config | {"intent": intent})
        assert by_id(stated)["hull"].status == "shortcut"
    rows = [
        {"image": image, "label": int(label), "box": "0 0 4 24"}
        for image, label in zip(*source, strict=True)
    ]
    beside = audit.run(rows, tmp_path / "beside", config=config | {"data": {"object_box": "box"}})
    assert beside.to_dict()["hull"]["outside_object"] > 0.9
    assert by_id(beside)["hull"].status == "shortcut"


def test_a_planted_word_is_found_and_located(text_run):
    report = audit.load_report(text_run)
    findings = by_id(report)
    assert (
        report.verdict
        == findings["hypothesis_only"].status
        == findings["hull"].status
        == "shortcut"
    )
    assert findings["premise_only"].status == "clear"
    assert findings["hypothesis_only"].share == pytest.approx(1, abs=0.03)
    assert [(split.name, split.accuracy) for split in findings["hypothesis_only"].splits] == [
        ("test", 1)
    ]

    rows = (text_run.parent / "train.jsonl").read_text().splitlines()
    marked = []
    for name in report.hull_ids:
        if not name.startswith("test/"):
            hypothesis = json.loads(rows[int(name.split(":")[1]) - 1])["hypothesis"]
            marked += np.array(words(hypothesis))[report.hull(name)].tolist()
    assert len(marked) > 140 and np.isin(marked, CUES).mean() > 0.9
    content = report.to_dict()
    assert {cue["cue"] for cue in content["cues"] if cue["kind"] == "word"} == set(CUES)
    assert {word["word"] for word in content["hull"]["words"][:3]} == set(CUES)


@pytest.mark.parametrize(("intent", "extent"), [({}, 0.01), ({"min_extent": 0.03}, 0.03)])
def test_a_thin_drawing_is_not_a_small_part_of_itself(tmp_path, intent, extent):
    """These digits have about 30 pixels of ink, which is 3% of their frame."""
    small, labels = load_digits(n_class=3, return_X_y=True)
    images = np.pad(15 * small.reshape(-1, 8, 8), [(0, 0), (12, 12), (12, 12)]).astype(np.uint8)
    config = {"search": {"epochs": 10, "models": one_rate("cnn", "mixer")}, "hull": {"rows": 60}}
    config |= {"intent": intent, "photos": {"encoder": ""}, "copies": {"seek": False}}
    report = audit.run((images, labels), tmp_path, config=config)
    assert report.to_dict()["hull"]["min_extent"] == extent


def test_pairs_that_nothing_can_learn_have_no_partial_input_and_no_hull(tmp_path):
    config = {
        "search": {"epochs": 2, "models": one_rate("cnn", "bag")},
        "text": {"paraphrase_rows": 0, "attribution_rows": 20},
    }
    report = audit.run(write_rows(tmp_path / "a.csv", pairs(3000)), tmp_path / "run", config=config)
    assert (report.verdict, by_id(report)["hull"].status) == ("none_found", "clear")
    assert report.to_dict()["hull"] is None and report.hull_ids == []
    assert all(finding.share is None for finding in report.findings)


def test_texts_that_nothing_can_learn_are_inconclusive(tmp_path):
    rows = [{"text": one["hypothesis"], "label": one["label"]} for one in pairs(900)]
    assert audit.run(rows, tmp_path, suite="probes").verdict == "inconclusive"


def test_pairs_that_need_both_sentences_pass(tmp_path):
    rows, signs = pairs(3000), np.random.default_rng(1).integers(2, size=(3000, 2))
    for row, (first, second) in zip(rows, signs, strict=True):
        row["premise"] += (" north", " south")[first]
        row["hypothesis"] += (" left", " right")[second]
        row["label"] = first ^ second
    config = {"search": {"epochs": 5, "models": one_rate("cnn")}, "text": {"paraphrase_rows": 0}}
    report = audit.run(write_rows(tmp_path / "a.csv", rows), tmp_path / "run", config=config)
    assert (report.verdict, by_id(report)["hull"].status) == ("none_found", "clear")


def test_report_json_keeps_the_contract(text_run):
    content = json.loads((text_run / "report.json").read_text())
    assert content["format_version"] == 1
    assert content["dataset"]["rows"] == 1350 and content["dataset"]["skipped"] == 2
    assert content["dataset"]["classes"] == {
        "contradiction": 450,
        "entailment": 450,
        "neutral": 450,
    }
    checks = {
        "hull",
        "duplicates",
        "near_duplicates",
        "metadata",
        "hypothesis_only",
        "premise_only",
        "surface",
        "tokens",
        "giveaway",
        "splits",
    }
    assert sorted(finding["id"] for finding in content["findings"]) == sorted(checks)
    fields = {"check", "status", "accuracy", "interval", "chance", "strength", "share", "summary"}
    assert all(fields <= finding.keys() for finding in content["findings"])
    assert any(name.startswith("test/dev.jsonl:") for name in content["hull"]["sample_ids"])


def test_the_run_folder_describes_itself(image_run):
    marker = json.loads((image_run / "run.json").read_text())
    assert marker["fingerprint"] == audit.load_report(image_run).to_dict()["dataset"]["fingerprint"]
    assert {"ray", "torch", "shortcut-audit"} <= marker["versions"].keys()
    stored = resolve_settings(tomllib.loads((image_run / "settings.toml").read_text()))
    assert [model.name for model in stored.search.models] == ["cnn", "vit", "mixer"]
    weights = list(image_run.glob("stages/trial-*/weights.safetensors"))
    assert len(weights) == 3 and safetensors.numpy.load_file(weights[0])


def test_a_rerun_does_only_what_is_missing_or_changed(image_run, tmp_path):
    run, source = shutil.copytree(image_run, tmp_path / "run"), image_run.parent / "data"
    first, before = audit.load_report(run), stages(run)
    assert audit.run(source, run, config=IMAGE_CONFIG).to_dict() == first.to_dict()
    assert stages(run) == before

    lost = next(name for name in before if name.startswith("trial"))
    (run / "stages" / lost / "manifest.json").unlink()
    assert audit.run(source, run, config=IMAGE_CONFIG).findings == first.findings
    assert {name for name, _ in stages(run).items() - before.items()} == {lost}

    before = stages(run)
    allowed = audit.run(source, run, config=IMAGE_CONFIG | {"intent": {"allow": ["marks"]}})
    assert by_id(allowed)["marks"].status == "clear"
    # Another finding may now lead a cause, and the hull's region be scored for that.
    assert all(name.startswith("view") for name, _ in stages(run).items() - before.items())


def test_changed_data_is_read_again(tmp_path):
    source = tmp_path / "a.csv"
    cued = audit.run(write_rows(source, pairs(600, "label")), tmp_path / "run", suite="probes")
    mended = audit.run(write_rows(source, pairs(600, "random")), tmp_path / "run", suite="probes")
    assert (cued.verdict, mended.verdict) == ("shortcut", "none_found")
    assert by_id(cued)["hull"].status == "skipped"


def test_the_potato_leaves_have_a_background_shortcut(real_data, tmp_path):
    config = {"photos": {"rows": 400}}  # the scoreboard has the defaults
    report = audit.run(real_data / "potato_leaves", tmp_path, suite="probes", config=config)
    assert report.verdict == "shortcut" and report.findings[0].id in ("border", "background")
    for found in (by_id(report)["border"], by_id(report)["background"]):
        assert found.status == "shortcut" and found.accuracy >= 0.75
