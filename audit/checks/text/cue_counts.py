"""Which cues each row holds, counted by label. Counts of shards add up."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import regex

from audit.findings.options import are_right
from audit.text.choices import each_option
from audit.text.words import UNSPACED, whole_words

Kind = Literal["word", "word pair", "sentence pair"]

OPTION_CLASSES = ("right", "wrong")
STUDY_TOKENIZER = "google-bert/bert-base-uncased"
SCHEMA = pa.schema(
    [
        ("kind", pa.string()),
        ("cue", pa.string()),
        ("label", pa.int32()),
        ("rows", pa.int64()),
        ("distinct", pa.int64()),  # rows, less copies
        ("by_chance", pa.float64()),  # of options: how many would be right
        ("first", pa.int64()),  # two rows to show as examples
        ("last", pa.int64()),
    ]
)
_KEYS = ["kind", "cue", "label"]
_UNSPACED_WORD = regex.compile(f"[{UNSPACED}]")


@dataclass(frozen=True)
class CueFinder:
    study: bool  # BERT word pieces alone, as in the study
    negations: tuple[str, ...]
    context: str = "the premise"
    text: str = "the hypothesis"

    def tokens(self, text: str) -> list[str]:
        return _word_pieces()(text) if self.study else whole_words(text)

    def negates(self, text: str) -> bool:
        folded = text.replace("\u2019", "'").lower()
        # Most texts hold none even as a part of a word, and that is much quicker to see.
        if not any(map(folded.__contains__, _lowered(self.negations))):
            return False
        return bool(_negation(self.negations).search(folded))

    def count(
        self,
        inputs: np.ndarray,
        labels: np.ndarray,
        rows: np.ndarray,
        copies: np.ndarray | None = None,
        of_options: bool = False,
    ) -> pa.Table:
        """`inputs` is rows x sentences. A cue counts once a row or option."""
        distinct = np.ones(len(rows), int) if copies is None else (~copies).astype(int)
        counts = np.ones(len(rows), int)
        if of_options:
            inputs, counts = each_option(inputs[:, -1:])
            labels = (~are_right(counts, labels)).astype(np.int32)
        rows, distinct, by_chance = (np.repeat(one, counts) for one in (rows, distinct, 1 / counts))
        tokens = [self.tokens(text) for text in inputs[:, -1]]
        held: dict[Kind, list] = {"word": [set(one) for one in tokens]}
        if not self.study:
            held["word pair"] = [set(map(" ".join, itertools.pairwise(one))) for one in tokens]
            if inputs.shape[1] == 2:
                held["sentence pair"] = list(map(self._relations, *inputs.T, tokens))
        tables = []
        for kind, cues in held.items():
            cues = _not_in_every_option(cues, counts) if of_options else cues
            owners = np.repeat(np.arange(len(cues)), [len(one) for one in cues])
            flat = pa.array(list(itertools.chain.from_iterable(cues)), pa.string())
            columns = [pa.repeat(kind, len(flat)), flat, labels[owners], np.ones(len(flat), int)]
            tables.append(
                pa.table(
                    [*columns, distinct[owners], by_chance[owners], rows[owners], rows[owners]],
                    schema=SCHEMA,
                )
            )
        return add_counts(tables)

    def _relations(self, premise: str, hypothesis: str, second: list[str]) -> list[str]:
        first, context = self.tokens(premise), self.context
        shared = len(set(first) & set(second)) / max(len(set(second)), 1)
        negated = self.negates(premise), self.negates(hypothesis)
        holds = {
            f"every word is in {context}": shared == 1,
            f"three quarters of the words are in {context}": shared >= 0.75,
            f"at most a quarter of the words are in {context}": shared <= 0.25,
            f"a subsequence of {context}": shared == 1
            and f" {' '.join(second)} " in f" {' '.join(first)} ",
            f"negation in {self.text} only": negated == (False, True),
            f"negation in {context} only": negated == (True, False),
        }
        return [name for name, found in holds.items() if found]


def _not_in_every_option(cues: list[set[str]], counts: np.ndarray) -> list[set[str]]:
    items = (cues[start:end] for start, end in itertools.pairwise([0, *np.cumsum(counts)]))
    return [own - shared for item in items for shared in [set.intersection(*item)] for own in item]


def add_counts(tables: Sequence[pa.Table]) -> pa.Table:
    totals = [
        ("rows", "sum"),
        ("distinct", "sum"),
        ("by_chance", "sum"),
        ("first", "min"),
        ("last", "max"),
    ]
    added = pa.concat_tables(tables).group_by(_KEYS, use_threads=False).aggregate(totals)
    return added.select(_KEYS + [f"{name}_{how}" for name, how in totals]).rename_columns(
        SCHEMA.names
    )


def as_written(cue: str) -> str:
    """A word pair from a script without spaces has none."""
    parts = cue.split(" ")
    return "".join(parts) if any(map(_UNSPACED_WORD.match, parts)) else cue


@functools.cache
def _lowered(negations: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word.lower() for word in negations)


@functools.cache
def _negation(negations: tuple[str, ...]) -> regex.Pattern:
    anywhere = [word for word in negations if word == "n't" or _UNSPACED_WORD.match(word)]
    whole = "|".join(regex.escape(word) for word in negations if word not in anywhere)
    patterns = [*map(regex.escape, anywhere), *[rf"\b(?:{whole})\b"] * bool(whole)]
    return regex.compile("|".join(patterns), regex.IGNORECASE)


@functools.cache
def _word_pieces() -> Callable[[str], list[str]]:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(STUDY_TOKENIZER).tokenize
