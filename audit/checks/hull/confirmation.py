"""Tests a chosen hull on untouched rows: keep it, remove it, and compare with controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from audit.checks.hull.choice import Choice, usable
from audit.findings.finding import Figure
from audit.learning.masks import displace, real_units, unit_counts
from audit.learning.panel import Panel, Rows
from audit.margins import LARGE, MARKED
from audit.settings import Thresholds
from audit.stats.decide import Bars, Estimate, Status, bars_of, capped
from audit.stats.intervals import Mean, signed
from audit.stats.scoring import (
    NO_ANSWER,
    Scores,
    score_classes,
)

WHOLE = "whole input"
KEPT = "hull kept"
KEPT_DISPLACED = "displaced hull kept"
KEPT_SWAPPED = "hull kept, filled from another class"
KEPT_RIVAL = "hull for a wrong class kept: that class is named"
REMOVED = "hull removed"
REMOVED_DISPLACED = "displaced hull removed"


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
    return [Figure.of(name, rows.score(predicted[name])) for name in predicted]


class Confirmation(BaseModel):
    kept: Scores
    overall: Estimate
    classes: dict[str, Estimate]  # those whose evidence is local
    told: str  # its figures in words
    too_large: bool
    local: bool  # the evidence, in the rows that chose the hull
    picked: bool  # from evidence that is spread out, and no better than an honest subject gives

    @property
    def estimates(self) -> list[Estimate]:
        return [self.overall, *self.classes.values()]

    def at_most(self, ceiling: Status) -> "Confirmation":
        def held(one: Estimate) -> Estimate:
            return replace(one, bars=replace(one.bars, ceiling=capped(one.bars.ceiling, ceiling)))

        classes = {name: held(one) for name, one in self.classes.items()}
        return self.model_copy(update={"overall": held(self.overall), "classes": classes})


def best_cases(
    panel: Panel, rows: Rows, hulls: np.ndarray, responses: Responses, choice: Choice, claim: Claim
) -> list[np.ndarray]:
    """Predictions from the hull alone, at each mass, that give it the benefit of every doubt.

    Without a hull within the extent the answer is a guess, not a mistake. But an empty hull may
    only mean noisy maps, so at the mass that suits most rows it counts as the whole input.
    """
    random = np.random.default_rng(0)
    if rows.options is None:
        guesses = random.choice(rows.classes, len(rows.labels))
    else:
        guesses = random.integers(rows.options)
    within, answers = usable(hulls, rows, claim.extent), np.tile(guesses, (len(hulls), 1))
    fullest = within.sum(axis=1).argmax()
    answers[fullest] = np.where(hulls[fullest].any(axis=-1), guesses, responses.predicted[WHOLE])
    kept = [panel.predict(rows, list(choice.methods), one).argmax(axis=1) for one in hulls]
    return list(np.where(within, kept, answers))


def confirm(
    rows: Rows,
    hulls: np.ndarray,
    responses: Responses,
    generous: Sequence[np.ndarray],
    choice: Choice,
    claim: Claim,
    classes: Sequence[str],
    thresholds: Thresholds,
) -> Confirmation:
    """An effect is what the hull gives beyond its best control, and so is its interval's low end.

    A control may itself see the cue, so the high end is that of the `generous` predictions,
    with no control taken off. Without any, nothing bounds it.
    """
    kept, *bounds = (
        score_classes(rows.labels, one, rows.groups, classes, always=True, options=rows.options)
        for one in (responses.predicted[KEPT], *generous)
    )
    hits = {name: (one == rows.labels).astype(float) for name, one in responses.predicted.items()}
    too_large, chance = claim.extent is not None and choice.extent is None, kept.overall.chance
    bars = Bars(thresholds.suspect, thresholds.shortcut, claim.ceiling)
    if claim.extent is not None:
        # A few well-chosen pixels of an honest object also say something, so the bar is higher.
        bars = bars_of("incidental", claim.ceiling, thresholds).rows
    markable = [one for one in rows.classes if choice.local.get(one)]
    lost = [one for one in markable if _is_lost(hits, rows.labels == one)]
    spread = KEPT_RIVAL in hits and not choice.local[None] and not lost
    picked = bool(generous) and spread and _is_picked(rows, responses, chance, bars.suspect)

    def estimate(label: int | None, bars: Bars) -> Estimate:
        own = np.full(len(hulls), True) if label is None else rows.labels == label
        gains = [hits[KEPT] - hits[name] for name in (KEPT_DISPLACED, KEPT_SWAPPED)]
        if KEPT_RIVAL in hits and not choice.local[label]:  # there was much to pick from
            gains += [hits[KEPT] - hits[KEPT_RIVAL], hits[REMOVED_DISPLACED] - hits[REMOVED]]
        score, *cases = (
            one.overall if label is None else one.per_class[classes[label]]
            for one in (kept, *bounds)
        )
        if label is None:
            nets = [signed(one, rows.groups, rows.strata) / max(1 - chance, 1e-9) for one in gains]
        else:
            wrongly = -1.0 * (responses.predicted[KEPT] == label)
            nets = [2 * signed(np.where(own, one, wrongly), rows.groups, own) for one in gains]
        effect, low, _ = np.min([*nets, (score.strength, *score.strength_interval)], axis=0)
        high = max((one.strength_interval[1] for one in cases), default=1.0)
        if not picked and any(one.strength_interval[0] >= bars.suspect for one in cases):
            bars = replace(bars, large=0)  # to be `clear`, the best case too must start below
        p_value = max(score.p_value, _p_against(gains, rows, responses, own))
        if label is not None and label not in lost:
            p_value = 1.0
        if too_large:  # it shows what the models need, and is no claim of a shortcut
            effect = low = 0.0
        return Estimate(effect, (low, max(high, effect)), p_value, score.groups, bars)

    marked, sizes = Bars(MARKED, MARKED, claim.ceiling), hulls.sum(axis=-1)
    share = (sizes / np.maximum(unit_counts(rows.shapes), 1)).mean()
    whole, removed = (rows.accuracy(responses.predicted[one]) for one in (WHOLE, REMOVED))
    balanced = "balanced " * (rows.options is None)
    return Confirmation(
        kept=kept,
        overall=estimate(None, bars),
        classes={classes[one]: estimate(one, marked) for one in markable},
        told=f"{len(choice.methods)} different models agree on {sizes.mean():.1f} {claim.units} "
        f"a sample ({share:.1%}). Those alone give {kept.overall.accuracy:.1%} {balanced}accuracy, "
        f"where chance is {chance:.1%}; without them the models go from {whole:.1%} to "
        f"{removed:.1%}.",
        too_large=too_large,
        local=choice.local[None],
        picked=picked,
    )


def _is_lost(hits: dict[str, np.ndarray], own: np.ndarray) -> bool:
    """Whether the models mostly fail these rows without their hulls."""
    return bool(hits[REMOVED][own].mean() <= LARGE * hits[REMOVED_DISPLACED][own].mean())


def _is_picked(rows: Rows, responses: Responses, chance: float, margin: float) -> bool:
    """The best few pixels of an honest subject tell its class too. But they hardly beat those that
    were picked for a wrong class, or the models do about as well without them."""
    own, rival, moved, without, control = (
        (rows.accuracy(responses.predicted[one]) - chance) / max(1 - chance, 1e-9)
        for one in (KEPT, KEPT_RIVAL, KEPT_DISPLACED, REMOVED, REMOVED_DISPLACED)
    )
    # A cue that is everywhere also survives the removal, but it shows through a displaced hull.
    return bool((rival > 0 and own - rival < margin) or max(control - without, moved) < margin)


def _p_against(gains: list[np.ndarray], rows: Rows, responses: Responses, own: np.ndarray) -> float:
    """Every comparison must hold, so the largest p-value stands for them."""
    # Models that also learned the object stay right without the cue, but grow less sure.
    gains = [*gains, np.sign(responses.belief[REMOVED_DISPLACED] - responses.belief[REMOVED])]
    return max(
        Mean((one[own] + 1) / 2, rows.groups[own], rows.strata[own]).p_value(0.5) for one in gains
    )
