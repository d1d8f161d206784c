"""Trains the best model again, against the strongest shortcut, and compares the results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from audit.data.samples import Samples, from_vectors, to_vectors
from audit.data.splits import Role
from audit.engine.context import Context
from audit.engine.run_folder import Stage
from audit.engine.search import Trained, run_trials, trained_network
from audit.engine.tasks import map_tasks
from audit.findings.finding import Figure, Finding
from audit.findings.scoring import score
from audit.findings.views import View, view_of
from audit.learning.batches import Batches
from audit.learning.trials import best_of_each_model
from audit.modality import Modality
from audit.report.document import Debiased, Debiasing

_BIAS = "bias.parquet"
_MAX_ROWS = 10_000


def debias(
    context: Context, trained: Sequence[Trained], findings: Sequence[Finding], views: Sequence[View]
) -> Debiasing | None:
    """Nothing, if it was not asked for, or there is no model or no open finding with a view."""
    samples, methods = context.samples, context.settings.search.debias
    best = best_of_each_model([one.outcome for one in trained], context.full_part)
    opened = [view_of(one, views) for one in findings if one.status in ("shortcut", "suspect")]
    if not (methods and best and (view := next(filter(None, opened), None))):
        return None
    plain = next(one for one in trained if one.outcome is best[0])
    bias = context.stage("bias", view.id, view.name, context.settings.intent)
    if not bias.done():
        pieces = [(view, samples, context.settings.seed, bias)]
        map_tasks(_fit_bias, pieces, context.progress, "Fitting the bias model")
    trials = [replace(plain.trial, debias=method) for method in methods]
    aware = [
        one for one in run_trials(context, trials, bias.folder / _BIAS) if one.outcome.validation
    ]
    split, rows = [("held-out", samples.rows(Role.HELD_OUT)), *samples.supplied().items()][-1]
    rows = samples.balanced(rows, _MAX_ROWS, context.settings.seed)
    shared = (context.modality, samples, context.background, rows, bias)
    scored = [(one, *shared) for one in (plain, *aware)]
    results = map_tasks(_score, scored, context.progress, "Scoring debiased models", True)
    return Debiasing(model=plain.outcome.model, against=view.id, split=split, results=results)


def _fit_bias(view: View, samples: Samples, seed: int, stage: Stage) -> None:
    from audit.findings.evidence import Evidence

    probabilities = Evidence(view, samples, seed).of_all_rows()
    (stage.folder / _BIAS).write_table(pa.table({"bias": to_vectors(probabilities)}))
    stage.commit(None)


def _score(
    trained: Trained,
    modality: Modality,
    samples: Samples,
    background: np.ndarray,
    rows: np.ndarray,
    bias: Stage,
) -> Debiased:
    from audit.findings.evidence import misleads
    from audit.learning.training import predict

    network = trained_network(trained, modality, len(samples.classes), background)
    predicted = predict(network, Batches(samples, modality, trained.trial.part, rows))
    labels, groups = samples.labels[rows], samples.groups[rows]
    misled = misleads(from_vectors((bias.folder / _BIAS).read_table()[0])[rows], labels)
    return Debiased(
        method=trained.trial.debias or "plain",
        overall=Figure.of("all rows", score(labels, predicted, groups)),
        misled=Figure.of("misled", score(labels[misled], predicted[misled], groups[misled]))
        if misled.any()
        else None,
    )
