"""Which cue goes on which photos."""

import csv
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from audit.images.patches import squared
from benchmarks.photos import things

ROWS = 300  # a class, where it has so many
LESIONS = (-1, -1)  # in place of two classes of imagenette: the other diagnoses against moles
SCENE = "scene"  # in place of a thing: a forest, or else the sea
_PAIRS = [(first, (first + step) % 10) for step in (3, 1, 2, 4) for first in range(10)]


@dataclass(frozen=True)
class Case:
    pair: tuple[int, int]
    thing: str = ""
    rates: tuple[float, float] = (0, 0)  # of the thing in each class
    with_hull: bool = False

    @property
    def name(self) -> str:
        return f"{self.thing or 'nothing'}-{self.pair[0]}-{self.pair[1]}-{self.rates[0]}"


def plans() -> dict[str, list[Case]]:
    cued = (0.9, 0.1)
    known = [
        Case(LESIONS if at % 2 else _PAIRS[at], kind.__name__, cued)
        for at, kind in enumerate(things.KNOWN)
    ]
    later = [
        Case(pair, kind.__name__, cued, with_hull=pair == LESIONS and at < 4)
        for at, kind in enumerate(things.LATER)
        for pair in (_PAIRS[16 + at], LESIONS)
    ]
    scenes = [Case(pair, SCENE, cued) for pair in _PAIRS[:2]]
    return {
        "known": known,
        "later": later,
        "scenes": scenes,
        "dealt": [replace(one, rates=(0.5, 0.5)) for one in known + later + scenes],
        "pairs": [Case(pair, with_hull=at < 16) for at, pair in enumerate([LESIONS, *_PAIRS[:35]])],
    }


def files_of(pair: tuple[int, int], data: Path) -> list[list[Path]]:
    if pair != LESIONS:
        folders = sorted(one for one in (data / "imagenette").iterdir() if one.is_dir())
        return [sorted(folders[label].iterdir())[:ROWS] for label in pair]
    with open(data / "ham10000" / "HAM10000_metadata.csv", encoding="utf-8") as file:
        moles = {row["image_id"] for row in csv.DictReader(file) if row["dx"] == "nv"}
    files = sorted((data / "ham10000" / "images").iterdir())
    return [[one for one in files if (one.stem in moles) == mole][:ROWS] for mole in (False, True)]


def built(case: Case, data: Path) -> tuple[list[dict], np.ndarray]:
    """Its rows, and the thing's pixels in each."""
    rows, places = [], []
    for label, files in enumerate(files_of(case.pair, data)):
        for file in files:
            # By the file, so that a control shares most of its photos with its case.
            random = np.random.default_rng(zlib.crc32(f"{case.thing} {file.name}".encode()))
            photo, has_it = _opened(file), random.random() < case.rates[label]
            place = np.zeros(photo.shape[:2], dtype=bool)
            if case.thing == SCENE:
                scenes = sorted((data / "intel_scenes" / ("sea", "forest")[has_it]).iterdir())
                photo, place = things.on_a_scene(photo, _opened(random.choice(scenes)), random)
            elif has_it:
                photo, place = things.planted(photo, getattr(things, case.thing)(), random)
            rows.append({"image": photo, "label": "ab"[label]})
            places.append(place)
    return rows, np.array(places)


def _opened(file: Path) -> np.ndarray:
    return np.asarray(squared(Image.open(file).convert("RGB")))
