"""The table behind the page's explorer: figures for every counted row, and the telling samples."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.checks.field_types import type_of
from audit.checks.field_types.base import Marked
from audit.checks.hull.file import read_hulls
from audit.checks.regions import read_regions, square_of
from audit.data.columns import METADATA_PREFIX
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.tallies import Side, counted_rows
from audit.findings.traits import Trait
from audit.findings.views import View
from audit.images.drawing import overlay
from audit.learning.masks import intersect
from audit.pipeline.examples import patterns_of, values_at
from audit.report.explorer import COPIES, HAS, OWN, RANK, SAMPLE, SAMPLE_BYTES, SIDE
from audit.storage import Location

_MOST_SAMPLES, _SAMPLES_IF_QUIET, _AT_ONCE = 5000, 300, 500
_LONGEST_TEXT = 400


class Explored(NamedTuple):
    """A cause."""

    trait: Trait
    view: View | None
    regions: Location | None
    examples: Sequence[str]  # the ids that the page shows anyway


class Maps(NamedTuple):
    folder: Location  # of the hull's file
    models: Sequence[str]


def write_explorer(
    file: Location,
    listed: Location,
    samples: Samples,
    task: Task,
    causes: Mapping[str, Explored],
    facts: Sequence[str],
    maps: Maps | None,
) -> None:
    """`listed` is the run's table of rows, in which those of `samples` come first."""
    rows = counted_rows(samples)
    table = listed.read_table().take(rows)
    columns = {name: table[name] for name in ("id", "label", "split")}
    families = np.unique(samples.families[rows], return_inverse=True)[1]
    columns[COPIES] = pa.array(families, mask=np.bincount(families)[families] < 2)
    for name in (METADATA_PREFIX + one for one in facts):
        columns[name] = samples.take(rows, [name])[0]
    strata, random = samples.strata[rows], np.random.default_rng(0).random(len(rows))
    turns = 2 * _turns(strata, random)
    for name, cause in causes.items():
        tally = cause.trait.tally
        assert tally
        _, here, there = np.intersect1d(rows, tally.rows, return_indices=True)
        has, sides = np.zeros((2, len(rows)), np.int8)
        has[here], sides[here] = tally.has[there], tally.sides[there]
        unknown = ~np.isin(rows, tally.rows)
        columns |= {HAS + name: pa.array(has, mask=unknown), SIDE + name: pa.array(sides)}
        columns[OWN + name] = (
            table[name] if name in table.column_names else pa.nulls(len(rows), "f8")
        )
        own = np.nan_to_num(columns[OWN + name].to_numpy(zero_copy_only=False)) + 1e-6 * random
        for side, merit in ((Side.AGREES, own), (Side.MISLEADS, -own)):
            at = sides == side
            turns[at] = np.minimum(turns[at], _turns(strata[at], merit[at]))
        turns[np.isin(table["id"].to_numpy(), list(cause.examples))] = -1
    soonest = np.full(families.max() + 1, len(rows) * 2)  # a copy comes with its like
    np.minimum.at(soonest, families, turns)
    turns = np.minimum(turns, soonest[families] + _turns_within(families, turns))
    order = np.lexsort((families, turns))
    shown = _samples(samples, task, rows[order], causes, maps)
    columns[RANK] = pa.array(ranks := np.argsort(order))
    columns[SAMPLE] = pa.array([*shown, None], pa.string()).take(ranks.clip(max=len(shown)))
    file.write_table(pa.table(columns))


def _turns_within(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each row's place in its group, from the lowest key."""
    order = np.lexsort((keys, groups))
    return (np.arange(len(order)) - np.searchsorted(groups[order], groups[order]))[order.argsort()]


def _turns(labels: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Each row's place in a queue in which the classes take turns, each with its best first."""
    return np.lexsort((labels, _turns_within(labels, -merit))).argsort()


def _samples(
    samples: Samples,
    task: Task,
    rows: np.ndarray,
    causes: Mapping[str, Explored],
    maps: Maps | None,
) -> list[str]:
    """As JSON, for as many of the first rows as the page has room for."""
    rows, found = rows[: _MOST_SAMPLES if causes else _SAMPLES_IF_QUIET], list[str]()
    room, ids = SAMPLE_BYTES // (2 if task.beside else 1), samples.ids(rows)
    patterns = patterns_of([(one.trait, one.view) for one in causes.values()], task)
    layers = _layers(causes, maps, set(ids))
    for start in range(0, len(rows), _AT_ONCE):
        some = rows[start : start + _AT_ONCE]
        shown = type_of(task).show(samples, task, some, Marked(patterns, (), _LONGEST_TEXT))
        values = {name: values_at(samples, some, *one[:2]) for name, one in causes.items()}
        for at, one in enumerate(shown):
            masks = layers.get(ids[start + at], {})
            sample = one.model_dump(exclude_defaults=True) | {
                "values": {name: own[at] for name, own in values.items() if own[at]},
                "layers": {name: overlay(mask) for name, mask in masks.items() if mask.any()},
            }
            found.append(json.dumps({key: own for key, own in sample.items() if own}))
            if (room := room - len(found[-1])) < 0:
                return found
    return found


def _layers(
    causes: Mapping[str, Explored], maps: Maps | None, ids: set[str]
) -> dict[str, dict[str, np.ndarray]]:
    """By id, the masks that can be laid over an image."""
    found: dict[str, dict[str, np.ndarray]] = {}
    for name, cause in causes.items():
        stored = read_regions(cause.regions) if cause.regions else {}
        for (finding, row), (mask, _) in stored.items():
            if finding in (name, name.rpartition("@")[0]) and row in ids:
                found.setdefault(row, {})[name] = square_of(mask)
    for hull in read_hulls(maps.folder) if maps else ():
        if maps and hull.text is None and hull.id in ids:
            own = {f"map of {name}": one for name, one in zip(maps.models, hull.masks, strict=True)}
            found.setdefault(hull.id, {}).update({"hull": intersect(hull.masks), **own})
    return found


def join_explorers(file: Location, texts: Location, images: Location, ids: dict[str, str]) -> None:
    """Of rows with text and an image. `ids` renames the images' findings."""
    table, other = texts.read_table(), images.read_table()
    other = other.take(pc.index_in(table["id"], other["id"].combine_chunks()))
    for column in other.column_names:
        kind, _, name = column.partition(":")
        if f"{kind}:" in (HAS, SIDE, OWN):
            table = table.append_column(f"{kind}:{ids[name]}", other[column])
    joined = [
        json.dumps(json.loads(image or "{}") | json.loads(text)) if text else image
        for text, image in zip(table[SAMPLE].to_pylist(), other[SAMPLE].to_pylist(), strict=True)
    ]
    file.write_table(
        table.drop_columns(SAMPLE).append_column(SAMPLE, pa.array(joined, pa.string()))
    )
