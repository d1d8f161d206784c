"""The stage that scores each view with its probe."""

from collections.abc import Sequence

from audit.data.samples import Samples
from audit.findings.judge import Measured, Weighed, weigh
from audit.findings.views import Measurement, View
from audit.runs.context import Context
from audit.runs.stages import Stage


def measure_views(context: Context, views: Sequence[View]) -> list[Measured]:
    return measure_within([context], views, "Scoring views")[0]


def measure_within(
    contexts: Sequence[Context], views: Sequence[View], title: str
) -> list[list[Measured]]:
    """Each view on each context's samples."""
    stages = [[view_stage(context, view) for view in views] for context in contexts]
    todo = [
        (view, context.samples, context.settings.seed, stage)
        for context, own in zip(contexts, stages, strict=True)
        for view, stage in zip(views, own, strict=True)
        if not stage.done()
    ]
    if todo:
        todo.sort(key=lambda piece: not piece[0].full_input)  # the slowest first
        contexts[0].executor.map(_measure, todo, title)
    return [list(zip(views, [one.result() for one in own], strict=True)) for own in stages]


def view_stage(context: Context, view: View) -> Stage[Measurement]:
    read = [context.samples.folder_of(column).name for column in view.columns]
    return context.stage(
        "view", 1, Measurement, view.id, view.name, view.version, view.learned, read
    )


def _measure(view: View, samples: Samples, seed: int, stage: Stage[Measurement]) -> None:
    from audit.findings.probes import measure  # only these workers need scikit-learn

    stage.commit(measure(view, samples, seed))


def weigh_views(context: Context, views: Sequence[View]) -> list[Weighed]:
    return [weigh(*one, context.settings) for one in measure_views(context, views)]
