"""Words whose presence goes with a label."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from scipy import stats

from audit.findings.finding import Record
from audit.findings.scoring import holm
from audit.text.words import words

Counts = Counter[tuple[str, int]]  # rows that hold a word, by label

MIN_ROWS = 10
TOP_CUES = 20


class OfLabel(Record):
    label: str


Labelled = TypeVar("Labelled", bound=OfLabel)


class Cue(OfLabel):
    cue: str
    rows: int  # that hold the cue
    precision: float  # P(label | cue)
    lift: float
    coverage: float
    p_value: float  # one-sided and exact, after Holm's correction


def count_words(texts: Iterable[str], labels: Iterable[int]) -> Counts:
    pairs = zip(texts, labels, strict=True)
    return Counter((word, label) for text, label in pairs for word in set(words(text)))


def significant_cues(
    counts: Counts, class_rows: np.ndarray, classes: Sequence[str], alpha: float
) -> list[Cue]:
    """Ranked by coverage x (P(label | cue) - P(label))."""
    totals: Counter[str] = Counter()
    for (word, _), count in counts.items():
        totals[word] += count
    tested = sorted(pair for pair in counts if totals[pair[0]] >= MIN_ROWS)
    if not tested:
        return []
    hits = np.array([counts[pair] for pair in tested])
    holding = np.array([totals[word] for word, _ in tested])
    in_class = class_rows[[label for _, label in tested]]
    rows = class_rows.sum()
    p_values = stats.hypergeom.sf(hits - 1, rows, in_class, holding)
    # A word that never meets a label was tested against it too.
    untested = len({word for word, _ in tested}) * len(classes) - len(tested)
    p_values = holm(np.concatenate([p_values, np.ones(untested)]))[: len(tested)]
    gain = (hits - holding * in_class / rows) / rows
    return [
        Cue(
            cue=tested[at][0],
            label=classes[tested[at][1]],
            rows=holding[at],
            precision=hits[at] / holding[at],
            lift=hits[at] / holding[at] / (in_class[at] / rows),
            coverage=holding[at] / rows,
            p_value=p_values[at],
        )
        for at in np.argsort(-gain, kind="stable")
        if p_values[at] < alpha
    ]


def first_of_each_label(ranked: Sequence[Labelled], count: int) -> list[Labelled]:
    seen: Counter[str] = Counter()
    top = []
    for one in ranked:
        seen[one.label] += 1
        if seen[one.label] <= count:
            top.append(one)
    return top
