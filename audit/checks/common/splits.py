"""What tells a supplied split from the training rows, and words that hold only in training."""

from dataclasses import replace
from functools import partial

import numpy as np

from audit.checks.base import Check, Pending, Raised, Result, pointers_in
from audit.checks.text.tokens import token_view
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.finding import Figure, Finding, scored
from audit.findings.judge import Weighed, estimates_of, findings_of
from audit.findings.pointers import Pointers
from audit.findings.probing import evidence_of_view, measure_views, weigh_views
from audit.findings.traits import Trait
from audit.findings.values import trait_of
from audit.findings.views import View
from audit.learning.run import Run
from audit.settings import Settings
from audit.stats.decide import OPEN, Decided, Decisions, Estimate, bars_of, ceiling_of
from audit.stats.intervals import Z
from audit.stats.scoring import Score
from audit.storage import Location

LEAST_ROWS = 60  # of a split, to look at it alone
WORDS = "splits:words"
_MOST_ROWS = 1000
_REMEDY = (
    "If the splits are not meant to differ, pool the rows and deal them again. A score there "
    "also measures how a model copes with the difference."
)


class Splits(Check):
    name, methods, breadth, in_each_split = "splits", (), 6, False
    reads_labels = False

    def __init__(self, *looking: Check) -> None:
        self._looking = looking

    def applies(self, task: Task, settings: Settings) -> bool:
        return not task.has_options

    def measure(self, run: Run) -> Pending:
        splits = [name for name in ("validation", "test") if name in run.dataset.roles]
        checks = [one for one in self._looking if one.applies(run.task, run.settings)]
        views = [view for check in checks for view in check.views(run) if view.features]
        weighed, looks = [], dict[str, tuple[View, str]]()
        for split in splits:
            if sides := _sides(run, split):
                own = [_telling(view, split) for view in views]
                weighed += weigh_views(sides, own)
                looks |= {one.name: (view, split) for one, view in zip(own, views, strict=True)}
        drops = _drops(run) if splits else []

        def describe(decisions: Decisions) -> Result:
            findings = [
                _told(one, *looks[str(one.view)]) for one in findings_of(weighed, decisions)
            ]
            worst = max(drops, key=lambda one: one[0].effect, default=None)
            if worst and decisions[worst[0]].status in OPEN:
                findings.append(_fallen(decisions[worst[0]], *worst[1:]))
            return Result(findings, looks)

        return Pending([*estimates_of(weighed), *(one[0] for one in drops)], describe)

    def pointers(self, found: Raised) -> Pointers | None:
        if found.finding.id != WORDS:
            return None
        return pointers_in(found.run, evidence_of_view(found.run, token_view(found.run)))

    def trait(self, found: Raised, pointers: Pointers | None) -> Trait | None:
        run, finding = found.run, found.finding
        if finding.id == WORDS:
            return None
        weighed: Weighed = run.weighed[finding.id, finding.view or ""]
        view = found.result.detail[finding.view][0]
        trait = run.executor.call(_trait, view, weighed, run.samples, run.settings.report.private)
        fact = trait.fact.replace(f"the class {trait.label!r}", f"the {trait.label} rows")
        return replace(trait, cue="", fact=f"The splits differ in {trait.cue}: {fact}")

    def lies_on(self, found: Raised) -> str | None:
        """The check whose view tells the splits apart."""
        look = found.result.detail.get(found.finding.view)
        return look[0].id if look else None


def _telling(view: View, split: str) -> View:
    own = {"ceiling": "suspect", "kind": "detail", "base": None, "interior": None, "aside": False}
    name = f"{view.name}, between the training and {split} rows"
    return replace(view, id="splits", name=name, remedy=_REMEDY, **own)  # type: ignore[arg-type]


def _trait(view: View, weighed: Weighed, whole: Samples, private: bool) -> Trait:
    assert weighed.evidence
    samples = weighed.evidence.samples
    trait = trait_of(view, samples, weighed.evidence.pointers(samples), private)
    if len(samples.labels) < len(whole.training_rows()) + len(whole.supplied()[samples.classes[1]]):
        trait = replace(trait, fact=f"{trait.fact}, in a sample with the same mix of classes")
    return trait.among(samples.rows_in(whole))


def _told(finding: Finding, view: View, split: str) -> Finding:
    """The label of these views is the split."""
    name, between = view.name, f"the training and {split} rows"
    figures = f"{finding.accuracy or 0:.1%} balanced accuracy, where chance is 50.0%"
    summaries = {
        "clear": f"Little tells {between} apart.",
        "inconclusive": f"There are too few rows to compare {between} in {name}: {figures}.",
    }
    summary = summaries.get(finding.status, f"One can tell {between} apart by {name}: {figures}.")
    return finding.model_copy(update={"summary": summary, "smallest_cue": None, "added": None})


def _sides(run: Run, split: str) -> Run | None:
    """Its classes are the training rows and that split, with the same mix of labels in both."""
    stage = run.stage("sides", 1, bool, split)
    index = stage.folder / "index.parquet"
    if not stage.once(
        partial(run.executor.call, _write, run.samples, split, run.settings.seed, index)
    ):
        return None
    samples = replace(run.samples, index_file=index, classes=("training", split))
    return replace(run, samples=samples, samples_key=stage.key)


def _write(samples: Samples, split: str, seed: int, file: Location) -> bool:
    training, own = samples.training_rows(), samples.supplied()[split]
    own, rows = samples.balanced(own, _MOST_ROWS, seed), []
    for label in np.unique(samples.labels[own]):
        sides = [one[samples.labels[one] == label] for one in (training, own)]
        rows += [samples.balanced(one, min(map(len, sides)), seed) for one in sides]
    if len(chosen := np.sort(np.concatenate(rows))) < 2 * LEAST_ROWS:
        return False
    samples.write_rows(chosen, file, **samples.dealt(chosen, 1 * (samples.folds[chosen] < 0), seed))
    return True


def _drops(run: Run) -> list[tuple[Estimate, str, Score, Score]]:
    """How much strength the words lose in each split. Other cues are judged in training already."""
    if run.task.examined.type != "text" or (view := token_view(run)).ceiling != "clear":
        return []
    (measured,), settings = measure_views(run, [view]), run.settings
    bars = bars_of(
        "incidental", ceiling_of("splits", "suspect", settings.intent), settings.thresholds
    )
    known, drops = measured.held_out.overall, []
    for name, there in measured.supplied.items():
        if there.chance == known.chance:
            error = np.hypot(*(np.ptp(one.strength_interval) / 2 / Z for one in (known, there)))
            drop = Estimate.around(known.strength - there.strength, error, there.groups, bars.rows)
            drops.append((drop, name, known, there))
    return drops


def _fallen(decided: Decided, split: str, known: Score, there: Score) -> Finding:
    return Finding(
        id=WORDS,
        check="splits",
        status=decided.status,
        summary=f"Words that give the label in training fail in the {split} split: a model of "
        f"them falls from {known.accuracy:.1%} balanced accuracy to {there.accuracy:.1%}, where "
        f"chance is {known.chance:.1%}.",
        next_step="See the cue words. If the training rows were gathered by searching for them, "
        "add rows that use them with the other labels.",
        view="single words",
        splits=[Figure.of(split, there)],
        **scored(known, decided.p_value),
    )
