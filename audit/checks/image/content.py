"""The base of an image's statistics: what its content tells, whatever its capture."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from audit.checks.photos.models import with_model
from audit.checks.sampled import encoded_sample
from audit.data.samples import Samples, to_vectors
from audit.downloads import WEIGHTS, Download
from audit.findings.skips import Skip, turned_off, without_model
from audit.findings.views import View, scored_rows, vectors_in
from audit.images.pixels import PIXELS, pixels_of
from audit.learning.run import Run
from audit.storage import Location

if TYPE_CHECKING:
    from audit.images.content import ContentEncoder

DOWNLOAD = Download("timm/resnet18.a1_in1k", (WEIGHTS,), 'set photos.encoder = ""', optional=True)
FILTERS = "filters"
_ROWS, _ROWS_A_CLASS, _SHARD_ROWS = 2000, 10, 500
_MORE = 4  # times the rows halve an error
CONTENT = View("content", "the content", "clear", "", "ridge", ("content",), vectors_in("content"))


def content_base(run: Run, edge: float = 0) -> tuple[Run, View] | Skip:
    """That share of each side is cut off at the `edge`."""
    return run.shared(f"content {edge}", partial(_encoded, run, edge))


def _encoded(run: Run, edge: float) -> tuple[Run, View] | Skip:
    if not run.settings.photos.encoder:
        return turned_off("Pretrained models are turned off.", "Name one in photos.encoder.")
    stage = run.stage("content", 3, int, DOWNLOAD.repository, edge, run.thorough)
    if not stage.done() and (problem := run.executor.call(DOWNLOAD.problem)):
        return without_model(DOWNLOAD, problem)
    seed, title = run.settings.seed, "Encoding the images' content"
    choose = partial(run.executor.call, _chosen, run.samples, seed, run.thorough)
    encode = partial(
        with_model, run, load_content_encoder, partial(_encode, edge=edge), title=title
    )
    return encoded_sample(run, stage, choose, _SHARD_ROWS, encode, seed), CONTENT


def _chosen(samples: Samples, seed: int, thorough: bool) -> np.ndarray:
    """Of the rows that statistics are scored on."""
    limit = max(_ROWS, _ROWS_A_CLASS * len(samples.classes)) * (_MORE if thorough else 1)
    return samples.balanced(scored_rows(CONTENT, samples, seed, thorough)[0], limit, seed)


def load_content_encoder() -> "ContentEncoder":
    from audit.images.content import ContentEncoder

    return ContentEncoder(DOWNLOAD.repository)


def _encode(
    encoder: "ContentEncoder", samples: Samples, rows: np.ndarray, file: Location, edge: float
) -> None:
    pixels = pixels_of(stored := samples.take(rows, [PIXELS]))
    inner = slice(cut := round(edge * pixels.shape[1]), pixels.shape[1] - cut)
    made = {"content": to_vectors(encoder(pixels[:, inner, inner]))}
    if not edge:  # kinds of image are sought in these
        made |= {FILTERS: to_vectors(encoder.filters(pixels)), PIXELS: stored[PIXELS]}
    file.write_table(pa.table(made))
