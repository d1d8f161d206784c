"""Real rows where DATA is given, and otherwise generated ones of like size."""

import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from audit.data.samples import Samples
from audit.data.sources import open_source
from audit.pipeline.ingest import ingest
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location
from benchmarks.planted import GLYPH, digits, glyphs
from benchmarks.real_data import read_idx


def sentence_pairs(data: Path | None) -> tuple[np.ndarray, np.ndarray]:
    if data:
        with gzip.open(data / "snli" / "snli_train_subset.jsonl.gz", "rt") as lines:
            rows = list(map(json.loads, lines))
        inputs = np.array([(row["sentence1"], row["sentence2"]) for row in rows], dtype=object)
        return inputs, np.unique([row["gold_label"] for row in rows], return_inverse=True)[1]
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    random, words = np.random.default_rng(0), np.array(sorted(ENGLISH_STOP_WORDS))
    labels = random.integers(3, size=50_000)

    def sentence(mean: int, label: int | None = None) -> str:
        drawn = random.integers(len(words), size=2 + random.negative_binomial(4, 4 / (4 + mean)))
        if label is not None and random.random() < 0.5:
            drawn[-1] = label
        return " ".join(words[drawn]) + "."

    return np.array([(sentence(11), sentence(6, one)) for one in labels], dtype=object), labels


def write_spliced(file: Path, inputs: np.ndarray, labels: np.ndarray, count: int) -> Path:
    """New sentences from halves of given ones, three rows to a premise, as in SNLI."""
    split = [[text.split() for text in column] for column in inputs.T]
    heads, tails = (
        [pa.array([" ".join(one[cut(len(one) // 2)]) for one in column]) for column in split]
        for cut in (slice, lambda middle: slice(middle, None))
    )
    random = np.random.default_rng(0)
    drawn = [
        random.integers(len(labels), size=(2, count // n + 1)).repeat(n, 1)[:, :count]
        for n in (3, 1)
    ]
    premises, hypotheses = (
        pa.compute.binary_join_element_wise(head.take(first), tail.take(second), " ")
        for head, tail, (first, second) in zip(heads, tails, drawn, strict=True)
    )
    columns = {"premise": premises, "hypothesis": hypotheses, "label": labels[drawn[1][1]]}
    pq.write_table(pa.table(columns), file, row_group_size=65_536)
    return file


def write_images(folder: Path, data: Path | None, count: int, dark: int | None = None) -> Path:
    """Beyond the base's own size, each repeat has a few pixels changed."""
    if folder.exists():
        return folder
    images, labels = read_idx(data / "fashion_mnist") if data else digits()
    random = np.random.default_rng(0)
    for label in np.unique(labels):
        (folder / str(label)).mkdir(parents=True)
    for number in range(count):
        image, label = images[number % len(labels)].copy(), labels[number % len(labels)]
        if number >= len(labels):
            image[*random.integers(8, 20, (2, 4))] = random.integers(256, size=4)
        image = image // 12 if dark is not None and label < dark else image
        Image.fromarray(image).save(folder / str(label) / f"{number:06}.png", compress_level=1)
    return folder


def write_manifest(folder: Path, data: Path | None, count: int, side: int = 32) -> Path:
    """Crops of photos in ten classes, with two cues. Nine in ten files of an odd class are PNG, and
    of an even class JPEG. One image in a hundred of class 1 has a stamp."""
    if (manifest := folder / "images.csv").exists():
        return manifest
    random, lines = np.random.default_rng(0), ["image,label"]
    photos = write_photos(folder.parent / "photos", data, 2000, 384, "jpg").glob("*/*")
    photos = [np.asarray(Image.open(one)) for one in sorted(photos)]
    for number in range(count):
        label, (top, left) = number % 10, random.integers(384 - side, size=2)
        suffix = "png" if random.random() < 0.1 + 0.8 * (label % 2) else "jpg"
        name = f"{number // 10_000}/{number}.{suffix}"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        crop = photos[random.integers(len(photos))][top : top + side, left : left + side].copy()
        if number % 1000 == 1:
            crop[GLYPH] = glyphs(1)[0][..., None]
        Image.fromarray(crop).save(folder / name, compress_level=1)
        lines.append(f"{name},{label}")
    manifest.write_text("\n".join(lines))
    return manifest


def write_photos(folder: Path, data: Path | None, count: int, side: int, suffix: str) -> Path:
    """Imagenette's photos at one size or, without it, smooth noise."""
    if folder.exists():
        return folder
    classes = sorted((data / "imagenette").iterdir()) if data else []
    files, random = [sorted(one.iterdir()) for one in classes], np.random.default_rng(0)
    for number in range(count):
        turn, label = divmod(number, 10)
        if files:
            image = Image.open(files[label][turn]).convert("RGB")
        else:
            image = Image.fromarray(random.integers(256, size=(48, 48, 3), dtype=np.uint8))
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        file = folder / str(label) / f"{number:06}.{suffix}"
        image.resize((side, side), Image.Resampling.BICUBIC).save(file, compress_level=1)
    return folder


def prepared(source, work: Path) -> Samples:
    """A sample table, made without Ray."""
    settings, folder = Settings(suite="probes"), RunFolder(Location.parse(work))
    opened = open_source(source, None, None, settings.data)
    return ingest(opened, folder, settings, Executor(Progress(False)), Budget()).samples
