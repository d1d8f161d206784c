"""A case is a base, a shape of dataset, a cue, and the rows that have the cue."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.detection import boilerplate, image_cues, item_cues, mishaps, text_cues
from benchmarks.detection.bases import KINDS, base_rows, items

_MODULES = {"pairs": text_cues, "items": item_cues, "texts": boilerplate}
CUES = {"images": image_cues.CUES} | {kind: one.CUES for kind, one in _MODULES.items()}
UNSEEN_CUES = {"images": mishaps.CUES} | {kind: one.HELD_OUT for kind, one in _MODULES.items()}
_EVERY = {
    plant: names for one in (*CUES.values(), *UNSEEN_CUES.values()) for plant, names in one.items()
}
PLANTS = {plant.__name__: plant for plant in _EVERY}
NAMES = {plant.__name__: names for plant, names in _EVERY.items()}
# Rows of each class.
SHAPES = {
    "even": [150] * 4,
    "two_classes": [250] * 2,
    "imbalanced": [300, 150, 60],
    "lopsided": [900, 60],
    "many_classes": [80] * 10,
    "large": [750] * 4,  # enough to train networks
}
RARE = 0.2  # of one class
_LEAST_CLASS_ROWS = 100  # or a base's class is not drawn
_PLAINEST = {"images": 1, "pairs": 2, "texts": 0}  # the value of a cue that rows have or lack


@dataclass(frozen=True)
class Case:
    base: str
    shape: str = "even"
    cue: str | None = None
    agreement: int | None = None  # in per cent; None deals the cue independently of the label
    seed: int = 0
    spread: str = (
        "each"  # class has its own value. Or "half", "one", or "rare" rows of one, have it
    )
    split: str | None = None  # the only one of two that has the cue. In a control, both have

    @property
    def name(self) -> str:
        return "-".join(str(one) for one in vars(self).values()).removesuffix("-None")

    @property
    def kind(self) -> str:
        return KINDS[self.base]

    @property
    def control(self) -> "Case":
        return replace(self, agreement=None)

    @property
    def unplanted(self) -> "Case":
        return Case(self.base, self.shape, seed=self.seed)


def build(case: Case, data: Path) -> tuple[list[dict], np.ndarray | None]:
    """Its rows, and for images the marks' pixels."""
    inputs, labels = _drawn(case, data)
    random, plant = (
        np.random.default_rng(zlib.crc32(case.name.encode())),
        PLANTS.get(case.cue or ""),
    )
    values, count = _values(case, labels, random)
    # Every other row of each class, unless rows are tied by a sentence.
    keys = [zlib.crc32(one[1].encode()) for one in inputs] if case.kind == "pairs" else None
    splits = np.where(np.array(keys or range(len(labels))) % 2, "test", "train")
    rows, marks = [], []
    for given, label, value, split in zip(inputs, labels.tolist(), values, splits, strict=True):
        planted = (
            plant
            if value is not None and (case.split in (None, split) or not case.agreement)
            else None
        )
        if case.kind == "images":
            blank = np.zeros(given.shape[:2], dtype=bool)
            canvas = image_cues.Canvas(given.astype(float), value, count, random, blank)
            if planted:
                planted(canvas)
            row = {"image": np.rint(canvas.pixels).clip(0, 255).astype(np.uint8), "label": label}
            marks.append(canvas.marked)
        elif case.kind == "items":
            question, *options = given
            order = planted(options, value, random) if planted else list(enumerate(options))
            answer = "ABCD"[[at for at, _ in order].index(label)]
            row = {"question": question, "choices": [text for _, text in order], "answer": answer}
        elif case.kind == "pairs":
            pair = planted(*given, value, random) if planted else given
            row = {"premise": pair[0], "hypothesis": pair[1], "label": label}
        else:
            row = {"text": planted(given, value, random) if planted else given, "label": label}
        rows.append(row | ({"split": str(split)} if case.split else {}))
    return rows, np.array(marks) if marks else None


def _values(case: Case, labels: np.ndarray, random: np.random.Generator) -> tuple[list, int]:
    """Each row's value of the cue, or None where it has none, and the number of values.

    A row is treated as its own class as often as the agreement says, and else as another.
    """
    count, treated = int(labels.max()) + 1, random.permutation(labels)
    if case.agreement:
        others = (labels + random.integers(1, count, len(labels))) % count
        treated = np.where(random.random(len(labels)) < case.agreement / 100, labels, others)
    if case.spread == "each":
        return treated.tolist(), count
    has = treated < (count // 2 if case.spread == "half" else 1)
    has &= random.random(len(labels)) < (RARE if case.spread == "rare" else 1)
    return [_PLAINEST[case.kind] if one else None for one in has], 2


def _drawn(case: Case, data: Path) -> tuple[np.ndarray, np.ndarray]:
    """The same rows for every cue, so that a case differs from its base by the cue alone."""
    sizes = [one * (2 if case.split else 1) for one in SHAPES[case.shape]]
    random, (inputs, labels) = np.random.default_rng(case.seed), base_rows(case.base, data)
    if case.kind == "items":
        return items(inputs, labels, sum(sizes), min(len(sizes), 4), random)
    if case.kind == "pairs":
        hypotheses = random.permutation(np.unique(inputs[:, 1]))
        rows = np.isin(inputs[:, 1], hypotheses[: sum(sizes) // 3 * 2])
        return inputs[rows], labels[rows]
    classes = random.permutation(np.flatnonzero(np.bincount(labels) >= _LEAST_CLASS_ROWS))
    chosen = [
        random.permutation(np.flatnonzero(labels == label))[:size]
        for label, size in zip(classes, sizes, strict=False)
    ]
    return inputs[np.concatenate(chosen)], np.repeat(range(len(chosen)), list(map(len, chosen)))
