"""Which columns hold an item's question, its options and its answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from audit.data.choices.items import item_of
from audit.data.headers import Lookup, folded
from audit.data.task import CHOICES, Task
from audit.errors import InputError, some_of
from audit.settings import DataSettings

_LISTS = ("choices", "options", "endings", "question.choices")
_NAMED = (
    ("chosen", "rejected"),
    ("chosen_response", "rejected_response"),
    ("response_chosen", "response_rejected"),
    ("caption", "negative_caption"),
    ("correct_answer", "distractor1", "distractor2", "distractor3"),
)
_STEMS = ("choice", "option", "ending", "answer", "sol", "response", "output", "completion")
_CONTEXTS = (
    "context", "ctx", "passage", "article", "premise", "startphrase", "sentence", "goal", "system",
    "instruction", "prompt", "input", "text", "query", "question", "question_stem",
    "question.stem",
)  # fmt: skip
_KEYS = (
    "answer_key", "answer_idx", "answer_index", "gold_label", "label", "answer", "correct_answer",
    "correct", "gold", "winner", "preference", "preferred", "target",
)  # fmt: skip
_WRONG = re.compile("incorrect|wrong|distractor|rejected|false|worse|loser|negative")


def option_columns(header: Lookup, given: DataSettings) -> list[str]:
    """One column of lists, or one for each option. Empty if the rows have no options."""
    if given.choices:
        return [header.named(one, "--choices") for one in given.choices]
    if given.premise or given.text or given.image:
        return []
    if column := header.first(_LISTS):
        return [column]
    numbered = [
        [stem + mark for mark in marks]
        for stem in _STEMS
        for marks in ("0123456789", [*"123456789", "10"], "abcdefghij")
    ]
    for usual in (*_NAMED, *numbered, "abcdefghij"):
        found = [*map(header.find, usual), None]
        if len(columns := found[: found.index(None)]) > 1:
            return list(filter(None, columns))
    return []


def key_column(header: Lookup, given: DataSettings, options: list[str]) -> str | None:
    """It is one of the `options` where that one is always right."""
    if given.label:
        return header.find(given.label)
    right = [one for one in options if not _WRONG.search(folded(one))]
    if len(right) == 1 < len(options):
        return right[0]
    taken = {*options, *map(header.find, given.context)}
    return header.first(one for one in _KEYS if header.find(one) not in taken)


def choice_task(header: Lookup, given: DataSettings, options: list[str], key: str | None) -> Task:
    contexts = [one for one in map(header.find, _CONTEXTS) if one and one not in (*options, key)]
    if given.context:
        contexts = [header.named(one, "--context") for one in given.context if one]
    task = CHOICES.read_from({"context": contexts, "choices": options})
    return replace(task, always_right=options.index(key)) if key in options else task


def require_the_question(
    first: Sequence[Mapping[str, Any]], task: Task, others: Sequence[str], file: str
) -> None:
    """For a table in which no column was recognised as one. `first` are its first records."""
    in_the_options = any(
        item_of([], [row.get(one) for one in task.examined.columns]).context for row in first
    )
    prose = [name for name in others if any(_is_prose(row.get(name)) for row in first)]
    if prose and not in_the_options:
        raise InputError(
            f"{file}: no column of questions was recognised, but {some_of(prose)} may hold them. "
            'Name it with --context, or give --context "" if the options stand alone.'
        )


def _is_prose(cell: Any) -> bool:
    """Ids and tags are single words, and some scripts have no spaces."""
    if isinstance(cell, str):
        return " " in cell.strip() or not cell.isascii()
    return isinstance(cell, list | dict)
