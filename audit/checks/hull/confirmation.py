"""Tests a chosen hull on untouched rows: keep it, remove it, and compare with controls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.checks.hull.choice import CLASS_STRENGTH, Choice, usable
from audit.findings.finding import Figure, Finding, Status, capped, worst
from audit.findings.judge import MAX_CLASSES_SHOWN
from audit.learning.masks import displace, real_units, unit_counts
from audit.learning.panel import Panel, Rows
from audit.settings import Thresholds
from audit.stats.scoring import NO_ANSWER, Score, holm, paired_p_value, score, score_classes

WHOLE = "whole input"
KEPT = "hull kept"
KEPT_DISPLACED = "displaced hull kept"
KEPT_SWAPPED = "hull kept, filled from another class"
KEPT_RIVAL = "hull for a wrong class kept: that class is named"
REMOVED = "hull removed"
REMOVED_DISPLACED = "displaced hull removed"

# A row's evidence is local when some model has this share of it within the intent's extent.
MAIN_EVIDENCE = 0.6
# Where evidence is not local, a detail of an honest object can still settle a choice between a
# few classes. Only among this many is that alone enough for `shortcut`.
_MANY_CLASSES = 5

# A marked class must lose this much of its recall when the hull is removed.
_CLASS_LOSS = 0.5


@dataclass(frozen=True)
class Claim:
    """What a confirmed hull would mean for this modality and intent."""

    ceiling: Status
    extent: float | None  # the label is meant to need more than this share of the units
    units: str
    remedy: str


@dataclass(frozen=True)
class Responses:
    """What the models make of each row, under each condition."""

    predicted: dict[str, np.ndarray]
    belief: dict[str, np.ndarray]  # in the true label


def intervene(
    panel: Panel,
    rows: Rows,
    hulls: np.ndarray,
    rival_hulls: np.ndarray | None,
    choice: Choice,
    seed: int,
) -> Responses:
    """`rival_hulls` were sought for the class of each row's donor."""
    models, everything = list(choice.methods), real_units(rows.shapes)
    moved, donors = displace(hulls, rows.shapes, seed), rows.donors(seed)
    probabilities = {
        WHOLE: panel.predict(rows, models, everything),
        KEPT: panel.predict(rows, models, hulls),
        KEPT_DISPLACED: panel.predict(rows, models, moved),
        KEPT_SWAPPED: panel.predict(rows, models, hulls, donors),
        REMOVED: panel.predict(rows, models, everything & ~hulls),
        REMOVED_DISPLACED: panel.predict(rows, models, everything & ~moved),
    }
    predicted = {name: one.argmax(axis=1) for name, one in probabilities.items()}
    for name in (KEPT, KEPT_DISPLACED, KEPT_SWAPPED):
        predicted[name][~usable(hulls, rows, choice.extent)] = NO_ANSWER
    if rival_hulls is not None:
        # Units picked to suit a class can make an honest sample argue for any class.
        fooled = panel.predict(rows, models, rival_hulls).argmax(axis=1) == rows.labels[donors]
        fooled &= usable(rival_hulls, rows, choice.extent)
        predicted[KEPT_RIVAL] = np.where(fooled, rows.labels, NO_ANSWER)
    return Responses(predicted, {name: rows.belief(one) for name, one in probabilities.items()})


def condition_scores(rows: Rows, responses: Responses) -> list[Figure]:
    predicted = responses.predicted
    return [Figure.of(name, score(rows.labels, predicted[name], rows.groups)) for name in predicted]


def confirm(
    rows: Rows,
    hulls: np.ndarray,
    local: np.ndarray,
    responses: Responses,
    choice: Choice,
    claim: Claim,
    classes: Sequence[str],
    thresholds: Thresholds,
) -> tuple[Finding, bool]:
    """The hull's finding, and whether it was confirmed overall or as a mark on some class.

    `local` says for each row whether its evidence is local.
    """
    scores = score_classes(
        rows.labels, responses.predicted[KEPT], rows.groups, classes, always=True
    )
    kept, everyone = scores.overall, np.ones(len(hulls), dtype=bool)
    members = {name: rows.labels == classes.index(name) for name in scores.per_class}
    tests = [(kept, everyone), *((one, members[name]) for name, one in scores.per_class.items())]
    against_controls = [_p_against_controls(rows, responses, at, local) for _, at in tests]
    p_values = holm(np.maximum([one.p_value for one, _ in tests], against_controls))
    confirmed = p_values < thresholds.alpha

    accuracies = {one.name: one.accuracy for one in condition_scores(rows, responses)}
    control = max(kept.chance, *(accuracies[name] for name in _controls(responses, local)))
    overall = _status(kept, control, confirmed[0], claim.extent is not None, thresholds)
    if claim.extent is not None and not _mostly(local) and kept.chance > 1 / _MANY_CLASSES:
        overall = capped(overall, "suspect")
    too_large = claim.extent is not None and choice.extent is None
    ceiling = "clear" if too_large else claim.ceiling
    figures = []
    for (name, one), passed in zip(scores.per_class.items(), confirmed[1:], strict=True):
        own = members[name]
        marked = (
            overall != "shortcut"
            and passed
            and _mostly(local[own])
            and _is_marked(one, rows, responses, own)
        )
        figures.append(Figure.of(name, one, capped("shortcut", ceiling) if marked else None))
    figures.sort(key=lambda one: (one.status is None, -one.strength))
    status = capped(worst([overall, *(one.status for one in figures if one.status)]), ceiling)

    if status in ("shortcut", "suspect") and status != capped(overall, ceiling):
        meaning = f"It gives away the class {figures[0].name!r} ({figures[0].accuracy:.1%})."
    else:
        meaning = _meaning(status, bool(confirmed[0]), too_large, claim)
    sizes = hulls.sum(axis=-1)
    share = (sizes / np.maximum(unit_counts(rows.shapes), 1)).mean()
    next_steps = {"clear": "", "inconclusive": "Add rows, or raise hull.rows."}
    finding = Finding(
        id="hull",
        check="hull",
        status=status,
        summary=f"{len(choice.methods)} different models agree on {sizes.mean():.1f} {claim.units} "
        f"a sample ({share:.1%}). Those alone give {kept.accuracy:.1%} balanced accuracy, where "
        f"chance is {kept.chance:.1%}; without them the models go from {accuracies[WHOLE]:.1%} to "
        f"{accuracies[REMOVED]:.1%}. {meaning}",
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
    return finding, bool(confirmed[0]) or any(one.status for one in figures)


def _mostly(flags: np.ndarray) -> bool:
    return bool(flags.mean() >= 0.5)


def _controls(responses: Responses, local: np.ndarray) -> list[str]:
    """Evidence that is local leaves little to pick from, so it needs no rival."""
    picked = KEPT_RIVAL in responses.predicted and not _mostly(local)
    return [KEPT_DISPLACED, KEPT_SWAPPED] + [KEPT_RIVAL] * picked


def _p_against_controls(
    rows: Rows, responses: Responses, members: np.ndarray, local: np.ndarray
) -> float:
    """Every comparison must hold, so the largest p-value stands for them."""
    hits = {name: (one == rows.labels).astype(float) for name, one in responses.predicted.items()}
    gains = [hits[KEPT] - hits[control] for control in _controls(responses, local[members])]
    # Models that also learned the object stay right without the cue, but grow less sure.
    gains.append(np.sign(responses.belief[REMOVED_DISPLACED] - responses.belief[REMOVED]))
    weights = 1 / np.bincount(rows.labels)[rows.labels]
    return max(paired_p_value((weights * gain)[members], rows.groups[members]) for gain in gains)


def _is_marked(kept: Score, rows: Rows, responses: Responses, members: np.ndarray) -> bool:
    recall = {
        name: (one == rows.labels)[members].mean() for name, one in responses.predicted.items()
    }
    net = kept.strength_interval[0] - max(recall[KEPT_SWAPPED], recall[KEPT_DISPLACED])
    return net >= CLASS_STRENGTH and recall[REMOVED] <= _CLASS_LOSS * recall[REMOVED_DISPLACED]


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
