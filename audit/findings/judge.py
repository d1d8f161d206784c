"""From measured views to findings: statuses under the intent, shares, and plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.findings.finding import OPEN, STATUSES, Figure, Finding, Status, capped, worst
from audit.findings.views import Measurement, View
from audit.settings import Intent, Settings, Thresholds
from audit.stats.scoring import Score, holm

# How well the corners must be told from the interior to count as background.
BACKGROUND_ACCURACY = 0.85
MAX_CLASSES_SHOWN = 20

Measured = tuple[View, Measurement]


@dataclass(frozen=True)
class _Judged:
    view: View
    measurement: Measurement
    ceiling: Status
    overall: Status  # before the classes and the ceiling
    status: Status
    p_value: float
    classes: list[Figure]


def ceiling_of(check: str, default: Status, intent: Intent) -> Status:
    if check in intent.allow:
        return "clear"
    return "shortcut" if check in intent.rule_out else default


def status_of(score: Score, p_value: float, thresholds: Thresholds) -> Status:
    if score.strength_interval[1] < thresholds.suspect:
        return "clear"
    if p_value >= thresholds.alpha:
        return "inconclusive"
    return "shortcut" if score.strength >= thresholds.shortcut else "suspect"


def class_status(score: Score, p_value: float, thresholds: Thresholds) -> Status | None:
    """The best of many classes is flattered by luck, so its interval's low end decides."""
    low = score.strength_interval[0]
    if p_value >= thresholds.alpha or low < thresholds.suspect:
        return None
    return "shortcut" if low >= thresholds.shortcut else "suspect"


def reference_of(candidates: Sequence[tuple[str, Score]], alpha: float) -> Figure | None:
    """The best model of the full input, of those that clearly beat chance."""
    learned = [pair for pair in candidates if pair[1].p_value * len(candidates) < alpha / 5]
    return Figure.of(*max(learned, key=lambda pair: pair[1].accuracy)) if learned else None


def with_share(finding: Finding, reference: Figure | None) -> Finding:
    if reference is None or finding.strength is None:
        return finding
    share = finding.strength / reference.strength
    return finding.model_copy(update={"share": share, "share_of": reference.name})


Estimate = Measured
Decisions = dict[int, _Judged]


def decide(measured: Sequence[Measured], settings: Settings) -> Decisions:
    """Holm's correction spans every view and class."""
    tests = [[m.held_out.overall, *m.held_out.per_class.values()] for _, m in measured]
    adjusted = holm(np.array([test.p_value for family in tests for test in family]))
    families = np.split(adjusted, np.cumsum([len(family) for family in tests])[:-1])
    return {id(m): _judge(v, m, p, settings) for (v, m), p in zip(measured, families, strict=True)}


def judge(measured: Sequence[Measured], settings: Settings) -> list[Finding]:
    return findings_of(measured, decide(measured, settings))


def findings_of(measured: Sequence[Measured], decisions: Decisions) -> list[Finding]:
    """One for each id."""
    by_id: dict[str, list[_Judged]] = {}
    for view, measurement in measured:
        by_id.setdefault(view.id, []).append(decisions[id(measurement)])
    asides = [name for name in by_id if by_id[name][0].view.aside]
    findings = {name: _finding(views) for name, views in by_id.items()}
    for name in asides:
        if findings[name].status not in OPEN:
            (judged,), quiet = by_id[name], findings.pop(name)
            figure = Figure.of(judged.view.name, judged.measurement.held_out.overall, quiet.status)
            if quiet.check in findings:
                findings[quiet.check].other_views.append(figure)
    return list(findings.values())


def _judge(view: View, measured: Measurement, p_values: np.ndarray, settings: Settings) -> _Judged:
    default = "suspect" if _may_be_object(measured) else view.ceiling
    ceiling = ceiling_of(view.check, default, settings.intent)
    thresholds = for_classes = settings.thresholds
    classes = []
    if view.often_honest and ceiling != "shortcut":
        thresholds = thresholds.model_copy(update={"suspect": thresholds.statistics})
        # Some class always stands out more than the mean does.
        for_classes = thresholds.model_copy(update={"suspect": 1.5 * thresholds.statistics})
    for (name, score), p_value in zip(
        measured.held_out.per_class.items(), p_values[1:], strict=True
    ):
        status = class_status(score, p_value, for_classes)
        classes.append(Figure.of(name, score, status and capped(status, ceiling)))
    classes.sort(key=lambda figure: (STATUSES.index(figure.status or "clear"), -figure.strength))
    overall = status_of(measured.held_out.overall, p_values[0], thresholds)
    if thresholds is not settings.thresholds and overall in ("shortcut", "suspect"):
        # Differing from chance is expected here, so the estimate itself must reach the bar.
        reached = measured.held_out.overall.strength >= thresholds.suspect
        overall = overall if reached else "inconclusive"
    if measured.constant:
        overall = "clear"
    status = capped(worst([overall, *(one.status for one in classes if one.status)]), ceiling)
    return _Judged(view, measured, ceiling, overall, status, float(p_values[0]), classes)


def _may_be_object(measurement: Measurement) -> bool:
    apart = measurement.apart_from_interior
    return apart is not None and apart < BACKGROUND_ACCURACY


def _finding(views: list[_Judged]) -> Finding:
    shown = min(views, key=lambda judged: STATUSES.index(judged.status))
    score = shown.measurement.held_out.overall
    next_steps = {
        "shortcut": shown.view.remedy,
        "suspect": f"Decide whether the label may depend on this. If so, add "
        f"{shown.view.check!r} to intent.allow. Otherwise: {shown.view.remedy}",
        "inconclusive": "Add rows, above all to the smallest classes.",
    }
    return Finding(
        id=shown.view.id,
        check=shown.view.check,
        status=shown.status,
        summary=" ".join(filter(None, [_result(shown), _caveat(shown), *_gaps(shown)])),
        next_step=next_steps.get(shown.status, ""),
        view=shown.view.name,
        accuracy=score.accuracy,
        interval=score.interval,
        chance=score.chance,
        strength=score.strength,
        p_value=shown.p_value,
        rows=score.rows,
        classes=shown.classes[:MAX_CLASSES_SHOWN],
        splits=[Figure.of(*split) for split in shown.measurement.supplied.items()],
        other_views=[
            Figure.of(other.view.name, other.measurement.held_out.overall, other.status)
            for other in views
            if other is not shown
        ],
        medians=shown.measurement.medians,
    )


def _result(judged: _Judged) -> str:
    score, name = judged.measurement.held_out.overall, judged.view.name
    if judged.measurement.constant:
        return f"No training row differs from another in {name}."
    figures = f"{score.accuracy:.1%} balanced accuracy, where chance is {score.chance:.1%}"
    if judged.status == "inconclusive":
        return f"There are too few rows to judge {name}: {figures}."
    if judged.status == "clear" and judged.overall == "clear":
        if judged.view.often_honest and score.strength_interval[0] > 0:
            return f"Only a little can be read from {name}, as in most honest data: {figures}."
        return f"Little or nothing can be read from {name}: {figures}."
    if judged.status not in ("clear", capped(judged.overall, judged.ceiling)):
        best = judged.classes[0]
        return (
            f"The class {best.name!r} can be told from the rest by {name}, with "
            f"{best.accuracy:.1%} balanced accuracy. Over all classes: {figures}."
        )
    if judged.overall == "inconclusive":
        return f"A model of {name} has {figures}."
    return f"The label can be predicted from {name} with {figures}."


def _caveat(judged: _Judged) -> str:
    if judged.ceiling == "clear":
        return "The intent allows this." if judged.overall != "clear" else ""
    if judged.status != "suspect":
        return ""
    if judged.ceiling == "shortcut":
        return "The effect is real but modest."
    if _may_be_object(judged.measurement):
        return "These pixels resemble the interior, so they may show the object itself."
    return "This may be a legitimate part of the task."


def _gaps(judged: _Judged) -> list[str]:
    if judged.status not in ("shortcut", "suspect"):
        return []
    held_out, sentences = judged.measurement.held_out.overall, []
    for name, score in judged.measurement.supplied.items():
        where = f"On the supplied {name} split"
        if score.chance != held_out.chance:
            sentences.append(f"{where}, which lacks some classes: {score.accuracy:.1%}.")
        elif score.strength_interval[1] < held_out.strength_interval[0] / 2:
            sentences.append(
                f"{where} it falls to {score.accuracy:.1%}: the cue belongs to the training rows, "
                "and a model that uses it will fail there."
            )
        else:
            sentences.append(f"{where}: {score.accuracy:.1%}.")
    return sentences
