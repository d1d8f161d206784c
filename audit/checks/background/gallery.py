"""What was taken for the subject in each class, what was left, and what that may be called."""

from collections.abc import Sequence

import numpy as np

from audit.checks.background.stage import masks_at
from audit.checks.photos.encoding import photos_at
from audit.checks.photos.naming import fits, guesses
from audit.checks.photos.vocabulary import PLACES
from audit.data.samples import Samples
from audit.images.drawing import outlined_photo, photo
from audit.images.patches import in_pixels
from audit.images.subjects import mosaic, widest_view
from audit.learning.run import Run
from audit.records import Record, Shared

_CLASSES, _SHOWN, _NAMED = 12, 4, 16


class Setting(Record):
    label: Shared[str]
    guesses: Shared[list[str]] = []  # the likeliest first
    pictures: list[tuple[str, str]]  # data URIs: the photo with its subject marked, and the rest


class Backgrounds(Record):
    subjects_given: bool
    visible: float  # the share of the photos that show enough background
    classes: Shared[list[Setting]]


def settings_of(run: Run, ranked: Sequence[str], named: bool) -> list[Setting]:
    """For the first of the `ranked` classes."""
    samples, training = run.samples, run.samples.training_rows()
    order = np.random.default_rng(run.settings.seed).permutation(training)
    rows = {name: order[samples.labels[order] == samples.classes.index(name)] for name in ranked}
    rows = {name: own[:_NAMED] for name, own in [*rows.items()][:_CLASSES] if len(own)}
    seen = run.executor.call(_seen, samples, list(rows.values()))
    settings = [
        Setting(label=name, pictures=pictures)
        for name, (pictures, _) in zip(rows, seen, strict=True)
    ]
    if named and (fit := fits(run, list(rows), lambda: [rest for _, rest in seen])) is not None:
        for setting, own in zip(settings, fit - fit.mean(axis=0) / 2, strict=True):
            setting.guesses = guesses(own[: len(PLACES)])
    return settings


def _seen(samples: Samples, by_class: list[np.ndarray]) -> list[tuple[list, list]]:
    seen = []
    for rows in by_class:
        photos, masks = photos_at(samples, rows), masks_at(samples, rows)
        rest = list(map(mosaic, photos, masks, samples.digests[rows].tolist()))
        pictures = [
            (outlined_photo(pixels, in_pixels(mask)), photo(tiles))
            for pixels, mask, tiles in zip(photos[:_SHOWN], masks, rest, strict=False)
            if tiles is not None
        ]
        seen.append((pictures, list(map(widest_view, photos, masks))))
    return seen
