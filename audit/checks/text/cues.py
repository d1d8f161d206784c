"""How strongly each cue goes with each label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import gammaln

from audit.checks.text.cue_counts import as_written
from audit.records import Record
from audit.stats.decide import holm
from audit.text.words import is_fragment

MIN_ROWS = 10
STUDY_MIN_ROWS = 100
TOP_CUES = {"word": 20, "word pair": 10, "sentence pair": 10}


class OfLabel(Record):
    label: str


Labelled = TypeVar("Labelled", bound=OfLabel)


class WordCue(OfLabel):
    cue: str
    kind: str = "word"
    rows: int  # that hold the cue
    precision: float  # P(label | cue)
    lift: float
    pmi: float | None = None
    z: float | None = None
    coverage: float
    p_value: float  # one-sided and exact, after Holm's correction
    examples: list[str] = []  # sample ids
    example: list[str] = []  # the first one's sentences


@dataclass(frozen=True)
class WordStatistics:
    """Each tested word at the label that it favours most."""

    rows: dict[str, int]
    lift: dict[str, float]
    significant: frozenset[str]

    @classmethod
    def of(cls, table: pa.Table) -> "WordStatistics":
        table = table.filter(pc.field("kind") == "word").sort_by("lift")
        cues, rows, lifts = (table[name].to_pylist() for name in ("cue", "rows", "lift"))
        significant = frozenset(table.filter(table["significant"])["cue"].to_pylist())
        return cls(
            dict(zip(cues, rows, strict=True)), dict(zip(cues, lifts, strict=True)), significant
        )


def cue_table(
    counts: pa.Table,
    class_rows: np.ndarray,
    alpha: float,
    study: bool,
    class_copies: np.ndarray | int = 0,
    of_options: bool = False,
) -> pa.Table:
    """A row for each frequent cue and label that it meets, the significant ones first, ranked by
    coverage x (P(label | cue) - P(label))."""
    named = pc.binary_join_element_wise(counts["kind"], counts["cue"], ":").combine_chunks()
    cues = named.dictionary_encode().indices.to_numpy()
    hits, labels = counts["rows"].to_numpy(), counts["label"].to_numpy()
    total = int(class_rows.sum())
    # The study weighs a label by its tokens, which lifts the cues of labels with short sentences.
    base = (
        np.bincount(labels, hits, len(class_rows)) / max(hits.sum(), 1)
        if study
        else class_rows / total
    )
    holding = np.bincount(cues, hits).astype(int)[cues]
    # Copies of a row are no further evidence, so the test leaves them out.
    distinct, class_distinct = counts["distinct"].to_numpy(), class_rows - class_copies
    drawn = np.bincount(cues, distinct).astype(int)[cues]
    priors, marked = base[labels], class_distinct[labels]
    if of_options:  # an option's chance depends on how many its item has
        right = np.bincount(cues, counts["by_chance"].to_numpy())[cues] / holding
        priors = np.where(labels == 0, right, 1 - right)
        marked = np.rint(priors * class_distinct.sum()).astype(int)
    tested = holding >= (STUDY_MIN_ROWS if study else MIN_ROWS)
    counts = counts.filter(tested)
    hits, labels, holding = hits[tested], labels[tested], holding[tested]
    p_values = upper_tail(
        distinct[tested], int(class_distinct.sum()), marked[tested], drawn[tested]
    )
    # A cue that never meets a label was tested against it too.
    p_values = holm(p_values, tests=len(np.unique(cues[tested])) * len(class_rows))
    precision, prior = hits / holding, priors[tested]
    columns = {
        "kind": counts["kind"],
        "cue": counts["cue"],
        "label": labels,
        "rows": holding,
        "rows_with_label": hits,
        "precision": precision,
        "lift": precision / prior,
        "pmi": np.log2(precision / prior),
        "z": (precision - prior) / np.sqrt(np.maximum(prior * (1 - prior), 1e-12) / holding),
        "p_value": p_values,
        "significant": p_values < alpha,
        "coverage": holding / total,
        "gain": holding / total * (precision - prior),
        "first": counts["first"],
        "last": counts["last"],
    }
    order = [("significant", "descending"), ("gain", "descending")]
    # Of equals, the word goes before the word pair that holds it.
    return pa.table(columns).sort_by(
        order + [(name, "ascending") for name in ("kind", "cue", "label")]
    )


def upper_tail(hits: np.ndarray, total: int, marked: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Fisher's one-sided test: P(at least `hits` marked rows among `drawn` of `total`).

    SciPy's hypergeom.sf gives the same, but too slowly for a hundred thousand cues.
    """
    above = hits * total > marked * drawn
    # Always sum away from the mean, where the terms fall off.
    count = np.where(above, hits, drawn - hits + 1).astype(float)
    wanted = np.where(above, marked, total - marked).astype(float)
    tails = np.zeros(len(hits))
    live = np.flatnonzero(count <= np.minimum(wanted, drawn))
    count, wanted, size = count[live], wanted[live], drawn[live]
    term = np.exp(
        _log_choose(wanted, count)
        + _log_choose(total - wanted, size - count)
        - _log_choose(total, size)
    )
    while len(live):
        tails[live] += term
        term = (
            term
            * (wanted - count)
            * (size - count)
            / (count + 1)
            / (total - wanted - size + count + 1)
        )
        going = term > 1e-14 * tails[live]
        live, term, count, wanted, size = (
            one[going] for one in (live, term, count + 1, wanted, size)
        )
    return np.clip(np.where(above, tails, 1 - tails), 0, 1)


def top_rows(table: pa.Table) -> list[dict]:
    """The best significant rows of each kind and label."""
    seen: Counter[tuple[str, int]] = Counter()
    top = []
    for row in table.filter(table["significant"]).to_pylist():
        if row["kind"] != "sentence pair" and any(map(is_fragment, row["cue"].split())):
            continue
        seen[row["kind"], row["label"]] += 1
        if seen[row["kind"], row["label"]] <= TOP_CUES[row["kind"]]:
            top.append(row | {"cue": as_written(row["cue"])})
    return top


def first_of_each_label(ranked: Sequence[Labelled], count: int) -> list[Labelled]:
    seen: Counter[str] = Counter()
    top = []
    for one in ranked:
        seen[one.label] += 1
        if seen[one.label] <= count:
            top.append(one)
    return top


def _log_choose(items: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
    return gammaln(items + 1) - gammaln(chosen + 1) - gammaln(items - chosen + 1)
