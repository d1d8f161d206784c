"""Samples in which a cue agrees with the label, and in which it misleads."""

import re
from collections.abc import Sequence

import numpy as np

from audit.checks.pictures import pictures_at
from audit.checks.regions import read_regions
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.causes import Example
from audit.findings.pointers import Pointers
from audit.findings.traits import Trait, shown_value
from audit.findings.views import View
from audit.storage import Location

_PICTURES, _TEXTS = (6, 4), (3, 2)  # agreeing and misleading
_LONGEST, _LEAD = 220, 60  # characters
_SURE = 0.75  # the quantile from which examples are drawn: the very surest are often odd


def examples_of(
    finding: str,
    trait: Trait,
    pointers: Pointers,
    view: View | None,
    regions: Location | None,
    samples: Samples,
    task: Task,
) -> tuple[list[Example], list[Example]]:
    pointers = pointers.training
    labels, options = pointers.labels, pointers.options
    even = 1 / (options if task.has_options else len(samples.classes))
    hits, merit = pointers.best == labels, pointers.own - even
    marked = samples.classes.index(trait.label) if trait.label in samples.classes else -1
    counts = _PICTURES if task.has_images else _TEXTS
    read = next((one for one in task.inputs if view and one in view.columns), task.examined.name)
    quoting = _quoting(samples, read, pointers.rows, trait.quoted)
    agreeing, misleading = hits & (merit > 0), ~hits & pointers.sure & (merit < 0)
    inside = labels == marked
    own = _drawn(agreeing & inside, merit, quoting, -(-counts[0] // 2))
    others = _drawn(agreeing & ~inside, merit, quoting & (marked < 0), counts[0] - len(own))
    misled = _drawn(misleading, -merit, quoting | (pointers.best == marked), counts[1])
    chosen = np.concatenate([own, others, misled])
    if not len(chosen):
        return [], []
    rows = pointers.rows[chosen]
    made = [
        Example(id=name, label=samples.classes[label], points_to=samples.classes[best])
        for name, label, best in zip(
            samples.ids(rows), labels[chosen], pointers.best[chosen], strict=True
        )
    ]
    if view and trait.feature is not None:
        values = view.encode(samples.take(rows, view.columns))[:, trait.feature]
        for one, value in zip(made, values, strict=True):
            one.value = shown_value(value)[:40]
    if task.has_images:
        stored = read_regions(regions) if regions else {}
        outlined = [stored.get((finding, one.id), (b"",))[0] for one in made]
        for one, shown in zip(made, pictures_at(samples, rows, outlined), strict=True):
            one.picture = shown
    else:
        for one, texts in zip(made, _texts(samples, task, rows), strict=True):
            one.texts = [_marked(text, trait.quoted * (field == read)) for field, text in texts]
    return made[: len(own) + len(others)], made[len(own) + len(others) :]


def _drawn(allowed: np.ndarray, merit: np.ndarray, wanted: np.ndarray, count: int) -> np.ndarray:
    """At random from the surer of those `allowed`, and first from those `wanted`."""
    at = np.random.default_rng(0).permutation(np.flatnonzero(allowed))
    if not len(at):
        return at
    return at[np.lexsort((merit[at] < np.quantile(merit[at], _SURE), ~wanted[at]))][:count]


def _quoting(samples: Samples, field: str, rows: np.ndarray, quoted: Sequence[str]) -> np.ndarray:
    """Whether each row holds what the headline quotes, of those that are looked at."""
    found = np.zeros(len(rows), bool)
    if quoted:
        some = np.random.default_rng(0).permutation(len(rows))[:2000]
        texts = samples.take(rows[some], [field])[0].to_pylist()
        found[some] = [bool(_pattern(quoted).search(one)) for one in texts]
    return found


def _pattern(quoted: Sequence[str]) -> re.Pattern:
    def whole(text: str) -> str:
        start, end = (one.isascii() and one.isalnum() for one in (text[0], text[-1]))
        return r"(?<!\w)" * start + re.escape(text) + r"(?![\w'])" * end

    return re.compile(f"({'|'.join(map(whole, quoted))})", re.IGNORECASE)


def _texts(samples: Samples, task: Task, rows: np.ndarray) -> list[list[tuple[str, str]]]:
    """Each with its field's name. An item's options follow its question, which is one text."""
    *contexts, examined = task.fields
    return [
        [(one.name, " ".join(one.parts(row[one.name]))) for one in contexts]
        + [(examined.name, text) for text in examined.parts(row[examined.name])]
        for row in samples.take(rows, task.inputs).to_pylist()
    ]


def _marked(text: str, quoted: Sequence[str]) -> list[str]:
    match = _pattern(quoted).search(text) if quoted else None
    start = max(match.start() - _LEAD, 0) if match and match.end() > _LONGEST else 0
    shown = "…" * bool(start) + text[start : start + _LONGEST]
    if len(text) > start + _LONGEST:
        shown += f"… ({len(text):,} characters)"
    return _pattern(quoted).split(shown) if quoted else [shown]
