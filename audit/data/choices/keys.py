"""Answer keys. Each row notes every way to read its key, and all rows together settle which."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from audit.data.headers import folded
from audit.errors import InputError

READINGS = "readings"
UNANSWERED, UNREADABLE = -1, -2

WAYS = {
    "name": "an option's own name",
    "letter": "a letter",
    "from_0": "a number counted from 0",
    "from_1": "a number counted from 1",
    "text": "the text of the right option",
}
_NO_ANSWER = re.compile(r"(-1?|(tie|draw|both|neither|equal)\b.*)?")
_MARK = re.compile(r"(?:(?:model|answer|option|choice|response|output)[ _]?)?\(?([a-z]|\d+)[).]?")
_LEAST_FOR_A_RIVAL = 1 / 3


def readings_of(key: str, options: Sequence[str], names: Sequence[str], from_0: bool) -> str:
    """The number of options, and the place that each way gives. `from_0` where that is declared."""
    found = places_of(key, options, names, from_0).values()
    if max(found) < 0 and _NO_ANSWER.fullmatch(key.strip().casefold()):
        return ""
    return " ".join(map(str, [len(options), *found]))


def places_of(
    key: str, options: Sequence[str], names: Sequence[str], from_0: bool = False
) -> dict[str, int]:
    said, places = key.strip().casefold(), dict.fromkeys(WAYS, -1)
    bare = said.strip("[]'\"").removesuffix(".0")  # a list of one answer may be printed
    mark = match[1] if (match := _MARK.fullmatch(bare)) else ""
    if mark.isdecimal() and len(mark) < 5:
        places["from_0"], places["from_1"] = int(mark), -1 if from_0 else int(mark) - 1
    elif len(mark) == 1:
        places["letter"] = ord(mark) - ord("a")
    if said and not from_0:
        places["name"] = _place(folded(key), list(map(folded, names)))
        # Options can differ by case alone.
        places["text"] = _place(key.strip(), [one.strip() for one in options])
        if places["text"] < 0:
            places["text"] = _place(said, [one.strip().casefold() for one in options])
    return {way: one if one < len(options) else -1 for way, one in places.items()}


def _place(wanted: str, among: list[str]) -> int:
    return among.index(wanted) if wanted in among else -1


class Answers(NamedTuple):
    places: np.ndarray  # or UNANSWERED or UNREADABLE
    options: np.ndarray  # how many each item has
    way: str


def _by_way(readings: pa.ChunkedArray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    coded = readings.fill_null("").combine_chunks().dictionary_encode()
    blank = [0, *[-1] * len(WAYS)]
    table = np.array([one.split() or blank for one in coded.dictionary.to_pylist()], np.int32)
    options, *places = table[coded.indices.to_numpy()].T
    return options, dict(zip(WAYS, places, strict=True))


def way_of(readings: pa.ChunkedArray) -> str:
    """For items that all have an answer."""
    return _only_way(_by_way(readings)[1])


def respelled(key: Any, way: str, old: int, new: int, names: Sequence[str]) -> Any:
    """The key of an item whose right option has moved."""
    if isinstance(key, list):
        return [respelled(one, way, old, new, names) for one in key]
    if way == "text":
        return key
    if way == "name":
        return type(key)(names[new])
    if not isinstance(key, str):
        return key + new - old
    if way == "letter":
        return re.sub(r"(?i)[a-z](?=\W*$)", lambda mark: chr(ord(mark[0]) + new - old), key)
    return re.sub(r"\d+", lambda mark: str(int(mark[0]) + new - old), key, count=1)


def answers_of(readings: pa.ChunkedArray, usable: np.ndarray, way: str | None) -> Answers:
    options, by_way = _by_way(readings)
    answered = usable & (options > 0)
    way = way or _only_way({name: one[answered] for name, one in by_way.items()})
    read = np.where(by_way[way] >= 0, by_way[way], UNREADABLE)
    return Answers(np.where(options > 0, read, UNANSWERED), options, way)


def _only_way(places: dict[str, np.ndarray]) -> str:
    fits = {name: one >= 0 for name, one in places.items()}
    best = max(fits, key=lambda name: fits[name].sum())
    for rival, own in fits.items():
        as_good = own.sum() == fits[best].sum() or (own & ~fits[best]).any()
        differs = (places[rival] != places[best])[own & fits[best]].any()
        if as_good and differs and own.mean() >= _LEAST_FOR_A_RIVAL:
            raise InputError(
                f"The answers can be read in two ways: as {WAYS[best]}, or as {WAYS[rival]}. "
                f"Which is meant? Give --answers {best} or --answers {rival}."
            )
    return best


def on_answers(way: str, columns: Sequence[str]) -> str:
    if len(columns) < 2 or not way.startswith("from"):
        return f"Each answer was read as {WAYS[way]}."
    first = int(way[-1])
    meant = f"{first} means {columns[0]!r} is right, and {first + 1} means {columns[1]!r}"
    told = f"Each answer was read as {WAYS[way]}: {meant}."
    return told + " If it is the other way round, swap the two --choices." * (len(columns) == 2)


def option_names(columns: Sequence[str], count: int) -> list[str]:
    """They are the classes of a task with options."""
    if len(columns) > 1:
        return list(columns[:count])
    return list(ascii_uppercase[:count]) if count <= 26 else [str(n + 1) for n in range(count)]
