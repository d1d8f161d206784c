"""Images as a modality."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from audit.data.columns import MASK
from audit.data.index import DIGEST, PROBLEM, digest
from audit.data.samples import Samples, from_vectors, to_vectors
from audit.data.splits import Role
from audit.downloads import CONFIG, PROCESSOR, WEIGHTS, Download
from audit.errors import InputError
from audit.findings.custom import Extracted, Extractors
from audit.findings.judge import ceiling_of
from audit.findings.views import View
from audit.hull.confirmation import Claim
from audit.images import suites
from audit.images.decoding import FILE_FACTS, Decoded, load_image
from audit.images.features import NAMES, describe
from audit.images.objects import (
    BACKGROUND,
    BACKGROUND_NAMES,
    OBJECT,
    background_features,
    given_object,
)
from audit.images.templates import MAX_COLOURS, colours_of
from audit.images.views import FILE_PREFIX, PIXELS, image_views, pixels_of
from audit.learning.origins import built_in, with_defaults
from audit.modality import Network, Part
from audit.settings import Intent, ModelSettings
from audit.storage import Location

DEFAULT_EXTENT = 0.03
USUAL_SIDE = 64  # the most that images are stored at, but for the paper suite
_SAMPLES_SEEN = 60_000
_PIXELS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Images:
    side: int  # every image is stored as a square of this many pixels
    few_colours: bool = False
    has_objects: bool = False
    hidden: tuple[int, ...] = ()  # pixels that networks are not shown

    def prepare(self, rows: pa.Table, root: Location, custom: Extractors) -> pa.Table:
        count, extracted = len(rows), Extracted(custom, rows)
        pixels = np.zeros((count, self.side, self.side, 3), dtype=np.uint8)
        features = {name: np.zeros((count, len(NAMES[name])), np.float32) for name in NAMES}
        facts: dict[str, list[str | None]] = {name: [None] * count for name in FILE_FACTS}
        problems: list[str | None] = [None] * count
        digests = np.zeros(count, dtype=np.int64)
        objects = np.zeros((count, self.side, self.side), dtype=bool)
        backgrounds = np.zeros((count, len(BACKGROUND_NAMES)), dtype=np.float32)
        waiting: dict[int, Decoded] = {}

        def describe_waiting() -> None:
            for name, values in describe(list(waiting.values())).items() if waiting else ():
                features[name][list(waiting)] = values
            waiting.clear()

        for row in range(count):
            decoded = load_image(rows, row, root)
            if isinstance(decoded, str):
                problems[row] = decoded
                continue
            image = decoded.image
            if self.has_objects:
                if isinstance(inside := given_object(rows, row, root, decoded), str):
                    problems[row] = inside
                    continue
                objects[row] = Image.fromarray(inside).resize((self.side, self.side))
                backgrounds[row] = background_features(image, inside)
            pixels[row] = np.asarray(image.resize((self.side, self.side), Image.Resampling.BOX))
            digests[row] = digest(repr(image.size).encode() + image.tobytes())
            # Small images of one size are described together, which is many times faster.
            first = next(iter(waiting.values()), decoded).image
            if (
                first.size != image.size
                or len(waiting) * image.width * image.height > _PIXELS_AT_ONCE
            ):
                describe_waiting()
            waiting[row] = decoded
            for name, value in decoded.facts.items():
                facts[name][row] = value
            extracted.add(row, image)
        describe_waiting()
        columns = {PIXELS: to_vectors(pixels), DIGEST: pa.array(digests)}
        columns[PROBLEM] = pa.array(problems, pa.string())
        columns |= {name: to_vectors(values) for name, values in features.items()}
        columns |= {FILE_PREFIX + name: pa.array(one, pa.string()) for name, one in facts.items()}
        if self.has_objects:
            columns |= {OBJECT: to_vectors(objects), BACKGROUND: to_vectors(backgrounds)}
        rows = rows.drop_columns(["image", MASK])
        return pa.table(
            dict(zip(rows.column_names, rows.columns, strict=True)) | columns | extracted.columns()
        )

    def views(self) -> list[View]:
        return image_views(self.few_colours, self.has_objects)

    def reference_views(self) -> list[View]:
        return []

    def examined_view(self) -> View | None:
        return None

    def claim(self, intent: Intent) -> Claim:
        return Claim(
            ceiling=ceiling_of("hull", "shortcut", intent),
            extent=intent.min_extent or DEFAULT_EXTENT,
            units="pixels",
            remedy="Look at the gallery. If the marked pixels are not what the label is about, "
            "crop or mask them in every image. If they are, lower intent.min_extent.",
        )

    def columns(self, part: Part) -> list[str]:
        return [PIXELS]

    def inputs(self, rows: pa.Table) -> np.ndarray:
        pixels = pixels_of(rows)
        pixels.reshape(len(pixels), -1, 3)[:, list(self.hidden)] = 0
        return pixels

    def cost(self, inputs: np.ndarray) -> np.ndarray:
        return np.zeros(len(inputs))

    def shapes(self, inputs: np.ndarray) -> np.ndarray:
        return np.full((len(inputs), 2), self.side)

    def original_shapes(self, samples: Samples, rows: np.ndarray) -> np.ndarray:
        return from_vectors(samples.take(rows, ["size"])["size"])[:, [1, 0]].astype(int)

    def background(self, samples: Samples) -> np.ndarray:
        # Even classes, so that the mean does not itself look like the commonest one.
        fitted = samples.rows(Role.FIT)
        rarest = max(np.bincount(samples.labels[fitted]).min(), 10)
        rows = samples.balanced(fitted, min(rarest * len(samples.classes), 2000), seed=0)
        sums = [
            self.inputs(samples.take(part, [PIXELS])).sum(axis=0) for part in samples.by_shard(rows)
        ]
        return np.rint(np.sum(sums, axis=0) / len(rows)).astype(np.uint8)

    def keep(self, inputs: np.ndarray, kept: np.ndarray, background: np.ndarray) -> np.ndarray:
        return np.where(kept.reshape(-1, self.side, self.side, 1), inputs, background)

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

    def network(self, model: ModelSettings, classes: int, background: np.ndarray) -> Network:
        from audit.images.network import ImageNetwork

        return ImageNetwork(model, classes, background)


def palette_of(prepared: pa.Table) -> set[int]:
    """A shard's colours, or enough of them to show that they are not few."""
    pixels = pixels_of(prepared)[prepared[PROBLEM].is_null().to_numpy()]
    for sample in (pixels[:4], pixels):
        palette = np.unique(colours_of(sample))
        if len(palette) > MAX_COLOURS:
            break
    return set(palette[: MAX_COLOURS + 1].tolist())


def natural_side(rows: pa.Table, root: Location, limit: int) -> int:
    """The usual longer side of a shard's first images, so that small ones are not resampled."""
    loaded = (load_image(rows, row, root) for row in range(len(rows)))
    images = itertools.islice((one for one in loaded if isinstance(one, Decoded)), 25)
    sides = sorted(max(one.width, one.height) for one in images) or [limit]
    return int(np.clip(sides[len(sides) // 2], 8, limit))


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
