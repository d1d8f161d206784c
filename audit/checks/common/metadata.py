"""Columns that should not give the label away. Only those that the user names convict."""

from dataclasses import replace
from functools import partial

from audit.checks.base import Check, Pending, Result, judging, settled
from audit.checks.common.unnamed import MAX_ROWS, repeats_the_label, telling_columns
from audit.data.columns import METADATA_PREFIX
from audit.data.measurements import is_a_score
from audit.data.parts import unnamed_columns
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.probing import weigh_views
from audit.findings.skips import Skip, could_not_run, does_not_apply, waiving
from audit.findings.views import View, values_in
from audit.learning.run import Run
from audit.settings import Settings
from audit.stats.scoring import Score

_COLUMNS_NOTED = 5
_Telling = dict[str, tuple[Score, bool]]  # by column, with whether it is the label again


class Metadata(Check):
    name = "metadata"

    def skipped(self, task: Task, settings: Settings) -> Skip | None:
        why = "The right option is always stored in one column, so no other column can tell which."
        return None if task.always_right is None else does_not_apply(why)

    def views(self, run: Run) -> list[View]:
        named = [metadata_view(one) for one in run.settings.data.metadata]
        ruled_out = self.name in run.settings.intent.rule_out
        unnamed = [
            replace(metadata_view(column), ceiling="suspect", kind="incidental")
            for column, (_, is_the_label) in _telling(run).items()
            if ruled_out or not is_the_label
        ]
        return [one for one in named + unnamed if not _is_group(one.id, run.settings)]

    def measure(self, run: Run) -> Pending:
        views = self.views(run)
        noted = [
            one
            for one in _telling(run).items()
            if METADATA_PREFIX + one[0] not in {v.id for v in views}
        ]
        for column, (score, _) in noted[:_COLUMNS_NOTED]:
            run.warn(
                f"The column {column!r} gives the label with {score.accuracy:.0%} balanced "
                f"accuracy, where chance is {score.chance:.0%}. It was taken for the label under "
                "another name, or for a row number. If a model may see it, or it shows where the "
                "rows came from, name it in data.metadata to have it judged."
            )
        if not (views or run.settings.data.metadata):
            remedy = "Name columns of a table, such as a site or an annotator, in data.metadata."
            unnamed = does_not_apply("No metadata columns were named.", remedy)
            return settled(Result([unnamed.of(self.name)]))
        why = "It is the group column, so held-out rows have only values that no probe has seen."
        unseen = [
            could_not_run(why, "Run once more without --group.", waiving(name)).of(name)
            for column in run.settings.data.metadata
            if _is_group(column, run.settings)
            for name in [METADATA_PREFIX + column]
        ]
        weighed = weigh_views(run, views)
        return judging(weighed, lambda findings: Result(findings + unseen))


def _telling(run: Run) -> _Telling:
    named, least = run.settings.data.metadata, run.settings.thresholds.suspect
    if not (columns := [one for one in unnamed_columns(run.source) if one not in named]):
        return {}
    stage = run.stage("unnamed", 3, _Telling, run.samples.shards[0].parent.name, least)
    found = stage.once(partial(run.executor.call, _scored, run.samples, columns, least))
    return {
        name: (score, again or (run.dataset.measured and is_a_score(name)))
        for name, (score, again) in found.items()
    }


def _scored(samples: Samples, columns: list[str], least: float) -> _Telling:
    rows = samples.balanced(samples.training_rows(), MAX_ROWS, 0)
    table = samples.take(rows, [METADATA_PREFIX + one for one in columns])
    values = dict(zip(columns, table.columns, strict=True))
    labels, folds, groups = samples.labels[rows], samples.folds[rows], samples.groups[rows]
    found = telling_columns(values, labels, folds, groups, least)
    return {
        name: (one, repeats_the_label(values[name], labels, samples.classes))
        for name, one in found.items()
    }


def metadata_view(column: str) -> View:
    return View(
        id=METADATA_PREFIX + column,
        name=f"the column {column!r}",
        ceiling="shortcut",
        remedy="Collect or resample rows so that each class is spread alike over this column, "
        "and report accuracy for each of its values.",
        probe="column",
        columns=(METADATA_PREFIX + column,),
        encode=values_in,
        features=("it",),
    )


def _is_group(column: str, settings: Settings) -> bool:
    column = column.removeprefix(METADATA_PREFIX)
    return column.strip().casefold() == (settings.data.group or "").strip().casefold()
