"""What an edit makes of one row."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from audit.data.chats import with_whole_text
from audit.data.choices.items import item_of, with_options
from audit.data.choices.keys import WAYS, places_of, respelled
from audit.data.columns import BOX, MASK, MASK_PATH, keys_of
from audit.data.formats.base import Record
from audit.data.parts import TablePart
from audit.data.pixels import Scale
from audit.data.task import parts_of
from audit.images.decoding import Decoded
from audit.images.editing import Edit
from audit.images.masks import Background
from audit.images.objects import object_of
from audit.images.retouching import retouched_array, retouched_file
from audit.storage import Location
from audit.text.editing import Rewrite, shuffled


class Shown(NamedTuple):
    """How the audit read images and masks."""

    scale: Scale | None = None
    mask_background: Background = ()


def further_keys(part: TablePart, rows: Iterable[tuple[Record, int]]) -> dict[str, str]:
    """Other columns that give each record's answer, and the way that they do."""
    fitting, answers = {name: set(WAYS) for name in part.columns.others}, set[int]()
    columns = [part.columns.names[key] for key in keys_of(part.columns.task.examined)]
    for record, label in rows:
        answers.add(label)
        item = item_of([], [record.get(column) for column in columns])
        options = list(map(str, item.options))
        for name, ways in fitting.items():
            places = places_of(str(record.get(name)), options, item.marks or columns)
            ways &= {way for way, place in places.items() if place == label}
    return {name: min(ways) for name, ways in fitting.items() if ways and len(answers) > 1}


def rewritten_cells(
    part: TablePart,
    record: Record,
    row: Record,
    edit: Rewrite,
    fate: tuple[str, int],
    keys: Mapping[str, str],
) -> Record:
    """Those that change. `fate` is the row's id and label, and `keys` how its answer is given."""
    task, names, (name, label) = part.columns.task, part.columns.names, fate
    columns = [names[key] for key in keys_of(task.examined)]
    cells = [record.get(column) for column in columns]
    if task.has_options:
        count = len(parts_of(row[task.examined.name]))
        order = shuffled(name, count) if edit.shuffles else list(range(count))
        new = dict(zip(columns, with_options(cells, edit.change, order), strict=True))
        old, now, place = item_of([], cells), item_of([], [*new.values()]), order.index(label)
        for key, way in keys.items():
            new[key] = respelled(record[key], way, label, place, old.marks or columns)
            if way == "text" and now.options[place] != old.options[label]:
                new[key] = now.options[place]  # it holds its letter
    else:
        texts = zip(columns, cells, strict=True)
        new = {column: with_whole_text(one, edit.change) for column, one in texts}
    return {column: one for column, one in new.items() if one != record.get(column)}


def retouched(
    image: bytes | np.ndarray,
    column: str,
    row: Record,
    root: Location,
    name: str,
    edit: Edit,
    shown: Shown,
) -> bytes | np.ndarray:
    """A mask changes only with its image's size."""

    def inside(decoded: Decoded) -> np.ndarray | None:
        file = root.listed(row[MASK_PATH]) if row.get(MASK_PATH) else None
        found = object_of(row.get(MASK), file, row.get(BOX), decoded, shown.mask_background)
        return None if isinstance(found, str) else found.inside

    if column == MASK and not edit.margin:
        return image
    if isinstance(image, np.ndarray):
        return retouched_array(image, edit, shown.scale, inside)
    return retouched_file(image, edit, name, shown.scale, inside)
