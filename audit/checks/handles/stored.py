"""Rows of the sample table, as handles take them."""

from collections.abc import Sequence

import numpy as np

from audit.checks.handles.base import Sample
from audit.checks.photos.encoding import PHOTO
from audit.data.samples import Samples, from_vectors
from audit.data.task import Task
from audit.findings.views import values_in
from audit.images.objects import OBJECT
from audit.images.patches import opened
from audit.images.pixels import PIXELS, pixels_of
from audit.text.modality import WRITTEN


def stored_samples(
    samples: Samples, rows: np.ndarray, task: Task, larger: bool = False
) -> list[Sample]:
    """Texts are as they were written. With `larger`, photos are the copies that were encoded."""
    ids, labels = samples.ids(rows), samples.labels[rows].tolist()
    nothing: Sequence = [None] * len(rows)
    if not task.has_images:
        values = values_in(samples.take(rows, [*task.inputs, WRITTEN]))
        texts = [(*context, written or text) for *context, text, written in values]
        return list(map(Sample, ids, texts, nothing, nothing, labels))
    pixels, inside, copies = pixels_of(samples.take(rows, [PIXELS])), nothing, nothing
    if OBJECT in samples.derived:
        inside = list(from_vectors(samples.take(rows, [OBJECT])[0]).reshape(pixels.shape[:3]))
    if larger and PHOTO in samples.derived:
        copies = samples.take(rows, [PHOTO])[0].to_pylist()
    shown = [opened([copy])[0] if copy else one for copy, one in zip(copies, pixels, strict=True)]
    return list(map(Sample, ids, shown, inside, pixels, labels))
