"""The numbers in a text, such as its rating, date or id, which can tell by their size."""

import re
from dataclasses import replace
from functools import partial

from audit.checks.text.terms import hashed
from audit.checks.text.tokens import token_view
from audit.findings.views import View
from audit.learning.run import Run
from audit.text.words import words

NUMBERS = "surface:numbers"
DIGITS = re.compile(r"\d+")
_LEADING = 4  # digits, which tell one year from the next
_REMEDY = (
    "Look for ratings, dates or ids in the texts, and remove those that a model should not see."
)


def numbers_view(run: Run) -> View:
    return View(
        NUMBERS, "the numbers in the text", "suspect", _REMEDY, "words",
        run.task.inputs, partial(hashed, _numbers, False), kind="subject", base=_by_letters,
        aside=True,
    )  # fmt: skip


def _numbers(text: str) -> list[str]:
    """Each one's magnitude and first digits, so that near numbers share terms."""
    found = set(DIGITS.findall(text))
    return [f"{len(one)} {one[:kept]}" for one in found for kept in range(1, _LEADING + 1)]


def _by_letters(run: Run) -> tuple[Run, View]:
    encode = partial(hashed, _words_without_digits, False)
    return run, replace(token_view(run), name="the words without their digits", encode=encode)


def _words_without_digits(text: str) -> list[str]:
    return words(DIGITS.sub("", text))
