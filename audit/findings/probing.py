"""The stages that score each view with its probe, alone and beside its base."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from audit.data.samples import Samples
from audit.findings.judge import Weighed, may_add, needing_more_rows, weigh
from audit.findings.pointers import Stored, on_shared_rows, write_evidence
from audit.findings.skips import Skip
from audit.findings.views import Measurement, View, are_a_sample
from audit.runs.context import Context
from audit.runs.stages import Stage
from audit.stats.gains import Effects, effects_of, gains_of
from audit.storage import Location

EVIDENCE = "evidence.parquet"


def measure_views(context: Context, views: Sequence[View]) -> list[Measurement]:
    stages = [view_stage(context, view) for view in views]
    todo = [
        (view, context.samples, context.settings.seed, stage, context.thorough)
        for view, stage in zip(views, stages, strict=True)
        if not stage.done()
    ]
    if todo:
        todo.sort(key=lambda piece: not piece[0].full_input)  # the slowest first
        context.executor.map(_measure, todo, "Scoring views")
    return [one.result() for one in stages]


def view_stage(context: Context, view: View) -> Stage[Measurement]:
    read = [context.samples.folder_of(column).name for column in view.columns]
    given = (view.id, view.name, view.version, read, context.thorough)
    return context.stage("view", 4, Measurement, *given)


def evidence_of_view(context: Context, view: View) -> Stored:
    measure_views(context, [view])
    return Stored(view_stage(context, view).folder / EVIDENCE, context.samples)


def _measure(
    view: View, samples: Samples, seed: int, stage: Stage[Measurement], thorough: bool
) -> None:
    from audit.findings.evidence import measure  # only these workers need scikit-learn

    stage.commit(measure(view, samples, seed, stage.folder / EVIDENCE, thorough))


def weigh_views(context: Context, views: Sequence[View]) -> list[Weighed]:
    """The context keeps them, for the table of evidence."""
    weighed = _weighed_all(context, views)
    again = _weighed_all(replace(context, thorough=True), needing_more_rows(weighed.values()))
    context.weighed.update(weighed := weighed | again)
    return list(weighed.values())


def _weighed_all(context: Context, views: Sequence[View]) -> dict[tuple[str, str], Weighed]:
    measured = zip(views, measure_views(context, views), strict=True)
    return {(view.id, view.name): _weighed(context, view, one) for view, one in measured}


def _weighed(context: Context, view: View, measured: Measurement) -> Weighed:
    """A base is made only where the cue alone tells enough to add to one."""
    cue, alone = evidence_of_view(context, view), weigh(view, measured, context.settings)
    if not (view.base and may_add(alone)):
        return replace(alone, evidence=cue)
    if isinstance(found := view.base(context), Skip):
        return replace(weigh(view, measured, context.settings, found), evidence=cue)
    base, keys = (
        evidence_of_view(*found),
        [view_stage(*one).key for one in (found, (context, view))],
    )
    stage = context.stage("added", 2, Effects, keys)
    added = stage.once(partial(context.executor.call, _added, cue, base, stage.folder / EVIDENCE))
    with_gains = Stored(stage.folder / EVIDENCE, context.samples)
    return replace(weigh(view, measured, context.settings, added), evidence=with_gains, base=base)


def _added(cue: Stored, base: Stored, file: Location) -> Effects:
    whole = cue.pointers(cue.samples)
    own, other = on_shared_rows(whole, base.pointers(cue.samples))
    gains = gains_of(own.answers, own.probabilities, other.probabilities)
    write_evidence(file, whole.rows, whole.probabilities, own.rows, gains)
    effects = effects_of(own.answers, gains)
    effects.of_a_sample = are_a_sample(cue.samples, own.rows)
    return effects
