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
from audit.data.choices.keys import UNANSWERED, UNREADABLE, answers_of, on_answers, option_names
from audit.data.formats.base import Fault
from audit.data.measurements import THIRDS, Graded, Scaling, are_measured, graded, numbers_of
from audit.data.notes import Lopsided
from audit.data.remarks import Quoting
from audit.errors import InputError, some_of
from audit.settings import DataSettings

UNLABELLED, EMPTY, NOT_FOUND = "unlabelled", "empty text", "image file not found"
MIN_CLASS_ROWS = 5
_COMMON = 0.2
_TAIL, _FREQUENT = 0.05, 0.2  # of the rows; of the commonest answer's rows
# As R, pandas, SQL and Excel write a missing value.
_NOT_AVAILABLE = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N"}
RARE_ANSWER, NO_NUMBER = "rare answer", "label that is no number"
RARE_CLASS = f"class with under {MIN_CLASS_ROWS} training rows"


@dataclass(frozen=True)
class Labelled:
    classes: list[str]
    labels: np.ndarray
    options: np.ndarray  # how many each item has, or 0
    readings: list[str]
    notes: list[str] = field(default_factory=list)
    lopsided: list[Lopsided] = field(default_factory=list)
    unlabelled: tuple[str, ...] | None = None
    graded: Graded | None = None  # if the label is a number


def classified(
    written: pa.ChunkedArray,
    ids: pa.ChunkedArray,
    splits: np.ndarray,
    reasons: np.ndarray,
    settings: DataSettings,
    scaling: Scaling,
    written_freely: bool = False,
) -> Labelled:
    """Adds to the `reasons` for skipping rows. `ids` name them in a message."""
    training = splits == "train"
    names, readings = labelled(written, training, settings.unlabelled)
    reasons[(names == "") & ~np.isin(reasons, list(Fault))] = UNLABELLED
    marks = tuple(sorted(set(class_names(written, ())[names == ""]) - {""}))
    measured, doubts = are_measured(names[training & (names != "")], settings)
    thirds = graded(numbers_of(names), training, scaling, settings) if measured else None
    if thirds:
        reasons[(thirds.names == "") & (reasons == "")] = NO_NUMBER
        names, doubts = thirds.names, [thirds.told]
    elif written_freely:
        frequent, told = _frequent(names, training)
        reasons[~frequent], doubts = RARE_ANSWER, told or doubts
        names = np.where(frequent, names, "")
    sizes = Counter(names[training & (names != "")])
    common = training & np.fromiter((sizes[one] >= MIN_CLASS_ROWS for one in names), bool)
    lopsided = notes.lopsided(names[common], reasons[common])
    # Empty texts that go with a class are a finding, not a wrong column.
    excused = [one.reason for one in lopsided if one.reason == EMPTY and one.rate < 0.9]
    _refuse_too_many_unreadable(ids, reasons, settings.max_unreadable, excused)
    classes = _classes(names[(reasons == "") & training])
    classes, readings = sorted(classes, key=THIRDS.index) if thirds else classes, readings + doubts
    known = {name: number for number, name in enumerate(classes)}
    labels = np.fromiter((known.get(name, -1) for name in names), np.int32, len(names))
    for split in ("validation", "test"):
        _refuse_other_labels(split, names[(reasons == "") & (splits == split)], classes)
    told = notes.on_labels(names[reasons == ""], splits[reasons == ""], classes)
    reasons[(reasons == "") & (labels < 0)] = RARE_CLASS
    told += map(str, lopsided)
    options = np.zeros(len(labels), np.int8)
    return Labelled(classes, labels, options, readings, told, lopsided, marks, thirds)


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
    places, options, way = answers_of(readings, reasons == "", settings.answers)
    reasons[(places == UNANSWERED) & (reasons == "")] = UNLABELLED
    reasons[(places == UNREADABLE) & (reasons == "")] = "answer that is none of the options"
    _refuse_too_many_unreadable(ids, reasons, settings.max_unreadable)
    if not ((reasons == "") & (splits == "train")).any():
        raise InputError("No training item has an answer. Check --label and the split names.")
    names = option_names(columns, options[reasons == ""].max())
    return Labelled(names, places, options, [on_answers(way, columns)])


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
    """Each row's class or "", and what was guessed."""
    spelled, told = class_names(written, ()), list[str]()
    joined = {
        f"{one} = {name}"
        for one, name in set(zip(objects(written.fill_null("")), spelled, strict=True))
        if one.strip() != name
    }
    if joined:
        told.append(
            Quoting.of(
                "Labels that differ only in how they are written were joined", sorted(joined)
            )
        )
    if unlabelled is None and (unlabelled := _missing_marks(spelled, training)):
        told.append(
            f"Rows labelled {some_of(unlabelled)} were taken to have no label. If that is a class, "
            "set data.unlabelled = []."
        )
    return class_names(written, unlabelled) if unlabelled else spelled, told


def _missing_marks(names: np.ndarray, training: np.ndarray) -> list[str]:
    """The values that stand for no label. Where one may as well be a class, it asks."""
    counts, present = (
        Counter(names[training]),
        {folded_label(one): one for one in set(names) if one},
    )
    marks = sorted(set(present.values()) & _NOT_AVAILABLE) + ["-"] * (
        "-" in present and "+" not in present
    )
    classes = present.keys() - set(map(folded_label, marks))
    numbers = all(re.fullmatch(r"-?[\d.]+", one) for one in classes)
    # The share of the rows from which a mark is in doubt. Beside names, None is a word as well.
    doubtful = {} if numbers else {one: 0 if one == "None" else _COMMON for one in marks}
    if (
        "-1" in classes
        and len(classes) > 2
        and not any(re.match(r"-\d", one) for one in classes - {"-1"})
    ):
        marks.append(present["-1"])
        doubtful |= {present["-1"]: 0} if classes == {"-1", "0", "1"} else {}
    for mark, least in doubtful.items():
        if counts[mark] >= max(least * counts.total(), MIN_CLASS_ROWS):
            raise InputError(
                f"{counts[mark] / counts.total():.0%} of the training rows are labelled {mark}. "
                f'Set data.unlabelled = [] if {mark} is a class, or ["{mark}"] if those rows have '
                "no label."
            )
    return marks


def folded_label(name: str) -> str:
    if whole_number := re.fullmatch(r"\+?(-?\d+)(\.0*)?", name):
        return whole_number[1]
    name = unicodedata.normalize("NFKC", " ".join(name.split()))
    # "A" and "a" are two classes in a dataset of letters.
    return name if len(name) == 1 else name.casefold()


def told_apart(names: Sequence[str]) -> list[str]:
    """For classes that a source declares. Namesakes get a number, or they would be read as one."""
    seen, apart = Counter[str](), []
    for name in names:
        seen[key := folded_label(name)] += 1
        apart.append(f"{name} ({seen[key]})" if seen[key] > 1 else name)
    return apart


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
            "each class. Check that --label names classes or a number, and not an id."
        )
    return in_order(usable)


def _frequent(names: np.ndarray, training: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Of answers that were written freely. If they have a long tail, only the head is audited."""
    counts = Counter(names[training & (names != "")])
    if sum(one for one in counts.values() if one < MIN_CLASS_ROWS) <= _TAIL * counts.total():
        return np.ones(len(names), bool), []
    (_, most), (_, second) = [*counts.most_common(2), ("", 0)][:2]
    least = max(min(_FREQUENT * most, second), MIN_CLASS_ROWS)
    kept = [name for name, count in counts.most_common() if count >= least]
    told = (
        f"Of {len(counts):,} different answers only the {len(kept):,} frequent ones were audited, "
        f"which {sum(map(counts.__getitem__, kept)) / counts.total():.0%} of the training rows have"
    )
    return np.isin(names, ["", *kept]), [Quoting.of(told, kept)]


def in_order(classes: Iterable[str]) -> list[str]:
    return sorted(classes, key=lambda name: (int(name) if name.isdecimal() else -1, name))


def _refuse_too_many_unreadable(
    ids: pa.ChunkedArray, reasons: np.ndarray, limit: float, excused: Sequence[str] = ()
) -> None:
    labelled = ~np.isin(reasons, [UNLABELLED, RARE_ANSWER, *excused])
    bad = np.flatnonzero(labelled & (reasons != ""))
    if len(bad) > limit * labelled.sum() or len(bad) == labelled.sum() > 0:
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
