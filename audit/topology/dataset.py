"""From numbered candidates to rows: score, keep the best, and draw those again."""

import json
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
from PIL import Image
from pydantic import Field, model_validator

from audit.data.formats.parquet import SETTINGS_KEY
from audit.images.drawing import png
from audit.settings import Section
from audit.topology import balanced, paper
from audit.topology.lattice import draw, image_side, nodes_a_side

TEST_SHARE = 0.2
_NUMBER_BITS = 40
_VARIANTS = {"paper": paper, "balanced": balanced}


class Topology(Section):
    level: Annotated[int, Field(ge=0, le=60)]
    variant: Literal["paper", "balanced"] = "paper"
    candidates: Annotated[int, Field(ge=1, lt=2**_NUMBER_BITS)] = 1_000_000
    keep: Annotated[int, Field(ge=5)] = 10_000
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    @model_validator(mode="after")
    def _enough_candidates(self) -> Self:
        if self.keep > self.candidates:
            raise ValueError(
                f"--keep ({self.keep}) must not exceed --candidates ({self.candidates})"
            )
        return self

    def selects(self, label: int) -> bool:
        """Whether the class is the best of many candidates, or simply the first ones."""
        return _VARIANTS[self.variant].SELECTED[label]

    def scores(
        self, label: int, numbers: np.ndarray, joins: np.ndarray | None = None
    ) -> np.ndarray:
        joins = np.zeros((0, 0, 2), dtype=bool) if joins is None else joins
        stream = (self.seed * 64 + self.level) * 3 + label
        kernel = _VARIANTS[self.variant].candidates
        return kernel(nodes_a_side(self.level), label, stream, numbers.astype(np.int64), joins)

    def images(self, label: int, numbers: np.ndarray) -> np.ndarray:
        side = nodes_a_side(self.level)
        joins = np.zeros((len(numbers), side * side, 2), dtype=bool)
        self.scores(label, numbers, joins)
        return draw(joins, side)


def best_ranks(topology: Topology, label: int, start: int, stop: int) -> np.ndarray:
    """A rank is a candidate's score and number in one integer; the lowest ranks are kept."""
    numbers = np.arange(start, stop)
    scores = topology.scores(label, numbers).astype(np.int64)
    return merge_ranks(topology, (-scores << _NUMBER_BITS) + numbers)


def merge_ranks(topology: Topology, *ranks: np.ndarray) -> np.ndarray:
    return np.sort(np.concatenate(ranks))[: topology.keep]


def deal(topology: Topology, ranks: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Each split's (label, number) pairs, shuffled. `ranks` holds each class's winners."""
    random = np.random.default_rng([topology.seed, topology.level])
    tests = round(TEST_SHARE * topology.keep)
    numbers = np.stack([random.permutation(one % 2**_NUMBER_BITS) for one in ranks], axis=1)
    rows = np.stack([np.broadcast_to(np.arange(3), numbers.shape), numbers], axis=2)
    splits = {"train": rows[tests:], "test": rows[:tests]}
    return {name: random.permutation(part.reshape(-1, 2)) for name, part in splits.items()}


def shard(topology: Topology, split: str, rows: np.ndarray) -> pa.Table:
    side = image_side(topology.level)
    images = np.empty((len(rows), side, side), dtype=bool)
    for label in np.unique(rows[:, 0]):
        own = rows[:, 0] == label
        images[own] = topology.images(int(label), rows[own, 1])
    ids = [f"{label}-{number}" for label, number in rows]
    files = [
        {"bytes": png(Image.fromarray(image.astype(np.uint8) * 255)), "path": f"{name}.png"}
        for image, name in zip(images, ids, strict=True)
    ]
    table = pa.table({"id": ids, "split": [split] * len(rows), "label": rows[:, 0], "image": files})
    features = {"info": {"features": {"image": {"_type": "Image"}}}}
    stored = {SETTINGS_KEY: _audit_settings(side), "huggingface": features}
    return table.replace_schema_metadata({key: json.dumps(one) for key, one in stored.items()})


def _audit_settings(side: int) -> dict:
    """The label is meant to be global, so sums of pixels and of small patterns are shortcuts."""
    return {
        "data": {"image_size": side},
        "intent": {"rule_out": ["linear", "templates"]},
        # Learning can jump from chance to 100% late.
        "search": {"epochs": 12, "stop_early": False},
        "hull": {"masses": [0.5, 0.7, 0.9]},
    }
