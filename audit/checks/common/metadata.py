"""Columns that the user names, and that should not give the label away."""

from audit.checks.base import Check, Pending, Result, judging, settled
from audit.data.columns import METADATA_PREFIX
from audit.findings.finding import skipped
from audit.findings.probing import weigh_views
from audit.findings.views import View, values_in
from audit.learning.run import Run
from audit.settings import Settings


class Metadata(Check):
    name = "metadata"

    def views(self, run: Run) -> list[View]:
        columns = run.settings.data.metadata
        return [metadata_view(one) for one in columns if not _is_group(one, run.settings)]

    def measure(self, run: Run) -> Pending:
        if not run.settings.data.metadata:
            remedy = "Name columns of a table, such as a site or an annotator, in data.metadata."
            return settled(Result([skipped(self.name, "No metadata columns were named.", remedy)]))
        why = "It is the group column, so held-out rows have only values that no probe has seen."
        unseen = [
            skipped(METADATA_PREFIX + column, why, "Run once more without --group.")
            for column in run.settings.data.metadata
            if _is_group(column, run.settings)
        ]
        weighed = weigh_views(run, self.views(run))
        return judging(weighed, lambda findings: Result(findings + unseen))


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
    )


def _is_group(column: str, settings: Settings) -> bool:
    return column.strip().casefold() == (settings.data.group or "").strip().casefold()
