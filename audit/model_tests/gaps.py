"""A model's accuracy on unedited rows, where a cue agrees with the label and where it misleads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from audit.model_tests import rates
from audit.report.tested import Rate

MIN_ROWS = 10


@dataclass(frozen=True)
class Scored:
    """The rows, and the model's answers on them as they are."""

    labels: np.ndarray
    predicted: np.ndarray
    groups: np.ndarray
    classes: Sequence[str]
    able: bool  # it beats chance, so its indifference to a cue means something
    maybe_seen: bool  # it may have been trained on these rows
    options: np.ndarray | None = None  # how many each item has

    @property
    def hits(self) -> np.ndarray:
        return self.predicted == self.labels

    @property
    def strata(self) -> np.ndarray:
        """What is balanced: the classes, but not the places of right options."""
        return self.labels if self.options is None else np.zeros_like(self.labels)


def rates_by_side(scored: Scored, sides: np.ndarray) -> dict[str, Rate]:
    """`sides` are 1 where the cue agrees with the label, -1 where it misleads, and else 0."""
    strata, hits, groups = scored.strata, scored.hits, scored.groups
    agreeing, misleading = (
        np.bincount(strata[sides == side], minlength=len(scored.classes)) for side in (1, -1)
    )
    # Both sides get the misleading rows' mix of classes, or a hard class would pass for a gap.
    misled, agreed = (sides == -1) & (agreeing[strata] >= 3), sides == 1
    if misled.sum() < MIN_ROWS:
        return {"agrees": rates.rate(hits[agreed], groups[agreed])} if agreed.any() else {}
    agreed &= np.isin(strata, strata[misled])
    weights = (misleading / np.maximum(agreeing, 1))[strata[agreed]]
    agrees = rates.rate(hits[agreed], groups[agreed], weights)
    misleads = rates.rate(hits[misled], groups[misled])
    return {"agrees": agrees, "misleads": misleads, "gap": rates.difference(agrees, misleads)}


def worst_group(scored: Scored, sides: np.ndarray | None) -> tuple[Rate | None, str | None]:
    """A group is a class on one side of the cue, or without a cue a class."""
    everywhere = {"": np.ones(len(scored.labels), bool)}
    parts = {
        f", where the cue {word}": sides == at for at, word in ((1, "agrees"), (-1, "misleads"))
    }
    names = scored.classes if scored.options is None else ["items"]
    cells = [
        (rates.rate(scored.hits[at], scored.groups[at]), names[stratum] + where)
        for where, part in (everywhere if sides is None else parts).items()
        for stratum in np.unique(scored.strata).tolist()
        if (at := part & (scored.strata == stratum)).sum() >= MIN_ROWS
    ]
    return min(cells, key=lambda cell: cell[0].value, default=(None, None))


def sharing_the_gap(
    scored: Scored, sides: np.ndarray, gap: Rate, others: Mapping[str, np.ndarray]
) -> list[str]:
    """The other causes, without whose misleading rows the gap is no longer plain."""
    rests = {name: np.where(own == -1, 0, sides) for name, own in others.items()}
    left = {name: rates_by_side(scored, rest).get("gap") for name, rest in rests.items()}
    return [name for name, one in left.items() if one is None or one.value < gap.value / 2]
