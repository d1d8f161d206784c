"""The search alone on Ray, on some rows and on ten times as many.

python -m benchmarks.copies.scale vectors|texts SOURCE WORK
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from audit import engine
from audit.checks.near_duplicates.election import all_elected
from audit.checks.near_duplicates.images import SPECTRUM
from audit.checks.near_duplicates.texts import text_pairs
from audit.checks.near_duplicates.voting import stored, vote
from audit.data.samples import Samples
from audit.data.sources import open_source
from audit.images.patches import unit
from audit.pipeline.ingest import ingest
from audit.runs.budget import Budget
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import resolve_settings
from audit.storage import Location

COPIED = 100  # every so many rows, one is a noisy copy of the row before


def with_vectors(samples: Samples, folder: Location) -> Samples:
    """Random ones in clusters. They stand in for spectra, since so many images are not at hand."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(1000, SPECTRUM.width))
    for number, shard in enumerate(samples.shards):
        shape = (len(shard.read_table(["id"])), SPECTRUM.width)
        vectors = random.permutation(centres)[np.arange(shape[0]) % 1000] + random.normal(
            size=shape
        )
        copies = np.arange(1, shape[0], COPIED)
        vectors[copies] = vectors[copies - 1] + 0.3 * random.normal(size=vectors[copies].shape)
        table = pa.table({SPECTRUM.column: list(map(stored, unit(vectors)))})
        (folder / samples.shards[number].name).write_table(table)
    return replace(samples, derived={SPECTRUM.column: folder})


def main(kind: str, file: str, work: str) -> None:
    settings = resolve_settings({"copies": {"seek": False}}, suite="probes")
    source, root = open_source(Path(file), None, None, settings.data), Location.parse(work)
    with engine.on_ray(None, settings, Progress(False)) as executor:
        samples = ingest(source, RunFolder(root), settings, executor, Budget()).samples
        samples = with_vectors(samples, root / "vectors") if kind == "vectors" else samples
        started = time.monotonic()
        if kind == "vectors":
            votes = vote(executor, samples, SPECTRUM, root / "scratch").votes
            pairs = all_elected(executor, samples, votes, 1)
        else:
            pairs, _ = text_pairs(executor, samples, source.task.inputs, root / "scratch")
        seconds = time.monotonic() - started
    print(f"{len(samples.labels):,} {kind}: {len(pairs):,} pairs in {seconds:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
