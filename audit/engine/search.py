"""Searches model x learning rate with Ray Tune. Each trial is a stage of its own."""

import io
import os
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from ray import tune

from audit.data.samples import Samples
from audit.data.splits import Role
from audit.engine.context import Context
from audit.engine.run_folder import Stage
from audit.engine.runtime import cluster_size
from audit.errors import InputError
from audit.learning.origins import model_digest
from audit.learning.trials import Outcome, Trial
from audit.modality import Modality, Network, Part

WEIGHTS = "weights.safetensors"
_SECONDS_BETWEEN_REPORTS = 3


@dataclass(frozen=True)
class Trained:
    trial: Trial
    stage: Stage
    outcome: Outcome


def search(context: Context, parts: Sequence[Part]) -> list[Trained]:
    planned = [
        (trial, context.stage("trial", trial, model_digest(trial.model)))
        for trial in _grid(context, parts)
    ]
    if todo := [(trial, stage) for trial, stage in planned if not stage.done()]:
        _tune(context, todo)
    elif planned:
        context.progress.reused("Training models")
    return [
        Trained(trial, stage, Outcome.model_validate(stage.result())) for trial, stage in planned
    ]


def trained_network(
    trained: Trained, modality: Modality, classes: int, background: np.ndarray
) -> Network:
    """For a worker: the trial's best epoch, ready to predict."""
    import torch

    from audit.learning.training import load_weights

    torch.set_num_threads(1)
    model = trained.trial.model.model_copy(update={"pretrained": False, "weights": None})
    network = modality.network(model, classes, background)
    load_weights(network, (trained.stage.folder / WEIGHTS).read_bytes())
    network.module.requires_grad_(False)
    return network


def _grid(context: Context, parts: Sequence[Part]) -> list[Trial]:
    modality, settings = context.modality, context.settings
    rows = len(context.samples.rows(Role.FIT))
    return [
        Trial(model, part, rate, epochs, settings.seed)
        for model in settings.search.models
        for epochs in [model.epochs or settings.search.epochs or modality.epochs(model, rows)]
        for part in parts
        for rate in dict.fromkeys(model.learning_rates or ())
    ]


def _tune(context: Context, todo: list[tuple[Trial, Stage]]) -> None:
    trainable = tune.with_parameters(
        _run_trial,
        todo=todo,
        modality=context.modality,
        samples=context.samples,
        background=context.background,
    )
    scratch = context.folder.root / "stages" / f"tune-{os.getpid()}"
    trials = [trial for trial, _ in todo]
    with (
        context.progress.stage("Training models", sum(map(_effort, trials))) as advance,
        redirect_stdout(io.StringIO()),
    ):
        # Tune prints a banner even at verbose=0.
        results = tune.Tuner(
            tune.with_resources(trainable, {"cpu": 1, "gpu": min(cluster_size()[1], 1)}),
            param_space={"trial": tune.grid_search(list(range(len(todo))))},
            # A fresh process would spend longer importing torch than a small model trains.
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(
                name=scratch.name,
                storage_path=scratch.parent.path,
                storage_filesystem=scratch.filesystem,
                callbacks=[_Advance(trials, advance)],
                failure_config=tune.FailureConfig(fail_fast=True),
                verbose=0,
            ),
        ).fit()
    errors = results.errors
    scratch.remove()
    for error in errors:
        if isinstance(cause := getattr(error, "cause", None), InputError):
            raise cause
    if errors:
        raise RuntimeError(f"A trial failed. Finished trials are kept.\n{errors[0]}")
    if not all(stage.done() for _, stage in todo):
        raise KeyboardInterrupt  # Tune swallows it, and returns what it has


def _run_trial(
    config: dict[str, int],
    todo: list[tuple[Trial, Stage]],
    modality: Modality,
    samples: Samples,
    background: np.ndarray,
) -> None:
    import torch

    from audit.learning.training import train

    torch.set_num_threads(1)  # the result must not depend on the machine's cores
    trial, stage = todo[config["trial"]]
    reported = time.monotonic()

    def report(share: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            tune.report({"share_done": share})
            reported = time.monotonic()

    outcome, weights = train(trial, modality, samples, background, report)
    if weights is not None:
        (stage.folder / WEIGHTS).write_bytes(weights)
    stage.commit(outcome.model_dump(mode="json"))


def _effort(trial: Trial) -> float:
    """A rough cost, so that the time left is not far off."""
    outside = trial.model.timm or trial.model.huggingface
    return trial.epochs * (4 if outside else 1) * (2 if trial.part == "whole" else 1)


class _Advance(tune.Callback):
    def __init__(self, trials: list[Trial], advance: Callable[[float], None]) -> None:
        self.trials, self.advance = trials, advance
        self.shares_done = [0.0] * len(trials)

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune saves its callbacks, and a progress bar cannot be saved

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        self._reach(trial.config["trial"], result.get("share_done", 1))

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        self._reach(trial.config["trial"], 1)

    def _reach(self, number: int, share: float) -> None:
        self.advance((share - self.shares_done[number]) * _effort(self.trials[number]))
        self.shares_done[number] = share
