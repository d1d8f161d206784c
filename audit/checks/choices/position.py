"""Whether the right option keeps to one place."""

import numpy as np
import pyarrow as pa

from audit.checks.base import Check, Pending, Raised, Result, judging, told_first
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.finding import Finding, skipped
from audit.findings.options import places_of
from audit.findings.pointers import Pointers
from audit.findings.probing import weigh_views
from audit.findings.traits import Trait, as_sentence, item_trait
from audit.findings.views import View, values_in
from audit.learning.run import Run
from audit.settings import Settings
from audit.text.choices import each_option

_PLACES_TOLD_APART = 26
_REMEDY = "Shuffle the options of each item, or score each model on every order of them."


class ChoicePosition(Check):
    name, methods, repair_rank = "choice_position", ("thin", "weights"), 8
    breadth = 0

    def applies(self, task: Task, settings: Settings) -> bool:
        return task.has_options

    def skipped(self, task: Task, settings: Settings) -> Finding | None:
        if task.always_right is None:
            return None
        why = (
            f"The column {task.examined.columns[task.always_right]!r} always holds the right "
            "option, so the order is only how they are stored."
        )
        return skipped(self.name, why, "Shuffle the options before you show them to a model.")

    def views(self, run: Run) -> list[View]:
        name, read = "the places of the options", ("choices",)
        return [
            View(self.name, name, "shortcut", _REMEDY, "logistic", read, _places, per_option=True)
        ]

    def measure(self, run: Run) -> Pending:
        def finish(findings: list[Finding]) -> Result:
            return Result(
                told_first(findings, lambda: as_sentence(run.executor.call(_habit, run.samples)))
            )

        return judging(weigh_views(run, self.views(run)), finish)

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        return found.run.executor.call(_habit, found.run.samples)


def _places(rows: pa.Table) -> np.ndarray:
    counts = each_option(values_in(rows))[1]
    places = places_of(counts)
    is_last = places == np.repeat(counts - 1, counts)
    return np.column_stack([places[:, None] == np.arange(_PLACES_TOLD_APART), is_last]).astype("f")


def _habit(samples: Samples) -> Trait:
    rows = samples.training_rows()
    answers, counts = samples.labels[rows], samples.options(rows)
    assert counts is not None
    rates = {
        f"option {name!r}": ((answers == place).mean(), ((counts > place) / counts).mean())
        for place, name in enumerate(samples.classes)
    }
    if np.ptp(counts):
        rates["the last option"] = (answers == counts - 1).mean(), (1 / counts).mean()
    name = max(rates, key=lambda one: rates[one][0] - rates[one][1])
    return item_trait("its place", f"the right answer is {name}", *rates[name])
