"""A log's answers for a run's items. A runner numbers and words items its own way."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from audit.data.choices.items import item_of
from audit.data.formats.logs import PICKED, Log
from audit.data.samples import Samples
from audit.data.tables import explained
from audit.data.task import parts_of
from audit.errors import InputError
from audit.findings.views import values_in


class _Logged(NamedTuple):
    id: str
    question: str
    options: list[str]
    picked: int


def answers_in(log: Log, samples: Samples) -> dict[str, str]:
    """By the run's ids. An item is known by its options, and its question within the log's."""
    by_options: dict[tuple[str, ...], list[_Logged]] = {}
    for one in _items(log):
        by_options.setdefault(tuple(sorted(one.options)), []).append(one)
    rows, answers = np.arange(len(samples.labels)), {}
    texts = values_in(samples.take(rows, ["context", "choices"]))
    for name, (context, choices) in zip(samples.ids(rows), texts, strict=True):
        options, asked = list(map(_plain, parts_of(choices))), max(parts_of(context), key=len)
        alike = by_options.get(tuple(sorted(options)), [])
        found = [one for question in [_plain(asked)] for one in alike if question in one.question]
        if found:
            best = min(found, key=lambda one: (one.id != name, len(one.question)))
            moved = options.index(best.options[best.picked])
            answers[name] = samples.classes[best.picked if best.options == options else moved]
    if not answers:
        raise InputError(
            f"No item of {log} has the question and options of one of the run's. Give the log of "
            "the same benchmark and split, or audit the log itself."
        )
    return answers


def _items(log: Log) -> Iterator[_Logged]:
    with explained(log):
        for record in (one for one in log.records([]) if one[PICKED] is not None):
            (question,), options, _ = item_of([record["question"]], [record["choices"]])
            own = [_plain(str(one)) for one in options]
            yield _Logged(str(record["id"]), _plain(question or ""), own, record[PICKED])


def _plain(text: str) -> str:
    """Prompts change an item's case, spaces and final stop."""
    return re.sub(r"[\s|\u2016]+", " ", text).strip(" .").casefold()
