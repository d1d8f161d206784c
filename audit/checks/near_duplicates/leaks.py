"""What the pairs mean for each supplied split. This is the report's section."""

import numpy as np

from audit.checks.common.duplicates import repeats
from audit.checks.near_duplicates.inflation import Inflation
from audit.checks.near_duplicates.listing import Listing, ShownPair, splits_of
from audit.checks.near_duplicates.search import read_pairs
from audit.data.samples import Samples
from audit.data.task import Task
from audit.records import Record, Shared
from audit.stats.intervals import Mean
from audit.storage import Location

_SHOWN, _CONFLICTS_SHOWN = 8, 4


class Leak(Record):
    name: Shared[str]  # of the split
    rows: int
    leaked: int  # that have such a copy in an earlier split, and no closer one
    interval: tuple[float, float]  # of their share
    exact: int = 0  # further rows, which have an exact copy there
    inflation: Inflation | None = None

    @property
    def share(self) -> float:
        return self.leaked / self.rows


class Copies(Record):
    leaks: Shared[list[Leak]]
    training_rows: int
    copied: int  # training rows that have an edited copy among those
    parted: int  # pairs of them that lie in two folds
    conflicts: int  # pairs with two labels
    pairs: list[ShownPair]
    conflicting: list[ShownPair]
    reworded_leaks: Shared[list[Leak]] = []
    reworded: list[ShownPair] = []


def describe_copies(samples: Samples, task: Task, found: Location, table: Location) -> Copies:
    listing = Listing.of(samples, *read_pairs(found))
    table.write_bytes((every := listing.with_exact_copies()).table())
    splits, repeated, leaks = splits_of(samples), repeats(samples, samples.digests), []
    for name, rows in samples.supplied().items():
        exact = repeated[rows]
        leaks.append(_leak(samples, name, rows, samples.leaked[rows] & ~exact))
        leaks[-1].exact = int(exact.sum())
    training = samples.training_rows()
    inputs = np.unique(samples.digests[training], return_index=True)[1]
    families = samples.families[training]
    sizes = np.bincount(families[inputs])
    across, conflicting = every.differ_in(splits), every.differ_in(samples.strata)
    within = listing.where(splits[listing.pairs[:, 0]] == 0)
    return Copies(
        leaks=leaks,
        training_rows=len(training),
        copied=int((sizes[families] > 1).sum()),
        parted=int(within.differ_in(samples.folds).sum()),
        conflicts=int(listing.differ_in(samples.strata).sum()),
        pairs=(every.where(across) if across.any() else every).shown(task, _SHOWN),
        conflicting=every.where(conflicting).shown(task, _CONFLICTS_SHOWN),
    )


def describe_reworded(
    samples: Samples, task: Task, found: Location, table: Location
) -> tuple[list[Leak], list[ShownPair]]:
    listing = Listing.of(samples, *read_pairs(found))
    table.write_bytes(listing.table())
    reworded = np.isin(samples.digests, samples.digests[listing.pairs[:, 0]])
    leaks = [_leak(samples, name, at, reworded[at]) for name, at in samples.supplied().items()]
    return leaks, listing.shown(task, _SHOWN)


def _leak(samples: Samples, name: str, rows: np.ndarray, leaked: np.ndarray) -> Leak:
    interval = Mean(leaked, samples.groups[rows]).interval()
    return Leak(name=name, rows=len(rows), leaked=int(leaked.sum()), interval=interval)
