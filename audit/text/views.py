"""The restricted looks at a text or a sentence pair."""

import itertools
import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from audit.findings.finding import Status
from audit.findings.views import View, vectors_in
from audit.text.words import words, words_and_marks

OVERLAP = ("hypothesis words", "shared words", "share of the hypothesis in the premise", "Jaccard")
COPIED = ("share of its word pairs in the premise", "share in the longest copied stretch")
STYLE = (
    "words", "characters", "capital letters", "digits", "commas", "full stops", "question marks",
    "exclamation marks", "other marks", "starts with a capital", "ends with a mark",
)  # fmt: skip

_MARKS = re.compile(r"[^\w\s]|_")
_REWRITE = (
    "Give each {0} to several labels by rewriting the other sentence, and report a {0}-only "
    "baseline beside every accuracy."
)
_CUE_WORDS = "See the cue table. Add rows that use those words with the other labels."
_OVERLAP = "Add pairs whose overlap misleads: much overlap without entailment, and the reverse."
_STYLE = "Write every class in the same style, or normalise case and punctuation and match lengths."


def overlap_features(premise: list[str], hypothesis: list[str]) -> list[float]:
    first, second = set(premise), set(hypothesis)
    shared = len(first & second)
    return [len(second), shared, shared / max(len(second), 1), shared / max(len(first | second), 1)]


def copied_features(premise: list[str], hypothesis: list[str]) -> list[float]:
    known = set(itertools.pairwise(premise))
    copied = [pair in known for pair in itertools.pairwise(hypothesis)]
    longest = max((len(list(run)) for same, run in itertools.groupby(copied) if same), default=0)
    return [count / max(len(copied), 1) for count in (sum(copied), longest)]


def style_features(text: str) -> list[float]:
    marks = [text.count(mark) for mark in ",.?!"]
    others = len(_MARKS.findall(text)) - sum(marks)
    counts = [len(words(text)), len(text), sum(map(str.isupper, text)), sum(map(str.isdigit, text))]
    return [*counts, *marks, others, text[:1].isupper(), not text[-1:].isalnum()]


def sentence_view(column: str) -> View:
    remedy = _REWRITE.format(column)
    encode = partial(_hashed, _words_and_pairs)
    return View(
        f"{column}_only", f"the {column} alone", "shortcut", remedy, "words", (column,), encode
    )


def pair_views() -> list[View]:
    return [
        sentence_view("hypothesis"),
        sentence_view("premise"),
        # Overlap needs both sentences, so the default intent does not rule it out.
        View(
            id="surface",
            name="word overlap and hypothesis length",
            ceiling="suspect",
            remedy=_OVERLAP,
            probe="logistic",
            columns=("overlap",),
            encode=vectors_in("overlap"),
            features=OVERLAP,
        ),
        View(
            id="surface:copied",
            name="how much of the hypothesis is copied word for word",
            ceiling="suspect",
            remedy=_OVERLAP,
            probe="forest",
            columns=("copied",),
            encode=vectors_in("copied"),
            features=COPIED,
            often_honest=True,
            aside=True,
        ),
        _style_view("the hypothesis's length, case and punctuation", "shortcut"),
        _token_view("hypothesis", "single words of the hypothesis", "shortcut"),
    ]


def single_views() -> list[View]:
    return [
        _style_view("length, case and punctuation", "suspect"),
        _token_view("text", "single words", "suspect"),
    ]


def whole_view(columns: tuple[str, ...]) -> View:
    encode = partial(_hashed, _words_and_pairs if len(columns) == 1 else _pair_terms)
    return View(
        "whole", "the words of the whole input", "clear", "", "words", columns, encode, (), True
    )


def _style_view(name: str, ceiling: Status) -> View:
    return View("surface", name, ceiling, _STYLE, "forest", ("style",), vectors_in("style"), STYLE)


def _token_view(column: str, name: str, ceiling: Status) -> View:
    return View("tokens", name, ceiling, _CUE_WORDS, "words", (column,), partial(_hashed, words))


def _hashed(terms: Callable[..., list[str]], rows: pa.Table) -> sparse.csr_matrix:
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
