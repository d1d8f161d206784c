"""Which cues each row holds, counted by label. Counts of shards add up."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import regex

from audit.text.words import UNSPACED, words

Kind = Literal["word", "word pair", "sentence pair"]

STUDY_TOKENIZER = "google-bert/bert-base-uncased"
SCHEMA = pa.schema(
    [
        ("kind", pa.string()),
        ("cue", pa.string()),
        ("label", pa.int32()),
        ("rows", pa.int64()),
        ("distinct", pa.int64()),  # rows, less copies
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

    def tokens(self, text: str) -> list[str]:
        return _word_pieces()(text) if self.study else words(text)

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
    ) -> pa.Table:
        """`inputs` is rows x sentences. A cue counts once a row."""
        distinct = np.ones(len(rows), int) if copies is None else (~copies).astype(int)
        tokens = [self.tokens(text) for text in inputs[:, -1]]
        held: dict[Kind, list] = {"word": [set(one) for one in tokens]}
        if not self.study:
            held["word pair"] = [set(map(" ".join, itertools.pairwise(one))) for one in tokens]
            if inputs.shape[1] == 2:
                held["sentence pair"] = list(map(self._relations, *inputs.T, tokens))
        tables = []
        for kind, cues in held.items():
            owners = np.repeat(np.arange(len(cues)), [len(one) for one in cues])
            flat = pa.array(list(itertools.chain.from_iterable(cues)), pa.string())
            columns = [pa.repeat(kind, len(flat)), flat, labels[owners], np.ones(len(flat), int)]
            tables.append(
                pa.table([*columns, distinct[owners], rows[owners], rows[owners]], schema=SCHEMA)
            )
        return add_counts(tables)

    def _relations(self, premise: str, hypothesis: str, second: list[str]) -> list[str]:
        first = words(premise)
        shared = len(set(first) & set(second)) / max(len(set(second)), 1)
        negated = self.negates(premise), self.negates(hypothesis)
        holds = {
            "every word is in the premise": shared == 1,
            "three quarters of the words are in the premise": shared >= 0.75,
            "at most a quarter of the words are in the premise": shared <= 0.25,
            "a subsequence of the premise": shared == 1
            and f" {' '.join(second)} " in f" {' '.join(first)} ",
            "negation in the hypothesis only": negated == (False, True),
            "negation in the premise only": negated == (True, False),
        }
        return [name for name, found in holds.items() if found]


def add_counts(tables: Sequence[pa.Table]) -> pa.Table:
    totals = [("rows", "sum"), ("distinct", "sum"), ("first", "min"), ("last", "max")]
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
