"""From measured views to findings: statuses under the intent, shares, and plain words."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audit.findings.finding import MAX_CLASSES_SHOWN, Figure, Finding, scored, what_is_scarce
from audit.findings.pointers import Stored
from audit.findings.skips import Skip
from audit.findings.views import Measurement, View
from audit.margins import STRICTER, SURE
from audit.settings import Settings
from audit.stats.decide import (
    OPEN,
    STATUSES,
    Bars,
    Decisions,
    Estimate,
    Margins,
    Status,
    bars_of,
    ceiling_of,
)
from audit.stats.gains import Effect, Effects, agreement_for
from audit.stats.intervals import Z
from audit.stats.scoring import Score, Scores

_MOST_GROWTH = 100  # beyond it, the effect lies on its margin
_BEYOND_DOUBT = 1e-6  # a p-value that passes Holm's correction in any audit


@dataclass(frozen=True, eq=False)
class Weighed:
    """A measured view, as the estimates that decide its status."""

    view: View
    measurement: Measurement
    overall: Estimate
    added: float | None = None
    # These can raise the status, but not lower it.
    classes: dict[int, Estimate] = field(default_factory=dict)  # where the cue is sure of each
    alone: "Weighed | None" = None  # the cue without its base, against higher margins
    margin_alone: float | None = None  # where it can have a base
    evidence: Stored | None = None
    base: Stored | None = None
    unread: Skip | None = None  # why it has no base
    of_a_sample: bool = False  # the data has more rows than it was scored on

    @property
    def estimates(self) -> list[Estimate]:
        return [self.overall, *self.classes.values(), *(self.alone.estimates if self.alone else ())]


def weigh(
    view: View, measured: Measurement, settings: Settings, added: Effects | Skip | None = None
) -> Weighed:
    """`added` is what it adds to its base, or why that is not known."""
    if _may_be_object(measured):
        view = replace(view, ceiling="suspect", kind="subject")
    if view.check in settings.intent.rule_out and view.kind != "stamp":
        view = replace(view, kind="ruled out")
    ceiling, alone = ceiling_of(view.check, view.ceiling, settings.intent), measured.alone
    bars = bars_of(view.kind, ceiling, settings.thresholds)
    if alone is None:
        return Weighed(view, measured, Estimate.of(measured.held_out.overall, bars.rows))
    higher = bars.alone.rows.suspect if view.base and bars.alone else None
    if measured.constant:
        nothing = Estimate(0, (-Z * alone.overall.error, 0), 1, None, bars.rows)
        return Weighed(view, measured, nothing, 0, margin_alone=higher)

    def tested(beside: Effects, margins: Margins) -> Weighed:
        classes = {
            n: _both(one, beside.sure[n], margins.sure)
            for n, one in alone.sure.items()
            if n in beside.sure and np.isfinite(margins.sure.suspect)
        }
        overall = _both(alone.overall, beside.overall, margins.rows)
        made = Weighed(view, measured, overall, beside.overall.value**2, classes, None, higher)
        return replace(made, of_a_sample=beside.of_a_sample)

    if not (added and bars.alone):
        return tested(alone, bars)
    if isinstance(added, Skip):
        return replace(tested(alone, bars.alone), added=None, unread=added)
    return replace(tested(added, bars), alone=tested(alone, bars.alone))


def _both(alone: Effect, added: Effect, bars: Bars) -> Estimate:
    """A cue must pass its margin alone, and beside its base."""
    own = [Estimate.around(one.value, one.error, one.groups, bars) for one in (alone, added)]
    weaker = max(own, key=lambda one: one.p_beyond_the_margin)
    return replace(weaker, interval=(weaker.interval[0], min(one.interval[1] for one in own)))


def may_add(alone: Weighed) -> bool:
    """Whether a base could change its status."""
    counts = alone.margin_alone and alone.overall.bars.ceiling != "clear"
    may_be_raised = any(one.interval[0] >= one.bars.suspect for one in alone.estimates)
    return bool(counts) and (may_be_raised or not alone.overall.is_within_bounds)


def needing_more_rows(weighed: Collection[Weighed]) -> list[View]:
    """Those that a sample neither cleared nor put beyond doubt.

    So a first look spends next to nothing of the error rate, and the second needs no correction.
    """
    settled = {
        (one.view.id, one.view.ceiling)
        for one in weighed
        if any(own.p_beyond_the_margin < _BEYOND_DOUBT for own in one.estimates)
    }
    return [
        one.view
        for one in weighed
        if one.of_a_sample and one.overall.bars.ceiling != "clear"
        if (one.view.id, one.view.ceiling) not in settled
        if any(own.interval[0] >= own.bars.suspect for own in one.estimates)
        or not (one.view.aside or one.overall.is_within_bounds)
    ]


def estimates_of(weighed: Iterable[Weighed]) -> list[Estimate]:
    return [estimate for one in weighed for estimate in one.estimates]


@dataclass(frozen=True, eq=False)
class _Judged:
    weighed: Weighed
    decisions: Decisions

    @property
    def deciding(self) -> Estimate:
        raised = [one for one in self.weighed.estimates if self.decisions[one].status in OPEN]
        return min(
            [self.weighed.overall, *sorted(raised, key=lambda one: -one.effect)],
            key=lambda one: STATUSES.index(self.decisions[one].status),
        )

    @property
    def status(self) -> Status:
        return self.decisions[self.deciding].status

    @property
    def is_borderline(self) -> bool:
        """Undecided on as many rows as an audit scores."""
        plenty = what_is_scarce(self.weighed.measurement.held_out.overall)[0] == "rows"
        return self.status == "inconclusive" and self.weighed.of_a_sample and plenty

    @property
    def sure(self) -> dict[str, Estimate]:
        names = self.weighed.evidence.samples.classes if self.weighed.evidence else ()
        alone = self.weighed.alone.classes if self.weighed.alone else {}
        raised = {n: one for n, one in alone.items() if self.decisions[one].status in OPEN}
        return {names[label]: one for label, one in (self.weighed.classes | raised).items()}

    @property
    def figure(self) -> Figure:
        score = self.weighed.measurement.held_out.overall
        return Figure.of(self.weighed.view.name, score, self.status)


def class_figures(
    scores: Scores, estimates: Mapping[str, Estimate], decisions: Decisions
) -> list[Figure]:
    """The worst first. Only those that are raised have a status."""
    statuses = {name: decisions[one].status for name, one in estimates.items()}
    raised = {name: status for name, status in statuses.items() if status in OPEN}
    figures = [Figure.of(name, one, raised.get(name)) for name, one in scores.per_class.items()]
    return sorted(figures, key=lambda one: (STATUSES.index(one.status or "clear"), -one.strength))


def reference_of(candidates: Sequence[tuple[str, Score]], alpha: float) -> Figure | None:
    """The best model of the full input, of those that clearly beat chance."""
    learned = [pair for pair in candidates if pair[1].p_value * len(candidates) < alpha / STRICTER]
    return Figure.of(*max(learned, key=lambda pair: pair[1].accuracy)) if learned else None


def with_share(finding: Finding, reference: Figure | None) -> Finding:
    if reference is None or finding.strength is None or finding.rate_interval:
        return finding
    share = finding.strength / reference.strength
    return finding.model_copy(update={"share": share, "share_of": reference.name})


def findings_of(weighed: Sequence[Weighed], decisions: Decisions) -> list[Finding]:
    """One for each id."""
    by_id: dict[str, list[_Judged]] = {}
    for one in weighed:
        by_id.setdefault(one.view.id, []).append(_Judged(one, decisions))
    findings = {name: _finding(views) for name, views in by_id.items()}
    for name, views in by_id.items():
        if all(one.weighed.view.aside for one in views) and findings[name].status not in OPEN:
            quiet = findings.pop(name)
            findings.get(quiet.check, quiet).other_views.append(views[0].figure)
    unread = {one.view.check: one.unread for one in weighed if one.unread}
    return [
        *findings.values(),
        *(
            skip.of(f"{check}:base")
            for check, skip in unread.items()
            if skip.kind == "could_not_run"
        ),
    ]


def _may_be_object(measurement: Measurement) -> bool:
    apart = measurement.apart_from_interior
    return apart is not None and apart < SURE


def _finding(views: list[_Judged]) -> Finding:
    shown = min(
        views,
        key=lambda one: (
            one.weighed.view.aside and one.status not in OPEN,
            STATUSES.index(one.status),
        ),
    )
    view, measured, deciding = shown.weighed.view, shown.weighed.measurement, shown.deciding
    score, decided = measured.held_out.overall, shown.decisions[deciding]
    needed, remedy = None, view.remedy
    if shown.is_borderline:
        remedy = "Judge it by its size. An audit scores no more rows, so adding some will not help."
    elif shown.status == "inconclusive":
        needed, remedy = rows_needed(score.rows, decided.growth), what_is_scarce(score)[1]
        remedy += f" About {needed:,} more rows would decide it." if needed else ""
    is_bounded = shown.status == "clear" and deciding.bars.ceiling != "clear"
    return Finding(
        id=view.id,
        check=view.check,
        status=shown.status,
        summary=" ".join(filter(None, [_result(shown), _caveat(shown), *_gaps(shown)])),
        next_step=next_step(shown.status, view.check, remedy),
        view=view.name,
        added=shown.weighed.added,
        margin=shown.weighed.overall.bars.suspect,
        ruled_out=deciding.interval[1] if is_bounded else None,
        smallest_cue=_smallest_cue(views) if is_bounded else None,
        rows_needed=needed,
        **scored(score, decided.p_value),
        classes=class_figures(measured.held_out, shown.sure, shown.decisions)[:MAX_CLASSES_SHOWN],
        splits=[Figure.of(*split) for split in measured.supplied.items()],
        other_views=[other.figure for other in views if other is not shown],
        medians=measured.medians,
    )


def next_step(status: Status, check: str, remedy: str) -> str:
    ask = f"Decide whether the label may depend on this. If so, add {check!r} to intent.allow."
    return {"suspect": f"{ask} Otherwise: {remedy}", "clear": ""}.get(status, remedy)


def rows_needed(rows: int, growth: float) -> int | None:
    more = max(growth - 1, 0.2) * rows
    return round(float(f"{more:.1g}")) if growth < _MOST_GROWTH else None


def _smallest_cue(views: list[_Judged]) -> float | None:
    """Of its first view: how often a cue must give the right class, to be raised.

    A base may see the cue too, so only the test of the cue alone can be promised.
    """
    weighed = views[0].weighed
    measured, margin = weighed.measurement, weighed.margin_alone or weighed.overall.bars.suspect
    error = measured.alone.overall.error if measured.alone else weighed.overall.error
    smallest = margin + views[0].decisions[weighed.overall].errors * error
    return agreement_for(smallest, measured.held_out.overall.chance)


def _result(judged: _Judged) -> str:
    weighed, decided = judged.weighed, judged.decisions[judged.deciding]
    score, name = weighed.measurement.held_out.overall, weighed.view.name
    if weighed.measurement.constant:
        if weighed.view.steps:
            return f"The training rows do not fall into distinct kinds by {name}."
        return f"No training row differs from another in {name}."
    balanced = "" if weighed.view.per_option else "balanced "
    figures = f"{score.accuracy:.1%} {balanced}accuracy, where chance is {score.chance:.1%}"
    if judged.is_borderline:
        return f"What can be read from {name} lies too near the margin to decide: {figures}."
    if judged.status == "inconclusive":
        return f"There are too few {what_is_scarce(score)[0]} to judge {name}: {figures}."
    if decided.uncapped == "clear":
        if weighed.view.kind not in ("ruled out", "stamp") and score.strength_interval[0] > 0:
            return f"The classes differ in {name} no more than honest ones can: {figures}."
        return f"Little or nothing can be read from {name}: {figures}."
    for label, one in judged.sure.items():
        if one is judged.deciding:
            return (
                f"About {one.effect**2:.0%} of the class {label!r} can be told for certain by "
                f"{name}. Over all classes: {figures}."
            )
    if decided.uncapped == "inconclusive":
        return f"A model of {name} has {figures}."
    if weighed.view.per_option:
        return f"The right option can be picked from {name} with {figures}."
    return f"The label can be predicted from {name} with {figures}."


def _caveat(judged: _Judged) -> str:
    weighed, deciding = judged.weighed, judged.deciding
    if deciding.bars.ceiling == "clear":
        return "The intent allows this." if judged.decisions[deciding].uncapped != "clear" else ""
    adds = ""
    if weighed.base and deciding is weighed.overall:
        adds = f"It removes {weighed.added:.0%} of the doubt that the content leaves. "
    if judged.status != "suspect":
        return adds.strip()
    if deciding.bars.ceiling == "shortcut":
        strong = deciding.effect >= deciding.bars.shortcut
        return "The effect is real" + (", but its size is uncertain." if strong else " but modest.")
    if _may_be_object(weighed.measurement):
        return f"{adds}These pixels resemble the interior, so they may show the object itself."
    return f"{adds}This may be a legitimate part of the task."


def _gaps(judged: _Judged) -> list[str]:
    if judged.status not in OPEN:
        return []
    measured, sentences = judged.weighed.measurement, []
    held_out = measured.held_out.overall
    for name, score in measured.supplied.items():
        where = f"On the supplied {name} split"
        if score.chance != held_out.chance and not judged.weighed.view.per_option:
            sentences.append(f"{where}, which lacks some classes: {score.accuracy:.1%}.")
        elif score.strength_interval[1] < held_out.strength_interval[0] / 2:
            sentences.append(
                f"{where} it falls to {score.accuracy:.1%}: the cue belongs to the training rows, "
                "and a model that uses it will fail there."
            )
        else:
            sentences.append(f"{where}: {score.accuracy:.1%}.")
    return sentences
