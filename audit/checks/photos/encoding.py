"""The stage that encodes a sample of the photos, as a sample table of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from PIL import Image

from audit.checks.photos.models import with_encoder
from audit.checks.sampled import encoded_sample
from audit.data.features import Feature
from audit.data.index import digest
from audit.data.samples import Samples, from_vectors, to_vectors
from audit.downloads import CONFIG, PROCESSOR, WEIGHTS, Download
from audit.findings.skips import Skip, does_not_apply, turned_off, without_model, without_time
from audit.findings.views import View, vectors_in
from audit.images.modality import ORIGINAL, Picture, is_drawing
from audit.images.objects import OBJECT
from audit.images.patches import GRID, jpeg, opened, packed, squared, unpacked
from audit.images.pixels import PIXELS, pixels_of
from audit.images.subjects import Subjects
from audit.learning.run import Run
from audit.storage import Location

if TYPE_CHECKING:
    from audit.images.encoder import Encoder

PHOTO, WHOLE, PATCHES, ATTENTION = "photo", "whole", "patches", "attention"
_LEAST_SIDE = 96
_SHARD_ROWS = 50
_ROWS_FOR_SUBJECTS = 400
_SECONDS_A_ROW, _LEAST_ROWS_IN_A_HURRY = 0.4, 200  # on one slow core, with all that follows


def _copies(items: Sequence[Picture]) -> list[list[bytes]]:
    """A small image has none, since its stored pixels say as much."""
    return [[jpeg(squared(one.given)) if max(one.shape) >= _LEAST_SIDE else b"" for one in items]]


COPIES = Feature("photos", 1, (PHOTO,), _copies)
HEAD = View("encoder", "the photo", "clear", "", "logistic", (WHOLE,), vectors_in(WHOLE), (), True)


@dataclass(frozen=True)
class Photos:
    run: Run  # over the encoded rows
    subjects: Subjects
    are_a_sample: bool = False  # of the training rows


def download_of(encoder: str, remedy: str = 'set photos.encoder = ""') -> Download:
    needs = (CONFIG,) if encoder.startswith("timm/") else (CONFIG, PROCESSOR)
    return Download(encoder, (*needs, WEIGHTS), remedy, optional=True)


def photos_of(run: Run) -> Photos | Skip:
    return run.shared("photos", lambda: _of_one_label(run) or _unavailable(run) or _encoded(run))


def _of_one_label(run: Run) -> Photos | Skip | None:
    photos = photos_of(run.base) if run.base else None
    return replace(photos, run=run.relabelled(photos.run)) if isinstance(photos, Photos) else photos


def are_photos(run: Run) -> bool:
    """Whether the pretrained models are to read them, even if one of those is missing."""
    return run.task.has_images and not run.shared("unsuited", partial(_unsuited, run))


def _unsuited(run: Run) -> Skip | None:
    if not (run.task.has_images and run.settings.photos.encoder):
        return turned_off("The encoder of photos is turned off.", "Name one in photos.encoder.")
    if is_drawing(run.modality) or not run.executor.call(_are_large, run.samples):
        return does_not_apply(f"These are drawings, or under {_LEAST_SIDE} pixels a side.")
    return None


def _unavailable(run: Run) -> Skip | None:
    if unsuited := run.shared("unsuited", partial(_unsuited, run)):
        return unsuited
    download, missing = download_of(run.settings.photos.encoder), None
    if problem := run.executor.call(download.problem):
        missing = without_model(download, problem)
    elif _affordable_rows(run) < min(_LEAST_ROWS_IN_A_HURRY, run.settings.photos.rows):
        missing = without_time(download.remedy)
    if missing:
        run.progress.note(f"Warning: the checks of photos cannot run. {missing.why}")
    return missing


def _are_large(samples: Samples) -> bool:
    rows = samples.balanced(samples.training_rows(), 500, 0)
    return bool(np.median(from_vectors(samples.take(rows, [ORIGINAL])[0]).min(1)) >= _LEAST_SIDE)


def _affordable_rows(run: Run) -> int:
    def decide() -> int:
        seconds = 0.5 * run.budget.left * run.executor.at_once(runs_networks=True)
        return int(min(run.settings.photos.rows, seconds / _SECONDS_A_ROW))

    return run.afforded("photos", int, decide, run.settings.photos.rows)


def _encoded(run: Run) -> Photos:
    samples, seed, limit = run.samples, run.settings.seed, _affordable_rows(run)
    training = samples.balanced(samples.training_rows(), limit, seed)
    supplied = [samples.balanced(one, limit // 8, seed) for one in samples.supplied().values()]
    rows = np.sort(np.concatenate([training, *supplied]))
    if are_a_sample := len(training) < len(samples.training_rows()):
        run.warn(f"Backgrounds and concepts were sought in a sample of {len(training):,} photos.")
    return replace(_encoded_rows(run, rows, limit), are_a_sample=are_a_sample)


def photos_over(run: Run, sampled: Photos, rows: np.ndarray) -> Photos:
    """At least these rows, with the subjects that were learned from the sample."""
    if np.isin(rows, sampled.run.samples.rows_in(run.samples)).all():
        return sampled
    return replace(_encoded_rows(run, rows, digest(rows.tobytes())), subjects=sampled.subjects)


def _encoded_rows(run: Run, rows: np.ndarray, chosen_by: int) -> Photos:
    masks = [run.samples.folder_of(OBJECT).name] * run.settings.data.has_objects
    stage = run.stage("encoded", 2, int, run.settings.photos.encoder, chosen_by, masks)
    read = partial(_decoded, [PHOTO, PIXELS, ORIGINAL, *[OBJECT] * len(masks)])
    encode = partial(with_encoder, run, _encode, title="Encoding photos", read=read)
    own = encoded_sample(run, stage, lambda: rows, _SHARD_ROWS, encode)
    fit = partial(run.executor.call, _subjects, own.samples, run.settings.seed)
    return Photos(own, own.stage("subjects", 2, Subjects).once(fit))


def _decoded(
    columns: list[str], samples: Samples, rows: np.ndarray, file: Location
) -> list[tuple[np.ndarray, pa.Table, Location]]:
    table = samples.take(rows, columns)
    stored = zip(table[PHOTO].to_pylist(), pixels_of(table), strict=True)
    photos = [copy or jpeg(squared(Image.fromarray(small))) for copy, small in stored]
    return [(opened(photos), table.select(columns[2:]).append_column(PHOTO, [photos]), file)]


def _encode(encoder: "Encoder", pixels: np.ndarray, kept: pa.Table, file: Location) -> None:
    found = encoder(pixels)
    made = {WHOLE: to_vectors(found.whole), PATCHES: packed(found.patches)}
    made[ATTENTION] = to_vectors(found.attention)
    file.write_table(pa.table({name: kept[name] for name in kept.column_names} | made))


def _subjects(encoded: Samples, seed: int) -> Subjects:
    some = encoded.balanced(encoded.training_rows(), _ROWS_FOR_SUBJECTS, seed)
    attention = from_vectors(encoded.take(some, [ATTENTION])[0]).reshape(-1, GRID, GRID)
    return Subjects.fitted(patches_of(encoded, some), attention)


def patches_of(samples: Samples, rows: np.ndarray) -> np.ndarray:
    return unpacked(samples.take(rows, [PATCHES])[0].to_pylist())


def photos_at(samples: Samples, rows: np.ndarray) -> np.ndarray:
    return opened(samples.take(rows, [PHOTO])[0].to_pylist())


def subjects_of(samples: Samples, rows: np.ndarray) -> np.ndarray:
    """The user's masks, as the patches that they touch."""
    masks = from_vectors(samples.take(rows, [OBJECT])[0]).astype(np.float32)
    side = round(masks.shape[1] ** 0.5)
    images = map(Image.fromarray, masks.reshape(-1, side, side))
    return np.array([one.resize((GRID, GRID), Image.Resampling.BOX) for one in images]) > 0


def halves(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The training rows to search or fit, and those to score."""
    rows = samples.training_rows()
    return rows[samples.folds[rows] % 2 == 0], rows[samples.folds[rows] % 2 == 1]
