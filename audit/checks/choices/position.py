"""Whether the right option keeps to one place."""

import numpy as np
import pyarrow as pa

from audit.checks.base import BY_ITEMS, Cue, Earlier
from audit.checks.choices.habit import HabitCheck, habit_of
from audit.checks.handles.options import OptionPlace
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.finding import Finding
from audit.findings.options import places_of
from audit.findings.skips import Skip, does_not_apply
from audit.findings.tallies import counted_rows
from audit.findings.traits import Trait
from audit.findings.views import View, values_in
from audit.learning.run import Run
from audit.settings import Settings
from audit.text.choices import each_option
from audit.text.editing import Rewrite

_PLACES_TOLD_APART = 26
_REMEDY = "Shuffle the options of each item, or score each model on every order of them."


class ChoicePosition(HabitCheck):
    name, repair_rank, breadth = "choice_position", 2, 0
    methods = ("shuffle", *BY_ITEMS)

    def __init__(self) -> None:
        super().__init__(_habit)

    def skipped(self, task: Task, settings: Settings) -> Skip | None:
        if task.always_right is None:
            return None
        why = (
            f"The column {task.examined.columns[task.always_right]!r} always holds the right "
            "option, so the order is only how they are stored."
        )
        return does_not_apply(why, "Shuffle the options before you show them to a model.")

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        return Cue(self.views(run)[0], OptionPlace, {"shuffle": lambda _: Rewrite(shuffles=True)})

    def views(self, run: Run) -> list[View]:
        name, read = "the places of the options", ("choices",)
        return [
            View(self.name, name, "shortcut", _REMEDY, "logistic", read, _places, per_option=True)
        ]


def _places(rows: pa.Table) -> np.ndarray:
    counts = each_option(values_in(rows))[1]
    places = places_of(counts)
    is_last = places == np.repeat(counts - 1, counts)
    return np.column_stack([places[:, None] == np.arange(_PLACES_TOLD_APART), is_last]).astype("f")


def _habit(samples: Samples) -> Trait:
    rows = counted_rows(samples)
    answers, counts = samples.labels[rows], samples.options(rows)
    assert counts is not None
    habits = {
        f"the right answer is option {name!r}": (answers == place, (counts > place) / counts)
        for place, name in enumerate(samples.classes)
    }
    if np.ptp(counts):
        habits["the right answer is the last option"] = answers == counts - 1, 1 / counts
    return habit_of("its place", habits, samples, rows)
