"""Rows with several labels: a task of two classes for each, over the same inputs and features."""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa

from audit.checks import active
from audit.checks.background.stage import surroundings
from audit.checks.base import Check
from audit.checks.concepts.backbones import backbones_of
from audit.checks.concepts.check import readable
from audit.checks.photos.encoding import Photos, photos_of
from audit.checks.text.meanings import meanings_of
from audit.data.index import DIGEST, LABEL_SET, fingerprint_of
from audit.data.label_sets import LEAST_ROWS, TOO_FEW, absent
from audit.data.labels import in_order
from audit.data.rows_file import ROWS_FILE
from audit.data.samples import Samples, from_vectors
from audit.data.splits import Role
from audit.errors import InputError, some_of
from audit.findings.finding import ranked
from audit.findings.skips import Skip, could_not_run, turned_off
from audit.learning.run import Run
from audit.pipeline.ingest import SKIPPED_ROWS
from audit.pipeline.measuring import Audit, Measured, decided
from audit.pipeline.merging import merged
from audit.pipeline.splits import split_runs
from audit.runs.progress import Progress
from audit.settings import Settings, without_networks
from audit.storage import Location

_WORST_TRAINED = 3
_LABELS_AT_ONCE = 16


def audit_labels(base: Run, checks: Sequence[Check]) -> Audit:
    settings, names = base.settings, list(base.dataset.classes)
    if unknown := [one for one in settings.search.labels if one not in names]:
        raise InputError(f"search.labels: no label {unknown[0]!r}. Use {some_of(names, 20)}.")
    base = replace(base, settings=without_networks(settings), untrained=_untrained(settings))
    runs = _runs_by_label(base, names)
    shared = [one for one in checks if not one.reads_labels]
    probes = [one for one in active(base.task, base.settings) if one.reads_labels]
    whole, tasks = Measured(base, shared), _probed(base, runs, probes)
    if settings.search.models:
        for name in [one for one in settings.search.labels if one in runs] or _worst(whole, tasks):
            base.progress.note(f"Training networks for {name!r}")
            own = _of_one_label(settings, name)
            trained = replace(runs[name], settings=own, untrained=None)
            tasks[name] = Measured(trained, [one for one in checks if one.reads_labels])
    decisions = decided([whole, *tasks.values()])
    with base.progress.stage("Explaining the findings", len(tasks)):
        audits = {name: one.audit(decisions) for name, one in tasks.items()}
    return merged(whole.audit(decisions), audits, settings)


def _untrained(settings: Settings) -> Skip | None:
    """Why a label has no networks, although the suite has."""
    remedy = "Name every label in search.labels."
    if not settings.search.models:
        return None
    if settings.search.labels:
        return turned_off("Networks are trained only for the labels in search.labels.", remedy)
    why = f"Networks were trained only for the {_WORST_TRAINED} worst labels."
    return could_not_run(why, remedy, "name only some there, or use --suite probes")


def _of_one_label(settings: Settings, name: str) -> Settings:
    """With these, the same task can be audited alone."""
    data = settings.data.model_copy(update={"one_label": name})
    search = settings.search.model_copy(update={"labels": ()})
    return settings.model_copy(update={"data": data, "search": search})


def _runs_by_label(base: Run, names: list[str]) -> dict[str, Run]:
    stage = base.stage("labels", 1, dict[int, str])
    fingerprints = stage.once(lambda: base.executor.call(_write, base.samples, names, stage.folder))
    if not fingerprints:
        raise InputError(TOO_FEW)
    runs = {}
    for number, fingerprint in fingerprints.items():
        name, rows = names[number], base.dataset.classes[names[number]]
        sizes = {absent(name): base.dataset.rows - rows, name: rows}
        classes = {one: sizes[one] for one in in_order(sizes)}
        index = stage.folder / str(number) / "index.parquet"
        own = {"classes": classes, "multi_label": False, "fingerprint": fingerprint}
        runs[name] = replace(
            base,
            settings=_of_one_label(base.settings, name),
            samples=replace(base.samples, index_file=index, classes=tuple(classes)),
            samples_key=f"{stage.key} {number}",
            dataset=base.dataset.model_copy(update=own, deep=True),
            base=base,
            weighed={},
        )
    return runs


def _write(samples: Samples, names: list[str], folder: Location) -> dict[int, str]:
    """An index and a table of rows for each label that has enough rows, and their fingerprints."""
    table, home = samples.index_file.read_table(), samples.index_file.parent
    rows, fingerprints = (home / ROWS_FILE).read_table(), {}
    for number, held in enumerate(from_vectors(table[LABEL_SET]).T):
        in_each = all(np.ptp(1 * held[samples.roles == role]) for role in list(Role)[:3])
        if not in_each or np.bincount(held[samples.folds >= 0]).min() < LEAST_ROWS:
            continue
        own, classes = folder / str(number), in_order([absent(names[number]), names[number]])
        labels = (held == classes.index(names[number])).astype(np.int32)
        samples.write_index(labels, own / "index.parquet")
        written = pa.array(classes).take(labels).to_pylist() + [None] * (len(rows) - len(labels))
        (own / ROWS_FILE).write_table(rows.set_column(1, "label", [written]))
        (own / SKIPPED_ROWS).copy_from(home / SKIPPED_ROWS)
        content = {"id": table["id"], "split": rows["split"][: len(labels)], DIGEST: table[DIGEST]}
        fingerprints[number] = fingerprint_of(pa.table(content | {"label": labels}), classes)
    return fingerprints


def _probed(base: Run, runs: dict[str, Run], checks: Sequence[Check]) -> dict[str, Measured]:
    """Several labels at a time, since one label's steps would leave most workers idle."""
    for shared in (base, *split_runs(base).values()):
        if isinstance(photos := readable(shared), Photos):
            backbones_of(photos.run)
        if isinstance(photos := photos_of(shared), Photos) and (
            photos.subjects.exist or base.settings.data.has_objects
        ):
            surroundings(photos)
        meanings_of(shared)
    quiet = copy.copy(base.executor)
    quiet.progress = Progress(False)
    threads = ThreadPoolExecutor(min(base.executor.at_once(), _LABELS_AT_ONCE))
    try:
        with base.progress.stage("Scoring each label", len(runs)) as advance:
            tasks = {}
            done = threads.map(
                lambda one: Measured(replace(one, executor=quiet), checks), runs.values()
            )
            for name, task in zip(runs, done, strict=True):
                tasks[name] = task
                advance(1)
            return tasks
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _worst(whole: Measured, tasks: dict[str, Measured]) -> list[str]:
    decisions = decided([whole, *tasks.values()])
    found = [
        one.model_copy(update={"label": name})
        for name, task in tasks.items()
        for one in task.judged(decisions)[0]
    ]
    return list(dict.fromkeys(str(one.label) for one in ranked(found)))[:_WORST_TRAINED]
