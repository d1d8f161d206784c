"""Rows that have several labels: in a list, a separated string, or a column for each."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from audit.data.labels import class_names, folded_label
from audit.data.printed_lists import parsed_list
from audit.errors import InputError, some_of
from audit.settings import DataSettings

_LIST = "\uf8ff"  # starts a cell that was a list, since a raw shard holds one text for a label
_SEPARATORS = "|;,"
_BRACKETED = re.compile(r"(?s)\[.*\]|(array)?\(.*\)|\{.*\}")
_DECIMAL = re.compile(r"-?\d+(,\d+)?")
_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no", "-1", ""}
# Beside the labels of a row that has a column for each: what else its cells held.
_BLANK, _ALL_BLANK, _MINUS = (_LIST + one for one in ("blank", "all blank", "-1"))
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
    if (held := set(marks.values())) & set(map(folded_label, unlabelled)):
        return None
    if odd := [name for name, one in marks.items() if one not in _YES | _NO]:
        raise InputError(
            f"{place}: the column {odd[0]!r} holds {cells[odd[0]]!r}, where 0 or 1 belongs. "
            "Correct it, or list that value in data.unlabelled to skip such rows."
        )
    others = [_ALL_BLANK if held == {""} else _BLANK] * ("" in held) + [_MINUS] * ("-1" in held)
    return as_list([name for name, one in marks.items() if one in _YES] + others)


def absent(label: str) -> str:
    return f"not {label}"


@dataclass(frozen=True)
class LabelSets:
    names: list[str]
    held: np.ndarray  # rows x names
    labelled: np.ndarray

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


def label_sets(
    written: pa.ChunkedArray, splits: np.ndarray, settings: DataSettings
) -> tuple[LabelSets | None, list[str]]:
    """None where each cell is one label. And what was guessed."""
    coded = written.fill_null("").combine_chunks().dictionary_encode()
    cells, rows = [one.strip() for one in coded.dictionary.to_pylist()], coded.indices.to_numpy()
    sets, notes = _split(cells, np.bincount(rows), settings.separator)
    if sets is None:
        return None, notes
    labelled, told = _labelled(sets, np.array(list(map(bool, cells))), rows, splits)
    sets = [[name for name in one if not name.startswith(_LIST)] for one in sets]
    given = [one for one, cell in zip(sets, cells, strict=True) if cell]
    ticks = {folded_label(name) for one in given for name in one} <= {"0", "1"}
    if ticks and len(set(map(len, given))) == 1 < len(given[0]):
        sets = [[str(n) for n, tick in enumerate(one) if folded_label(tick) == "1"] for one in sets]
    spelled = [name for one in sets for name in one]
    known = class_names(pa.chunked_array([spelled], pa.string()), settings.unlabelled or ())
    names, number = sorted(set(known) - {""}), dict(zip(spelled, known, strict=True))
    held = np.array([np.isin(names, [number[name] for name in one]) for one in sets])
    return LabelSets(names, held[rows], labelled), notes + told


def _labelled(
    sets: list[list[str]], filled: np.ndarray, rows: np.ndarray, splits: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """Where blanks stand for 0, a row of blanks has no label, unless its whole split is blank."""
    blank, all_blank, minus = (
        np.array([mark in one for one in sets])[rows] for mark in (_BLANK, _ALL_BLANK, _MINUS)
    )
    known = filled[rows] & ~all_blank
    told = ["A blank cell in a label's column was read as 0."] * bool(blank.any())
    if minus.any():
        told.append(
            f"{minus.sum():,} rows have -1 in a label's column, which was read as 0. To skip them "
            'as uncertain, set data.unlabelled = ["-1"].'
        )
    return known | (all_blank & blank.any() & np.isin(splits, list(set(splits[known])))), told


def _split(
    cells: list[str], counts: np.ndarray, separator: str | None
) -> tuple[list[list[str]] | None, list[str]]:
    if any(map(is_list, cells)):
        return [json.loads(one[1:]) if is_list(one) else [one] for one in cells], []
    if separator is not None:
        return [one.split(separator) for one in cells] if separator else None, []
    if not any(map(re.compile(r"[^\w.+-]|\w[+-]").search, cells)):  # words or numbers
        return None, []
    if all(_BRACKETED.fullmatch(one) for one in cells if one):
        lists = [parsed_list(one or "[]") for one in cells]
        if all(isinstance(one, list | tuple | set) for one in lists):
            sets = [list(map(str, one)) for one in lists]
            ticks = {folded_label(name) for one in sets for name in one} == {"0", "1"}
            return sets if ticks or _are_sets(sets, cells, counts) else None, []
        cells = [one[1:-1] for one in cells]
    found = Counter(mark for one in cells for mark in re.findall(r"[^\w\s.'()]+|\s", one))
    others = sorted((one for one, _ in found.most_common(5)), key=str.isspace)
    for mark in dict.fromkeys([*_SEPARATORS, *others]):
        sets = [list(filter(None, one.split(mark))) for one in cells]
        if not _are_sets(sets, cells, counts):
            continue
        # Spaces and dashes also join the words of one name, as in "very good" beside "very bad".
        parts = {name.strip() for one in sets for name in one} - {""}
        combined = len(cells) >= 2 * len(parts) and len(set(map(len, sets))) > 2
        if mark == "," and all(_DECIMAL.fullmatch(one) for one in cells if one):
            raise InputError(
                "Each comma in the label may be a decimal point, or part two labels. Set "
                'data.separator = "" for the first, or "," for the second.'
            )
        if mark in _SEPARATORS or parts <= set(cells) or combined:
            told = f"Each {mark!r} in a label was taken to part two labels."
            return sets, [f'{told} If they are single classes, set data.separator = "".']
        return None, [_kept_whole(mark)]
    return None, [_kept_whole(mark) for mark in _SEPARATORS if any(mark in one for one in cells)]


def _kept_whole(mark: str) -> str:
    told = f"Labels that hold {mark!r} were read as single classes."
    return f"{told} If it parts two labels, set data.separator = {json.dumps(mark)}."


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
    """One label for each row, the sets if the task is multi-label, and any guess."""
    sets, told = label_sets(written, splits, settings)
    if sets is None:
        if settings.one_label:
            raise InputError("data.one_label is for rows with several labels. Drop it.")
        return written, None, told
    if settings.one_label:
        return sets.against(settings.one_label), None, told
    if (sets.held[sets.labelled].sum(axis=1) == 1).all():
        return sets.column(sets.names, sets.held.argmax(axis=1)), None, told
    return sets.rarest(splits == "train"), sets, told
