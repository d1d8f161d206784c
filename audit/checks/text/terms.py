"""Texts as the words and word pairs that they hold, for linear probes."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from audit.data.task import Task
from audit.findings.views import View, values_in
from audit.text.choices import each_option
from audit.text.words import words, words_and_marks


def whole_view(task: Task) -> View:
    name, options = "the words of the whole input", task.has_options
    encode = partial(hashed, _pair_terms if task.has_context else words_and_pairs, options)
    return View(
        "whole", name, "clear", "", "words", task.inputs, encode, (), True, per_option=options
    )


def hashed(terms: Callable[..., list[str]], per_option: bool, rows: pa.Table) -> sparse.csr_matrix:
    from sklearn.feature_extraction import FeatureHasher

    texts = each_option(values_in(rows))[0] if per_option else values_in(rows)
    hasher = FeatureHasher(2**22, input_type="string", alternate_sign=False, dtype=np.float32)
    return hasher.transform(set(terms(*row)) for row in texts.tolist())


def words_and_pairs(text: str) -> list[str]:
    pieces = words_and_marks(text)
    return pieces + [f"{first} {second}" for first, second in itertools.pairwise(pieces)]


def _pair_terms(premise: str, hypothesis: str) -> list[str]:
    first, second = set(words(premise)), set(words(hypothesis))
    terms = words_and_pairs(hypothesis) + [f"premise: {word}" for word in first - second]
    terms += [f"new: {word}" for word in second - first]
    terms.append(f"new words: {min(len(second - first), 8)}")
    return [*terms, f"shared tenths: {10 * len(first & second) // max(len(second), 1)}"]
