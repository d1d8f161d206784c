"""How much a leak adds to the accuracy of a model of the full input.

Leaked rows may be easy for other reasons, so they are not compared with fresh ones. Each is
scored twice, by models with equally many training rows: one had its copies, and one did not.
"""

import numpy as np

from audit.data.samples import Samples
from audit.findings.views import View
from audit.records import Record, Shared
from audit.stats.intervals import Mean, signed

_PARTS = 3
_MOST_FITTED = {"logistic": 10_000, "words": 100_000}
_MOST_SCORED = 3_000


class Inflation(Record):
    model: Shared[str]
    accuracy: float  # balanced, on the split as it is
    without_leak: float
    interval: tuple[float, float]  # of their difference


def inflation_of(
    name: str, view: View, samples: Samples, split: str, seed: int
) -> Inflation | None:
    from audit.findings.probes import features_of, fit_predict

    scored = samples.balanced(samples.supplied()[split], _MOST_SCORED, seed)
    training = samples.training_rows()
    is_copy = np.isin(samples.families[training], samples.families[scored])
    if not is_copy.any():
        return None
    fitted = samples.balanced(training[is_copy], _MOST_FITTED[view.probe], seed)
    rest = samples.balanced(training[~is_copy], _MOST_FITTED[view.probe] - len(fitted), seed)
    rows = np.sort(np.concatenate([fitted, rest, scored]))
    labels, fit = samples.labels[rows], samples.folds[rows] >= 0
    features, probe = features_of(view, samples, rows, fit)
    families = np.unique(samples.families[rows], return_inverse=True)[1]
    names = np.zeros(families.max() + 1, np.int64)
    np.maximum.at(names, families, samples.digests[rows])
    parts = (names % _PARTS)[families]
    kept = [fit & (parts != part) for part in range(_PARTS)]
    if not all(one.any() for one in kept):
        return None
    guesses = [fit_predict(probe, features[at], labels[at], features[~fit], seed) for at in kept]
    hits = (np.array(guesses) == labels[~fit]).astype(float)
    clean = hits[parts[~fit], np.arange(len(scored))]
    has_copies = np.isin(families[~fit], families[fit])
    leaky = np.where(has_copies, (hits.sum(axis=0) - clean) / (_PARTS - 1), clean)
    by = families[~fit], samples.strata[rows][~fit]
    _, low, high = signed(leaky - clean, *by)
    accuracy, without_leak = (Mean(one, *by).value for one in (leaky, clean))
    return Inflation(model=name, accuracy=accuracy, without_leak=without_leak, interval=(low, high))
