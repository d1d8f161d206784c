"""Each row's class, or why it has none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.data import notes
from audit.data.choices.keys import UNANSWERED, UNREADABLE, answers_of, option_names
from audit.data.formats.base import Fault
from audit.data.notes import Lopsided
from audit.errors import InputError, some_of
from audit.settings import DataSettings

UNLABELLED, EMPTY, NOT_FOUND = "unlabelled", "empty text", "image file not found"
MIN_CLASS_ROWS = 5
_COMMON = 0.2
# As R, pandas, SQL and Excel write a missing value.
_NOT_AVAILABLE = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N"}
RARE_CLASS = f"class with under {MIN_CLASS_ROWS} training rows"


@dataclass(frozen=True)
class Labelled:
    classes: list[str]
    labels: np.ndarray
    options: np.ndarray  # how many each item has, or 0
    notes: list[str] = field(default_factory=list)
    lopsided: list[Lopsided] = field(default_factory=list)


def classified(
    written: pa.ChunkedArray,
    ids: pa.ChunkedArray,
    splits: np.ndarray,
    reasons: np.ndarray,
    settings: DataSettings,
) -> Labelled:
    """Adds to the `reasons` for skipping rows. `ids` name them in a message."""
    training = splits == "train"
    names, told = labelled(written, training, settings.unlabelled)
    reasons[(names == "") & ~np.isin(reasons, list(Fault))] = UNLABELLED
    lopsided = notes.lopsided(names[training & (names != "")], reasons[training & (names != "")])
    # Empty texts that go with a class are a finding, not a wrong column.
    excused = [one.reason for one in lopsided if one.reason == EMPTY and one.rate < 0.9]
    _refuse_too_many_unreadable(ids, reasons, settings.max_unreadable, excused)
    classes = _classes(names[(reasons == "") & training])
    known = {name: number for number, name in enumerate(classes)}
    labels = np.fromiter((known.get(name, -1) for name in names), np.int32, len(names))
    for split in ("validation", "test"):
        _refuse_other_labels(split, names[(reasons == "") & (splits == split)], classes)
    told += notes.on_labels(names[reasons == ""], splits[reasons == ""], classes)
    reasons[(reasons == "") & (labels < 0)] = RARE_CLASS
    told += map(str, lopsided)
    return Labelled(classes, labels, np.zeros(len(labels), np.int8), told, lopsided)


def answered(
    readings: pa.ChunkedArray,
    written: pa.ChunkedArray,
    ids: pa.ChunkedArray,
    splits: np.ndarray,
    reasons: np.ndarray,
    settings: DataSettings,
    columns: Sequence[str],
) -> Labelled:
    """The same for items, whose class is the place of the right option."""
    if settings.unlabelled:
        reasons[(class_names(written, settings.unlabelled) == "") & (reasons == "")] = UNLABELLED
    places, options = answers_of(readings, reasons == "", settings.answers)
    reasons[(places == UNANSWERED) & (reasons == "")] = UNLABELLED
    reasons[(places == UNREADABLE) & (reasons == "")] = "answer that is none of the options"
    _refuse_too_many_unreadable(ids, reasons, settings.max_unreadable)
    if not ((reasons == "") & (splits == "train")).any():
        raise InputError("No training item has an answer. Check --label and the split names.")
    return Labelled(option_names(columns, options[reasons == ""].max()), places, options)


def objects(column: pa.ChunkedArray) -> np.ndarray:
    """Equal values share one string, so a column of few values is small."""
    coded = column.combine_chunks().dictionary_encode()
    return np.array(coded.dictionary.to_pylist(), dtype=object)[coded.indices.to_numpy()]


def class_names(labels: pa.ChunkedArray, unlabelled: Sequence[str]) -> np.ndarray:
    """Each row's class under its commonest spelling, or "" where it has none."""
    written = objects(pc.utf8_trim_whitespace(labels.fill_null("")))
    counts = Counter(written)
    spelling = dict.fromkeys(["", *map(folded_label, unlabelled)], "")
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        spelling.setdefault(folded_label(name), name)
    resolved = {name: spelling[folded_label(name)] for name in counts}
    return np.array([resolved[name] for name in written], dtype=object)


def labelled(
    written: pa.ChunkedArray, training: np.ndarray, unlabelled: Sequence[str] | None = None
) -> tuple[np.ndarray, list[str]]:
    """Each row's class or "", and a warning."""
    if unlabelled is not None:
        return class_names(written, unlabelled), []
    marks, told = _missing_marks(class_names(written, ()), training)
    return class_names(written, marks), told


def _missing_marks(names: np.ndarray, training: np.ndarray) -> tuple[list[str], list[str]]:
    """The values that stand for no label, and a warning. Where one may be a class, it asks."""
    counts = Counter(names[training])
    present = set(names) - {""}
    classes = {folded_label(one) for one in present - _NOT_AVAILABLE - {"-"}}
    marks = ["-"] * ("+" not in present) + ["-1"] * (classes != {"-1", "1"})
    written = sorted(present & _NOT_AVAILABLE)
    numbers = all(re.fullmatch(r"-?[\d.]+", one) for one in classes)
    doubtful = ["-1"] * (classes == {"-1", "0", "1"}) + written * (not numbers)
    for mark in doubtful:
        rows = sum(n for one, n in counts.items() if folded_label(one) == folded_label(mark))
        if (share := rows / max(counts.total(), 1)) >= _COMMON:
            raise InputError(
                f"{share:.0%} of the training rows are labelled {mark}. Set data.unlabelled = [] "
                f'if {mark} is a class, or ["{mark}"] if those rows have no label.'
            )
    told = (
        f"Rows labelled {some_of(written)} were skipped as unlabelled. If that is a class, set "
        "data.unlabelled = []."
    )
    return marks + written, [told] * bool(written)


def folded_label(name: str) -> str:
    if whole_number := re.fullmatch(r"\+?(-?\d+)(\.0*)?", name):
        return whole_number[1]
    name = unicodedata.normalize("NFKC", " ".join(name.split()))
    # "A" and "a" are two classes in a dataset of letters.
    return name if len(name) == 1 else name.casefold()


def _is_fraction(name: str) -> bool:
    return bool(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", name))


def _classes(names: np.ndarray) -> list[str]:
    counts = Counter(names)
    if not counts:
        raise InputError("No labelled training rows were found. Check --label and the split names.")
    if len(counts) == 1:
        raise InputError(
            f"Every training row has the class {names[0]!r}, and an audit needs two or more. "
            "Check --label, or give the folder that holds the class folders."
        )
    # A mistyped label would weigh as much in a balanced accuracy as a real class.
    usable = [name for name in counts if counts[name] >= MIN_CLASS_ROWS]
    if len(usable) < 2 or sum(counts[name] for name in usable) < len(names) / 2:
        raise InputError(
            f"{len(names)} training rows have {len(counts)} different labels: too few rows for "
            "each class. Check that --label names classes, not a measurement or an id."
        )
    if len(usable) > 12 and sum(map(_is_fraction, usable)) > len(usable) / 2:
        raise InputError(
            f"The label looks like a measurement, with {len(counts)} values such as "
            f"{next(filter(_is_fraction, usable))}. Cut it into classes, or give another --label."
        )
    return in_order(usable)


def in_order(classes: Iterable[str]) -> list[str]:
    return sorted(classes, key=lambda name: (int(name) if name.isdecimal() else -1, name))


def _refuse_too_many_unreadable(
    ids: pa.ChunkedArray, reasons: np.ndarray, limit: float, excused: Sequence[str] = ()
) -> None:
    labelled = ~np.isin(reasons, [UNLABELLED, *excused])
    bad = np.flatnonzero(labelled & (reasons != ""))
    if len(bad) > limit * labelled.sum():
        folder = " If a table's images lie in another folder, set data.image_folder."
        raise InputError(
            f"{len(bad)} of {labelled.sum()} labelled rows cannot be used, such as "
            f"{ids[int(bad[0])].as_py()!r} ({reasons[bad[0]]}). Mend them, or raise "
            f"data.max_unreadable (now {limit}).{folder * (reasons[bad[0]] == NOT_FOUND)}"
        )


def _refuse_other_labels(split: str, names: np.ndarray, classes: list[str]) -> None:
    unseen = sorted(set(names) - set(classes))
    if unseen and np.isin(names, unseen).mean() > 0.25:
        raise InputError(
            f"The {split} rows have labels that the training rows lack: {unseen[:5]}, against "
            f"{classes[:5]}. Use the same names in both. If a table holds those rows' labels, give "
            f"the training folder as SOURCE and that table as --{split}."
        )
