"""A case is a base, a shape of dataset, a cue, and how well the cue agrees with the label."""

import csv
import functools
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.detection import boilerplate, image_cues, item_cues, text_cues
from benchmarks.real_data import read_idx

IMAGE_BASES = ("mnist", "fashion_mnist", "potato_leaves")
TEXT_BASE = "counterfactual_snli"
SINGLE_BASES = ("ag_news", "banking77")
ITEM_BASES = {"two_way": 2, "four_way": 4}  # options
_CUES = image_cues.CUES | text_cues.CUES | item_cues.CUES | boilerplate.CUES
PLANTS = {plant.__name__: plant for plant in _CUES}
NAMES = {plant.__name__: names for plant, names in _CUES.items()}
# The searches for marks and traces were developed on these cues alone.
CALIBRATION = {"fixed_mark", "moving_mark", "shaded_corner", "colour", "noise", "frequency", "word"}
_LEAST_CLASS_ROWS = 100  # or a base's class is not drawn
# Rows of each class.
SHAPES = {
    "even": [150] * 4,
    "imbalanced": [500, 50],
    "many_classes": [80] * 10,
    "small": [100] * 3,
    "large": [750] * 4,  # enough to train networks
}


@dataclass(frozen=True)
class Case:
    base: str
    shape: str = "even"
    cue: str | None = None
    agreement: int | None = None  # in per cent; None deals the cue independently of the label
    seed: int = 0
    second: str | None = None  # another cue, dealt independently of the first

    @property
    def name(self) -> str:
        return "-".join(str(one) for one in vars(self).values()).removesuffix("-None")

    @property
    def kind(self) -> str:
        if self.base in IMAGE_BASES:
            return f"Images, {self.shape.replace('_', ' ')}"
        if self.base in ITEM_BASES:
            return "Items with options"
        return "Sentence pairs" if self.base == TEXT_BASE else "Single texts"

    @property
    def control(self) -> "Case":
        return replace(self, agreement=None)

    @property
    def unplanted(self) -> "Case":
        return replace(self, cue=None, agreement=None)


def build(case: Case, data: Path) -> tuple[list[dict], np.ndarray | None]:
    """Its rows, with the cue's value as a column, and for images the marks' pixels."""
    inputs, labels = _drawn(case, data)
    count, random = labels.max() + 1, np.random.default_rng(zlib.crc32(case.name.encode()))
    plants = [PLANTS[one] for one in (case.cue, case.second) if one]
    dealt = np.array([_dealt(labels, case.agreement, random) for _ in plants or [None]]).T
    rows, marks = [], []
    for given, label, values in zip(inputs, labels.tolist(), dealt.tolist(), strict=True):
        cues = list(zip(plants, values, strict=False))
        if case.base in ITEM_BASES:
            rows.append(_item(given, label, cues, random))
            continue
        if case.base in IMAGE_BASES:
            blank = np.zeros(given.shape[:2], dtype=bool)
            canvas = image_cues.Canvas(given.astype(float), 0, count, random, blank)
            for plant, canvas.value in cues:
                plant(canvas)
            row = {"image": np.rint(canvas.pixels).clip(0, 255).astype(np.uint8)}
            marks.append(canvas.marked)
        else:
            row = _texts(given, cues, random)
        rows.append(row | {"label": label, "cue": values[0]})
    return rows, np.array(marks) if marks else None


def _dealt(labels: np.ndarray, agreement: int | None, random: np.random.Generator) -> np.ndarray:
    values, count = random.permutation(labels), labels.max() + 1
    if not agreement:
        return values
    others = (labels + random.integers(1, count, len(labels))) % count
    return np.where(random.random(len(labels)) < agreement / 100, labels, others)


def _texts(given: str | np.ndarray, cues: list, random: np.random.Generator) -> dict:
    single = isinstance(given, str)
    for plant, value in cues:
        given = plant(given, value, random) if single else plant(*given, value, random)
    return {"text": given} if single else dict(zip(("premise", "hypothesis"), given, strict=True))


def _item(given: np.ndarray, answer: int, cues: list, random: np.random.Generator) -> dict:
    question, *options = given
    places = list(range(len(options)))
    for plant, value in cues:
        order = plant(options, places.index(value), random)
        places, options = [places[at] for at, _ in order], [text for _, text in order]
    return {"question": question, "choices": options, "answer": "ABCD"[places.index(answer)]}


def _drawn(case: Case, data: Path) -> tuple[np.ndarray, np.ndarray]:
    """The same rows for every cue, so that a case differs from its base by the cue alone."""
    sizes, random = SHAPES[case.shape], np.random.default_rng(case.seed)
    if case.base in ITEM_BASES:
        return items(*base_rows("banking77", data), sum(sizes), ITEM_BASES[case.base], random)
    inputs, labels = base_rows(case.base, data)
    if case.base == TEXT_BASE:
        hypotheses = random.permutation(np.unique(inputs[:, 1]))
        rows = np.isin(
            inputs[:, 1], hypotheses[: sum(sizes) // 3 * (1 if case.shape == "small" else 2)]
        )
        return inputs[rows], labels[rows]
    classes = random.permutation(np.flatnonzero(np.bincount(labels) >= _LEAST_CLASS_ROWS))
    chosen = [
        random.permutation(np.flatnonzero(labels == label))[:size]
        for label, size in zip(classes, sizes, strict=False)
    ]
    return inputs[np.concatenate(chosen)], np.repeat(range(len(chosen)), list(map(len, chosen)))


def items(
    texts: np.ndarray, topics: np.ndarray, count: int, options: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A question and its options in each row. The right one is of the question's topic."""
    of_topic = [texts[topics == one] for one in range(topics.max() + 1)]
    rows, answers = [], random.integers(options, size=count)
    for answer in answers:
        drawn = random.choice(len(of_topic), options, replace=False)
        asked, right = random.choice(of_topic[drawn[answer]], 2, replace=False)
        rows.append([asked, *(random.choice(of_topic[one]) for one in drawn)])
        rows[-1][1 + answer] = right
    return np.array(rows, dtype=object), answers


@functools.cache
def base_rows(name: str, data: Path) -> tuple[np.ndarray, np.ndarray]:
    if name in SINGLE_BASES:
        file, text, label = ("test.csv", 2, 0) if name == "ag_news" else ("train.csv", 0, 1)
        with open(data / name / file, encoding="utf-8", newline="") as lines:
            table = np.array(list(csv.reader(lines))[1:], dtype=object)
        return table[:, text], np.unique(table[:, label], return_inverse=True)[1]
    if name == TEXT_BASE:
        rows = []
        for part in ("original", "revised_premise"):
            with open(data / name / part / "train.tsv", encoding="utf-8") as file:
                rows += list(csv.reader(file, delimiter="\t"))[1:]
        table = np.array(rows, dtype=object)
        return table[:, :2], np.unique(table[:, 2], return_inverse=True)[1]
    if name == "potato_leaves":
        # The middle of each photo, because its background is a shortcut already.
        files = sorted((data / name).glob("*/*"))
        crops = [
            Image.open(file).convert("RGB").crop((64, 64, 192, 192)).reduce(2) for file in files
        ]
        return np.array(crops), np.unique(
            [file.parent.name for file in files], return_inverse=True
        )[1]
    images, labels = read_idx(data / name)
    return images[..., None].repeat(3, axis=3), labels
