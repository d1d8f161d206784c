"""Does a model's attribution go to the words that the counts single out?"""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from audit.checks.text.cues import WordStatistics
from audit.learning import COMPLETENESS
from audit.records import Record, Shared
from audit.text.words import words

LIFT_BINS = (0.0, 1.2, 1.5, 2.0, np.inf)
_MIN_TYPES = 10


class LiftBin(Record):
    low: float
    high: float | None
    types: int
    occurrences: int
    attribution: float


class Example(Record):
    id: str
    label: str
    text: str
    scores: list[float]  # one a word, towards the label, which the model got right


class Reliance(Record):
    """Attribution is a word's absolute Integrated Gradients score, in logits."""

    model: Shared[str]
    rows: int
    cue_attribution: float | None
    other_attribution: float | None  # of words about as frequent as the cues
    bins: Shared[list[LiftBin]]
    types: int
    rho: float | None  # Spearman's, of lift against mean attribution over word types
    rho_p_value: float | None
    median_error: float  # of completeness, relative
    worst_error: float
    incomplete_rows: int
    examples: list[Example] = []


def compare(
    model: str,
    texts: Sequence[str],
    scores: np.ndarray,
    errors: np.ndarray,
    counted: WordStatistics,
) -> Reliance:
    from scipy import stats

    seen: dict[str, list[float]] = defaultdict(list)
    for text, row in zip(texts, np.abs(scores), strict=True):
        for word, score in zip(words(text), row, strict=False):
            if word in counted.lift:
                seen[word].append(score)
    lifts = np.array([counted.lift[word] for word in seen])
    sums = np.array([sum(found) for found in seen.values()])
    counts = np.array([len(found) for found in seen.values()])
    bins = [
        LiftBin(
            low=low,
            high=None if high == np.inf else high,
            types=inside.sum(),
            occurrences=counts[inside].sum(),
            attribution=sums[inside].sum() / counts[inside].sum(),
        )
        for low, high in itertools.pairwise(LIFT_BINS)
        if (inside := (lifts > low) & (lifts <= high)).any()
    ]
    rho = None
    if len(seen) >= _MIN_TYPES and np.ptp(lifts) > 0 and np.ptp(sums / counts) > 0:
        rho = stats.spearmanr(lifts, sums / counts)
    is_cue = np.array([word in counted.significant for word in seen], dtype=bool)
    frequency = np.log2([counted.rows[word] for word in seen])
    cue, other = _matched_means(sums / counts, is_cue, frequency)
    return Reliance(
        model=model,
        rows=len(texts),
        cue_attribution=cue,
        other_attribution=other,
        bins=bins,
        types=len(seen),
        rho=rho.statistic if rho else None,
        rho_p_value=rho.pvalue if rho else None,
        median_error=np.median(errors),
        worst_error=errors.max(),
        incomplete_rows=(errors > COMPLETENESS).sum(),
    )


def _matched_means(
    means: np.ndarray, is_cue: np.ndarray, frequency: np.ndarray
) -> tuple[float | None, float | None]:
    """Each cue beside the other words within a factor of two of its frequency.

    Frequent words reach significance more easily and are attributed differently, so a plain
    comparison would measure frequency.
    """
    pairs = [
        (means[cue], means[alike].mean())
        for cue in np.flatnonzero(is_cue)
        if (alike := ~is_cue & (np.abs(frequency - frequency[cue]) <= 1)).any()
    ]
    if not pairs:
        return None, None
    cue_mean, other_mean = np.mean(pairs, axis=0)
    return float(cue_mean), float(other_mean)
