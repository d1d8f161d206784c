"""The stage that counts cues with Ray Data, tests them, and exports their table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from audit.data.samples import Samples
from audit.data.splits import Role
from audit.engine.context import Context
from audit.engine.run_folder import Stage
from audit.engine.tasks import map_tasks, on_worker
from audit.findings.views import values_in
from audit.report.spreadsheet import spreadsheet
from audit.storage import Location
from audit.text.cue_counts import CueFinder, add_counts, as_written
from audit.text.cues import Cue, WordStatistics, cue_table, top_rows

CUES_CSV = "cues.csv"
_FITTED = "fitted.parquet"
_SHARDS_A_TASK = 4


@dataclass(frozen=True)
class Cues:
    top: list[Cue]
    folder: Location
    key: str

    def of_fitted_rows(self) -> WordStatistics:
        """Without the held-out rows, whose labels must not shape the splits made from them."""
        return WordStatistics.of((self.folder / _FITTED).read_table())


def cue_finder(context: Context) -> CueFinder:
    text = context.settings.text
    return CueFinder(text.definitions == "study", text.negations)


def find_cues(context: Context) -> Cues:
    samples, finder, alpha = context.samples, cue_finder(context), context.settings.thresholds.alpha
    stage = context.stage("cues", finder, alpha)
    if not stage.done():
        columns, rows = context.modality.columns("whole"), samples.training_rows()
        shards = list(samples.by_shard(rows))
        pieces = [
            (finder, samples, shards[start : start + _SHARDS_A_TASK], columns)
            for start in range(0, len(shards), _SHARDS_A_TASK)
        ]
        counted = map_tasks(_count, pieces, context.progress, "Counting cues")
        on_worker(_test, stage, counted, samples, columns, alpha, finder.study)
    return Cues([Cue.model_validate(cue) for cue in stage.result()], stage.folder, stage.key)


def _count(
    finder: CueFinder, samples: Samples, shards: list[np.ndarray], columns: list[str]
) -> tuple[pa.Table, pa.Table]:
    fitted: list[pa.Table] = []
    held_out: list[pa.Table] = []
    all_held_out = samples.rows(Role.HELD_OUT)
    for rows in shards:
        inputs, held = values_in(samples.take(rows, columns)), np.isin(rows, all_held_out)
        for counts, at in ((fitted, ~held), (held_out, held)):
            own = rows[at]
            counts.append(finder.count(inputs[at], samples.labels[own], own, samples.copies[own]))
    return add_counts(fitted), add_counts(held_out)


def _test(
    stage: Stage,
    counted: list[tuple[pa.Table, pa.Table]],
    samples: Samples,
    columns: list[str],
    alpha: float,
    study: bool,
) -> None:
    def tested(counts: pa.Table, rows: np.ndarray) -> pa.Table:
        sizes = np.bincount(samples.labels[rows], minlength=len(samples.classes))
        copies = np.bincount(samples.labels[rows], samples.copies[rows], len(sizes)).astype(int)
        return cue_table(counts, sizes, alpha, study, copies)

    fitted, held_out = map(add_counts, zip(*counted, strict=True))
    (stage.folder / _FITTED).write_table(tested(fitted, samples.rows(Role.FIT, Role.CHOOSE)))
    table = tested(add_counts([fitted, held_out]), samples.training_rows())
    (stage.folder / CUES_CSV).write_bytes(_spreadsheet(table, samples))
    stage.commit([cue.model_dump() for cue in _top(table, samples, columns)])


def _top(table: pa.Table, samples: Samples, columns: list[str]) -> list[Cue]:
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
        Cue(
            **{name: row[name] for name in Cue.model_fields if name in row and name != "label"},
            label=samples.classes[row["label"]],
            examples=list(dict.fromkeys(ids)),
            example=list(sentences),
        )
        for row, *ids, sentences in shown
    ]


def _spreadsheet(table: pa.Table, samples: Samples) -> bytes:
    columns = table.drop_columns(["first", "last"]).to_pydict()
    columns["cue"] = list(map(as_written, columns["cue"]))
    columns["label"] = [samples.classes[label] for label in columns["label"]]
    for end in ("first", "last"):
        columns[f"{end}_example"] = samples.ids(table[end].to_numpy())
    return spreadsheet(columns)
