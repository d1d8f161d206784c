"""Texts of a supplied split that may say in other words what an earlier text says."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from audit.checks.near_duplicates.election import all_elected
from audit.checks.near_duplicates.listing import splits_of
from audit.checks.near_duplicates.search import PAIRS_FILE, VERSION, write_pairs
from audit.checks.near_duplicates.voting import Vectors, stored, vote
from audit.checks.photos.models import with_model
from audit.checks.text.meanings import encoder_download, load_encoder
from audit.data.samples import Samples
from audit.findings.skips import Skip, could_not_run, turned_off, without_model, without_time
from audit.learning.run import Run
from audit.settings import CopySettings
from audit.storage import Location

if TYPE_CHECKING:
    from audit.text.encoder import SentenceEncoder

_MEANING = "meaning"
_LEAST_COSINE, _NEARER = 0.85, 0.5
_SHARD_ROWS = 500
_SWITCH = "set copies.reworded_rows = 0"
_SECONDS_A_ROW, _START_SECONDS = 0.03, 20  # on one slow core


def why_not_sought(run: Run) -> Skip | None:
    rows, download = run.dataset.rows, encoder_download(run.settings)
    if not download.repository:
        return turned_off("text.encoder is empty.", "Name a model there.")
    if rows > (limit := run.settings.copies.reworded_rows):
        why = f"There are more rows than the {limit:,} of copies.reworded_rows."
        remedy = f"Raise that to {rows}."
        # The default is no choice of the user's.
        chosen = limit != CopySettings().reworded_rows
        return turned_off(why, remedy) if chosen else could_not_run(why, remedy, _SWITCH)
    seconds = rows * _SECONDS_A_ROW / run.executor.at_once() + _START_SECONDS
    if seconds > run.budget.left / 4:
        return without_time(_SWITCH)
    problem = run.executor.call(download.problem)
    return without_model(download, problem) if problem else None


def find_reworded(run: Run) -> Location:
    """The file of the pairs. It leaves out those that are edited copies."""
    name, samples, fields = run.settings.text.encoder, run.samples, run.task.inputs
    stage = run.stage("reworded", 1, type(None), VERSION, name)
    if not stage.done():
        scratch = stage.folder / "scratch"
        meanings = run.executor.call(_in_small_shards, samples, scratch)
        calls = [(samples, meanings, shard, fields) for shard in range(len(meanings.shards))]
        width = with_model(run, partial(load_encoder, name), _encode, calls, "Encoding texts")[0]
        vectors = Vectors(_MEANING, width, 1, _NEARER)
        votes = vote(run.executor, meanings, vectors, scratch).votes
        pairs = all_elected(run.executor, meanings, votes, 1)
        run.executor.call(_select, meanings, vectors, pairs, len(fields), stage.folder / PAIRS_FILE)
        stage.commit(None)
        scratch.remove()
    return stage.folder / PAIRS_FILE


def _in_small_shards(samples: Samples, folder: Location) -> Samples:
    """So that every actor has work."""
    rows = np.arange(len(samples.labels))
    shards, positions = np.divmod(rows, _SHARD_ROWS)
    samples.write_rows(rows, folder / "index.parquet", shard=shards, position=positions)
    files = tuple(folder / f"{number}.parquet" for number in range(shards[-1] + 1))
    return replace(samples, shards=files, index_file=folder / "index.parquet", derived={})


def _encode(
    encoder: "SentenceEncoder",
    samples: Samples,
    meanings: Samples,
    shard: int,
    fields: tuple[str, ...],
) -> int:
    texts = samples.take(meanings.in_shard(shard), fields)
    vectors = np.hstack([encoder(one.to_pylist()) for one in texts.columns]) / len(fields) ** 0.5
    meanings.shards[shard].write_table(pa.table({_MEANING: list(map(stored, vectors))}))
    return vectors.shape[1]


def _select(
    samples: Samples, vectors: Vectors, pairs: np.ndarray, fields: int, file: Location
) -> None:
    splits = splits_of(samples)[pairs]
    later = pairs[np.arange(len(pairs)), splits.argmax(axis=1)]
    pairs = pairs[(splits[:, 0] != splits[:, 1]) & ~samples.leaked[later]]
    cosines = np.zeros(len(pairs))
    if len(pairs):
        first, second = (vectors.matrix(vectors.of(samples, one)) for one in pairs.T)
        cosines = fields * (first * second).reshape(len(pairs), fields, -1).sum(axis=2).min(axis=1)
    kept = cosines >= _LEAST_COSINE
    write_pairs(samples, pairs[kept], cosines[kept].clip(max=1), file)
