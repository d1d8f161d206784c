"""The sets of texts that a user's model is scored on besides the run's own rows."""

import json
from dataclasses import replace

import numpy as np

from audit.checks.handles.stored import stored_samples
from audit.checks.nli_study.challenges import cue_lifts, filtered_split, outside_splits, unchanged
from audit.checks.nli_study.check import STUDY
from audit.checks.nli_study.splits import NON_ENTAILMENT, SLICE_COLUMNS, Split
from audit.checks.text.cue_stage import cue_finder, find_cues
from audit.data.parts import TablePart
from audit.data.task import PAIRS
from audit.learning.run import Run
from audit.model_tests.answers import on_overlap
from audit.model_tests.tester import Material
from audit.report.document import Document
from audit.report.tested import Tested

_HANS = {"lexical_overlap", "subsequence", "constituent"}


def source_as_set(run: Run) -> list[Split]:
    """A run on HANS itself is scored by heuristic too."""
    source = run.source
    tables = [one for one in source.parts if isinstance(one, TablePart)]
    if source.task != PAIRS or not all(SLICE_COLUMNS[0] in one.header.names for one in tables):
        return []
    whole = outside_splits(run, list(filter(None, source.given[:1])))
    return [replace(one, name=source.name, note="The audited rows.") for one in whole]


def base_of(material: Material, rows: np.ndarray, split: str) -> Split:
    written = [one.content for one in stored_samples(material.samples, rows, material.task)]
    return unchanged(material.samples, split, rows, np.array(written, object))


def run_splits(run: Run, document: Document, base: Split) -> list[Split]:
    """Those that the run exported, or else the one that needs no network."""
    exported = [one for one in study.stress if one.file] if (study := STUDY.of(document)) else []
    if not exported:
        finder = cue_finder(run)
        lifts = cue_lifts(find_cues(run).of_fitted_rows(), finder)
        return [filtered_split(base, lifts, finder)]
    samples, splits = run.samples, []
    groups = dict(zip(samples.ids(np.arange(len(samples.groups))), samples.groups, strict=True))
    for one in exported:
        lines = (run.folder.root / str(one.file)).read_bytes().splitlines()
        rows = list(map(json.loads, lines))
        names = ("id", "label", *run.task.inputs)
        table = np.array([[row[name] for name in names] for row in rows], dtype=object)
        note = one.note.partition(", so it scores zero")[0].rstrip(".") + "."
        of_rows = np.array([groups[name] for name in table[:, 0]])
        split = Split(one.name, note, table[:, 0], table[:, 2:], table[:, 1], of_rows)
        splits.append(replace(split, verified=one.verified))
    return splits


def sample_of(split: Split, limit: int, seed: int) -> Split:
    if len(split.ids) <= limit:
        return split
    rows = np.sort(np.random.default_rng(seed).permutation(len(split.ids))[:limit])
    return split.subset(split.name, f"{split.note} A sample of its {len(split.ids):,} rows.", rows)


def overlap_answer(split: Split, hits: np.ndarray) -> Tested | None:
    entailed = split.labels != NON_ENTAILMENT
    is_hans = set(split.extra.get(SLICE_COLUMNS[0], [""])) <= _HANS
    if not is_hans or entailed.all() or not entailed.any():
        return None
    return on_overlap(f"overlap ({split.name})", entailed, hits, split.groups)
