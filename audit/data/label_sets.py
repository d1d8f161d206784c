"""Rows that have several labels: in a list, a separated string, or a column for each."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from audit.data.choices.items import parsed_list
from audit.data.labels import class_names, folded_label
from audit.errors import InputError, some_of
from audit.settings import DataSettings

_LIST = "\uf8ff"  # starts a cell that was a list, since a raw shard holds one text for a label
_SEPARATORS = "|;,"
_TICKS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}
_RECURRING = 0.8
_NO_LABEL = "no label"
LEAST_ROWS = 20  # with a label, and without it
TOO_FEW = (
    f"The rows have several labels, but are too few to audit each label: that takes {LEAST_ROWS} "
    'with it and as many without. Add rows, or if each cell is one class, set data.separator = "".'
)


def as_list(labels: Sequence[str]) -> str:
    return _LIST + json.dumps(labels, ensure_ascii=False)


def is_list(cell: str) -> bool:
    return cell.startswith(_LIST)


def ticked(cells: Mapping[str, str | None], unlabelled: Sequence[str], place: str) -> str | None:
    marks = {name: folded_label(one or "") for name, one in cells.items()}
    if not any(marks.values()) or set(marks.values()) & set(map(folded_label, unlabelled)):
        return None
    if odd := [name for name, one in marks.items() if one not in _TICKS]:
        raise InputError(
            f"{place}: the column {odd[0]!r} holds {cells[odd[0]]!r}, where 0 or 1 belongs. "
            "Correct it, or list that value in data.unlabelled to skip such rows."
        )
    return as_list([name for name, one in marks.items() if _TICKS[one]])


def absent(label: str) -> str:
    return f"not {label}"


@dataclass(frozen=True)
class LabelSets:
    names: list[str]
    held: np.ndarray  # rows x names
    labelled: np.ndarray
    notes: list[str]

    def column(self, classes: Sequence[str], chosen: np.ndarray) -> pa.ChunkedArray:
        return pa.chunked_array([pa.array(classes).take(pa.array(chosen, mask=~self.labelled))])

    def against(self, label: str) -> pa.ChunkedArray:
        if label not in self.names:
            raise InputError(f"data.one_label: no label {label!r}. Use {some_of(self.names, 20)}.")
        return self.column([absent(label), label], 1 * self.held[:, self.names.index(label)])

    def rarest(self, training: np.ndarray) -> pa.ChunkedArray:
        """Each row's rarest label. Folds that are even in it have some of every label."""
        counts = np.append(self.held[training].sum(axis=0), len(training) + 1)
        chosen = np.where(np.insert(self.held, len(self.names), True, 1), counts, np.inf).argmin(1)
        sizes = np.bincount(chosen[training & self.labelled], minlength=len(counts))
        if (sizes >= LEAST_ROWS).sum() < 2:
            raise InputError(TOO_FEW)
        chosen[sizes[chosen] < LEAST_ROWS] = sizes.argmax()
        return self.column([f"label {name}" for name in self.names] + [_NO_LABEL], chosen)


def label_sets(written: pa.ChunkedArray, settings: DataSettings) -> LabelSets | None:
    """None where each cell is one label."""
    coded = written.fill_null("").combine_chunks().dictionary_encode()
    cells, rows = [one.strip() for one in coded.dictionary.to_pylist()], coded.indices.to_numpy()
    sets, notes = _split(cells, np.bincount(rows), settings.separator)
    if sets is None:
        return None
    given = [one for one, cell in zip(sets, cells, strict=True) if cell]
    ticks = {folded_label(name) for one in given for name in one} <= {"0", "1"}
    if ticks and len(set(map(len, given))) == 1 < len(given[0]):
        sets = [[str(n) for n, tick in enumerate(one) if folded_label(tick) == "1"] for one in sets]
    spelled = [name for one in sets for name in one]
    known = class_names(pa.chunked_array([spelled], pa.string()), settings.unlabelled or ())
    names, number = sorted(set(known) - {""}), dict(zip(spelled, known, strict=True))
    held = np.array([np.isin(names, [number[name] for name in one]) for one in sets])
    return LabelSets(names, held[rows], np.array(list(map(bool, cells)))[rows], notes)


def _split(
    cells: list[str], counts: np.ndarray, separator: str | None
) -> tuple[list[list[str]] | None, list[str]]:
    if any(map(is_list, cells)):
        return [json.loads(one[1:]) if is_list(one) else [one] for one in cells], []
    if separator is not None:
        return [one.split(separator) for one in cells] if separator else None, []
    lists = [parsed_list(one) if one.startswith("[") else None for one in cells]
    if all(isinstance(one, list) for one, cell in zip(lists, cells, strict=True) if cell):
        sets = [list(map(str, one or ())) for one in lists]
        if {name for one in sets for name in one} == {"0", "1"} or _are_sets(sets, cells, counts):
            return sets, []
    for mark in _SEPARATORS:
        if _are_sets(sets := [one.split(mark) for one in cells], cells, counts):
            told = f"Each {mark!r} in a label was taken to part two labels."
            return sets, [f'{told} If they are single classes, set data.separator = "".']
    return None, []


def _are_sets(sets: list[list[str]], cells: list[str], counts: np.ndarray) -> bool:
    """Their sizes differ, and their members recur in other company. A range such as "[0, 10]" or
    a name such as "tench, Tinca tinca" is one label."""
    if len({len(one) for one, cell in zip(sets, cells, strict=True) if cell}) < 2:
        return False
    seen = Counter(name.strip() for one in sets for name in set(one))
    several = [at for at, one in enumerate(sets) if len(one) > 1]
    recurring = [at for at in several if all(seen[name.strip()] > 1 for name in sets[at])]
    return bool(recurring) and counts[recurring].sum() >= _RECURRING * counts[several].sum()


def single_labels(
    written: pa.ChunkedArray, splits: np.ndarray, settings: DataSettings
) -> tuple[pa.ChunkedArray, LabelSets | None, list[str]]:
    """One label for each row, the sets if the task is multi-label, and any warning."""
    if (sets := label_sets(written, settings)) is None:
        if settings.one_label:
            raise InputError("data.one_label is for rows with several labels. Drop it.")
        return written, None, []
    if settings.one_label:
        return sets.against(settings.one_label), None, sets.notes
    if (sets.held[sets.labelled].sum(axis=1) == 1).all():
        return sets.column(sets.names, sets.held.argmax(axis=1)), None, sets.notes
    return sets.rarest(splits == "train"), sets, sets.notes
