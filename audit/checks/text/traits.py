"""The few words that say most of what a probe of words has found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from audit.data.samples import Samples
from audit.data.task import parts_of
from audit.findings.options import are_right
from audit.findings.tallies import counted_rows, over_rows
from audit.findings.traits import Trait, class_trait, inside_and_outside, option_trait
from audit.findings.views import View
from audit.learning.run import Run
from audit.text.excerpts import pattern_of
from audit.text.words import is_fragment, whole_words

_WORDS_NAMED, _WORDS_TRIED, _ROWS_SEARCHED = 3, 3000, 20_000
_LEAST_Z = 4.0  # thousands of words are tried
_LEAST_RATE = 0.03  # rarer words say little of a whole class
_LEAST_RATIO = 1.5  # of a word's rate in a class to its rate outside


def in_words(run: Run, view: View, part: int | None = None) -> Trait | None:
    """None if no single word stands out, or none may be quoted."""
    if run.settings.report.private:
        return None
    return run.executor.call(_trait, view, run.samples, part, run.settings.seed)


def _trait(view: View, samples: Samples, part: int | None, seed: int) -> Trait | None:
    def texts_in(table: pa.Table) -> list[str]:
        texts = table[0].to_pylist()
        if samples.has_options:
            return [option for text in texts for option in parts_of(text)]
        return texts if part is None else [parts_of(one)[part] for one in texts]

    rows, read = samples.balanced(samples.training_rows(), _ROWS_SEARCHED, seed), view.columns[-1:]
    labels, counts = samples.labels[rows], samples.options(rows)
    labels = labels if counts is None else 1 * are_right(counts, labels)
    held = [set(whole_words(one)) for one in texts_in(samples.take(rows, read))]
    if not (chosen := _telling(held, labels)):
        return None
    present = np.array([not one.isdisjoint(chosen) for one in held])
    if np.bincount(labels, present).max() < _LEAST_RATE * np.bincount(labels).min():
        return None
    pattern, rows = pattern_of(chosen), counted_rows(samples)
    has = over_rows(
        samples, rows, read, lambda own: [bool(pattern.search(one)) for one in texts_in(own)]
    )
    named = " or ".join(", ".join(f'"{one}"' for one in chosen).rsplit(", ", 1))
    if samples.has_options:
        trait = option_trait(view.name, named, samples, rows, has)
    else:
        trait = class_trait(view.name, f"{named} occurs", samples, rows, has)
    return replace(trait, pattern=pattern)


def _telling(held: Sequence[set[str]], labels: np.ndarray) -> list[str]:
    """Of one class, the most telling first."""
    totals = Counter(word for one in held for word in sorted(one) if not is_fragment(word))
    tried = {word: at for at, (word, _) in enumerate(totals.most_common(_WORDS_TRIED))}
    sizes = np.bincount(labels)
    if not tried:
        return []
    counts = np.zeros((len(tried), len(sizes)))
    for one, label in zip(held, labels, strict=True):
        counts[[tried[word] for word in one if word in tried], label] += 1
    inside, outside = inside_and_outside(counts, sizes)
    usual = counts.sum(axis=1, keepdims=True) / len(labels)
    rest = np.maximum(len(labels) - sizes, 1)
    spread = np.sqrt(usual * (1 - usual) * (1 / np.maximum(sizes, 1) + 1 / rest)) + 1e-9
    scores = (inside - outside) / spread * (inside >= _LEAST_RATIO * outside)
    own = scores[:, scores.max(axis=0).argmax()]
    best, names = np.argsort(-own, kind="stable")[:_WORDS_NAMED], list(tried)
    return [names[at] for at in best if own[at] >= max(_LEAST_Z, own.max() / 2)]
