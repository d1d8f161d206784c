"""The few words that say most of what a probe of words has found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from audit.data.samples import Samples
from audit.data.task import parts_of
from audit.findings.options import are_right
from audit.findings.traits import ROWS_COUNTED, Trait, inside_and_outside, share
from audit.findings.views import View
from audit.learning.run import Run
from audit.text.words import is_fragment, whole_words

_WORDS_NAMED, _WORDS_TRIED = 3, 3000
_LEAST_Z = 4.0  # thousands of words are tried
_LEAST_RATE = 0.03  # rarer words say little of a whole class
_LEAST_RATIO = 1.5  # of a word's rate in a class to its rate outside


def in_words(run: Run, view: View, part: int | None = None) -> Trait | None:
    """None if no single word stands out, or none may be quoted."""
    if run.settings.report.private:
        return None
    return run.executor.call(_trait, view, run.samples, part, run.settings.seed)


def _trait(view: View, samples: Samples, part: int | None, seed: int) -> Trait | None:
    rows = samples.balanced(samples.training_rows(), ROWS_COUNTED, seed)
    texts, labels = samples.take(rows, view.columns[-1:])[0].to_pylist(), samples.labels[rows]
    if (counts := samples.options(rows)) is not None:
        texts = [option for text in texts for option in parts_of(text)]
        labels = 1 * are_right(counts, labels)
    held = [set(whole_words(one if part is None else parts_of(one)[part])) for one in texts]
    if not (chosen := _telling(held, labels)):
        return None
    present = np.array([not one.isdisjoint(chosen) for one in held])
    if np.bincount(labels, present).max() < _LEAST_RATE * np.bincount(labels).min():
        return None
    named = " or ".join(", ".join(f'"{one}"' for one in chosen).rsplit(", ", 1))
    if counts is None:
        trait = Trait.of_rows(view.name, f"{named} occurs", present, labels, samples.classes)
    else:
        trait = option_trait(view.name, named, *(present[labels == n].mean() for n in (1, 0)))
    return replace(trait, quoted=tuple(chosen))


def option_trait(cue: str, what: str, right: float, wrong: float) -> Trait:
    fact = f"{what} occurs in {share(right)} of the right options, and {share(wrong)} of the wrong"
    rates = {"Right options": float(right), "Wrong options": float(wrong)}
    return Trait(cue, f"{fact} ones", f"Options in which {what} occurs", rates)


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
