"""Views that the user writes: a function from one sample to a few numbers."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from audit.errors import InputError
from audit.findings.views import View
from audit.user_code import UserCode

Extractors = Mapping[str, UserCode]

_PREFIX = "custom:"


class Extracted:
    """Their numbers for the rows of one shard."""

    def __init__(self, extractors: Extractors, rows: pa.Table) -> None:
        self._extractors, self._ids = extractors, rows["id"]
        self._values: dict[str, list[Any]] = {name: [None] * len(rows) for name in extractors}

    def add(self, row: int, sample: Any) -> None:
        for name, extract in self._extractors.items():
            try:
                numbers = np.asarray(extract(sample), dtype=np.float32).ravel()
                if not (len(numbers) and np.isfinite(numbers).all()):
                    raise ValueError(f"it returned {numbers}")
            except Exception as error:
                raise InputError(
                    f"The view {name!r} failed on {self._ids[row].as_py()!r} ({error!r}). It must "
                    "return finite numbers for every sample."
                ) from error
            self._values[name][row] = numbers

    def columns(self) -> dict[str, pa.Array]:
        kind = pa.list_(pa.float32())
        return {_PREFIX + name: pa.array(values, kind) for name, values in self._values.items()}


def custom_view(name: str) -> View:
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
