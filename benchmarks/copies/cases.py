"""Real data as rows with an id, a split and a label, with and without planted copies."""

import csv
import gzip
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.real_data import read_idx

Rows = list[dict]


def photos(data: Path, name: str) -> Rows:
    files = sorted((data / name).glob("*/*"))
    # Only copies are measured, so lesions get any two labels.
    return [
        {"image": Image.open(one).convert("RGB"), "name": one.stem}
        | {"label": at % 2 if name == "ham10000" else one.parent.name}
        for at, one in enumerate(files)
    ]


def drawings(data: Path, name: str) -> Rows:
    images, labels = read_idx(data / name)
    return [{"image": one, "label": label} for one, label in zip(images, labels, strict=True)]


def news(data: Path) -> Rows:
    with open(next((data / "ag_news").glob("*.csv")), encoding="utf-8", newline="") as file:
        return [{"text": text, "label": label} for label, _, text in csv.reader(file)]


def snli(data: Path) -> Rows:
    files = {"train": "snli_train_subset.jsonl.gz", "test": "snli_1.0_dev.jsonl.gz"}
    return [
        {"premise": row["sentence1"], "hypothesis": row["sentence2"]}
        | {"label": row["gold_label"], "split": split, "id": f"{split}-{at}"}
        for split, name in files.items()
        for at, row in enumerate(map(json.loads, gzip.open(data / "snli" / name)))
    ]


def split_at_random(rows: Rows, seed: int = 0) -> Rows:
    """A fifth is for testing. Each row's id is its new place."""
    order = np.random.default_rng(seed).permutation(len(rows))
    return [
        rows[old] | {"id": str(new), "split": "train" if new % 5 else "test"}
        for new, old in enumerate(order)
    ]


def with_copies(rows: Rows, edits: Sequence[Callable], each: int, seed: int) -> Rows:
    """The test split gains `each` copies by each edit, whose ids are EDIT:ORIGINAL."""
    random, field = np.random.default_rng(seed), "image" if "image" in rows[0] else "text"
    training = [one for one in rows if one["split"] == "train"]
    chosen = random.permutation(len(training))[: len(edits) * each].reshape(len(edits), each)
    return rows + [
        one
        | {field: edit(one[field], random), "id": f"{edit.__name__}:{one['id']}", "split": "test"}
        for edit, own in zip(edits, chosen, strict=True)
        for one in map(training.__getitem__, own)
    ]
