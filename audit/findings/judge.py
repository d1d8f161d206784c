"""From measured views to findings: statuses under the intent, shares, and plain words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from audit.findings.finding import MAX_CLASSES_SHOWN, Figure, Finding, scored, what_is_scarce
from audit.findings.views import Measurement, View
from audit.settings import Settings
from audit.stats.decide import (
    BACKGROUND_ACCURACY,
    OPEN,
    STATUSES,
    Decided,
    Decisions,
    Estimate,
    Status,
    bars_of,
    ceiling_of,
    worst,
)
from audit.stats.scoring import Score, Scores

Measured = tuple[View, Measurement]


@dataclass(frozen=True, eq=False)
class Weighed:
    """A measured view, as the estimates that decide its status."""

    view: View
    measurement: Measurement
    overall: Estimate
    classes: dict[str, Estimate]  # each against the rest; they can raise the status, not lower it


@dataclass(frozen=True, eq=False)
class _Judged(Weighed):
    decided: Decided  # overall
    figures: list[Figure]  # of the classes, the worst first

    @property
    def status(self) -> Status:
        return worst([self.decided.status, *(one.status for one in self.figures if one.status)])


def weigh(view: View, measured: Measurement, settings: Settings) -> Weighed:
    if _may_be_object(measured):
        view = replace(view, ceiling="suspect", statistic="of the subject")
    if view.check in settings.intent.rule_out:
        view = replace(view, statistic=None)
    scores, ceiling = measured.held_out, ceiling_of(view.check, view.ceiling, settings.intent)
    strengths = [one.strength for one in scores.per_class.values()]
    bars, for_classes = bars_of(view.statistic, ceiling, settings.thresholds, strengths)
    exact = Estimate(0, (0, 0), 1, None, bars)
    classes = {name: Estimate.of(one, for_classes) for name, one in scores.per_class.items()}
    return Weighed(
        view, measured, exact if measured.constant else Estimate.of(scores.overall, bars), classes
    )


def estimates_of(weighed: Iterable[Weighed]) -> list[Estimate]:
    return [estimate for one in weighed for estimate in (one.overall, *one.classes.values())]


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
    learned = [pair for pair in candidates if pair[1].p_value * len(candidates) < alpha / 5]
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
        figures = class_figures(one.measurement.held_out, one.classes, decisions)
        judged = _Judged(**vars(one), decided=decisions[one.overall], figures=figures)
        by_id.setdefault(one.view.id, []).append(judged)
    asides = [name for name in by_id if all(one.view.aside for one in by_id[name])]
    findings = {name: _finding(views) for name, views in by_id.items()}
    for name in asides:
        if findings[name].status not in OPEN:
            (judged,), quiet = by_id[name], findings.pop(name)
            figure = Figure.of(judged.view.name, judged.measurement.held_out.overall, quiet.status)
            if quiet.check in findings:
                findings[quiet.check].other_views.append(figure)
    return list(findings.values())


def _may_be_object(measurement: Measurement) -> bool:
    apart = measurement.apart_from_interior
    return apart is not None and apart < BACKGROUND_ACCURACY


def _finding(views: list[_Judged]) -> Finding:
    shown = min(
        views,
        key=lambda one: (one.view.aside and one.status not in OPEN, STATUSES.index(one.status)),
    )
    score = shown.measurement.held_out.overall
    next_steps = {
        "shortcut": shown.view.remedy,
        "suspect": f"Decide whether the label may depend on this. If so, add "
        f"{shown.view.check!r} to intent.allow. Otherwise: {shown.view.remedy}",
        "inconclusive": what_is_scarce(score)[1],
    }
    return Finding(
        id=shown.view.id,
        check=shown.view.check,
        status=shown.status,
        summary=" ".join(filter(None, [_result(shown), _caveat(shown), *_gaps(shown)])),
        next_step=next_steps.get(shown.status, ""),
        view=shown.view.name,
        ruled_out=_ruled_out(shown, views),
        **scored(score, shown.decided.p_value),
        classes=shown.figures[:MAX_CLASSES_SHOWN],
        splits=[Figure.of(*split) for split in shown.measurement.supplied.items()],
        other_views=[
            Figure.of(other.view.name, other.measurement.held_out.overall, other.status)
            for other in views
            if other is not shown
        ],
        medians=shown.measurement.medians,
    )


def _ruled_out(shown: _Judged, views: list[_Judged]) -> float | None:
    """Every view that counts must be bounded."""
    undecided = [one for one in views if one.status == "inconclusive" and not one.view.aside]
    bounds = [one.decided.ruled_out for one in undecided]
    return max(filter(None, bounds)) if shown in undecided and all(bounds) else None


def _result(judged: _Judged) -> str:
    score, name = judged.measurement.held_out.overall, judged.view.name
    if judged.measurement.constant:
        return f"No training row differs from another in {name}."
    balanced = "" if judged.view.per_option else "balanced "
    figures = f"{score.accuracy:.1%} {balanced}accuracy, where chance is {score.chance:.1%}"
    if judged.status == "inconclusive" and (bound := judged.decided.ruled_out):
        most = score.chance + bound * (1 - score.chance)
        return f"A model of {name} has {figures}. More than {most:.1%} is ruled out."
    if judged.status == "inconclusive":
        return f"There are too few {what_is_scarce(score)[0]} to judge {name}: {figures}."
    if judged.status == "clear" and judged.decided.uncapped == "clear":
        if judged.view.statistic and score.strength_interval[0] > 0:
            return f"The classes differ in {name} no more than honest ones do: {figures}."
        return f"Little or nothing can be read from {name}: {figures}."
    if judged.status != judged.decided.status:
        best = judged.figures[0]
        return (
            f"The class {best.name!r} can be told from the rest by {name}, with "
            f"{best.accuracy:.1%} balanced accuracy. Over all classes: {figures}."
        )
    if judged.decided.uncapped == "inconclusive":
        return f"A model of {name} has {figures}."
    if judged.view.per_option:
        return f"The right option can be picked from {name} with {figures}."
    return f"The label can be predicted from {name} with {figures}."


def _caveat(judged: _Judged) -> str:
    if judged.overall.bars.ceiling == "clear":
        return "The intent allows this." if judged.decided.uncapped != "clear" else ""
    if judged.status != "suspect":
        return ""
    if judged.overall.bars.ceiling == "shortcut":
        strong = judged.overall.effect >= judged.overall.bars.shortcut
        return "The effect is real" + (", but its size is uncertain." if strong else " but modest.")
    if _may_be_object(judged.measurement):
        return "These pixels resemble the interior, so they may show the object itself."
    return "This may be a legitimate part of the task."


def _gaps(judged: _Judged) -> list[str]:
    if judged.status not in OPEN:
        return []
    held_out, sentences = judged.measurement.held_out.overall, []
    for name, score in judged.measurement.supplied.items():
        where = f"On the supplied {name} split"
        if score.chance != held_out.chance and not judged.view.per_option:
            sentences.append(f"{where}, which lacks some classes: {score.accuracy:.1%}.")
        elif score.strength_interval[1] < held_out.strength_interval[0] / 2:
            sentences.append(
                f"{where} it falls to {score.accuracy:.1%}: the cue belongs to the training rows, "
                "and a model that uses it will fail there."
            )
        else:
            sentences.append(f"{where}: {score.accuracy:.1%}.")
    return sentences
