"""The one value or range that says most of what a view's probe has found."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from audit.data.samples import Samples
from audit.findings.cells import PIECE, numbers_in, pieces_of
from audit.findings.pointers import Pointers
from audit.findings.tallies import counted_rows, over_rows
from audit.findings.traits import Trait, class_trait, inside_and_outside, probe_trait, rates_of
from audit.findings.views import View
from audit.stats.gaps import cuts_of

_CUTS = 40
_FEWEST_ROWS = 5  # of a value
_VALUES_NAMED, _VALUES_TRIED = 3, 500
_SHORTEST_PIECE = 3  # shorter ones turn up in any checksum
_SHARE_OF_THE_PROBE = 0.6  # that one number must reach to stand for its view
_Told = tuple[str, Callable[[np.ndarray], np.ndarray]]  # a predicate, in words and as a test
_NOTHING: _Told = "", lambda own: np.zeros(len(own), bool)


def trait_of(view: View, samples: Samples, pointers: Pointers, private: bool) -> Trait:
    """If no value says enough, it is what the probe says."""
    probed = probe_trait(view.name, samples.classes, pointers)
    if not view.features or samples.has_options:
        return probed
    rows = counted_rows(samples)
    values, training = over_rows(samples, rows, view.columns, view.encode), samples.folds[rows] >= 0
    labels, found = samples.labels[rows[training]], []
    for at, name in enumerate(view.features):
        cuts = cuts_of(values[training, at], view.steps[at]) if view.steps else None
        if cuts is not None and not len(cuts):
            continue  # the probe did not see it
        if (numbers := _as_shown(own := values[:, at])) is None:
            ways = [
                way(own[training], labels, private) for way in (_telling_values, _telling_piece)
            ]
        else:
            own, (told, test) = numbers, _telling_range(numbers[training], labels, cuts)
            ways = [("lies in one range" if private and values.dtype == object else told, test)]
        for told, test in ways:
            trait = class_trait(view.name, f"{name} {told}", samples, rows, test(own))
            found.append(replace(trait, feature=at))
    best = max(found, key=lambda one: round(one.gap, 2), default=probed)
    return best if best.gap >= _SHARE_OF_THE_PROBE * probed.gap else probed


def shown_value(value: Any) -> str:
    if not isinstance(value, float | np.floating):
        return str(value)
    size = abs(float(value))  # one of four digits is often a year or a code
    return format(value, ",.0f" if size >= 10_000 else ".0f" if size >= 100 else ".3g")


def _as_shown(values: np.ndarray) -> np.ndarray | None:
    """Rounded as the page shows them, so that its limits hold. None unless all are numbers."""
    try:
        numbers = values.astype(float)
    except ValueError:
        return None
    if not np.isfinite(numbers).all():
        return None
    distinct, codes = np.unique(numbers, return_inverse=True)
    return np.array([float(shown_value(one).replace(",", "")) for one in distinct])[codes]


def _telling_range(values: np.ndarray, labels: np.ndarray, cuts: np.ndarray | None) -> _Told:
    """If the probe saw only the sides of some `cuts`, it ends at those."""
    starts = np.unique(np.quantile(values, np.linspace(0, 1, _CUTS), method="lower"))
    rarest = values[labels == np.argmin(np.where(sizes := np.bincount(labels), sizes, np.inf))]
    starts = np.union1d(starts, np.quantile(rarest, np.linspace(0, 1, 5), method="lower"))
    if cuts is not None and len(inner := cuts[(cuts > values.min()) & (cuts < values.max())]):
        starts = np.unique([values.min(), *(values[values >= one].min() for one in inner)])
    bins, counts = np.searchsorted(starts, values, "right") - 1, np.zeros((len(starts), len(sizes)))
    np.add.at(counts, (bins, labels), 1)
    below = np.vstack([0 * sizes, counts.cumsum(axis=0)])
    low, high = np.triu_indices(len(below), 1)
    inside, outside = inside_and_outside(below[high] - below[low], sizes)
    # A range with two ends takes longer to read, so it must tell a little more.
    gaps = (inside - outside).max(axis=1) - 0.03 * ((low > 0) & (high < len(starts)))
    low, high = low[gaps.argmax()], high[gaps.argmax()]
    held = values[(bins >= low) & (bins < high)]
    least, most = held.min(), held.max()
    if least == most:
        return f"is {shown_value(least)}", lambda own: own == least
    if low == 0:
        return f"is {shown_value(most)} or less", lambda own: own <= most
    if high == len(starts):
        return f"is {shown_value(least)} or more", lambda own: own >= least
    told = f"is {shown_value(least)} to {shown_value(most)}"
    return told, lambda own: (own >= least) & (own <= most)


def _telling_values(values: np.ndarray, labels: np.ndarray, private: bool) -> _Told:
    names, codes, totals = np.unique(values, return_inverse=True, return_counts=True)
    if not len(common := _commonest(totals)):
        return _NOTHING
    gaps = np.subtract(*rates_of(codes == common[:, None], labels))
    label = np.sort(gaps.clip(0), axis=0)[-_VALUES_NAMED:].sum(axis=0).argmax()
    order = np.argsort(-gaps[:, label], kind="stable")[:_VALUES_NAMED]
    chosen = common[[at for at in order if gaps[at, label] >= gaps[order[0], label] / 5] or order]
    named = " or ".join(repr(str(one)[:40]) for one in names[chosen])
    if private or str(names[chosen[0]]).startswith("#"):  # a checksum
        named = "the same" if len(chosen) == 1 else f"one of {len(chosen)} values"
    return f"is {named}", lambda own: np.isin(own, names[chosen])


def _telling_piece(values: np.ndarray, labels: np.ndarray, private: bool) -> _Told:
    """Such as an address's host, or a date's year."""
    if numbers_in(values) is not None:
        return _NOTHING
    held, pieces = pieces_of(values)
    totals = held.getnnz(axis=0) * np.array([len(one) >= _SHORTEST_PIECE for one in pieces])
    if not len(common := _commonest(totals)):
        return _NOTHING
    gaps = np.subtract(*rates_of(held[:, common].T.toarray(), labels))
    piece = pieces[common[gaps.max(axis=1).argmax()]]
    named = "the same word or number" if private else repr(piece[:40])
    return f"holds {named}", lambda own: np.array([piece in PIECE.findall(one) for one in own])


def _commonest(totals: np.ndarray) -> np.ndarray:
    common = np.sort(np.argsort(-totals, kind="stable")[:_VALUES_TRIED])
    return common[totals[common] >= _FEWEST_ROWS]
