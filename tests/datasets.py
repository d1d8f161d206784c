"""Small datasets with known answers, and the sample table without Ray."""

import csv
import json

import numpy as np
from PIL import Image

from audit.api import load_report
from audit.data.index import build_index, index_rows
from audit.data.parts import likely_group_columns
from audit.data.rows import raw_shards
from audit.data.samples import Samples
from audit.data.sources import open_source
from audit.engine.ingest import modality_of
from audit.engine.pipeline import audit_source, publish
from audit.engine.planning import plan
from audit.engine.run_folder import RunFolder
from audit.findings.custom import custom_view
from audit.findings.judge import judge
from audit.findings.probes import measure
from audit.findings.views import metadata_view
from audit.report.baseline import read_baseline
from audit.report.progress import Progress
from audit.settings import resolve_settings
from audit.storage import Location

LABELS = ("entailment", "neutral", "contradiction")
CUES = ("indeed", "car", "nobody")
NOUNS = "cat dog bird horse child woman man girl boy cook farmer doctor pilot singer".split()
PLACES = "park street house field beach shop school garden river market".split()
VERBS = "sits runs waits sings reads walks eats stands works plays".split()
TIMES = "today early late often again alone quietly slowly".split()


def sentence(random):
    noun, verb, place, time = (random.choice(words) for words in (NOUNS, VERBS, PLACES, TIMES))
    return f"the {noun} {verb} in the {place} {time}"


def pairs(rows, cue=None, seed=0):
    """Random pairs. `cue` is "label" for a word that gives the label away, or "random"."""
    random = np.random.default_rng(seed)
    made = []
    for row in range(rows):
        hypothesis = sentence(random).split()
        if cue:
            word = CUES[row % 3 if cue == "label" else random.integers(3)]
            hypothesis.insert(random.integers(len(hypothesis)), word)
        made.append(
            {
                "premise": sentence(random),
                "hypothesis": " ".join(hypothesis),
                "label": LABELS[row % 3],
            }
        )
    return made


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, rows[0], delimiter="\t" if path.suffix == ".tsv" else ",")
            writer.writeheader()
            writer.writerows(rows)
    return path


def write_folders(root, images, labels, suffix=".png"):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (root / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / str(label) / f"{number:04}{suffix}")
    return root


def noise_images(count, side=16, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, side, side, 3), dtype=np.uint8)


class Loaded:
    def __init__(self, source, work, validation=None, test=None, side=16, config=None, **flags):
        self.settings = resolve_settings(config, **flags)
        self.source = open_source(source, validation, test, self.settings.data)
        self.modality = modality_of(
            self.source.kind, side, has_objects=self.settings.data.has_objects
        )
        folder, shards = Location.parse(work), []
        for part in self.source.parts:
            for raw in raw_shards(
                part,
                self.source.kind,
                self.settings.data.metadata,
                likely_group_columns(self.source),
            ):
                shards.append(folder / f"{len(shards)}.parquet")
                shards[-1].write_table(
                    self.modality.prepare(raw, part.root, self.settings.custom.views)
                )
        self.index = build_index(index_rows(shards), self.settings.seed, self.settings.data)
        (folder / "index.parquet").write_table(self.index.table)
        self.samples = Samples(tuple(shards), folder / "index.parquet", tuple(self.index.classes))
        self.ids = self.index.table["id"].to_pylist()
        self.labels = [self.index.classes[label] for label in self.samples.labels]
        self.skipped = {row["id"]: row["reason"] for row in self.index.skipped.to_pylist()}

    def column(self, name):
        return self.samples.take(np.arange(len(self.ids)), [name])[name].to_pylist()

    def findings(self, *checks):
        views = self.modality.views() + list(map(metadata_view, self.settings.data.metadata))
        views += map(custom_view, self.settings.custom.views)
        views = [view for view in views if not checks or view.check in checks]
        measured = [(view, measure(view, self.samples, 0)) for view in views]
        return {finding.id: finding for finding in judge(measured, self.settings)}


def audit_inline(source, out, baseline=None, config=None, **flags):
    """A whole probes audit in this process, which is much faster than on Ray."""
    given, folder = resolve_settings(config, suite="probes", **flags), Location.parse(out)
    opened = open_source(source, None, None, given.data)
    earlier = baseline and read_baseline(baseline, folder, opened.kind)
    with (run := RunFolder(folder)).claimed():
        publish(audit_source(opened, run, plan(opened, given), Progress(False)), run, earlier)
    return load_report(out)
