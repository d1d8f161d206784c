"""A view is a restricted look at a sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from audit.data.samples import Samples, from_vectors
from audit.findings.finding import Finding
from audit.stats.decide import Kind, Status
from audit.stats.gains import Effects
from audit.stats.scoring import Score, Scores

Probe = Literal["forest", "logistic", "ridge", "words", "column", "vectors", "few"]
Select = Callable[[Any, np.ndarray], np.ndarray]  # from features and labels to a few columns

MAX_ROWS = {"forest": 30_000, "logistic": 60_000, "column": 60_000, "words": 200_000}
MAX_ROWS |= {"vectors": 60_000, "ridge": 60_000, "few": 6_000}

MANY_CLASSES = 50  # with more, cheaper probes stand in
TURNS = 5
_SMALL_CLASS = 70
_ENOUGH_SCORED, _ENOUGH_GROUPS = 3_600, 300
_MOST_SCORED, _MOST_PROBABILITIES = 30_000, 10_000_000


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
    kind: Kind = "ruled out"  # how far honest classes differ in it too
    # From a run to what the cue must add to: a context and a view there, or why there is none.
    base: Callable[[Any], Any] | None = None
    searched: int = 0  # how many of the rows to search made it from their labels
    aside: bool = False  # it is shown as a finding only if it finds something
    version: int | str = 1  # change it when `encode` does
    per_option: bool = False  # `encode` gives a row for each option of each item
    select: Select | None = None  # for the probe "few", which fits only what this picks
    steps: tuple[float, ...] = ()  # of each feature, if the probe sees only the kind of each value
    breadth: int | None = None  # if not that of its check

    @property
    def check(self) -> str:
        return self.id.partition(":")[0]


class Measurement(BaseModel):
    held_out: Scores
    alone: Effects | None = None  # a network has only its accuracy
    supplied: dict[str, Score] = {}
    constant: bool = False  # every row looks the same
    apart_from_interior: float | None = None  # accuracy of telling the view from the interior
    medians: dict[str, dict[str, float]] = {}


def turns_of(samples: Samples, rows: np.ndarray) -> np.ndarray:
    """A row is scored by a probe of the other turns. Supplied splits have the turn -1."""
    return np.where(samples.folds[rows] >= 0, samples.folds[rows] % TURNS, -1)


def searched_rows(samples: Samples, limit: int, seed: int) -> np.ndarray:
    """From half of the folds, since a score needs as many rows as a search. A small class gives
    four fifths, or nothing would recur in it."""
    rows = samples.training_rows()
    strata, folds = samples.strata[rows], samples.folds[rows]
    is_small = np.bincount(strata)[strata] < _SMALL_CLASS
    searchable = np.where(is_small, folds % TURNS != 1, folds % 2 == 0)
    return samples.balanced(rows[searchable], limit, seed)


def scored_rows(
    view: View, samples: Samples, seed: int, thorough: bool = False
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Training rows, and those of each supplied split. A first look stops early."""
    rows = np.setdiff1d(samples.training_rows(), searched_rows(samples, view.searched, seed))
    turns, strata = turns_of(samples, rows), samples.strata[rows]
    # A view of the full input gives no finding by default, and is the dearest to fit.
    wanted = _ENOUGH_SCORED // (2 if view.full_input else 1)
    for last in [TURNS] if thorough else range(TURNS):
        at = turns <= last
        rarest = np.bincount(strata, at)[np.unique(strata)].min()
        if min(at.sum(), 12 * rarest) >= wanted and _worth(samples, rows[at]) >= _ENOUGH_GROUPS:
            break
    most = min(_MOST_SCORED, _MOST_PROBABILITIES // len(samples.classes))
    most = most if thorough else min(most, MAX_ROWS[view.probe])
    supplied = {name: samples.balanced(own, most, seed) for name, own in samples.supplied().items()}
    return samples.balanced(rows[at], most, seed), supplied


def are_a_sample(samples: Samples, rows: np.ndarray) -> bool:
    """Whether every class has other training rows. The smallest class decides an error."""
    others = np.setdiff1d(samples.training_rows(), rows)
    return bool(np.isin(samples.strata[rows], samples.strata[others]).all())


def _worth(samples: Samples, rows: np.ndarray) -> float:
    """How many equal groups they are worth, where the classes weigh alike."""
    strata = samples.strata[rows]
    shares = np.bincount(samples.groups[rows], 1 / np.bincount(strata)[strata])
    return shares.sum() ** 2 / (shares @ shares)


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
