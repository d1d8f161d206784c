"""What a change to the settings, the checks or the code has to redo."""

import json
import shutil
import zlib

import numpy as np
import pytest
from pydantic import TypeAdapter

import audit
from audit import checks
from audit.checks.base import Check, Result, Section, judging
from audit.checks.text.partial_input import field_view
from audit.data.features import Feature
from audit.findings.probing import weigh_views
from audit.findings.views import View, vectors_in
from audit.findings.weighed_rows import weigh_rows
from audit.records import Record, Shared
from audit.runs.folder import RunFolder
from tests.audits.conftest import IMAGE_CONFIG, one_rate
from tests.audits.test_audits import by_id, stages
from tests.audits.test_formats import FORMAT_1
from tests.datasets import Loaded, audit_probes, pairs, write_rows

TEXT_CONFIG = {
    "search": {"epochs": 2, "models": one_rate("cnn", "bag")},
    "hull": {"rows": 60},
    "text": {"paraphrase_rows": 0, "attribution_rows": 20},
}


def redone(run, before):
    return sorted(name.partition("-")[0] for name, _ in stages(run).items() - before.items())


def test_a_new_view_or_metadata_column_retrains_nothing(tmp_path):
    rows = [row | {"site": row["label"][0]} for row in pairs(600, "label")]
    source, run = write_rows(tmp_path / "a.csv", rows), tmp_path / "run"
    first, before = audit.run(source, run, config=TEXT_CONFIG), stages(run)
    config = {
        "data": {"metadata": ["site"]},
        "custom": {"views": {"size": lambda one: len(one[0])}},
    }
    second = audit.run(source, run, config=TEXT_CONFIG | config)
    assert redone(run, before) == ["index", "index", "samples", "view", "view"]
    assert by_id(second)["metadata:site"].status == "shortcut" and "custom:size" in by_id(second)
    assert second.to_dict()["search"] == first.to_dict()["search"] != []


class Glimpse(Record):
    pixel: Shared[str]
    first_id: str


class OnePixel(Check):
    name, reads = "one_pixel", ("image",)
    section = Section("glimpse", Glimpse, "report/templates/parts.html")

    def features(self, task, settings):
        def pixel(items):
            return [np.array([one.given.getpixel((1, 1)) for one in items])]

        return [Feature(self.name, 1, ("pixel",), pixel)]

    def views(self, run):
        return [
            View(self.name, "a pixel", "shortcut", "", "forest", ("pixel",), vectors_in("pixel"))
        ]

    def measure(self, run):
        detail = Glimpse(pixel="1, 1", first_id=run.samples.ids(np.arange(1))[0])
        return judging(weigh_views(run, self.views(run)), lambda found: Result(found, detail))


def test_a_new_check_needs_only_its_line(image_run, tmp_path):
    checks.CHECKS.append(OnePixel())
    try:
        run, source = shutil.copytree(image_run, tmp_path / "run"), image_run.parent / "data"
        before, report = stages(run), audit.run(source, run, config=IMAGE_CONFIG)
        assert redone(run, before) == ["index", "index", "samples", "view"]
        assert by_id(report)["one_pixel"].status == "shortcut"
        assert report.to_dict()["glimpse"]["first_id"].endswith(".png")

        config = IMAGE_CONFIG | {"intent": {"allow": ["one_pixel"]}}
        private = audit.run(source, run, config=config, private=True)
        assert by_id(private)["one_pixel"].status == "clear"
        assert private.to_dict()["glimpse"] == {"pixel": "1, 1", "first_id": ""}
        assert audit.load_report(FORMAT_1 / "images").to_dict()["glimpse"] is None
    finally:
        checks.CHECKS.pop()


# Each stage's version, and a checksum of its record's fields.
STAGES = {
    "samples": (6, 998), "index": (8, 819), "view": (4, 157), "slices": (2, 27),
    "trial": (2, 747), "hull": (10, 355), "marks": (9, 346), "kinds": (3, 188),
    "templates": (1, 488), "cues": (2, 95), "challenges": (1, 223), "reliance": (1, 523),
    **dict.fromkeys(["photos", "texts", "surface"], (1, 457)), "measures": (6, 457),
    "sketches": (2, 457), "pairs": (1, 457), "copies": (2, 301), "written": (1, 457),
    "added": (2, 827), "content": (3, 457), **dict.fromkeys(["sides", "split"], (1, 457)),
    "stopped": (1, 747), "evidence": (1, 457),
    "images": (4, 457), "files": (4, 457), "causes": (1, 457),
}  # fmt: skip
# Findings of small audits. A run folder would keep the old figures unless a version is raised.
FINDINGS = {
    "images": {
        "marks": 0.855, "sharpness": 0.78, "brightness": 0.72, "linear": 0.81, "geometry": 0.33,
        "noise": 0.56, "border": 0.33, "colour": 0.33, "file_metadata": 0.33, "size": 0.33,
        "sharpness:edges": 0.85, "kinds": 0.575,
    },
    "pairs": {"tokens": 0.52, "hypothesis_only": 0.52, "surface": 0.36, "premise_only": 0.36,
              "giveaway": 0.33},
    "texts": {"tokens": 0.5, "surface": 0.34, "giveaway": 0.33},
}  # fmt: skip


def field_names(schema):
    own = [one for name, part in schema.items() if name == "properties" for one in part]
    parts = [part for part in schema.values() if isinstance(part, dict)]
    return sorted(own + [name for part in parts for name in field_names(part)])


def test_a_stage_whose_record_changes_gets_a_new_version(image_run, tmp_path, monkeypatch):
    seen, stage = {}, RunFolder.stage

    def recorded(self, name, version, record, *determined_by):
        names = field_names(TypeAdapter(record).json_schema())
        seen[name] = int(str(version).split()[0]), zlib.crc32(json.dumps(names).encode()) % 1000
        return stage(self, name, version, record, *determined_by)

    monkeypatch.setattr(RunFolder, "stage", recorded)
    run = shutil.copytree(image_run, tmp_path / "images")
    audit.run(image_run.parent / "data", run, config=IMAGE_CONFIG)
    audit.run(pairs(600, "label"), tmp_path / "pairs", config=TEXT_CONFIG)
    audit_probes(FORMAT_1 / "topology", tmp_path / "drawings")
    audit_probes(FORMAT_1 / "v2.parquet", tmp_path / "sliced", slices=["site"])
    texts = Loaded(pairs(300, "label"), tmp_path / "weighed").run
    weigh_rows(texts, {"": field_view(texts, texts.task.examined, "alone")})
    assert seen == STAGES


@pytest.mark.parametrize("kind", ["images", "pairs", "texts"])
def test_stored_figures_change_only_with_a_stages_version(tmp_path, kind):
    rows = pairs(300, "label")[:100] + pairs(300, "random")[100:]
    texts = [{"text": row["hypothesis"], "label": row["label"]} for row in rows]
    source = {"images": FORMAT_1 / "v2.parquet", "pairs": rows, "texts": texts}[kind]
    found = audit_probes(source, tmp_path).findings
    figures = {one.id: one.accuracy for one in found if one.accuracy is not None}
    assert figures == pytest.approx(FINDINGS[kind], abs=0.02)
