"""Predictions and word scores of trained text models, spread over the workers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from audit.learning.batches import by_length
from audit.learning.modality import Modality, Network
from audit.learning.run import Run
from audit.learning.search import Trained, loader
from audit.text.words import MAX_LENGTH


def predict(run: Run, work: Sequence[tuple[Trained, np.ndarray]]) -> list[np.ndarray]:
    """Each model's classes for its inputs."""
    return list(map(np.concatenate, _spread(run, _predict, 8000, "Scoring challenge splits", work)))


def attribute(run: Run, trained: Trained, inputs: np.ndarray) -> list[np.ndarray] | None:
    """Word scores, completeness errors and predicted classes; None without an embedding layer."""
    (pieces,) = _spread(run, _attribute, 250, "Attributing words", [(trained, inputs)])
    if any(piece is None for piece in pieces):
        return None
    return list(map(np.concatenate, zip(*pieces, strict=True)))


def _spread(
    run: Run,
    function: Callable[..., Any],
    size: int,
    title: str,
    work: Sequence[tuple[Trained, np.ndarray]],
) -> list[list]:
    starts = [range(0, len(inputs), size) for _, inputs in work]
    pieces = [
        (loader(run, trained), run.modality, inputs[at : at + size])
        for (trained, inputs), own in zip(work, starts, strict=True)
        for at in own
    ]
    results = iter(run.executor.map(function, pieces, title, runs_networks=True))
    return [[next(results) for _ in own] for own in starts]


def _predict(load: Callable[[], Network], modality: Modality, inputs: np.ndarray) -> np.ndarray:
    import torch

    from audit.learning.devices import batch_size

    network, predicted = load(), np.empty(len(inputs), dtype=int)
    with torch.no_grad():
        for batch in by_length(modality, inputs, batch_size(128)):
            predicted[batch] = network.logits(inputs[batch]).argmax(dim=1).cpu()
    return predicted


def _attribute(
    load: Callable[[], Network], modality: Modality, inputs: np.ndarray
) -> tuple[np.ndarray, ...] | None:
    from audit.learning.attribution import NoLayerError
    from audit.learning.devices import batch_size
    from audit.text.network import TextNetwork

    network = load()
    assert isinstance(network, TextNetwork)
    scores, errors = np.zeros((len(inputs), MAX_LENGTH)), np.zeros(len(inputs))
    predicted = np.empty(len(inputs), dtype=int)
    try:
        for batch in by_length(modality, inputs, batch_size(32)):
            predicted[batch] = network.logits(inputs[batch]).argmax(dim=1).cpu()
            found, errors[batch] = network.integrated_gradients(inputs[batch], predicted[batch])
            scores[batch, : found.shape[1]] = found
    except NoLayerError:
        return None
    return scores, errors, predicted
