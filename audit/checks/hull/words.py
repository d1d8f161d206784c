"""Which words the hull holds, and enough rows to tell."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from audit.checks.text.cue_counts import OPTION_CLASSES
from audit.checks.text.cues import OfLabel, WordCue, first_of_each_label
from audit.data.samples import Samples
from audit.data.splits import Role
from audit.data.task import parts_of
from audit.stats.intervals import count_interval
from audit.text.words import as_whole_words, whole_words, words

ROWS_PER_CUE = 20
_MAX_CUES = 90
_MIN_ROWS = 5
_TOP_WORDS = 20

Marked = tuple[str, str, np.ndarray]  # a text, its label and its hull


class HullWord(OfLabel):
    """Its label is the commonest among the rows where it is in the hull."""

    word: str
    rows: int  # attributed rows that hold the word
    rate: float  # the share of those where it is in the hull


def rows_with_cues(samples: Samples, column: str, cues: Sequence[WordCue]) -> np.ndarray:
    """Held-out rows that hold each top cue: a random sample would miss the rare ones."""
    wanted = dict.fromkeys(
        [cue.cue for cue in cues if cue.kind == "word"][:_MAX_CUES], ROWS_PER_CUE
    )
    chosen = []
    for rows in samples.by_shard(samples.rows(Role.HELD_OUT)):
        for row, text in zip(rows, samples.take(rows, [column])[column].to_pylist(), strict=True):
            if needed := [word for word in set(whole_words(text)) if wanted.get(word)]:
                chosen.append(row)
                wanted.update({word: wanted[word] - 1 for word in needed})
    return np.array(chosen, dtype=int)


def by_option(items: Iterable[Marked], places: Sequence[str]) -> Iterator[Marked]:
    for text, answer, hull in items:
        options = parts_of(text)
        own = np.split(hull, np.cumsum([len(words(one)) for one in options]))
        for place, option, marked in zip(places, options, own, strict=False):
            yield option, OPTION_CLASSES[place != answer], marked


def hull_words(
    texts: Sequence[str], labels: Sequence[str], hulls: Sequence[np.ndarray]
) -> list[HullWord]:
    """Each label's words, by the low end of their rate's interval, so that luck ranks low."""
    present: Counter[str] = Counter()
    marked: dict[str, Counter[str]] = defaultdict(Counter)
    for text, label, hull in zip(texts, labels, hulls, strict=True):
        found = as_whole_words(text)
        present.update(set(found))
        for word in {word for word, inside in zip(found, hull, strict=False) if inside}:
            marked[word][label] += 1
    candidates = [
        HullWord(
            word=word,
            label=min(by_label, key=lambda label: (-by_label[label], label)),
            rows=present[word],
            rate=by_label.total() / present[word],
        )
        for word, by_label in marked.items()
        if present[word] >= _MIN_ROWS
    ]
    candidates.sort(
        key=lambda one: (-count_interval(round(one.rate * one.rows), one.rows)[0], one.word)
    )
    return first_of_each_label(candidates, _TOP_WORDS)
