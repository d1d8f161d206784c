"""Trains the best model again, against the strongest shortcut, and compares the results."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa

from audit.data.samples import Samples, from_vectors, to_vectors
from audit.data.splits import Role
from audit.findings.finding import Figure, Finding
from audit.findings.probing import view_stage
from audit.findings.views import View, view_of
from audit.findings.weighed_rows import WeighedRows, weigh_rows
from audit.learning.batches import Batches
from audit.learning.modality import Network
from audit.learning.run import Run
from audit.learning.search import loader, run_trials
from audit.records import Record, Shared
from audit.runs.stages import Stage
from audit.stats.decide import OPEN
from audit.stats.scoring import score

_BIAS = "bias.parquet"
_MAX_ROWS = 10_000


class Debiased(Record):
    method: Shared[str]
    overall: Figure
    misled: Figure | None  # on the rows where the cue speaks against the label


class Debiasing(Record):
    model: Shared[str]
    against: Shared[str]  # a finding's id
    split: Shared[str]
    results: Shared[list[Debiased]]


def debias(run: Run, findings: Sequence[Finding], views: Sequence[View]) -> Debiasing | None:
    """Nothing, if it was not asked for, or there is no model or no open finding with a view."""
    samples, methods = run.samples, run.settings.search.debias
    best = run.suite.best(run.full_part)
    opened = [view_of(one, views) for one in findings if one.status in OPEN]
    if not (methods and best and (view := next(filter(None, opened), None))):
        return None
    plain = best[0]
    bias = run.stage("bias", 1, type(None), view_stage(run, view).key)
    if not bias.done():
        run.executor.call(_store_bias, weigh_rows(run, {view.id: view})[view.id], samples, bias)
    trials = [replace(plain.trial, debias=method) for method in methods]
    aware = [one for one in run_trials(run, trials, bias.folder / _BIAS) if one.outcome.validation]
    split, rows = [("held-out", samples.rows(Role.HELD_OUT)), *samples.supplied().items()][-1]
    rows = samples.balanced(rows, _MAX_ROWS, run.settings.seed)
    batches = Batches(samples, run.modality, plain.trial.part, rows)
    scored = [(one.trial.debias, loader(run, one), batches, bias) for one in (plain, *aware)]
    results = run.executor.map(_score, scored, "Scoring debiased models", True)
    return Debiasing(model=plain.outcome.model, against=view.id, split=split, results=results)


def _store_bias(weighed: WeighedRows, samples: Samples, stage: Stage) -> None:
    (stage.folder / _BIAS).write_table(pa.table({"bias": to_vectors(weighed.of(samples))}))
    stage.commit(None)


def _score(
    method: str | None, load: Callable[[], Network], batches: Batches, bias: Stage
) -> Debiased:
    from audit.findings.evidence import misleads
    from audit.learning.training import predict

    samples, rows, predicted = batches.samples, batches.rows, predict(load(), batches)
    labels, groups = samples.labels[rows], samples.groups[rows]
    cue, options = from_vectors((bias.folder / _BIAS).read_table()[0]), samples.options(rows)
    misled = misleads(cue[rows], labels, options)
    return Debiased(
        method=method or "plain",
        overall=Figure.of("all rows", score(labels, predicted, groups, options=options)),
        misled=Figure.of(
            "misled",
            score(
                labels[misled],
                predicted[misled],
                groups[misled],
                options=samples.options(rows[misled]),
            ),
        )
        if misled.any()
        else None,
    )
