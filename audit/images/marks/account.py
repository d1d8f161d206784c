"""Marks as views, and as the report tells of them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from audit.findings.finding import Finding, Record, Status
from audit.findings.views import View
from audit.images.marks.mark import ABSENT, Mark
from audit.images.views import PIXELS, pixels_of

_REMEDY = "Look at the marks. If they are not what the label is about, run `shortcut-audit repair`."


class RecurringMark(Record):
    label: str
    share: float  # of that class's rows
    share_elsewhere: float
    stamped: bool  # small, and copied so exactly that it is no part of the scene
    places: int  # that it was seen at
    picture: list[list[list[int]]]
    examples: list[str]
    # For finding it again, in the pixels that the audit saw.
    template: list[list[list[float]]]
    place: tuple[int, int] | None
    limit: float
    overlay: bool
    box: tuple[int, int, int, int]

    def mark(self) -> Mark:
        template = np.array(self.template, dtype=np.float32)
        return Mark(template, self.place, self.limit, self.overlay, self.box)


def mark_views(marks: Sequence[RecurringMark]) -> list[View]:
    def view(name: str, ceiling: Status, chosen: Sequence[RecurringMark]) -> View:
        encode = partial(_presence, [one.mark() for one in chosen])
        return View("marks", name, ceiling, _REMEDY, "forest", (PIXELS,), encode, learned=True)

    stamps = [one for one in marks if one.stamped]
    views = [view("small marks that recur", "shortcut", stamps)]
    return views + [view("details that recur", "suspect", marks)] * (len(stamps) < len(marks))


def with_marks(finding: Finding, marks: Sequence[RecurringMark], enough_rows: bool) -> Finding:
    if finding.check != "marks":
        return finding
    if not marks:
        summary = "No small mark was found that recurs with a class."
        if enough_rows or finding.status != "clear":
            return finding.model_copy(update={"summary": summary})
        update = {"summary": f"{summary} But a class has too few rows for one to show."}
        return finding.model_copy(
            update=update | {"status": "inconclusive", "next_step": "Add rows."}
        )
    first = max(marks, key=lambda one: (one.stamped, one.share - one.share_elsewhere))
    told = (
        f"{'One of ' + str(len(marks)) if len(marks) > 1 else 'It'} is in {first.share:.0%} of "
        f"{first.label!r} and {first.share_elsewhere:.0%} of the rest."
    )
    return finding.model_copy(update={"summary": f"{finding.summary} {told}"})


def _presence(marks: Sequence[Mark], rows: pa.Table) -> np.ndarray:
    images = pixels_of(rows)
    found = [mark.find(images)[:, 0] != ABSENT for mark in marks]
    return np.array(found, dtype=np.float32).reshape(len(marks), len(rows)).T
