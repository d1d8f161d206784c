"""One sentence of a pair, and the same probe of the whole input to compare it with."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from audit.checks.base import Check, Cue, Earlier, Method, Pending, judging
from audit.checks.handles import Sentence
from audit.data.task import Task
from audit.findings.finding import Finding, skipped
from audit.findings.judge import Weighed, weigh
from audit.findings.probing import weigh_views
from audit.findings.views import Measurement, View
from audit.learning.run import Run
from audit.settings import Settings
from audit.text.words import words, words_and_marks

BY_WORDS: tuple[Method, ...] = ("thin", "aflite", "z-filter", "weights")
_REWRITE = (
    "Give each {0} to several labels by rewriting the other sentence, and report a {0}-only "
    "baseline beside every accuracy."
)


class PartialInput(Check):
    reads = ("text",)
    methods = BY_WORDS

    def __init__(self, column: str, repair_rank: int) -> None:
        self.name, self._column, self.repair_rank = f"{column}_only", column, repair_rank

    def skipped(self, task: Task, settings: Settings) -> Finding | None:
        if (self._column,) in task.partial_inputs():
            return None
        remedy = "If the rows are pairs, give --premise and --hypothesis."
        return skipped(self.name, "The rows are single texts.", remedy)

    def views(self, run: Run) -> list[View]:
        return [sentence_view(self._column)]

    def measure(self, run: Run) -> Pending:
        return judging(weigh_sentence(run, self._column))

    def cue(self, finding: Finding, run: Run, earlier: Earlier) -> Cue:
        (view,), position = self.views(run), run.task.inputs.index(self._column)
        return Cue(view, lambda seen: Sentence(view.name, position))


def weigh_sentence(run: Run, column: str) -> list[Weighed]:
    """By its probe, and by the best network that read it alone, which may have found more."""
    weighed = weigh_views(run, [view := sentence_view(column)])
    for one in run.suite.best("examined")[:1] if column == run.task.examined.name else ():
        read = replace(view, name=f"{view.name}, read by {one.outcome.model}")
        measured = Measurement.model_validate(one.outcome, from_attributes=True)
        weighed.append(weigh(read, measured, run.settings))
    return weighed


def sentence_view(column: str) -> View:
    name, encode = f"the {column} alone", partial(hashed, _words_and_pairs)
    remedy = _REWRITE.format(column)
    return View(f"{column}_only", name, "shortcut", remedy, "words", (column,), encode)


def whole_view(columns: tuple[str, ...]) -> View:
    encode = partial(hashed, _words_and_pairs if len(columns) == 1 else _pair_terms)
    return View(
        "whole", "the words of the whole input", "clear", "", "words", columns, encode, (), True
    )


def hashed(terms: Callable[..., list[str]], rows: pa.Table) -> sparse.csr_matrix:
    from sklearn.feature_extraction import FeatureHasher

    texts = zip(*(column.to_pylist() for column in rows.columns), strict=True)
    hasher = FeatureHasher(2**22, input_type="string", alternate_sign=False, dtype=np.float32)
    return hasher.transform(set(terms(*row)) for row in texts)


def _words_and_pairs(text: str) -> list[str]:
    pieces = words_and_marks(text)
    return pieces + [f"{first} {second}" for first, second in itertools.pairwise(pieces)]


def _pair_terms(premise: str, hypothesis: str) -> list[str]:
    first, second = set(words(premise)), set(words(hypothesis))
    terms = _words_and_pairs(hypothesis) + [f"premise: {word}" for word in first - second]
    terms += [f"new: {word}" for word in second - first]
    terms.append(f"new words: {min(len(second - first), 8)}")
    return [*terms, f"shared tenths: {10 * len(first & second) // max(len(second), 1)}"]
