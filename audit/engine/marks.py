"""The stage that seeks recurring marks, and lists the rows that have them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from audit.data.samples import Samples
from audit.data.splits import Role
from audit.engine.context import Context
from audit.engine.run_folder import Stage
from audit.engine.tasks import map_tasks, on_worker
from audit.images.marks.account import RecurringMark
from audit.images.marks.mark import ABSENT, Mark
from audit.images.marks.proposals import MIN_ROWS
from audit.images.marks.search import Found, affordable_rows, find_marks
from audit.images.modality import Images
from audit.images.views import PIXELS, pixels_of
from audit.report.spreadsheet import spreadsheet
from audit.storage import Location

MARKS_CSV = "marks.csv"


@dataclass(frozen=True)
class Marks:
    found: list[RecurringMark]
    enough_rows: bool
    file: Location | None
    key: str


def seek_marks(context: Context, images: Images) -> Marks:
    samples, extent = context.samples, images.claim(context.settings.intent).extent
    limit = affordable_rows(images.side, len(samples.classes))
    rows = samples.balanced(samples.rows(Role.FIT, Role.CHOOSE), limit, context.settings.seed)
    stage = context.stage("marks", extent)
    if not stage.done():
        (found,) = map_tasks(_find, [(samples, rows, extent)], context.progress, "Seeking marks")
        shards = list(samples.by_shard(np.arange(len(samples.labels)))) if found else []
        pieces = [(samples, shard, [one.mark for one in found]) for shard in shards]
        places = map_tasks(_locate, pieces, context.progress, "Locating marks")
        if found:
            on_worker(_commit, stage, samples, images, found, np.concatenate(places, axis=1))
        else:
            stage.commit([])
    marks = [RecurringMark.model_validate(one) for one in stage.result()]
    enough = bool(np.median(np.bincount(samples.labels[rows])) >= 3 * MIN_ROWS)
    return Marks(marks, enough, stage.folder / MARKS_CSV if marks else None, stage.key)


def _find(samples: Samples, rows: np.ndarray, extent: float) -> list[Found]:
    return find_marks(pixels_of(samples.take(rows, [PIXELS])), samples.labels[rows], extent)


def _locate(samples: Samples, rows: np.ndarray, marks: Sequence[Mark]) -> np.ndarray:
    pixels = pixels_of(samples.take(rows, [PIXELS]))
    return np.array([mark.find(pixels) for mark in marks], dtype=np.int16)


def _commit(
    stage: Stage, samples: Samples, images: Images, found: list[Found], places: np.ndarray
) -> None:
    """`places` is marks x rows x 2."""
    order = sorted(range(len(found)), key=lambda n: (not found[n].small, found[n].label))
    found, places = [found[n] for n in order], places[order]
    present, training = places[..., 0] != ABSENT, samples.folds >= 0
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
        records.append(record.model_dump(mode="json"))
    numbers, rows = np.nonzero(present)
    corners = np.tile(places[numbers, rows], 2) + np.array([one.mark.box for one in found])[numbers]
    scale = np.tile(images.original_shapes(samples, rows), 2) / images.side
    boxes = np.rint(corners.clip(0, images.side) * scale).astype(int)
    columns: dict[str, Iterable] = {"id": samples.ids(rows), "mark": numbers + 1}
    columns |= dict(zip(("top", "left", "bottom", "right"), boxes.T, strict=True))
    (stage.folder / MARKS_CSV).write_bytes(spreadsheet(columns))
    stage.commit(records)
