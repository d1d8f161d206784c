"""Samples that show the cue of a headline: where it agrees with the label, and misleads."""

import numpy as np

from audit.checks.field_types import type_of
from audit.checks.field_types.base import Marked
from audit.checks.regions import read_regions
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.causes import Example
from audit.findings.pointers import Pointers
from audit.findings.tallies import Side
from audit.findings.traits import Trait
from audit.findings.values import shown_value
from audit.findings.views import View
from audit.storage import Location

_SURE = 0.75  # the quantile from which examples are drawn: the very surest are often odd


def examples_of(
    finding: str,
    trait: Trait,
    pointers: Pointers,
    view: View | None,
    regions: Location | None,
    samples: Samples,
    task: Task,
) -> list[list[Example]]:
    """Those that agree, mislead and contrast."""
    assert trait.tally
    pointers, kind = pointers.training, type_of(task)
    _, counted, scored = np.intersect1d(trait.tally.rows, pointers.rows, return_indices=True)
    pointers, sides = pointers.where(scored), trait.tally.sides[counted]
    named = samples.classes.index(trait.label) if trait.label in samples.classes else -1
    stored, found = read_regions(regions) if regions else {}, list[list[Example]]()
    for side, wanted in zip(list(Side)[1:], kind.examples, strict=True):
        merit = -pointers.own if side == Side.MISLEADS else pointers.own
        first = (pointers.best if side == Side.MISLEADS else pointers.labels) == named
        chosen = _drawn(np.flatnonzero(sides == side), merit, first, wanted)
        if not len(chosen):
            found.append([])
            continue
        rows, marks = pointers.rows[chosen], patterns_of([(trait, view)], task)
        ids, outlined = samples.ids(rows), {} if side == Side.CONTRASTS else stored
        cue = Marked(marks, [outlined.get((finding, one), (b"",))[0] for one in ids])
        shown, values = kind.show(samples, task, rows, cue), values_at(samples, rows, trait, view)
        labels, best = (
            np.take(samples.classes, one[chosen]) for one in (pointers.labels, pointers.best)
        )
        found.append(
            [
                Example(id=name, label=label, points_to=to, value=value, **dict(one))
                for name, label, to, value, one in zip(
                    ids, labels, best, values, shown, strict=True
                )
            ]
        )
    return found


def patterns_of(cues: list[tuple[Trait, View | None]], task: Task) -> list[tuple]:
    """What to mark, and in which field."""
    return [
        (
            next((one for one in task.inputs if view and one in view.columns), task.examined.name),
            own,
        )
        for trait, view in cues
        if (own := trait.pattern)
    ]


def values_at(samples: Samples, rows: np.ndarray, trait: Trait, view: View | None) -> list[str]:
    if not view or trait.feature is None:
        return [""] * len(rows)
    values = view.encode(samples.take(rows, view.columns))[:, trait.feature]
    return [shown_value(one)[:40] for one in values]


def _drawn(at: np.ndarray, merit: np.ndarray, first: np.ndarray, count: int) -> np.ndarray:
    """At random from the surer ones. Half are from those that are to come `first`."""
    if not len(at := np.random.default_rng(0).permutation(at)):
        return at
    at = at[np.argsort(merit[at] < np.quantile(merit[at], _SURE), kind="stable")]
    own = at[first[at]][: max(-(-count // 2), count - (~first[at]).sum())]
    return np.concatenate([own, at[~first[at]]])[:count]
