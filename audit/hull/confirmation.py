"""Tests a chosen hull on untouched rows: keep it, remove it, and compare with controls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.findings.finding import STATUSES, Figure, Finding, Status, capped, worst
from audit.findings.judge import MAX_CLASSES_SHOWN
from audit.findings.scoring import NO_ANSWER, Score, holm, paired_p_value, score, score_classes
from audit.hull.choice import Choice, usable
from audit.hull.masks import displace, real_units, unit_counts
from audit.hull.panel import Panel, Rows
from audit.settings import Thresholds

WHOLE = "whole input"
KEPT = "hull kept"
KEPT_DISPLACED = "displaced hull kept"
KEPT_SWAPPED = "hull kept, filled from another class"
REMOVED = "hull removed"
REMOVED_DISPLACED = "displaced hull removed"

Predictions = dict[str, np.ndarray]

# Some class of honest data often has one telling detail. A mark on one class must do better:
# name the class nearly always, and take most of its recall along when it is removed.
_CLASS_STRENGTH = 0.7
_CLASS_LOSS = 0.5


@dataclass(frozen=True)
class Claim:
    """What a confirmed hull would mean for this modality and intent."""

    ceiling: Status
    extent: float | None  # the label is meant to need more than this share of the units
    units: str
    remedy: str


def intervene(
    panel: Panel, rows: Rows, hulls: np.ndarray, choice: Choice, seed: int
) -> Predictions:
    models, everything = list(choice.methods), real_units(rows.shapes)
    moved = displace(hulls, rows.shapes, seed)
    answered = usable(hulls, rows, choice.extent)

    def keep(mask: np.ndarray, donors: np.ndarray | None = None) -> np.ndarray:
        return np.where(answered, panel.predict(rows, models, mask, donors), NO_ANSWER)

    return {
        WHOLE: panel.predict(rows, models, everything),
        KEPT: keep(hulls),
        KEPT_DISPLACED: keep(moved),
        KEPT_SWAPPED: keep(hulls, rows.donors(seed)),
        REMOVED: panel.predict(rows, models, everything & ~hulls),
        REMOVED_DISPLACED: panel.predict(rows, models, everything & ~moved),
    }


def condition_scores(rows: Rows, predictions: Predictions) -> list[Figure]:
    return [
        Figure.of(name, score(rows.labels, one, rows.groups)) for name, one in predictions.items()
    ]


def confirm(
    rows: Rows,
    hulls: np.ndarray,
    predictions: Predictions,
    choice: Choice,
    claim: Claim,
    classes: Sequence[str],
    thresholds: Thresholds,
) -> tuple[Finding, bool]:
    """The hull's finding, and whether it was confirmed overall or for some class."""
    scores = score_classes(rows.labels, predictions[KEPT], rows.groups, classes)
    kept = scores.overall
    members = [rows.labels == classes.index(name) for name in scores.per_class]
    p_values = holm(
        np.array(
            [
                max(one.p_value, _p_against_controls(rows, predictions, at))
                for one, at in zip(
                    [kept, *scores.per_class.values()],
                    [np.ones(len(hulls), dtype=bool), *members],
                    strict=True,
                )
            ]
        )
    )
    confirmed = p_values < thresholds.alpha
    too_large = claim.extent is not None and choice.extent is None
    ceiling = "clear" if too_large else claim.ceiling

    figures = []
    for (name, one), at, passed in zip(
        scores.per_class.items(), members, confirmed[1:], strict=True
    ):
        marked = passed and _is_marked(
            one, rows.labels[at], {k: v[at] for k, v in predictions.items()}
        )
        figures.append(Figure.of(name, one, capped("shortcut", ceiling) if marked else None))
    figures.sort(key=lambda one: (STATUSES.index(one.status or "clear"), -one.strength))

    accuracies = {one.name: one.accuracy for one in condition_scores(rows, predictions)}
    control = max(kept.chance, accuracies[KEPT_DISPLACED], accuracies[KEPT_SWAPPED])
    overall = _status(kept, control, confirmed[0], claim.extent is not None, thresholds)
    status = capped(worst([overall, *(one.status for one in figures if one.status)]), ceiling)

    sizes = hulls.sum(axis=-1)
    share = (sizes / np.maximum(unit_counts(rows.shapes), 1)).mean()
    summary = (
        f"What {len(choice.methods)} different models agree on averages {sizes.mean():.1f} "
        f"{claim.units} a sample ({share:.1%}). Kept alone it gives {kept.accuracy:.1%} balanced "
        f"accuracy, where chance is {kept.chance:.1%}; removing it takes the models from "
        f"{accuracies[WHOLE]:.1%} to {accuracies[REMOVED]:.1%}. "
    )
    if status in ("shortcut", "suspect") and status != capped(overall, ceiling):
        summary += f"It gives away the class {figures[0].name!r} ({figures[0].accuracy:.1%})."
    else:
        summary += _meaning(status, bool(confirmed[0]), too_large, claim)
    next_steps = {"clear": "", "inconclusive": "Add rows, or raise hull.rows."}
    finding = Finding(
        id="hull",
        check="hull",
        status=status,
        summary=summary,
        next_step=next_steps.get(status, claim.remedy),
        view="the hull alone",
        accuracy=kept.accuracy,
        interval=kept.interval,
        chance=kept.chance,
        strength=kept.strength,
        p_value=p_values[0],
        rows=kept.rows,
        classes=figures[:MAX_CLASSES_SHOWN],
    )
    return finding, bool(confirmed.any())


def _p_against_controls(rows: Rows, predictions: Predictions, members: np.ndarray) -> float:
    """All three comparisons must hold, so the largest p-value stands for them."""
    labels = rows.labels[members]
    weights = 1 / np.bincount(labels)[labels]
    hits = {name: weights * (one[members] == labels) for name, one in predictions.items()}
    pairs = [(KEPT, KEPT_DISPLACED), (KEPT, KEPT_SWAPPED), (REMOVED_DISPLACED, REMOVED)]
    return max(
        paired_p_value(hits[more] - hits[less], rows.groups[members]) for more, less in pairs
    )


def _is_marked(kept: Score, labels: np.ndarray, predictions: Predictions) -> bool:
    recall = {name: (one == labels).mean() for name, one in predictions.items()}
    net = kept.strength_interval[0] - max(recall[KEPT_SWAPPED], recall[KEPT_DISPLACED])
    return net >= _CLASS_STRENGTH and recall[REMOVED] <= _CLASS_LOSS * recall[REMOVED_DISPLACED]


def _status(
    kept: Score, control: float, confirmed: bool, local: bool, thresholds: Thresholds
) -> Status:
    # A few well-chosen pixels of an honest object also say something, so the bar is higher.
    suspect = thresholds.local_suspect if local else thresholds.suspect
    shortcut = thresholds.local_shortcut if local else thresholds.shortcut
    leak = kept.strength_of(control)
    if kept.strength_interval[1] - leak < suspect:
        return "clear"
    if not confirmed:
        return "inconclusive"
    return "shortcut" if kept.strength - leak >= shortcut else "suspect"


def _meaning(status: Status, confirmed: bool, too_large: bool, claim: Claim) -> str:
    if too_large:
        return f"No hull within {claim.extent:.0%} of the {claim.units} was enough."
    if not confirmed:
        return "It does not clearly beat the control masks, so it is not confirmed."
    if status == "clear":
        return (
            "The intent allows this." if claim.ceiling == "clear" else "That is too weak to count."
        )
    if status == "suspect":
        return "It beats the control masks, but may be a legitimate part of the task."
    return "It beats the control masks, and the intent says that so little should not be enough."
