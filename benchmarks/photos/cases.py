"""Which cue goes on which photos."""

import csv
import zlib
from dataclasses import dataclass, replace
from itertools import combinations, cycle
from pathlib import Path

import numpy as np
from PIL import Image

from audit.images.patches import squared
from benchmarks.photos import things

Pair = tuple[str, str]  # of class folders
ROWS = 200  # a class, where it has so many
LESIONS = ("other lesions", "moles")  # which are no folders
SCENE = "scene"  # in place of a thing: a forest, or else the sea
_CUED, _DEALT = (0.9, 0.1), (0.5, 0.5)


@dataclass(frozen=True)
class Case:
    pair: Pair
    thing: str = ""
    rates: tuple[float, float] = (0, 0)  # of the thing in each class

    @property
    def name(self) -> str:
        first, second = (Path(one).name.replace(" ", "_") for one in self.pair)
        return f"{self.thing or 'nothing'}-{first}-{second}-{self.rates[0]}"


def _pairs(folder: str, names: str) -> list[Pair]:
    return list(combinations([f"{folder}/{one}" for one in names.split(",")], 2))


def plans(half: str) -> dict[str, list[Case]]:
    kinds, pairs = things.DEVELOPED_ON, [LESIONS]
    pairs += _pairs("imagenette", "English springer,cassette player,church,golf ball,tench")
    if half == "held_out":
        kinds, pairs = 2 * things.HELD_OUT, [("cats_dogs/train/cats", "cats_dogs/train/dogs")]
        pairs += _pairs("flowers", "daisy,dandelion,roses,sunflowers,tulips")
        pairs += _pairs("clothing/train", "longsleeve,pants,shirt,t-shirt")
    added = [Case(pair, kind.__name__, _CUED) for kind, pair in zip(kinds, cycle(pairs))]
    scenes = [Case(pair, SCENE, _CUED) for pair in pairs[::5]]
    return {
        "things": added,
        "backgrounds": scenes,
        "dealt": [replace(one, rates=_DEALT) for one in added + scenes],
        "ordinary": list(map(Case, pairs)),
    }


def files_of(pair: Pair, data: Path, rows: int = ROWS) -> list[list[Path]]:
    if pair != LESIONS:
        return [sorted((data / one).iterdir())[:rows] for one in pair]
    with open(data / "ham10000" / "HAM10000_metadata.csv", encoding="utf-8") as file:
        moles = {row["image_id"] for row in csv.DictReader(file) if row["dx"] == "nv"}
    files = sorted((data / "ham10000" / "images").iterdir())
    return [[one for one in files if (one.stem in moles) == mole][:rows] for mole in (False, True)]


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
