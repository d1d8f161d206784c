"""A text's length, case and punctuation, as numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import regex

from audit.checks.giveaway.signs import HABITS
from audit.data.task import parts_of
from audit.text.words import words

_COUNTED = (
    "words", "characters", "capital letters", "digits", "commas", "full stops", "question marks",
    "exclamation marks", "other marks", "capitals at the start", "marks at the end",
)  # fmt: skip
STYLE = tuple(f"the number of {one}" for one in _COUNTED)
FORM = (*STYLE, "the number of emoji and like symbols", *(f"the flag for {one}" for one in HABITS))
_MARKS = re.compile(r"[^\w\s]|_")
_SYMBOLS = regex.compile(r"\p{So}")


def style_features(text: str) -> list[float]:
    marks = [text.count(mark) for mark in ",.?!"]
    others = len(_MARKS.findall(text)) - sum(marks)
    counts = [len(words(text)), len(text), sum(map(str.isupper, text)), sum(map(str.isdigit, text))]
    return [*counts, *marks, others, text[:1].isupper(), not text[-1:].isalnum()]


def form_of(part: int | None, rows: pa.Table) -> np.ndarray:
    """Of a field, or of one of the columns that are joined in it."""
    return _forms(one if part is None else parts_of(one)[part] for one in rows[0].to_pylist())


def form_of_options(rows: pa.Table) -> np.ndarray:
    """For a linear probe, and without their lengths, which have a check of their own."""
    return np.log1p(_forms(one for own in rows[0].to_pylist() for one in parts_of(own))[:, 2:])


def _forms(texts: Iterable[str]) -> np.ndarray:
    found = [
        [
            *style_features(one),
            len(_SYMBOLS.findall(one)),
            *(bool(has(one)) for has in HABITS.values()),
        ]
        for one in texts
    ]
    return np.array(found, np.float32)
