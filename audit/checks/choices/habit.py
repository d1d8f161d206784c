"""What the checks of an option's length and place share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from audit.checks.base import BY_ITEMS, Check, Pending, Raised, Result, judging, told_first
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.finding import Finding
from audit.findings.pointers import Pointers
from audit.findings.probing import weigh_views
from audit.findings.tallies import Tally, count, in_each_split
from audit.findings.traits import Trait, as_sentence, item_trait
from audit.learning.run import Run
from audit.settings import Settings


class HabitCheck(Check):
    """A habit of the right option, which is counted once for the summary and the headline."""

    methods = BY_ITEMS

    def __init__(self, habit: Callable[[Samples], Trait]) -> None:
        self._habit = habit

    def applies(self, task: Task, settings: Settings) -> bool:
        return task.has_options

    def measure(self, run: Run) -> Pending:
        def finish(findings: list[Finding]) -> Result:
            return Result(told_first(findings, lambda: as_sentence(self._counted(run))))

        return judging(weigh_views(run, self.views(run)), finish)

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        return self._counted(found.run)

    def _counted(self, run: Run) -> Trait:
        return run.shared(self.name, partial(run.executor.call, self._habit, run.samples))


def habit_of(
    cue: str, habits: dict[str, tuple[np.ndarray, np.ndarray]], samples: Samples, rows: np.ndarray
) -> Trait:
    """The one that is furthest above chance. Each has its items, and the chance in each item."""
    training = samples.folds[rows] >= 0
    holds = max(habits, key=lambda one: np.subtract(*habits[one], dtype=float)[training].mean())
    has, chance = habits[holds]
    tally = Tally.of(rows, has, has, ~has & (chance > 0))
    trait = item_trait(cue, holds, count(has[training]), chance[training].mean(), tally)
    return replace(trait, told=in_each_split(samples, rows, has, [np.ones_like(has)], "items"))
