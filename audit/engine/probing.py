"""The stage that scores each view with its probe."""

from audit.data.samples import Samples
from audit.engine.context import Context
from audit.engine.run_folder import Stage
from audit.engine.tasks import map_tasks
from audit.findings.judge import Measured
from audit.findings.views import Measurement, View


def measure_views(context: Context, views: list[View], learned_by: str = "") -> list[Measured]:
    """`learned_by` is the key of the stage that the learned views came from."""
    stages = [context.stage("view", one.id, one.name, one.learned and learned_by) for one in views]
    todo = [
        (view, context.samples, context.settings.seed, stage)
        for view, stage in zip(views, stages, strict=True)
        if not stage.done()
    ]
    if not todo:
        context.progress.reused("Scoring views")
    todo.sort(key=lambda piece: not piece[0].full_input)  # the slowest first
    map_tasks(_measure, todo, context.progress, "Scoring views")
    return [
        (view, Measurement.model_validate(stage.result()))
        for view, stage in zip(views, stages, strict=True)
    ]


def _measure(view: View, samples: Samples, seed: int, stage: Stage) -> None:
    from audit.findings.probes import measure  # only these workers need scikit-learn

    stage.commit(measure(view, samples, seed).model_dump(mode="json"))
