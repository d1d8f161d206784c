"""Audits small ordinary sets: a few classes of digits or garments, drawn at random.

    python -m benchmarks.few_classes DATA WORK [SEED]

With few classes, a few honest pixels can tell them apart. Every alarm here is a false one.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.real_data import Arguments, read_idx
from benchmarks.scoreboard import Case, audited, table

_DIGITS, _GARMENTS = "mnist", "fashion_mnist"
_SETS = [  # the base, and how many of its classes and rows
    (_DIGITS, 3, 1200), (_GARMENTS, 3, 1200), (_DIGITS, 4, 1400), (_GARMENTS, 5, 1500),
    (_DIGITS, 5, 1500), (_GARMENTS, 2, 1000), (_DIGITS, 2, 1000), (_GARMENTS, 4, 1200),
]  # fmt: skip


def _written(images: np.ndarray, labels: np.ndarray, data: Path, folder: Path) -> Arguments:
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / str(label) / f"{number}.png")
    return [folder]


def main(data: Path, work: Path, seed: int) -> None:
    random, outcomes = np.random.default_rng(seed), {}
    for base, count, size in _SETS:
        images, labels = read_idx(data / base)
        classes = np.sort(random.choice(10, count, replace=False))
        rows = random.permutation(np.flatnonzero(np.isin(labels, classes)))[:size]
        name = f"{base}_{''.join(map(str, classes))}"
        case = Case(name, "Ordinary", partial(_written, images[rows], labels[rows]))
        outcomes[case] = audited(case, data, work, "small")
    print(table("A few classes", outcomes))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 99)
