"""Views that the user writes: a function from one sample to a few numbers."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from audit.checks.base import Check
from audit.data.features import Feature, Item
from audit.data.task import Task
from audit.errors import InputError
from audit.findings.views import View
from audit.learning.run import Run
from audit.settings import Settings
from audit.user_code import UserCode

_PREFIX = "custom:"


class CustomViews(Check):
    name = "custom"
    methods = ()  # a run folder's code is never run

    def applies(self, task: Task, settings: Settings) -> bool:
        return bool(settings.custom.views)

    def features(self, task: Task, settings: Settings) -> list[Feature]:
        return [
            Feature(
                "custom", f"{code} {code.digest}", (_PREFIX + name,), partial(_extract, name, code)
            )
            for name, code in settings.custom.views.items()
        ]

    def views(self, run: Run) -> list[View]:
        return list(map(_view, run.settings.custom.views))


def _extract(name: str, code: UserCode, items: Sequence[Item]) -> list[list[np.ndarray]]:
    values = []
    for item in items:
        try:
            values.append(np.asarray(code(item.given), dtype=np.float32).ravel())
            if not (len(values[-1]) and np.isfinite(values[-1]).all()):
                raise ValueError(f"it returned {values[-1]}")
        except Exception as error:
            raise InputError(
                f"The view {name!r} failed on {item.id!r} ({error!r}). It must return finite "
                "numbers for every sample."
            ) from error
    return [values]


def _view(name: str) -> View:
    return View(
        id=_PREFIX + name,
        name=f"your view {name!r}",
        ceiling="shortcut",
        remedy="Collect or change samples so that this is spread alike in every class.",
        probe="forest",
        columns=(_PREFIX + name,),
        encode=partial(_matrix, name),
    )


def _matrix(name: str, rows: pa.Table) -> np.ndarray:
    values = rows[0].to_pylist()
    if len(set(map(len, values))) > 1:
        raise InputError(f"Your view {name!r} must give as many numbers for every sample.")
    return np.array(values, dtype=np.float32)
