"""Real subjects of two like classes, cut out and put on a forest or the sea."""

import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageDraw
from scipy import ndimage

from audit.learning.devices import fastest_type
from benchmarks.photos import things
from benchmarks.photos.cases import LESIONS, files_of
from benchmarks.real_data import read_idx

SIDE = 224
_THINGS = {"garments": things.logo, "leaves": things.colour_chart}
_FEATURES: dict[bytes, np.ndarray] = {}


@dataclass(frozen=True)
class Composites:
    images: np.ndarray
    labels: np.ndarray
    scenes: np.ndarray  # 0 for the sea, which goes with the label 0
    subjects: np.ndarray  # their true pixels

    def write(self, folder: Path) -> Path:
        for number, (image, label) in enumerate(zip(self.images, self.labels, strict=True)):
            (folder / "ab"[label]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / "ab"[label] / f"{number:04}.jpg", quality=92)
        return folder


def composites(
    data: Path, kind: str, split: str, rows: int, scene: float, thing: float | None = None
) -> Composites:
    """`scene` and `thing` are how often each agrees with the label. Splits share no subject or
    scene."""
    random = np.random.default_rng([split == "test", rows])
    labels, made = np.arange(rows) % 2, []
    scenes, marked = (
        np.where(random.permutation(rows // 2).repeat(2) < rate * rows / 2, labels, 1 - labels)
        for rate in (scene, thing or 0)
    )
    for row, label in enumerate(labels):
        random = np.random.default_rng([split == "test", row])
        own = _of_split(_subjects(data, kind)[label], split)
        files = _of_split(
            sorted((data / "intel_scenes" / ("sea", "forest")[scenes[row]]).iterdir()), split
        )
        image, inside = _placed(own[row // 2 % len(own)], random.choice(files), random)
        if thing is not None and marked[row]:
            image = things.planted(image, _THINGS[kind](), random)[0]
        made.append((image, inside))
    images, subjects = map(np.array, zip(*made, strict=True))
    return Composites(images, labels, scenes, subjects)


def _of_split(values: list, split: str) -> list:
    return [one for at, one in enumerate(values) if (at % 3 == 0) == (split == "test")]


@functools.cache
def _subjects(data: Path, kind: str) -> list[list[Image.Image]]:
    if kind == "garments":  # pullovers and coats
        images, labels = read_idx(data / "fashion_mnist")
        return [list(map(_garment, images[labels == label])) for label in (2, 4)]
    if kind == "lesions":
        return [list(map(_lesion, files)) for files in files_of(LESIONS, data, 300)]
    folders = [one for one in sorted((data / "potato_leaves").iterdir()) if "blight" in one.name]
    return [list(map(_leaf, sorted(one.iterdir()))) for one in folders]


def _garment(pixels: np.ndarray) -> Image.Image:
    large = np.asarray(Image.fromarray(pixels).resize((140, 140), Image.Resampling.BICUBIC))
    return Image.fromarray(np.dstack([large] * 3 + [_solid(large > 20)]))


def _leaf(file: Path) -> Image.Image:
    pixels = np.asarray(Image.open(file).convert("RGB"))
    smooth = ndimage.uniform_filter(pixels.astype(float), (3, 3, 1))
    leaf = ndimage.binary_opening(smooth[..., 1] > 1.06 * smooth[..., 2] + 2, iterations=2)
    return Image.fromarray(np.dstack([pixels, _solid(leaf)]))


def _lesion(file: Path) -> Image.Image:
    image = Image.open(file).convert("RGB").resize((SIDE, SIDE))
    disc = Image.new("L", image.size)
    ImageDraw.Draw(disc).ellipse((0, 0, SIDE, SIDE), 255)
    return Image.merge("RGBA", (*image.split(), disc))


def _solid(mask: np.ndarray) -> np.ndarray:
    return ndimage.binary_fill_holes(mask) * np.uint8(255)


def _placed(
    subject: Image.Image, scene: Path, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    ground = Image.open(scene).convert("RGB")
    crop = random.uniform(0.7, 1) * min(ground.size)
    left, top = random.random(2) * np.subtract(ground.size, crop)
    image = ground.resize((SIDE, SIDE), box=(left, top, left + crop, top + crop))
    side = int(random.integers(100, 140))
    subject, corner = subject.resize((side, side)), tuple(random.integers(10, SIDE - side - 10, 2))
    inside = Image.new("L", image.size)
    image.paste(subject, corner, subject)
    inside.paste(subject.getchannel("A"), corner)
    return np.asarray(image), np.asarray(inside) > 127


@functools.cache
def _resnet() -> object:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
    return model.eval().to(fastest_type(), memory_format=torch.channels_last)


def features(images: list, side: int = SIDE) -> np.ndarray:
    """Of a frozen ResNet-18. An image that recurs is encoded once."""
    sized = [np.asarray(Image.fromarray(np.asarray(one)).resize((side, side))) for one in images]
    keys = [hashlib.md5(one.tobytes()).digest() for one in sized]
    new = list(
        {key: one for key, one in zip(keys, sized, strict=True) if key not in _FEATURES}.items()
    )
    for start in range(0, len(new), 32):
        names, batch = zip(*new[start : start + 32], strict=True)
        scaled = (np.array(batch) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        with torch.no_grad():
            found = _resnet()(torch.tensor(scaled, dtype=fastest_type()).permute(0, 3, 1, 2))
        _FEATURES.update(zip(names, found.float().numpy(), strict=True))
    return np.array([_FEATURES[key] for key in keys])
