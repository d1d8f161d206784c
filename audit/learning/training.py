"""Trains one trial, and keeps its best epoch."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn

from audit.data.samples import Samples
from audit.data.splits import Role
from audit.findings.scoring import Score, balanced_accuracy, score, score_classes
from audit.learning.batches import Batches
from audit.learning.trials import Epoch, Outcome, Trial
from audit.modality import Modality, Network

_SCORING_BATCH = 128
_MAX_VALIDATION_ROWS = 6_000
_MAX_SCORED_ROWS = 30_000


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def train(
    trial: Trial,
    modality: Modality,
    samples: Samples,
    background: np.ndarray,
    on_progress: Callable[[float], None] = lambda share: None,
) -> tuple[Outcome, bytes | None]:
    """The outcome, and the best epoch's weights as safetensors (None if no epoch finished)."""
    started = time.monotonic()
    torch.manual_seed(trial.seed)
    network = modality.network(trial.model, len(samples.classes), background)
    network.module.to(device())

    def batches(rows: np.ndarray, limit: int) -> Batches:
        return Batches(samples, modality, trial.part, samples.balanced(rows, limit, trial.seed))

    def scored(rows: Batches) -> Score:
        return score(samples.labels[rows.rows], predict(network, rows), samples.groups[rows.rows])

    fitted = Batches(samples, modality, trial.part, samples.rows(Role.FIT))
    validation = batches(samples.rows(Role.CHOOSE), _MAX_VALIDATION_ROWS)
    curve, weights, failure = _fit(network, trial, fitted, validation, on_progress)
    outcome = Outcome(
        model=trial.model.name,
        part=trial.part,
        learning_rate=trial.learning_rate,
        weights=_origin(trial),
        seconds=0,
        curve=curve,
        failure=failure,
    )
    if weights is not None:
        load_weights(network, weights)
        held_out = batches(samples.rows(Role.HELD_OUT), _MAX_SCORED_ROWS)
        outcome.validation = scored(validation)
        outcome.held_out = score_classes(
            samples.labels[held_out.rows],
            predict(network, held_out),
            samples.groups[held_out.rows],
            samples.classes,
        )
        outcome.supplied = {
            name: scored(batches(rows, _MAX_SCORED_ROWS))
            for name, rows in samples.supplied().items()
        }
    outcome.seconds = round(time.monotonic() - started, 1)
    return outcome, weights


def load_weights(network: Network, weights: bytes) -> None:
    network.module.load_state_dict(safetensors.torch.load(weights))
    network.module.to(device()).eval()


def predict(network: Network, batches: Batches) -> np.ndarray:
    network.module.eval()
    predicted = np.empty(len(batches.rows), dtype=int)
    with torch.no_grad(), _mixed_precision():
        for inputs, rows in batches.by_length(_SCORING_BATCH):
            classes = network.logits(inputs).argmax(dim=1)
            predicted[np.searchsorted(batches.rows, rows)] = classes.cpu().numpy()
    return predicted


def _fit(
    network: Network,
    trial: Trial,
    fitted: Batches,
    validation: Batches,
    on_progress: Callable[[float], None],
) -> tuple[list[Epoch], bytes | None, str | None]:
    labels, size = fitted.samples.labels, trial.model.batch_size or 64
    # Small sets get small batches, or an epoch would be a handful of steps.
    size = min(size, max(16, len(fitted.rows) // 32))
    counts = np.bincount(labels[fitted.rows], minlength=len(fitted.samples.classes))
    loss_of = nn.CrossEntropyLoss(torch.tensor(1 / np.maximum(counts, 1)).float().to(device()))
    steps = math.ceil(len(fitted.rows) / size)
    optimizer, schedule = _optimizer(network, trial, steps)
    scaler = torch.amp.GradScaler(enabled=_half_type() == torch.float16)
    curve: list[Epoch] = []
    weights = None
    for epoch in range(trial.epochs):
        network.module.train()
        losses = []
        random = np.random.default_rng([trial.seed, epoch])
        for inputs, rows in fitted.shuffled(size, random):
            if trial.model.augment:
                inputs = fitted.modality.augment(inputs, random)
            with _mixed_precision():
                targets = torch.tensor(labels[rows], dtype=torch.long, device=device())
                loss = loss_of(network.logits(inputs), targets)
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            schedule.step()
            losses.append(loss.detach())
            on_progress((epoch + min(len(losses) / steps, 1)) / trial.epochs)
        if not math.isfinite(mean_loss := torch.stack(losses).mean().item()):
            return curve, weights, f"diverged in epoch {epoch + 1}"
        accuracy = balanced_accuracy(labels[validation.rows], predict(network, validation))
        if all(accuracy >= earlier.accuracy for earlier in curve):
            state = network.module.state_dict()
            weights = safetensors.torch.save(
                {k: v.cpu().contiguous().clone() for k, v in state.items()}
            )
        curve.append(Epoch(loss=mean_loss, accuracy=accuracy))
        if len(curve) >= 3 and all(recent.accuracy == 1 for recent in curve[-3:]):
            break
    return curve, weights, None


def _optimizer(
    network: Network, trial: Trial, steps_per_epoch: int
) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler]:
    """SGD keeps its rate. AdamW warms up, holds, and decays over the last half."""
    parameters = [one for one in network.module.parameters() if one.requires_grad]
    optimizer: torch.optim.Optimizer
    if trial.model.optimizer == "sgd":
        optimizer = torch.optim.SGD(parameters, trial.learning_rate, momentum=0.9)
        return optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1.0)
    steps = steps_per_epoch * trial.epochs

    def rate(step: int) -> float:
        return max(min((step + 1) / (0.05 * steps), 1.0, 2 * (1 - step / steps)), 0.01)

    optimizer = torch.optim.AdamW(parameters, trial.learning_rate, fused=True)
    return optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, rate)


def _half_type() -> torch.dtype | None:
    if not torch.cuda.is_available():
        return None
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def _mixed_precision() -> AbstractContextManager[object]:
    return torch.autocast(device().type, _half_type(), enabled=_half_type() is not None)


def _origin(trial: Trial) -> str:
    if trial.model.weights:
        return f"from {Path(trial.model.weights).name}"
    if trial.model.factory:
        return "as its factory made them"
    hub = trial.model.timm or trial.model.huggingface
    return f"pretrained ({hub})" if hub and trial.model.pretrained else "random"
