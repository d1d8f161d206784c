"""A panel whose models each live in a Ray actor."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import ray

from audit.data.samples import Samples
from audit.engine.context import Context
from audit.engine.runtime import cluster_size
from audit.engine.search import Trained, trained_network
from audit.hull.panel import Attribution, Rows
from audit.modality import Modality
from audit.settings import Method


class ActorPanel:
    def __init__(self, actors: dict[str, Any], advance: Callable[[float], None]) -> None:
        self._actors, self._advance = actors, advance

    def attribute(
        self,
        rows: Rows,
        methods: dict[str, Method],
        masses: list[float],
        targets: np.ndarray | None = None,
    ) -> dict[str, Attribution | None]:
        calls = [
            self._actors[m].attribute.remote(rows.name, how, masses, targets)
            for m, how in methods.items()
        ]
        attributions = dict(zip(methods, ray.get(calls), strict=True))
        self._advance(len(rows.labels))
        return attributions

    def predict(
        self, rows: Rows, models: Sequence[str], kept: np.ndarray, donors: np.ndarray | None = None
    ) -> np.ndarray:
        shared = ray.put(kept)
        calls = [self._actors[m].probabilities.remote(rows.name, shared, donors) for m in models]
        return np.mean(ray.get(calls), axis=0)


@contextmanager
def open_panel(
    context: Context,
    admitted: Sequence[Trained],
    rows: dict[str, np.ndarray],
    advance: Callable[[float], None],
) -> Iterator[ActorPanel]:
    # All models must be alive together, so on a small cluster they share what there is.
    cpus, gpus = (
        math.floor(100 / math.ceil(len(admitted) / have)) / 100 if have else 0
        for have in cluster_size()
    )
    holder = ray.remote(num_cpus=cpus, num_gpus=gpus)(_ModelHolder)
    shared = (context.modality, context.samples, context.background, rows, context.settings.seed)
    actors = {one.trial.model.name: holder.remote(one, *shared) for one in admitted}
    try:
        yield ActorPanel(actors, advance)
    finally:
        for actor in actors.values():
            ray.kill(actor)


class _ModelHolder:
    def __init__(
        self,
        trained: Trained,
        modality: Modality,
        samples: Samples,
        background: np.ndarray,
        rows: dict[str, np.ndarray],
        seed: int,
    ) -> None:
        from audit.learning.examiner import Examiner

        network = trained_network(trained, modality, len(samples.classes), background)
        columns = modality.columns("examined")
        inputs = {name: modality.inputs(samples.take(at, columns)) for name, at in rows.items()}
        self.examiner = Examiner(network, modality, background, inputs, seed)

    def attribute(
        self, rows: str, method: Method, masses: list[float], targets: np.ndarray | None
    ) -> Attribution | None:
        return self.examiner.attribute(rows, method, masses, targets)

    def probabilities(self, rows: str, kept: np.ndarray, donors: np.ndarray | None) -> np.ndarray:
        return self.examiner.probabilities(rows, kept, donors)
