"""Searches model x learning rate. Each trial is a stage of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from audit.data.samples import Samples, from_vectors
from audit.data.splits import Role
from audit.learning.modality import Modality, Network, Part
from audit.learning.origins import model_digest
from audit.learning.trials import Outcome, Trial, admit, best_of_each_model
from audit.runs.executor import Advance
from audit.runs.stages import Stage
from audit.storage import Location

if TYPE_CHECKING:
    from audit.learning.run import Run

WEIGHTS = "weights.safetensors"
CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True)
class Trained:
    trial: Trial
    stage: Stage[Outcome]
    outcome: Outcome


@dataclass(frozen=True)
class Suite:
    trained: Sequence[Trained]
    admitted: Sequence[Trained]  # those that join the hull

    def best(self, part: Part) -> list[Trained]:
        """Each model's best trial, the best first."""
        best = best_of_each_model([one.outcome for one in self.trained], part)
        return [one for outcome in best for one in self.trained if one.outcome is outcome]


@dataclass(frozen=True)
class Work:
    trial: Trial
    stage: Stage[Outcome]
    modality: Modality
    samples: Samples
    profile: np.ndarray
    bias: Location | None
    seconds: float | None = None  # that it may train for

    @property
    def ranks(self) -> int:
        return self.trial.model.workers

    @property
    def effort(self) -> float:
        """A rough cost, so that the time left is not far off."""
        outside = self.trial.model.timm or self.trial.model.huggingface
        return self.trial.epochs * (4 if outside else 1) * (2 if self.trial.part == "whole" else 1)

    def run(self, report_share: Advance) -> None:
        from audit.learning.ranks import rank_and_count
        from audit.learning.training import train

        checkpoint = self.stage.folder / CHECKPOINT
        bias = from_vectors(self.bias.read_table()[0]) if self.bias else None
        given = (self.trial, self.modality, self.samples, self.profile)
        outcome, weights = train(*given, report_share, checkpoint, bias, self.seconds)
        if rank_and_count()[0] == 0:
            if weights is not None:
                (self.stage.folder / WEIGHTS).write_bytes(weights)
            self.stage.commit(outcome)
            checkpoint.remove()


def search(run: "Run", parts: Sequence[Part]) -> Suite:
    wanted, alpha = run.settings.search, run.settings.thresholds.alpha
    # The grid would load the index, which a probes audit keeps off the driver.
    trained = run_trials(run, _grid(run, parts)) if wanted.models else []
    passed = admit([one.outcome for one in trained], wanted.gate, alpha, wanted.min_accuracy)
    return Suite(trained, [one for outcome in passed for one in trained if one.outcome is outcome])


def run_trials(run: "Run", trials: Sequence[Trial], bias: Location | None = None) -> list[Trained]:
    """`bias` holds each row's class probabilities, for trials that train against them."""
    given = (bias and bias.parent.name, run.budget.minutes)
    planned = [
        (trial, run.stage("trial", 1, Outcome, trial, model_digest(trial.model), *given))
        for trial in trials
    ]
    failures: dict[str, str] = {}
    if left := [(trial, stage) for trial, stage in planned if not stage.done()]:
        todo = [Work(*one, run.modality, run.samples, run.profile, bias) for one in left]
        effort = sum(one.effort for one in todo)
        if seconds := run.budget.training_seconds(run.executor):
            todo = [replace(one, seconds=seconds * one.effort / effort / one.ranks) for one in todo]
        with run.progress.stage("Training models", effort) as advance:
            failures = run.executor.train(todo, advance)
    elif planned:
        run.progress.reused("Training models")
    return [Trained(*one, _outcome(*one, failures)) for one in planned]


def _outcome(trial: Trial, stage: Stage[Outcome], failures: dict[str, str]) -> Outcome:
    # A failure is not marked as done, so a run on larger machines tries it again.
    return stage.result() if stage.done() else trial.outcome(failure=failures[stage.key])


def loader(run: "Run", trained: Trained) -> Callable[[], Network]:
    """For a worker to call. It gives the trial's best epoch, ready to predict."""
    model = trained.trial.model.model_copy(update={"pretrained": False, "weights": None})
    build = partial(run.modality.network, model, len(run.samples.classes), run.profile)
    return partial(_loaded, build, trained.stage.folder / WEIGHTS)


def _loaded(build: Callable[[], Network], weights: Location) -> Network:
    from audit.learning.training import load_weights

    load_weights(network := build(), weights.read_bytes())
    network.module.requires_grad_(False)
    return network


def _grid(run: "Run", parts: Sequence[Part]) -> list[Trial]:
    modality, settings = run.modality, run.settings
    rows = len(run.samples.rows(Role.FIT))
    return [
        Trial(model, part, rate, epochs, settings.seed)
        for model in settings.search.models
        for epochs in [model.epochs or settings.search.epochs or modality.epochs(model, rows)]
        for part in parts
        for rate in dict.fromkeys(model.learning_rates or ())
    ]
