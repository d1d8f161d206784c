"""The background as `stress` and `repair` take hold of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from audit.checks.background.stage import SUBJECT, masks_at, surroundings
from audit.checks.base import Cue
from audit.checks.handles.base import Handle, Sample, contents
from audit.checks.handles.images import Background
from audit.checks.photos.encoding import Photos
from audit.data.samples import Samples
from audit.findings.views import MANY_CLASSES, View
from audit.findings.weighed_rows import weigh_rows
from audit.images.editing import fill_of
from audit.learning.run import Run

_MOST_TAKEN = 0.6  # of a photo that lends its background


def around_found_subjects(run: Run, photos: Photos, view: View) -> Cue:
    rest, encoded = surroundings(photos), photos.run.samples
    subjects, rows, visible = run.executor.call(_located, encoded, rest.samples, run.samples)
    evidence = None
    if (classes := len(encoded.classes)) <= MANY_CLASSES:
        evidence = np.full((len(rows), classes), 1 / classes)
        evidence[visible] = weigh_rows(rest, {view.id: view})[view.id].of(rest.samples)
    return Cue(None, partial(_handle, subjects), rows=rows, evidence=evidence)


def _located(
    encoded: Samples, rest: Samples, whole: Samples
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    rows = np.arange(len(encoded.labels))
    masks = masks_at(replace(rest, index_file=encoded.index_file), rows, SUBJECT)
    subjects = dict(zip(encoded.ids(rows), masks, strict=True))
    return subjects, encoded.rows_in(whole), rest.rows_in(encoded)


def _handle(subjects: Mapping[str, np.ndarray], seen: Sequence[Sample]) -> Handle:
    return Background(
        "the background",
        lambda sample: ~subjects[sample.id],
        fill_of(contents(seen)),
        lambda sample: bool(0 < subjects[sample.id].mean() <= _MOST_TAKEN),
        rough=True,
    )
