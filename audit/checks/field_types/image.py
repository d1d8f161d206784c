"""Images as a type of input."""

import numpy as np
import pyarrow as pa

from audit.checks.field_types.base import FieldType, Marked, Reader, Storing, Survey
from audit.checks.image.content import DOWNLOAD, content_base
from audit.checks.image.linear import linear_view
from audit.checks.near_duplicates.images import image_pairs
from audit.checks.photos.encoding import HEAD, Photos, photos_of
from audit.checks.pictures import pictures_at
from audit.data.pixels import Scale
from audit.data.samples import Samples
from audit.data.task import Task
from audit.findings.causes import Shown
from audit.findings.skips import Skip
from audit.findings.views import View
from audit.images.modality import Images
from audit.images.pixels import palette_of
from audit.learning.run import Run
from audit.runs.executor import Executor
from audit.settings import Settings
from audit.storage import Location


class ImageType(FieldType):
    units, examples = "pixels", (4, 3, 3)

    def modality(self, task: Task, storing: Storing) -> Images:
        data, side, pixel_range, few_colours = storing
        scale = Scale(*pixel_range) if pixel_range else None
        return Images(side, few_colours, data.has_objects, scale, data.mask_background)

    def whole(self, run: Run) -> View:
        return linear_view(run.modality)

    def show(self, samples: Samples, task: Task, rows: np.ndarray, cue: Marked) -> list[Shown]:
        return [Shown(picture=one) for one in pictures_at(samples, rows, cue.regions)]

    def reader(self, run: Run) -> Reader | None:
        if isinstance(photos := photos_of(run), Photos):
            return Reader(photos.run, HEAD, run.settings.photos.encoder)
        return None

    def spare_reader(self, run: Run) -> Reader | None:
        """A sum of pixels often fails on a few small photos."""
        content = content_base(run)
        return None if isinstance(content, Skip) else Reader(*content, DOWNLOAD.repository)

    def survey(self, stored: pa.Table) -> Survey:
        return Survey(colours=palette_of(stored))

    def copies(
        self, executor: Executor, samples: Samples, task: Task, scratch: Location
    ) -> tuple[np.ndarray, np.ndarray]:
        return image_pairs(executor, samples, scratch)

    def heavy_modules(self, task: Task, settings: Settings) -> list[str]:
        return ["audit.images.content", "timm"] * bool(settings.photos.encoder)
