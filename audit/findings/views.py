"""A view is a restricted look at a sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from audit.data.samples import from_vectors
from audit.findings.finding import Finding
from audit.stats.decide import Statistic, Status
from audit.stats.scoring import Score, Scores

Probe = Literal["forest", "logistic", "words", "column", "vectors", "few"]
Select = Callable[[Any, np.ndarray], np.ndarray]  # from features and labels to a few columns

MAX_ROWS = {"forest": 30_000, "logistic": 60_000, "column": 60_000, "words": 200_000}
MAX_ROWS |= {"vectors": 60_000, "few": 6_000}

MANY_CLASSES = 50  # with more, cheaper probes stand in, which give no probabilities


@dataclass(frozen=True)
class View:
    id: str  # of its finding; of the views that share one, the finding shows the worst
    name: str  # a noun phrase that can start a sentence
    ceiling: Status  # the worst status that it can have under the default intent
    remedy: str
    probe: Probe
    columns: tuple[str, ...]
    encode: Callable[[pa.Table], Any]  # one shard's rows as a dense or sparse matrix
    features: tuple[str, ...] = ()
    full_input: bool = False  # it sees everything, so shares can be measured against it
    interior: str | None = None  # the same features from where the object is
    statistic: Statistic | None = None  # if honest classes differ in it too
    learned: str = ""  # the key of the stage that made it from labels
    aside: bool = False  # it is shown as a finding only if it finds something
    version: int | str = 1  # change it when `encode` does
    per_option: bool = False  # `encode` gives a row for each option of each item
    select: Select | None = None  # for the probe "few", which fits only what this picks

    @property
    def check(self) -> str:
        return self.id.partition(":")[0]


class Measurement(BaseModel):
    held_out: Scores
    supplied: dict[str, Score] = {}
    constant: bool = False  # every row looks the same
    apart_from_interior: float | None = None  # accuracy of telling the view from the interior
    medians: dict[str, dict[str, float]] = {}


def view_of(finding: Finding, views: Sequence[View]) -> View | None:
    """The probe's view that the finding shows, or the one that its network read."""
    own = [view for view in views if view.id == finding.id]
    return next((view for view in own if view.name == finding.view), own[0] if own else None)


def vectors_in(column: str) -> Callable[[pa.Table], np.ndarray]:
    return partial(_vectors, column)


def _vectors(column: str, table: pa.Table) -> np.ndarray:
    return from_vectors(table[column]).astype(np.float32)


def values_in(table: pa.Table) -> np.ndarray:
    columns = [column.fill_null("").to_pylist() for column in table.columns]
    return np.array(columns, dtype=object).T
