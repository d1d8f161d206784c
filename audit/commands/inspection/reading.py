"""Reads a source as a run would, but keeps only the index."""

import time
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse

from audit.checks import require_known_checks
from audit.data.columns import MASK, OTHER_PREFIX
from audit.data.groups import codes_of
from audit.data.index import DIGEST, PROBLEM, SENTENCE_PREFIX, Index, build_index, digest
from audit.data.parts import Source, TablePart, likely_group_columns, without_rows
from audit.data.rows import raw_shards
from audit.images.decoding import load_image
from audit.settings import Settings
from audit.stats.scoring import Score, score
from audit.storage import Location

_SECONDS_DECODING = 10
_MAX_OTHER_COLUMNS = 200
_MAX_SCORED_ROWS = 50_000
_BINS = 16


@dataclass(frozen=True)
class Inspection:
    source: Source
    index: Index
    giveaways: dict[str, Score]  # by column
    not_decoded: int


def inspect_source(source: Source, settings: Settings) -> Inspection:
    require_known_checks(settings)
    tables = [part for part in source.parts if isinstance(part, TablePart)]
    grouping = likely_group_columns(source)
    others = list(dict.fromkeys([*grouping, *(n for part in tables for n in part.columns.others)]))
    others = others[:_MAX_OTHER_COLUMNS]
    shards: list[pa.Table] = []
    not_decoded, deadline = 0, time.monotonic() + _SECONDS_DECODING
    for part in source.parts:
        for raw in raw_shards(part, source.task, (), others):
            if source.task.has_images:
                added, left = _image_columns(raw, part.root, deadline)
                not_decoded += left
            else:
                added = _text_columns(raw, source.task.inputs)
            added |= {"shard": np.full(len(raw), len(shards)), "position": np.arange(len(raw))}
            kept = {n: raw[n] for n in raw.column_names if n not in (*source.task.inputs, MASK)}
            shards.append(pa.table(kept | added))
    if not shards:
        raise without_rows(source)
    rows = pa.concat_tables(shards)
    unlikely = [OTHER_PREFIX + name for name in others if name not in grouping]
    index = build_index(rows.drop_columns(unlikely), settings.seed, settings.data)
    starts = np.cumsum([0, *map(len, shards)])
    places = starts[index.table["shard"].to_numpy()] + index.table["position"].to_numpy()
    giveaways = _giveaways(rows, places, others, index, settings.thresholds.suspect)
    return Inspection(source, index, giveaways, not_decoded)


def _text_columns(raw: pa.Table, inputs: tuple[str, ...]) -> dict:
    texts = {
        name: [" ".join((text or "").lower().split()) for text in raw[name].to_pylist()]
        for name in inputs
    }
    hashed = {SENTENCE_PREFIX + name: texts[name] for name in inputs if len(inputs) > 1}
    hashed[DIGEST] = list(map("\n".join, zip(*texts.values(), strict=True)))
    return {name: np.array([digest(text.encode()) for text in one]) for name, one in hashed.items()}


def _image_columns(raw: pa.Table, root: Location, deadline: float) -> tuple[dict, int]:
    """And how many images there was no time to decode."""
    problems, paths, digests, left = raw[PROBLEM].to_pylist(), raw["image_path"].to_pylist(), [], 0
    for row, place in enumerate(raw["place"].to_pylist()):
        content = place.encode()
        if time.monotonic() > deadline and not (
            paths[row] and not root.listed(paths[row]).exists()
        ):
            left += 1
        elif isinstance(loaded := load_image(raw, row, root), str):
            problems[row] = loaded
        else:
            content = loaded.image.tobytes()
        digests.append(digest(content))
    return {PROBLEM: pa.array(problems, pa.string()), DIGEST: np.array(digests)}, left


def _giveaways(
    rows: pa.Table, places: np.ndarray, columns: list[str], index: Index, least: float
) -> dict[str, Score]:
    """Columns whose value, looked up among half of the training rows, gives the others' label."""
    labels, folds, groups = (index.table[name].to_numpy() for name in ("label", "fold", "group"))
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(folds >= 0))[:_MAX_SCORED_ROWS]
    labels, groups, fitted = labels[chosen], groups[chosen], folds[chosen] % 2 == 0
    scores = {}
    for column in columns:
        codes = _codes(rows[OTHER_PREFIX + column].take(places[chosen]))
        votes = sparse.csr_matrix(
            (1 / np.bincount(labels[fitted])[labels[fitted]], (codes[fitted], labels[fitted])),
            shape=(codes.max() + 1, len(index.classes)),
        )
        predicted = np.asarray(votes.argmax(axis=1)).ravel()[codes[~fitted]]
        scores[column] = score(labels[~fitted], predicted, groups[~fitted])
    strong = [column for column in scores if scores[column].strength_interval[0] >= least]
    return {column: scores[column] for column in sorted(strong, key=lambda c: -scores[c].accuracy)}


def _codes(column: pa.ChunkedArray) -> np.ndarray:
    """Measurements, dates and serial numbers tell by their order, so they are cut into bins."""
    codes = codes_of(column) + 1
    if codes.max() <= max(_BINS, len(codes) / 5):
        return codes
    try:
        values = column.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        values = np.array(column.fill_null("").to_pylist(), dtype=object)
    ranks = np.unique(values, return_inverse=True)[1]
    return ranks * _BINS // (ranks.max() + 1)
