"""The stage that cuts each photo's subject out, and encodes the rest afresh.

Patches of the whole photo would not do: each of them has seen the subject.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from audit.checks.photos.encoding import Photos, patches_of, photos_at, subjects_of
from audit.checks.photos.models import with_encoder
from audit.checks.regions import write_regions
from audit.data.samples import Samples, from_vectors, to_vectors
from audit.images.patches import GRID, PATCH
from audit.images.subjects import Subjects, mosaic
from audit.learning.run import Run
from audit.storage import Location

if TYPE_CHECKING:
    from audit.images.encoder import Encoder

SUBJECT, WITHHELD, SURROUNDINGS, VISIBLE = "subject", "withheld", "surroundings", "visible"
REGIONS = "regions.parquet"


def surroundings(photos: Photos) -> Run:
    """Over the rows that show enough background."""
    run, samples = photos.run, photos.run.samples
    if run.base:
        return run.relabelled(surroundings(replace(photos, run=run.base)))
    stage = run.stage("surroundings", 3, type(None))
    derived = dict.fromkeys([SUBJECT, WITHHELD, SURROUNDINGS, VISIBLE], stage.folder)
    samples, index = replace(samples, derived=derived), stage.folder / "index.parquet"
    if not stage.done():
        subjects = None if run.settings.data.has_objects else photos.subjects
        calls = [(samples, shard, subjects) for shard in range(len(samples.shards))]
        with_encoder(run, _encode, calls, "Encoding backgrounds")
        run.executor.call(_index, samples, index)
        stage.commit(None)
    return replace(run, samples=replace(samples, index_file=index), samples_key=stage.key)


def _encode(encoder: "Encoder", samples: Samples, shard: int, subjects: Subjects | None) -> None:
    rows = samples.in_shard(shard)
    if subjects:
        # A finding must see none of the subject, while an edit must leave little of the scene.
        patches = patches_of(samples, rows)
        outlines, masks = subjects.masks(patches), subjects.with_their_like(patches)
    else:
        outlines = masks = subjects_of(samples, rows)
    made = list(map(mosaic, photos_at(samples, rows), masks, samples.digests[rows].tolist()))
    blank = np.zeros((8 * PATCH, 8 * PATCH, 3), np.uint8)
    found = encoder(np.array([blank if one is None else one for one in made]))
    columns = {
        SUBJECT: to_vectors(outlines),
        WITHHELD: to_vectors(masks),
        SURROUNDINGS: to_vectors(np.hstack([found.whole, found.patches.mean(axis=(1, 2))])),
        VISIBLE: [one is not None for one in made],
    }
    (samples.derived[SUBJECT] / samples.shards[shard].name).write_table(pa.table(columns))


def _index(samples: Samples, file: Location) -> None:
    rows = np.arange(len(samples.labels))
    samples.write_rows(rows[samples.take(rows, [VISIBLE])[0].to_numpy()], file)
    write_regions(file.parent / REGIONS, samples, {"background": (rows, ~masks_at(samples, rows))})


def masks_at(samples: Samples, rows: np.ndarray, column: str = WITHHELD) -> np.ndarray:
    return from_vectors(samples.take(rows, [column])[0]).reshape(-1, GRID, GRID)
