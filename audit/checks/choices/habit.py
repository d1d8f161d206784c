"""What the checks of an option's length and place share."""

from collections.abc import Callable
from functools import partial

from audit.checks.base import BY_ITEMS, Check, Pending, Raised, Result, judging, told_first
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.finding import Finding
from audit.findings.pointers import Pointers
from audit.findings.probing import weigh_views
from audit.findings.traits import Trait, as_sentence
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
