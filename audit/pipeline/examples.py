"""Samples in which a cue agrees with the label, and in which it misleads."""

from collections.abc import Sequence

import numpy as np

from audit.checks.field_types import type_of
from audit.checks.field_types.base import Marked
from audit.checks.regions import read_regions
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.causes import Example
from audit.findings.pointers import Pointers
from audit.findings.traits import Trait, shown_value
from audit.findings.views import View
from audit.storage import Location
from audit.text.excerpts import pattern_of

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
    counts = type_of(task).examples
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
    ids, stored = samples.ids(rows), read_regions(regions) if regions else {}
    cue = Marked(read, trait.quoted, [stored.get((finding, one), (b"",))[0] for one in ids])
    shown = type_of(task).show(samples, task, rows, cue)
    made = [
        Example(id=name, label=samples.classes[label], points_to=samples.classes[best], **dict(one))
        for name, label, best, one in zip(
            ids, labels[chosen], pointers.best[chosen], shown, strict=True
        )
    ]
    if view and trait.feature is not None:
        values = view.encode(samples.take(rows, view.columns))[:, trait.feature]
        for one, value in zip(made, values, strict=True):
            one.value = shown_value(value)[:40]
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
        found[some] = [bool(pattern_of(quoted).search(one)) for one in texts]
    return found
