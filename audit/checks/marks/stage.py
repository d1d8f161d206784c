"""The stage that seeks recurring marks, and lists the rows that have them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from audit.checks.base import least_extent
from audit.checks.marks.mark import ABSENT, Mark, RecurringMark
from audit.checks.marks.proposals import MIN_ROWS
from audit.checks.marks.search import Found, affordable_rows, find_marks
from audit.checks.regions import regions_file, write_regions
from audit.data.samples import Samples
from audit.data.spreadsheet import spreadsheet
from audit.findings.views import searched_rows
from audit.images.modality import Images
from audit.images.pixels import PIXELS, pixels_of
from audit.learning.run import Run
from audit.runs.stages import Stage
from audit.storage import Location

MARKS_CSV, REGIONS = "marks.csv", regions_file("marks")
PRESENT = "present.parquet"  # a column for each mark, by its number
_ROWS_WITH_REGIONS = 20_000


class Sought(BaseModel):
    marks: list[RecurringMark]
    enough_rows: bool


def rows_searched(run: Run) -> int:
    return affordable_rows(run.dataset.image_size or 0, len(run.samples.classes), run.dataset.rows)


def seek_marks(run: Run) -> Stage[Sought]:
    samples, extent = run.samples, least_extent(run.task, run.settings.intent)
    if (stage := run.stage("marks", 9, Sought, extent)).done():
        return stage
    rows = searched_rows(samples, rows_searched(run), run.settings.seed)
    (found,) = run.executor.map(_find, [(samples, rows, extent)], "Seeking marks")
    marks = []
    if found:
        shards = samples.by_shard(np.arange(len(samples.labels)))
        pieces = [(samples, shard, [one.mark for one in found]) for shard in shards]
        places = np.concatenate(run.executor.map(_locate, pieces, "Locating marks"), axis=1)
        marks = run.executor.call(_listed, stage.folder, samples, run.modality, found, places)
    enough = bool(np.median(np.bincount(samples.labels[rows])) >= 3 * MIN_ROWS)
    stage.commit(Sought(marks=marks, enough_rows=enough))
    return stage


def _find(samples: Samples, rows: np.ndarray, extent: float) -> list[Found]:
    return find_marks(pixels_of(samples.take(rows, [PIXELS])), samples.labels[rows], extent)


def _locate(samples: Samples, rows: np.ndarray, marks: Sequence[Mark]) -> np.ndarray:
    pixels = pixels_of(samples.take(rows, [PIXELS]))
    return np.array([mark.find(pixels) for mark in marks], dtype=np.int16)


def _listed(
    folder: Location, samples: Samples, images: Images, found: list[Found], places: np.ndarray
) -> list[RecurringMark]:
    """`places` is marks x rows x 2."""
    order = sorted(range(len(found)), key=lambda n: (not found[n].small, found[n].label))
    found, places = [found[n] for n in order], places[order]
    present, training = places[..., 0] != ABSENT, samples.folds >= 0
    (folder / PRESENT).write_table(pa.table({str(n): one for n, one in enumerate(present)}))
    records = []
    for one, has, at in zip(found, present, places, strict=True):
        own = samples.labels == one.label
        record = RecurringMark(
            **vars(one.mark) | {"template": one.mark.template.tolist()},
            label=samples.classes[one.label],
            share=has[training & own].mean(),
            share_elsewhere=has[training & ~own].mean(),
            # In a drawing of few colours, everything repeats exactly.
            stamped=one.small and not one.mark.overlay and not images.few_colours,
            places=len(np.unique(at[has], axis=0)),
            picture=one.picture.round().astype(int).tolist(),
            examples=samples.ids(np.flatnonzero(has & own)[:3]),
        )
        records.append(record)
    numbers, rows = np.nonzero(present)
    corners = np.tile(places[numbers, rows], 2) + np.array([one.mark.box for one in found])[numbers]
    scale = np.tile(images.original_shapes(samples, rows), 2) / images.side
    boxes = np.rint(corners.clip(0, images.side) * scale).astype(int)
    columns: dict[str, Iterable] = {"id": samples.ids(rows), "mark": numbers + 1}
    columns |= dict(zip(("top", "left", "bottom", "right"), boxes.T, strict=True))
    (folder / MARKS_CSV).write_bytes(spreadsheet(columns))
    rows = np.arange(min(len(samples.labels), _ROWS_WITH_REGIONS))
    covered = np.zeros((len(rows), images.side, images.side), dtype=bool)
    for one, at in zip(found, places, strict=True):
        covered |= one.mark.cover(at[rows], images.side)
    write_regions(folder / REGIONS, samples, {"marks": (rows, covered)})
    return records
