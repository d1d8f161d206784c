"""What the edits of one cue do to a model's answers."""

from dataclasses import dataclass, replace

import numpy as np

from audit.checks.handles.base import DISPLACED, Handle, Variant
from audit.model_tests import rates
from audit.model_tests.cases import Pairing
from audit.model_tests.gaps import MIN_ROWS, Scored
from audit.model_tests.rates import points
from audit.report.tested import Condition, Control, Rate

_IN_ONE_CLASS = 0.4  # many classes are looked at, so one must lose far more than the margin
_ALIKE = 0.9


@dataclass(frozen=True)
class Edited:
    handle: Handle
    pairing: Pairing
    predicted: dict[Variant, np.ndarray]  # draws x rows


@dataclass(frozen=True)
class Effect:
    """Bounds on the share of its answers that the cue decides."""

    low: float = 0
    high: float = 1
    told: str = ""


def conditions_of(scored: Scored, edited: Edited) -> tuple[list[Condition], Effect | None]:
    conditions, effect, told, handle = [], None, "", edited.handle
    for edit in dict.fromkeys(edit for edit, _ in edited.predicted):
        at = edited.pairing.applies((edit, None))
        if at.sum() < MIN_ROWS:
            continue
        strata, groups = scored.strata[at], scored.groups[at]
        weights = rates.even_weights(strata) if np.bincount(strata)[strata].min() >= 5 else None
        hits = {
            control: (answers == scored.labels).mean(axis=0)[at]
            for (own, control), answers in edited.predicted.items()
            if own == edit
        }
        controls = {
            name: Control(
                name=handle.control_title(name),
                accuracy=rates.rate(hits[name], groups, weights),
                excess=rates.mean(hits[name] - hits[None], groups, weights),
            )
            for name in filter(None, hits)
        }
        condition = Condition(
            edit=handle.title(edit),
            accuracy=rates.rate(hits[None], groups, weights),
            change=rates.mean(hits[None] - scored.hits[at], groups, weights),
            controls=list(controls.values()),
        )
        conditions.append(condition)
        if ("swapped", None) not in edited.predicted:
            effect = _alone(scored, edited.predicted[edit, None][0])
        elif edit == "swapped" and edited.pairing.has_donor.sum() >= MIN_ROWS:
            swaps = [_swap(scored, edited, one, controls[one].excess) for one in handle.controls]
            effect = min(swaps, key=lambda one: one.high)
            effect = replace(effect, low=min(one.low for one in swaps))
        elif edit == "removed" and DISPLACED in controls:
            told = _removal(condition, controls[DISPLACED])
    return conditions, effect and replace(effect, told=f"{effect.told} {told}".strip())


def _alone(scored: Scored, predicted: np.ndarray) -> Effect:
    labels, weights = scored.labels, rates.even_weights(scored.strata)
    sizes = np.zeros_like(labels) if scored.options is None else scored.options
    named = np.zeros((sizes.max() + 1, len(scored.classes)))
    np.add.at(named, (sizes, predicted), weights)
    by_luck = named[sizes, labels] / named.sum(axis=1)[sizes]
    size = rates.mean((predicted == labels) - by_luck, scored.groups, weights)
    rest = "the rest of another row" if scored.options is None else "another item's question"
    told = f"Beside {rest}, its accuracy differs from chance by {points(size)}."
    # A model that answers all such rows alike shows nothing on them.
    alike = named.sum(axis=0).max() >= _ALIKE * weights.sum()
    return Effect(size.interval[0], 1 if alike else size.interval[1], told)


def _swap(scored: Scored, edited: Edited, control: str, cost: Rate) -> Effect:
    """An edit can merely confuse, so the lost accuracy is only the upper bound. The lower one
    counts answers that move to the class that the cue now points to."""
    lent = edited.pairing.towards
    at, labels, groups = np.broadcast_arrays(
        edited.pairing.has_donor, scored.labels, scored.groups, lent
    )[:3]
    swapped, controlled = (edited.predicted["swapped", one] for one in (None, control))
    choices = len(scored.classes) if scored.options is None else scored.options

    def drawn(answers: np.ndarray) -> np.ndarray:
        astray = (answers != lent) & (answers != labels)
        return (answers == lent) - astray / np.maximum(choices - 2, 1)

    reach = 1 if np.max(choices) == 2 else 2  # of two answers, none can go astray
    moved = (drawn(swapped) - drawn(controlled)) / reach
    pull = rates.scaled(rates.mean(moved[at], groups[at]), reach)
    # A cue of one class in many barely moves the mean.
    in_a_class = max(
        (
            reach * rates.mean(moved[own], groups[own]).interval[0]
            for members in ((labels, lent) if scored.options is None else ())
            for label in np.unique(members[at])
            if (own := at & (members == label)).sum() >= MIN_ROWS
        ),
        default=0,
    )
    items = scored.options is not None
    edit = "Giving it to a wrong option" if items else "Swapping it in from another class"
    told = (
        f"{edit} changes the accuracy by {points(rates.scaled(cost, -1))} more than its control "
        f"({edited.handle.control_title(control)})."
    )
    if in_a_class > _IN_ONE_CLASS > pull.value:
        return Effect(in_a_class, 1, f"{told} In one class it costs far more.")
    if pull.interval[0] <= 0 < cost.interval[0]:
        told += " But the wrong answers do not follow the cue."
    return Effect(pull.interval[0], max(cost.interval[1], pull.value), told)


def _removal(condition: Condition, displaced: Control) -> str:
    """It decides nothing: a blank can confuse a model that never read what was there."""
    other = round(100 * (displaced.excess.value + condition.change.value))
    return (
        f"Removing it changes the accuracy by {points(condition.change)}, and removing a "
        f"displaced mask by {other:+}."
    )
