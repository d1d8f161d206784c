"""Groups, such as patients, that have rows in a supplied split and in an earlier one."""

from audit.checks.base import Check, Pending, Result
from audit.data.groups import THE_IMAGES, Crossing
from audit.findings.finding import Finding
from audit.learning.run import Run
from audit.stats.decide import OPEN, Bars, Decisions, Estimate, Status, ceiling_of


class Groups(Check):
    name, methods, reads_labels = "groups", (), False

    def measure(self, run: Run) -> Pending:
        given, estimates = run.settings.thresholds, {}
        for one in run.dataset.crossings:
            certain = not one.setting and one.origin != THE_IMAGES
            ceiling = ceiling_of(
                self.name, "shortcut" if certain else "suspect", run.settings.intent
            )
            bars = Bars(given.duplicates_suspect, given.duplicates_shortcut, ceiling)
            estimates[Estimate.counted(one.crossed / one.rows, bars)] = one

        def describe(decisions: Decisions) -> Result:
            ordered = sorted(estimates, key=lambda one: one.effect)
            findings = (_finding(estimates[one], decisions[one].status) for one in ordered)
            return Result(list({one.id: one for one in findings}.values()))  # the worst of each

        return Pending(list(estimates), describe)


def _finding(found: Crossing, status: Status) -> Finding:
    step = "Keep each group in one split, and score again."
    name, shared = "groups", f"share a group with an earlier split, by {found.origin}"
    if found.setting:
        step = f"If these are groups, such as patients, set {found.setting}. {step}"
    if found.origin == THE_IMAGES:
        name, shared = "groups:images", "are about an image that is in an earlier split too"
        step = "Keep all the rows of an image in one split, and score again."
    return Finding(
        id=name,
        check="groups",
        status=status,
        summary=f"{found.crossed:,} of {found.rows:,} {found.split} rows "
        f"({found.crossed / found.rows:.1%}) {shared}. A model can score on them by recognising "
        f"the {'group' if name == 'groups' else 'image'}.",
        next_step=step * (status in OPEN),
        view="groups that cross splits",
        strength=found.crossed / found.rows,
        rows=found.rows,
    )
