"""The real datasets that cues are planted in, and their half of the benchmark."""

import csv
import functools
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.real_data import read_idx

DEVELOPED_ON = {
    "images": (
        "mnist", "fashion_mnist", "intel_scenes", "imagenette", "cifar100", "notmnist", "cifar10",
        "kannada_mnist", "tiny_imagenet", "flowers", "devanagari", "pacs_sketch", "pacs_cartoon",
        "clothing", "trashnet", "food101", "emnist_letters", "miniplaces", "arabic_letters",
        "fer2013", "bangla_digits", "eurosat", "hoda_digits", "house_rooms", "sign_digits",
        "gtsrb",
    ),
    "texts": (
        "ag_news", "banking77", "trec", "clinc", "sst2", "tweet_emotion", "subj", "stackoverflow",
        "snips", "hwu64", "reuters_r8", "dbpedia", "biomedical", "goemotions",
        "financial_phrasebank", "tweet_sentiment", "sgd_intents", "search_snippets", "isear",
        "medical_abstracts", "csabstruct", "congress_bills", "open_trivia", "liar", "xed",
        "netflix_genres", "druglib",
    ),
    "pairs": ("counterfactual_snli",),
    "items": ("banking77_items", "clinc_items", "hwu64_items", "biomedical_items"),
}  # fmt: skip
# A dataset whose results have changed the rule moves to the first half, and so does a cue.
HELD_OUT = {
    "images": ("caltech101", "lfw", "quickdraw", "simpsons", "tibetan_digits"),
    "texts": ("book_titles", "argkp_topics", "mag_titles", "meld", "movie_plots", "osha_industry"),
    "pairs": ("counterfactual_snli",),  # the only pairs that are known to be sound
    "items": ("search_snippets_items",),
}
KINDS = {
    name: kind for half in (DEVELOPED_ON, HELD_OUT) for kind, own in half.items() for name in own
} | {"potato_leaves": "images"}
_SIDE = 48  # of photos, which then need no encoder of photos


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
    read = _images if KINDS[name] == "images" else _texts
    inputs, labels = read(data / name.removesuffix("_items"))
    return inputs, np.unique(labels, return_inverse=True)[1]


def _texts(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    def table(name: str, delimiter: str = ",") -> np.ndarray:
        with open(folder / name, encoding="utf-8", newline="") as lines:
            return np.array(list(csv.reader(lines, delimiter=delimiter))[1:], dtype=object)

    if folder.name == "counterfactual_snli":
        parts = [table(f"{part}/train.tsv", "\t") for part in ("original", "revised_premise")]
        return np.vstack(parts)[:, :2], np.vstack(parts)[:, 2]
    if folder.name == "ag_news":
        return (rows := table("test.csv"))[:, 2], rows[:, 0]
    return (rows := table("train.csv"))[:, 0], rows[:, 1]


def _images(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    if (folder / "data.npz").exists():
        images, labels = (np.load(folder / "data.npz")[one] for one in ("images", "labels"))
    elif any(folder.glob("*-ubyte.gz")):
        images, labels = read_idx(folder)
    else:
        files = sorted((folder / "train" if (folder / "train").is_dir() else folder).glob("*/*"))
        images, labels = np.array(list(map(_small, files))), [file.parent.name for file in files]
    return images if images.ndim == 4 else images[..., None].repeat(3, axis=3), np.array(labels)


def _small(file: Path) -> Image.Image:
    image = Image.open(file).convert("RGB")
    if file.parents[1].name == "potato_leaves":  # its background is a shortcut already
        return image.crop((64, 64, 192, 192)).reduce(2)
    return image if image.size in ((28, 28), (32, 32)) else ImageOps.fit(image, (_SIDE, _SIDE))
