"""Images as a modality."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from audit.data.features import Feature, Item
from audit.data.groups import PATIENT
from audit.data.index import DIGEST, READING, digest
from audit.data.pixels import Scale, Span
from audit.data.samples import Samples, from_vectors
from audit.data.splits import Role
from audit.downloads import CONFIG, PROCESSOR, WEIGHTS, Download
from audit.errors import InputError
from audit.images import suites
from audit.images.decoding import Decoded, load_image
from audit.images.objects import OBJECT, given_object
from audit.images.pixels import PIXELS, pixels_of
from audit.learning.modality import Modality, Network, Part
from audit.learning.origins import built_in, with_defaults
from audit.settings import ModelSettings
from audit.storage import Location

ORIGINAL = "original"  # height and width
USUAL_SIDE = 64  # the most that images are stored at, but for the paper suite
_SAMPLES_SEEN = 60_000


@dataclass
class Picture:
    id: str
    given: Image.Image
    shape: tuple[int, ...]
    decoded: Decoded
    inside: np.ndarray | None  # the object, where the user marked it
    notes: tuple[str, ...] = ()  # what was guessed in reading it and its mask


@dataclass(frozen=True)
class Images:
    side: int  # every image is stored as a square of this many pixels
    few_colours: bool = False
    has_objects: bool = False
    scale: Scale | None = None  # for files of over 8 bits
    mask_background: tuple[int | str, ...] = ()

    def open(self, raw: pa.Table, root: Location) -> Iterator[Item | str]:
        for row, name in enumerate(raw["id"].to_pylist()):
            if isinstance(decoded := load_image(raw, row, root, self.scale), str):
                yield decoded
                continue
            image = decoded.image
            if not self.has_objects:
                yield Picture(name, image, image.size, decoded, None, decoded.notes)
            elif isinstance(
                marked := given_object(raw, row, root, decoded, self.mask_background), str
            ):
                yield marked
            else:
                notes = decoded.notes + marked.notes
                yield Picture(name, image, image.size, decoded, marked.inside, notes)

    def stored(self) -> Feature:
        columns = (PIXELS, DIGEST, ORIGINAL, PATIENT, READING, *[OBJECT] * self.has_objects)
        return Feature("images", f"4 {self.side}", columns, self._stored)

    def _stored(self, items: Sequence[Picture]) -> Iterator[Any]:
        size = (self.side, self.side)
        yield np.array([one.given.resize(size, Image.Resampling.BOX) for one in items])
        yield [digest(repr(one.shape).encode() + one.given.tobytes()) for one in items]
        yield np.array([(one.decoded.height, one.decoded.width) for one in items])
        yield [one.decoded.patient for one in items]
        yield pa.array(["\n".join(one.notes) or None for one in items], pa.string())
        if masks := [one.inside for one in items if one.inside is not None]:
            yield np.array([Image.fromarray(one).resize(size) for one in masks])

    def columns(self, part: Part) -> list[str]:
        return [PIXELS]

    def inputs(self, rows: pa.Table) -> np.ndarray:
        return pixels_of(rows)

    def cost(self, inputs: np.ndarray) -> np.ndarray:
        return np.zeros(len(inputs))

    def shapes(self, inputs: np.ndarray) -> np.ndarray:
        return np.full((len(inputs), 2), self.side)

    def original_shapes(self, samples: Samples, rows: np.ndarray) -> np.ndarray:
        return from_vectors(samples.take(rows, [ORIGINAL])[0])

    def profile(self, samples: Samples) -> np.ndarray:
        # Even classes, so that the mean does not itself look like the commonest one.
        fitted = samples.rows(Role.FIT)
        rarest = max(np.bincount(samples.labels[fitted]).min(), 10)
        rows = samples.balanced(fitted, min(rarest * len(samples.classes), 2000), seed=0)
        sums = [
            self.inputs(samples.take(part, [PIXELS])).sum(axis=0) for part in samples.by_shard(rows)
        ]
        return np.rint(np.sum(sums, axis=0) / len(rows)).astype(np.uint8)

    def keep(self, inputs: np.ndarray, kept: np.ndarray, profile: np.ndarray) -> np.ndarray:
        return np.where(kept.reshape(-1, self.side, self.side, 1), inputs, profile)

    def lent(self, inputs: np.ndarray, donors: np.ndarray) -> np.ndarray:
        return inputs[donors]

    def suite(self, name: str, evaluation: bool) -> Sequence[ModelSettings]:
        paper = suites.PAPER | (suites.PAPER_EVALUATION if evaluation else {})
        return [ModelSettings(name=model) for model in (paper if name == "paper" else suites.SMALL)]

    def suite_settings(self, name: str) -> dict[str, Any]:
        return suites.PAPER_SETTINGS if name == "paper" else {}

    def complete(self, model: ModelSettings) -> ModelSettings:
        recipe = built_in(model, suites.RECIPES) if model.built_in else suites.OUTSIDE_RECIPE
        model = with_defaults(model, recipe)
        if model.timm:
            timm_repository(model.timm, model.pretrained)
        return model

    def download(self, model: ModelSettings) -> Download | None:
        if model.timm and model.pretrained:
            remedy = "set search.pretrained = false to start from random weights"
            return Download(timm_repository(model.timm, True), (WEIGHTS,), remedy)
        needs = (CONFIG, PROCESSOR, WEIGHTS) if model.pretrained else (CONFIG, PROCESSOR)
        remedy = "give the folder of a saved copy"
        return Download(model.huggingface, needs, remedy) if model.huggingface else None

    def epochs(self, model: ModelSettings, rows: int) -> int:
        if model.name in suites.PAPER | suites.PAPER_EVALUATION:
            return suites.PAPER_EPOCHS
        if model.pretrained and (model.timm or model.huggingface):
            return 5
        return int(np.clip(math.ceil(_SAMPLES_SEEN / rows), 2, 30))

    def network(self, model: ModelSettings, classes: int, profile: np.ndarray) -> Network:
        from audit.images.network import ImageNetwork

        return ImageNetwork(model, classes, profile)


def is_drawing(modality: Modality) -> bool:
    return isinstance(modality, Images) and modality.few_colours


def natural_side(rows: pa.Table, root: Location, limit: int) -> int:
    """The usual longer side of a shard's first images, so that small ones are not resampled."""
    loaded = (load_image(rows, row, root) for row in range(len(rows)))
    images = itertools.islice((one for one in loaded if isinstance(one, Decoded)), 25)
    sides = sorted(max(one.width, one.height) for one in images) or [limit]
    return int(np.clip(sides[len(sides) // 2], 8, limit))


def spans_in(rows: pa.Table, root: Location) -> list[Span]:
    """Of those among a shard's images that have over 8 bits."""
    loaded = (load_image(rows, row, root) for row in range(len(rows)))
    return [one.span for one in loaded if isinstance(one, Decoded) and one.span]


def timm_repository(name: str, pretrained: bool) -> str:
    import timm

    try:
        recipe = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:
        recipe = None
    if recipe is None:
        raise InputError(f"search.models: timm has no model {name!r}. See timm.list_models().")
    if pretrained and not recipe.hf_hub_id:
        raise InputError(f"timm has no weights for {name!r}. Set pretrained = false.")
    # "timm/" alone stands for the repository that is named after the model.
    own = f"timm/{name.partition('.')[0]}.{recipe.tag}"
    return own if recipe.hf_hub_id == "timm/" else recipe.hf_hub_id
