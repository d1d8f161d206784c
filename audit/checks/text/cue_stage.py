"""The stage that counts cues, tests them, and exports their table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from audit.checks.text.cue_counts import OPTION_CLASSES, SCHEMA, CueFinder, add_counts, as_written
from audit.checks.text.cues import WordCue, WordStatistics, cue_table, top_rows
from audit.data.samples import Samples
from audit.data.splits import Role
from audit.data.spreadsheet import spreadsheet
from audit.findings.options import are_right
from audit.findings.views import values_in
from audit.learning.run import Run
from audit.runs.stages import Stage
from audit.storage import Location

CUES_CSV = "cues.csv"
_FITTED = "fitted.parquet"
_SIDES = (_FITTED, "held_out.parquet")
_SHARDS_A_TASK, _MOST_TASKS = 2, 100


@dataclass(frozen=True)
class Cues:
    top: list[WordCue]
    folder: Location
    key: str

    def of_fitted_rows(self) -> WordStatistics:
        """Without the held-out rows, whose labels must not shape the splits made from them."""
        return WordStatistics.of((self.folder / _FITTED).read_table())


def cue_finder(run: Run) -> CueFinder:
    text = run.settings.text
    names = [run.dataset.called(one.role) for one in run.task.fields if run.task.has_context]
    return CueFinder(text.definitions == "study", text.negations, *names)


def find_cues(run: Run) -> Cues:
    samples, finder, alpha = run.samples, cue_finder(run), run.settings.thresholds.alpha
    stage = run.stage("cues", 2, list[WordCue], finder, alpha)
    if not stage.done():
        columns, shards = run.modality.columns("whole"), range(len(samples.shards))
        size = max(_SHARDS_A_TASK, len(shards) // _MOST_TASKS)
        counted = [stage.folder / "counted" / str(start) for start in shards[::size]]
        pieces = [
            (finder, samples, shards[start : start + size], columns, folder)
            for start, folder in zip(shards[::size], counted, strict=True)
        ]
        run.executor.map(_count, pieces, "Counting cues")
        run.executor.call(_test, stage, counted, samples, columns, alpha, finder.study)
        (stage.folder / "counted").remove()
    return Cues(stage.result(), stage.folder, stage.key)


def _count(
    finder: CueFinder, samples: Samples, shards: range, columns: list[str], folder: Location
) -> None:
    counts: dict[str, list[pa.Table]] = {side: [SCHEMA.empty_table()] for side in _SIDES}
    for rows in map(samples.in_shard, shards):
        if not len(rows := rows[samples.folds[rows] >= 0]):
            continue
        inputs, held = values_in(samples.take(rows, columns)), samples.roles[rows] == Role.HELD_OUT
        for side, at in zip(_SIDES, (~held, held), strict=True):
            own = rows[at]
            given = (samples.labels[own], own, samples.copies[own], samples.has_options)
            counts[side].append(finder.count(inputs[at], *given))
    for side in _SIDES:
        (folder / side).write_table(add_counts(counts[side]))


def _total(files: list[Location]) -> pa.Table:
    """Added whenever they outweigh the total so far, which bounds both memory and work."""
    tables = [SCHEMA.empty_table()]
    for file in files:
        tables.append(file.read_table())
        if sum(map(len, tables[1:])) > 2 * len(tables[0]):
            tables = [add_counts(tables)]
    return add_counts(tables)


def _test(
    stage: Stage[list[WordCue]],
    counted: list[Location],
    samples: Samples,
    columns: list[str],
    alpha: float,
    study: bool,
) -> None:
    def tested(counts: pa.Table, rows: np.ndarray) -> pa.Table:
        labels = samples.labels[rows]
        if (options := samples.options(rows)) is not None:
            labels, rows = 1 * ~are_right(options, labels), rows.repeat(options)
        sizes = np.bincount(labels, minlength=len(_classes(samples)))
        copies = np.bincount(labels, samples.copies[rows], len(sizes)).astype(int)
        return cue_table(counts, sizes, alpha, study, copies, samples.has_options)

    fitted, held_out = (_total([folder / side for folder in counted]) for side in _SIDES)
    (stage.folder / _FITTED).write_table(tested(fitted, samples.rows(Role.FIT, Role.CHOOSE)))
    table = tested(add_counts([fitted, held_out]), samples.training_rows())
    (stage.folder / CUES_CSV).write_bytes(_spreadsheet(table, samples))
    stage.commit(_top(table, samples, columns))


def _classes(samples: Samples) -> tuple[str, ...]:
    return OPTION_CLASSES if samples.has_options else samples.classes


def _top(table: pa.Table, samples: Samples, columns: list[str]) -> list[WordCue]:
    if not (rows := top_rows(table)):
        return []
    first, last = (np.array([row[end] for row in rows]) for end in ("first", "last"))
    shown = zip(
        rows,
        samples.ids(first),
        samples.ids(last),
        values_in(samples.take(first, columns)),
        strict=True,
    )
    return [
        WordCue(
            **{name: row[name] for name in WordCue.model_fields if name in row and name != "label"},
            label=_classes(samples)[row["label"]],
            examples=list(dict.fromkeys(ids)),
            example=list(sentences),
        )
        for row, *ids, sentences in shown
    ]


def _spreadsheet(table: pa.Table, samples: Samples) -> bytes:
    columns = table.drop_columns(["first", "last"]).to_pydict()
    columns["cue"] = list(map(as_written, columns["cue"]))
    columns["label"] = list(map(_classes(samples).__getitem__, columns["label"]))
    for end in ("first", "last"):
        columns[f"{end}_example"] = samples.ids(table[end].to_numpy())
    return spreadsheet(columns)
