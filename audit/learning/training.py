"""Trains one trial, and keeps its best epoch."""

import math
import time
from collections.abc import Callable

import numpy as np
import safetensors.torch
import torch

from audit.data.samples import Samples
from audit.data.splits import Role
from audit.learning.batches import Batches
from audit.learning.checkpoints import Checkpoint, Fit, copied
from audit.learning.devices import (
    batch_parts,
    batch_size,
    device,
    half_type,
    mixed_precision,
    resident,
)
from audit.learning.modality import Modality, Network
from audit.learning.ranks import by_first_rank, mean_over_ranks, rank_and_count, synchronised
from audit.learning.trials import MAX_VALIDATION_ROWS, Epoch, Outcome, Trial
from audit.runs.executor import Curve
from audit.stats.scoring import Score, balanced_accuracy, score, score_classes
from audit.storage import Location

_SCORING_BATCH = 128
_MAX_SCORED_ROWS = 30_000
_FEWER_IN_A_HURRY = 10


class _Clock:
    """It starts after the first step, which also imports and warms up."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds, self._rows = seconds, 0
        self._started: float | None = None
        self.stopped_at: float | None = None
        self.row_seconds: float | None = None

    def count(self, rows: int) -> None:
        if self._started is None:
            self._started = time.monotonic()
            return
        self._rows += rows
        self.row_seconds = (time.monotonic() - self._started) / self._rows

    def share_gone(self) -> float:
        if (seconds := self._seconds) is None or (started := self._started) is None:
            return 0
        return by_first_rank(lambda: (time.monotonic() - started) / seconds)


def train(
    trial: Trial,
    modality: Modality,
    samples: Samples,
    profile: np.ndarray,
    on_progress: Callable[[float], None] = lambda share: None,
    checkpoint: Location | None = None,
    seconds: float | None = None,
    on_epoch: Callable[[Curve], None] = lambda curve: None,
) -> tuple[Outcome, bytes | None]:
    """The outcome, and the best epoch's weights as safetensors (None if no epoch finished)."""
    started = time.monotonic()
    torch.manual_seed(trial.seed)
    network = modality.network(trial.model, len(samples.classes), profile)
    network.module.to(device())
    if trial.model.compile:
        network.module.compile()
    clock = _Clock(seconds)

    def batches(rows: np.ndarray, limit: int) -> Batches:
        limit = limit if seconds is None else limit // _FEWER_IN_A_HURRY
        rows = samples.balanced(rows, limit, trial.seed)
        return Batches(samples, modality, trial.part, rows, placed=resident)

    def scored(rows: Batches) -> Score:
        at, predicted = rows.rows, predict(network, rows)
        return score(samples.labels[at], predicted, samples.groups[at], options=samples.options(at))

    fitted = Batches(samples, modality, trial.part, samples.rows(Role.FIT), placed=resident)
    validation = batches(samples.rows(Role.CHOOSE), MAX_VALIDATION_ROWS)
    scaler = torch.amp.GradScaler(enabled=half_type() == torch.float16)
    fit = Fit(network.module, _optimizer(network, trial), scaler)
    saved = Checkpoint(checkpoint) if checkpoint else None
    if saved:
        saved.restore(fit)
    resumed_after = len(fit.curve) or None

    def after_epoch() -> None:
        if saved and rank_and_count()[0] == 0:
            saved.save_if_due(fit)
        on_epoch([one.model_dump() for one in fit.curve])

    given = (fitted, validation, on_progress, after_epoch, clock)
    failure = _fit(fit, network, trial, *given)
    weights = safetensors.torch.save(fit.best) if fit.best else None
    outcome = trial.outcome(
        curve=fit.curve,
        failure=failure,
        resumed_after=resumed_after,
        share_trained=clock.stopped_at,
        row_seconds=clock.row_seconds,
    )
    if weights is not None and rank_and_count()[0] == 0:
        load_weights(network, weights)
        held_out = batches(samples.rows(Role.HELD_OUT), _MAX_SCORED_ROWS)
        outcome.validation = scored(validation)
        outcome.held_out = score_classes(
            samples.labels[held_out.rows],
            predict(network, held_out),
            samples.groups[held_out.rows],
            samples.classes,
            options=samples.options(held_out.rows),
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
    """In float32, as the hull sees the model. Rounded logits tie, and ties go to one class."""
    network.module.eval()
    predicted = np.empty(len(batches.rows), dtype=int)
    with torch.no_grad():
        for inputs, rows in batches.by_length(batch_size(_SCORING_BATCH)):
            classes = network.logits(inputs).argmax(dim=1)
            predicted[np.searchsorted(batches.rows, rows)] = classes.cpu().numpy()
    return predicted


def _fit(
    fit: Fit,
    network: Network,
    trial: Trial,
    fitted: Batches,
    validation: Batches,
    on_progress: Callable[[float], None],
    after_epoch: Callable[[], None],
    clock: _Clock,
) -> str | None:
    """Why it failed, if it did."""
    rank, ranks = rank_and_count()
    # Small sets get small batches, or an epoch would be a handful of steps.
    size = min(trial.model.batch_size or 64, max(16, len(fitted.rows) // 32))
    size = max(size, 4 * ranks) if ranks > 1 else size
    steps = math.ceil(len(fitted.rows) / size)
    logits, labels, strata = synchronised(network), fitted.samples.labels, fitted.samples.strata
    totals = np.bincount(strata[fitted.rows], minlength=len(fitted.samples.classes))
    weights = 1 / np.maximum(totals, 1)[strata]  # so that classes weigh alike

    def backward(inputs: np.ndarray, rows: np.ndarray) -> torch.Tensor:
        """The batch's loss. Each rank takes a share of the rows, or one takes them in turns."""
        parts = max(min(batch_parts(), len(rows) // 2), 1)
        owned = [slice(part, None, parts) for part in range(parts)]
        if ranks > 1:
            owned = [slice(rank, None, ranks) if len(rows) >= 2 * ranks else slice(None)]
        losses = []
        for own in owned:
            with mixed_precision():
                loss = _loss(logits(inputs[own]), labels[rows[own]], weights[rows[own]])
            if (own.step or 1) > 1:
                # So that the sum of the turns, or the mean of the ranks, is the whole batch's.
                loss = loss * float(ranks * weights[rows[own]].sum() / weights[rows].sum())
            fit.scaler.scale(loss).backward()
            losses.append(loss.detach())
        return sum(losses[1:], losses[0])

    def validate() -> float:
        samples, rows, predicted = validation.samples, validation.rows, predict(network, validation)
        return balanced_accuracy(samples.labels[rows], predicted, samples.options(rows))

    while len(fit.curve) < trial.epochs and [one.accuracy for one in fit.curve[-3:]] != [1] * 3:
        network.module.train()
        epoch, losses = len(fit.curve), []
        random = np.random.default_rng([trial.seed, epoch])
        for inputs, rows in fitted.shuffled(size, random):
            late = clock.share_gone()
            fit.optimizer.zero_grad()
            losses.append(backward(inputs, rows))
            _step(fit, _rate(trial, fit.steps, steps * trial.epochs, late))
            clock.count(len(rows))
            on_progress((epoch + min(len(losses) / steps, 1)) / trial.epochs)
            if late >= 1 and fit.steps < steps * trial.epochs:
                clock.stopped_at = fit.steps / (steps * trial.epochs)
                break
        if not math.isfinite(mean_loss := mean_over_ranks(torch.stack(losses).mean())):
            return f"diverged in epoch {epoch + 1}"
        accuracy = by_first_rank(validate)
        if all(accuracy >= earlier.accuracy for earlier in fit.curve):
            fit.best = copied(network.module.state_dict())
        fit.curve.append(Epoch(loss=mean_loss, accuracy=accuracy))
        if clock.stopped_at:
            break
        if len(fit.curve) < trial.epochs:
            after_epoch()
    return None


def _loss(logits: torch.Tensor, labels: np.ndarray, weights: np.ndarray) -> torch.Tensor:
    targets = torch.tensor(labels, dtype=torch.long, device=logits.device)
    losses = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
    return (losses * losses.new_tensor(weights / weights.sum())).sum()


def _step(fit: Fit, rate: float) -> None:
    fit.optimizer.param_groups[0]["lr"] = rate
    fit.scaler.step(fit.optimizer)
    fit.scaler.update()
    fit.steps += 1


def _optimizer(network: Network, trial: Trial) -> torch.optim.Optimizer:
    parameters = [one for one in network.module.parameters() if one.requires_grad]
    if trial.model.optimizer == "sgd":
        return torch.optim.SGD(parameters, trial.learning_rate, momentum=0.9)
    return torch.optim.AdamW(parameters, trial.learning_rate, fused=True)


def _rate(trial: Trial, step: int, steps: int, late: float = 0) -> float:
    """SGD keeps its rate. AdamW warms up, holds, and decays over the last half of its steps, or
    of its time."""
    if trial.model.optimizer == "sgd":
        return trial.learning_rate
    share = min(max((step + 1) / steps, late) / 0.05, 1.0, 2 * (1 - max(step / steps, late)))
    return trial.learning_rate * max(share, 0.01)
