"""What a released version wrote must open in every later one. Never rewrite these fixtures."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import audit
from audit.cli import main
from audit.report.document import read_document
from audit.settings import resolve_settings
from audit.storage import Location
from audit.topology.dataset import Topology
from benchmarks.planted import GLYPH
from tests.datasets import Loaded, audit_probes

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1"


def holds(whole, part):
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], part[name]) for name in part)
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("name", ["images", "pairs"])
def test_a_run_opens_whole_and_is_drawn_again(tmp_path, name):
    run = shutil.copytree(FORMAT_1 / name, tmp_path / name)
    report = audit.load_report(run)
    assert report.verdict == "shortcut"
    assert holds(report.to_dict(), json.loads((run / "report.json").read_text()))
    assert resolve_settings(run / "settings.toml").hull.rows == 30
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(run)])
    assert 'id="gallery"' in (run / "report.html").read_text(encoding="utf-8")


def test_a_run_that_names_removed_features_is_shown_tested_and_repaired(tmp_path):
    run = tmp_path / "run"
    audit_probes(FORMAT_1 / "v2.parquet", run)
    settings = (run / "settings.toml").read_text()
    settings = settings.replace("[search]\n", '[search]\ndebias = ["reweighting"]\n')
    (run / "settings.toml").write_text(settings.replace("[hull]\n", "[hull]\nsecond_look = true\n"))
    stored = json.loads((run / "report.json").read_text())
    stored["findings"].append(stored["findings"][0] | {"id": "hull:second", "check": "hull"})
    stored["causes"].append(stored["causes"][-1] | {"finding": "hull:second"})
    result = {"method": "reweighting", "overall": stored["reference"], "misled": None}
    stored["debiasing"] = {"model": "cnn", "against": "marks", "split": "test", "results": [result]}
    place = {"label": "a", "lies_on": "the scene", "share": 1, "pictures": []}
    place |= {"carried": 0.5, "carried_displaced": 0}
    stored["pretrained_hull"] = {"models": [stored["reference"]], "extent": 0, "classes": [place]}
    (run / "report.json").write_text(json.dumps(stored))

    assert holds(audit.load_report(run).to_dict(), stored)
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(run)])
    page = (run / "report.html").read_text(encoding="utf-8")
    assert all(
        one in page for one in ("Training against the shortcut", "reweighting", "hull:second")
    )
    assert "The hull of pretrained models" in page and "the scene" in page
    label = next(iter(stored["dataset"]["classes"]))
    assert audit.stress(run, lambda images: [label] * len(images), rows=40)["findings"]
    assert audit.load_report(run).to_dict()["debiasing"] == stored["debiasing"]
    assert audit.repair(run, tmp_path / "out")["method"] == "mask"
    with pytest.raises(audit.InputError, match=r"search\.debias: no such setting"):
        resolve_settings(shutil.copy(run / "settings.toml", tmp_path))


def test_stored_hulls_still_lie_on_their_cues():
    images, pairs = (audit.load_report(FORMAT_1 / name) for name in ("images", "pairs"))
    hulls = np.array([images.hull(name) for name in images.hull_ids])
    assert hulls.shape == (30, 28, 28) and hulls[:, *GLYPH].sum() > 0.9 * hulls.sum()
    assert {pairs.hull(name).shape for name in pairs.hull_ids} == {(8,)}


def test_a_private_gated_run_opens_whole_and_serves_as_a_baseline(tmp_path):
    run = shutil.copytree(FORMAT_1 / "gated", tmp_path / "run")
    report = audit.load_report(run)
    assert holds(report.to_dict(), json.loads((run / "report.json").read_text()))
    whole = read_document(Location.parse(run), whole=True).model_dump(mode="json")
    assert holds(whole, json.loads((run / "private.json").read_text()))
    assert report.passed is False and len(report.rows_frame()) == 240
    assert resolve_settings(run / "settings.toml").gate.waivers[0].id == "brightness"
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(run)])
    page = (run / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("Gate failed", "It relies on the marks", "north"))

    baseline = run / "report.json"
    again = audit_probes(FORMAT_1 / "v2.parquet", tmp_path / "new", baseline, fail_on="shortcut")
    assert again.verdict == "shortcut" and again.passed
    # Otherwise stress and repair would refuse the run's own data.
    assert again.to_dict()["dataset"]["fingerprint"] == whole["dataset"]["fingerprint"]


def test_a_repaired_source_opens_without_its_side_files(tmp_path):
    repaired = FORMAT_1 / "repaired"
    summary = json.loads((repaired / "_repair" / "repair.json").read_text())
    assert Counter(Loaded(repaired, tmp_path).labels) == summary["rows_after"]
    assert audit.load_report(repaired / "_repair" / "audit").verdict == summary["verdict"]


def test_a_repaired_source_opens_as_its_manifest_says(tmp_path):
    loaded = Loaded(FORMAT_1 / "repaired_splits", tmp_path)
    assert (loaded.run.dataset.classes, loaded.run.dataset.roles["test"]) == ({"a": 24, "b": 24}, 8)
    assert loaded.column("text")[0] == "café 0"


def test_a_generated_source_opens_and_its_seed_gives_the_same_images(tmp_path):
    loaded = Loaded(FORMAT_1 / "topology", tmp_path, side=29)
    assert loaded.source.stored_settings.intent.rule_out == ("linear", "templates")
    assert len(loaded.ids) == 30
    for name, pixels in zip(loaded.ids, loaded.column("pixels"), strict=True):
        label, number = map(int, name.split("-"))
        drawn = Topology(level=0).images(label, np.array([number]))
        assert np.array_equal(np.array(pixels[::3]) > 0, drawn.ravel())
