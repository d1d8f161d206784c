"""The models of the full input, which shares are measured against."""

from audit.checks.field_types import type_of
from audit.checks.field_types.base import Reader
from audit.findings.finding import Figure
from audit.findings.judge import reference_of
from audit.findings.probing import measure_views
from audit.findings.views import View
from audit.learning.run import Run
from audit.stats.scoring import Score


def full_input_view(run: Run) -> View:
    return type_of(run.task).whole(run)


def linear_name(run: Run) -> str:
    return f"a linear model of the {type_of(run.task).units}"


def head_name(model: str) -> str:
    return f"a linear head on {model}"


def reference_model(run: Run) -> Figure | None:
    (probe,) = measure_views(run, [full_input_view(run)])
    scores = [(linear_name(run), probe.held_out.overall), *_read(type_of(run.task).reader(run))]
    for best in (one.outcome for one in run.suite.best(run.full_part)[:1]):
        scores += [(best.model, best.held_out.overall)] if best.held_out else []
    alpha = run.settings.thresholds.alpha
    if not reference_of(scores, alpha):
        scores += _read(type_of(run.task).spare_reader(run))
    return reference_of(scores, alpha)


def _read(reader: Reader | None) -> list[tuple[str, Score]]:
    if not reader:
        return []
    (head,) = measure_views(reader.run, [reader.head])
    return [(head_name(reader.model), head.held_out.overall)]
