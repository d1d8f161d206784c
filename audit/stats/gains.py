"""What a cue adds to its base: each row's gain in log-likelihood, and the effect over rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy import special

from audit.margins import SURE

_MOST_WEIGHT = 30  # of a term. A perfect cue's would grow without end


class Effect(BaseModel):
    """The square root of the share of the base's doubt that a cue removes."""

    value: float
    error: float
    groups: int


class Effects(BaseModel):
    overall: Effect
    sure: dict[int, Effect]  # by class, from the rows where the cue is sure of it
    of_a_sample: bool = False  # more rows are at hand


@dataclass(frozen=True)
class Answers:
    """The rows that a cue is scored on."""

    labels: np.ndarray
    groups: np.ndarray
    options: np.ndarray  # how many each item has, or 0

    @property
    def weights(self) -> np.ndarray:
        """Classes weigh alike. The places of options are no classes."""
        strata = self.labels * (self.options == 0)
        return 1 / np.bincount(strata)[strata] / len(np.unique(strata))

    def possible(self, width: int) -> np.ndarray:
        if self.options.any():
            return np.arange(width) < self.options[:, None]
        return np.isin(np.arange(width), self.labels)[None].repeat(len(self.labels), axis=0)


class Gains(NamedTuple):
    gain: np.ndarray  # log p(label | base, cue) - log p(label | base)
    doubt: np.ndarray  # -log p(label | base)
    sure_of: np.ndarray  # the class, by the cue alone, or -1


def gains_of(answers: Answers, cue: np.ndarray, *bases: np.ndarray) -> Gains:
    """From out-of-fold probabilities, rows x classes. Without a base, that is the prior."""
    own, possible = (np.arange(len(cue)), answers.labels), answers.possible(cue.shape[1])
    alone = _mixed(answers, possible, [cue])
    before = _mixed(answers, possible, list(bases))
    after = _mixed(answers, possible, [*bases, cue]) if bases else alone
    sure_of = np.where(alone.max(axis=1) >= np.log(SURE), alone.argmax(axis=1), -1)
    return Gains(after[own] - before[own], -before[own], sure_of)


def _mixed(answers: Answers, possible: np.ndarray, probes: list[np.ndarray]) -> np.ndarray:
    """Log-probabilities, calibrated by three weights for each probe, and one for how rare a
    class is: a probe leans to the large classes, even where they weigh alike."""
    from scipy import optimize

    start = np.where(possible, 0, -np.inf)
    if not probes:
        return special.log_softmax(start, axis=1)
    sizes = np.bincount(answers.labels * (answers.options == 0), None, start.shape[1])
    rarity = np.broadcast_to(-np.log(sizes.clip(1)) * ~answers.options.any(), start.shape)
    terms = np.array([rarity, *(term for one in probes for term in _terms(one))], np.float32)
    own, weights = (np.arange(len(start)), answers.labels), answers.weights
    terms -= terms[:, *own][..., None]

    def logs(mix: np.ndarray) -> np.ndarray:
        return special.log_softmax(start + np.tensordot(mix, terms, 1), axis=1)

    def loss(mix: np.ndarray) -> tuple[float, np.ndarray]:
        found = logs(mix)
        return -weights @ found[own], np.einsum("tnk,nk->tn", terms, np.exp(found)) @ weights

    bounds = [(-_MOST_WEIGHT, _MOST_WEIGHT)] + [(0, _MOST_WEIGHT)] * (len(terms) - 1)
    return logs(optimize.minimize(loss, np.zeros(len(terms)), jac=True, bounds=bounds).x)


def _terms(probabilities: np.ndarray) -> tuple[np.ndarray, ...]:
    """A probe may be good only where it is sure, or only in which class it puts first."""
    first = probabilities == probabilities.max(axis=1, keepdims=True)
    return np.log(probabilities + 0.1 / probabilities.shape[1]), probabilities**4, first


def effects_of(answers: Answers, gains: Gains) -> Effects:
    weights, groups = answers.weights, np.unique(answers.groups, return_inverse=True)[1]

    def effect(gained: np.ndarray, among: np.ndarray) -> Effect:
        sizes = np.bincount(groups, weights * among)
        gain, doubt = (np.bincount(groups, weights * x) for x in (gained, gains.doubt * among))
        total = max(doubt.sum(), 1e-12)
        added = float(np.clip(gain.sum() / total, 0, 1))
        # Wilks's error, for as many rows as the groups are worth; or their own spread, if more.
        own = weights * (gained if gain.any() else among)
        clustering = max(float(np.linalg.norm(np.bincount(groups, own)) / np.linalg.norm(own)), 1)
        least = clustering * np.linalg.norm(weights * among) / np.sqrt(2 * total * sizes.sum())
        spread = np.linalg.norm(gain - added * doubt) / total / (2 * max(added**0.5, least))
        return Effect(value=added**0.5, error=max(least, spread), groups=int((sizes > 0).sum()))

    classes = [] if answers.options.any() else np.unique(gains.sure_of[gains.sure_of >= 0]).tolist()
    sure = {n: effect(gains.gain * (gains.sure_of == n), answers.labels == n) for n in classes}
    return Effects(overall=effect(gains.gain, np.ones(len(groups))), sure=sure)


def agreement_for(effect: float, chance: float) -> float | None:
    """How often a cue with that effect gives the right class, if its errors are spread evenly."""
    if effect > 1 or chance >= 1:
        return None
    rates = np.linspace(chance, 1, 400)
    gains = special.rel_entr(rates, chance) + special.rel_entr(1 - rates, 1 - chance)
    return float(np.interp(effect**2, gains / -np.log(chance), rates))
