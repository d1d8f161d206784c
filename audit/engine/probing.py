"""The stage that scores each view with its probe."""

from collections.abc import Sequence

from audit.data.samples import Samples
from audit.engine.context import Context
from audit.engine.run_folder import Stage
from audit.engine.tasks import map_tasks
from audit.findings.judge import Measured
from audit.findings.views import Measurement, View


def measure_views(context: Context, views: list[View], learned_by: str = "") -> list[Measured]:
    """`learned_by` is the key of the stage that the learned views came from."""
    return measure_within([context], views, learned_by, "Scoring views")[0]


def measure_within(
    contexts: Sequence[Context], views: list[View], learned_by: str, title: str
) -> list[list[Measured]]:
    """Each view on each context's samples."""
    stages = [
        [context.stage("view", one.id, one.name, one.learned and learned_by) for one in views]
        for context in contexts
    ]
    todo = [
        (view, context.samples, context.settings.seed, stage)
        for context, own in zip(contexts, stages, strict=True)
        for view, stage in zip(views, own, strict=True)
        if not stage.done()
    ]
    todo.sort(key=lambda piece: not piece[0].full_input)  # the slowest first
    if todo:
        map_tasks(_measure, todo, contexts[0].progress, title)
    elif contexts:
        contexts[0].progress.reused(title)
    return [
        list(zip(views, [Measurement.model_validate(one.result()) for one in own], strict=True))
        for own in stages
    ]


def _measure(view: View, samples: Samples, seed: int, stage: Stage) -> None:
    from audit.findings.probes import measure  # only these workers need scikit-learn

    stage.commit(measure(view, samples, seed).model_dump(mode="json"))
