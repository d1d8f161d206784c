"""A cue in a few words: what it is, and how often each class has it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audit.data.samples import Samples
from audit.errors import some_of
from audit.findings.options import are_right, credit
from audit.findings.pointers import Pointers
from audit.findings.tallies import Count, Tally, count, in_each_split, rate, share


@dataclass(frozen=True)
class Trait:
    cue: str  # a noun phrase; without one, the fact is a whole headline
    fact: str  # a clause
    counted: str  # what the counts are of
    counts: dict[str, Count]
    tally: Tally | None
    told: str = ""  # the counts behind the fact
    alone: tuple[float, float] | None = None  # the accuracy of just this cue, and of guessing
    label: str | None = None  # the class that has it most
    gap: float = 0  # between that class's rate and the others'
    beside: dict[str, float] = field(default_factory=dict)  # rates that are no counts
    pattern: re.Pattern | None = None  # to mark in texts
    feature: int | None = None  # of the view, to show beside each example

    @property
    def rates(self) -> dict[str, float]:
        return {name: rate(one) for name, one in self.counts.items()} | self.beside

    def among(self, places: np.ndarray) -> "Trait":
        """For a larger table, in which the rows that it was counted in have these `places`."""
        assert self.tally
        return replace(self, tally=replace(self.tally, rows=places[self.tally.rows]))


def class_trait(cue: str, holds: str, samples: Samples, rows: np.ndarray, has: np.ndarray) -> Trait:
    """`holds` is a clause such as "it occurs". The rates are of the training rows among `rows`."""
    labels, training, classes = samples.labels[rows], samples.folds[rows] >= 0, samples.classes
    inside, outside = (one[0] for one in rates_of(has[None, training], labels[training]))
    seen = np.unique(labels[training])
    label = seen[np.argmax((inside - outside)[seen])]
    named, gap = np.array([label]), inside[label] - outside[label]
    fact = (
        f"{holds} in {share(inside[label])} of the class {classes[label]!r}, and in "
        f"{share(outside[label])} of the other rows"
    )
    ranked = seen[np.argsort(-inside[seen], kind="stable")]
    steps = -np.diff(inside[ranked])
    if len(steps) > 1 and (cut := steps.argmax() + 1) > 1 and steps.max() > inside[label] / 2:
        named, least = ranked[:cut], share(inside[ranked[cut - 1]])
        fact = (
            f"{holds} in {least}{' or more' * (least != share(inside[ranked[0]]))} of each of the "
            f"classes {some_of(sorted(classes[one] for one in named), 10)}, and in "
            f"{'at most ' * bool(rest := inside[ranked[cut]])}{share(rest)} of any other"
        )
    own = np.isin(labels, named)
    return Trait(
        cue,
        fact,
        f"Rows in which {holds}",
        {classes[one]: count(has[training & (labels == one)]) for one in seen},
        Tally.of(rows, has, has & own, has & ~own, ~has & ~own),
        in_each_split(samples, rows, has, [own, ~own], "rows"),
        # With it one would guess the class that has it most, and without it the one that has least.
        ((1 + np.ptp(inside[seen])) / len(seen), 1 / len(seen)),
        classes[label],
        gap,
    )


def option_trait(cue: str, what: str, samples: Samples, rows: np.ndarray, has: np.ndarray) -> Trait:
    """`has` is for each option of the items in `rows`."""
    sizes = samples.options(rows)
    assert sizes is not None
    right, training = are_right(sizes, samples.labels[rows]), samples.folds[rows] >= 0
    counts = [count(has[training.repeat(sizes) & side]) for side in (right, ~right)]
    of_right, of_wrong = map(rate, counts)
    picked = has == (of_right >= of_wrong)
    item = np.arange(len(rows)).repeat(sizes)
    picks, held = np.bincount(item, picked), np.bincount(item, has)
    earned = np.where(picks > 0, picked[right] / np.maximum(picks, 1), 1 / sizes)
    parts = (held > 0) & (held < sizes)
    return Trait(
        cue,
        f"{what} occurs in {share(of_right)} of the right options, and {share(of_wrong)} of the "
        "wrong ones",
        f"Options in which {what} occurs",
        dict(zip(("Right options", "Wrong options"), counts, strict=True)),
        Tally.of(rows, held > 0, parts & picked[right], parts & ~picked[right]),
        in_each_split(samples, rows.repeat(sizes), has, [right, ~right], "options"),
        (earned[training].mean(), (1 / sizes[training]).mean()),
    )


def item_trait(cue: str, holds: str, counted: Count, chance: float, tally: Tally) -> Trait:
    fact = f"{holds} in {share(rate(counted))} of the items, where chance is {share(chance)}"
    counts, beside = {"In this data": counted}, {"By chance": float(chance)}
    return Trait(cue, fact, f"Items in which {holds}", counts, tally, beside=beside)


def probe_trait(cue: str, classes: Sequence[str], pointers: Pointers) -> Trait:
    """Where no one value tells it, a row has the cue if its probe gives the right class."""
    right = agrees = pointers.best == pointers.labels
    if pointers.options.any():  # ties win in turn, since luck would add to the figure
        earned = credit(pointers.probabilities, pointers.labels)
        right, agrees = np.diff(np.floor(earned.cumsum() + 1e-6), prepend=0) > 0, earned == 1
    tally = Tally.of(pointers.rows, right, agrees, ~right & pointers.sure)
    scored, hits = pointers.training, right[pointers.is_training]
    labels, options = scored.labels, scored.options
    if options.any():
        holds = "that alone picks the right one"
        return item_trait(cue, holds, count(hits), (1 / options).mean(), tally)
    counts = {one: count(hits[labels == one]) for one in np.unique(labels)}
    wrongly = {one: count(scored.best[labels != one] == one) for one in counts}
    label = max(counts, key=lambda one: rate(counts[one]) - rate(wrongly[one]))
    return Trait(
        cue,
        f"that alone points to {classes[label]!r} in {share(rate(counts[label]))} of that class, "
        f"and in {share(rate(wrongly[label]))} of the other rows",
        "Rows in which the cue alone points to the right class",
        {classes[one]: own for one, own in counts.items()},
        tally,
        "That is {:,} of {:,} scored rows, and {:,} of {:,}.".format(
            *counts[label], *wrongly[label]
        ),
        (float(np.mean(list(map(rate, counts.values())))), 1 / len(counts)),
        classes[label],
        rate(counts[label]) - rate(wrongly[label]),
    )


def rates_of(present: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
    """For things x rows: each thing's rate inside each class, and outside it."""
    counts = np.array([np.bincount(labels, one) for one in present])
    return inside_and_outside(counts, np.bincount(labels))


def inside_and_outside(counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    others = counts.sum(axis=1, keepdims=True) - counts
    return counts / np.maximum(sizes, 1), others / np.maximum(sizes.sum() - sizes, 1)


def as_sentence(trait: Trait) -> str:
    return f"{trait.fact[0].upper()}{trait.fact[1:]}."
