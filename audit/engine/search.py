"""Searches model x learning rate with Ray Tune. Each trial is a stage of its own."""

import io
import pickle
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
from ray import tune
from ray.exceptions import RayTaskError

from audit.data.splits import Role
from audit.engine.capacity import capacity
from audit.engine.context import Context
from audit.engine.run_folder import Stage
from audit.engine.trial_worker import WEIGHTS, Work, run_trial
from audit.errors import RunError
from audit.learning.origins import model_digest
from audit.learning.trials import Outcome, Trial, admit
from audit.modality import Modality, Network, Part
from audit.storage import Location

_RETRIES = 3


@dataclass(frozen=True)
class Trained:
    trial: Trial
    stage: Stage
    outcome: Outcome


def search(context: Context, parts: Sequence[Part]) -> list[Trained]:
    if not context.settings.search.models:
        return []  # the grid would load the index, which a probes audit keeps off the driver
    return run_trials(context, _grid(context, parts))


def admitted_of(context: Context, trained: Sequence[Trained]) -> list[Trained]:
    gate, alpha = context.settings.search, context.settings.thresholds.alpha
    passed = admit([one.outcome for one in trained], gate.gate, alpha, gate.min_accuracy)
    return [one for outcome in passed for one in trained if one.outcome is outcome]


def run_trials(
    context: Context, trials: Sequence[Trial], bias: Location | None = None
) -> list[Trained]:
    """`bias` holds each row's class probabilities, for trials that train against them."""
    given = (bias and bias.parent.name, context.budget.minutes)
    planned = [
        (trial, context.stage("trial", trial, model_digest(trial.model), *given))
        for trial in trials
    ]
    failures: dict[str, str] = {}
    if todo := [(trial, stage) for trial, stage in planned if not stage.done()]:
        shared = (context.modality, context.samples, context.background)
        effort = sum(_effort(trial) for trial, _ in todo)
        seconds = context.budget.training_seconds()
        with context.progress.stage("Training models", effort) as advance:
            for ranks in sorted({trial.model.workers for trial, _ in todo}):
                slot = capacity().model.for_ranks(ranks)
                alike = [
                    Work(
                        trial,
                        stage,
                        *shared,
                        slot,
                        bias,
                        seconds and seconds * _effort(trial) / effort / ranks,
                    )
                    for trial, stage in todo
                    if trial.model.workers == ranks
                ]
                failures |= _tune(alike, advance)
    elif planned:
        context.progress.reused("Training models")
    return [Trained(*one, _outcome(*one, failures)) for one in planned]


def _outcome(trial: Trial, stage: Stage, failures: dict[str, str]) -> Outcome:
    if stage.done():
        return Outcome.model_validate(stage.result())
    # It is not marked as done, so a run on larger machines tries it again.
    return Outcome(
        model=trial.model.name,
        part=trial.part,
        learning_rate=trial.learning_rate,
        weights=trial.origin,
        seconds=0,
        curve=[],
        failure=failures[stage.key],
    )


def trained_network(
    trained: Trained, modality: Modality, classes: int, background: np.ndarray
) -> Network:
    """For a worker: the trial's best epoch, ready to predict."""
    from audit.learning.training import load_weights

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


def _tune(todo: list[Work], advance: Callable[[float], None]) -> dict[str, str]:
    """Why a trial could not finish, by its stage's key. All of `todo` have as many ranks."""
    slot, ranks, watch = todo[0].slot, todo[0].trial.model.workers, _Watch(todo, advance)
    # A trial with ranks only waits for them, so it sits beside the driver and holds no CPU.
    beside = {f"node:{ray.util.get_node_ip_address()}": 0.001}
    # Tune's own files are pickles that may hold credentials, so they stay out of the run folder.
    # It prints a banner even at verbose=0.
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        tune.Tuner(
            tune.with_resources(
                tune.with_parameters(run_trial, todo=todo),
                tune.PlacementGroupFactory([slot.bundle if ranks == 1 else beside]),
            ),
            param_space={"trial": tune.grid_search(list(range(len(todo))))},
            tune_config=tune.TuneConfig(
                # A fresh process would spend longer importing torch than a small model trains.
                reuse_actors=True,
                max_concurrent_trials=slot.limit // ranks if slot.limit else _waiting(ranks),
            ),
            run_config=tune.RunConfig(
                name="search",
                storage_path=scratch,
                callbacks=[watch],
                stop=watch,
                failure_config=tune.FailureConfig(max_failures=_RETRIES),
                verbose=0,
            ),
        ).fit()
    if watch.fatal:
        raise watch.fatal
    if not all(work.stage.done() or work.stage.key in watch.failures for work in todo):
        raise KeyboardInterrupt  # Tune swallows it, and returns what it has
    return watch.failures


def _waiting(ranks: int) -> int | None:
    """Each trial with ranks costs the head two processes, so only one more waits than can run."""
    held = ray.cluster_resources().get("GPU" if capacity().model.gpus else "CPU", 0)
    return None if ranks == 1 else int(held) // ranks + 1


def _effort(trial: Trial) -> float:
    """A rough cost, so that the time left is not far off."""
    outside = trial.model.timm or trial.model.huggingface
    return trial.epochs * (4 if outside else 1) * (2 if trial.part == "whole" else 1)


class _Watch(tune.Callback, tune.Stopper):
    """Follows the trials, and stops them all at an error that is not one trial's own."""

    def __init__(self, todo: list[Work], advance: Callable[[float], None]) -> None:
        self._todo, self._advance = todo, advance
        self._shares_done = [0.0] * len(todo)
        self.failures: dict[str, str] = {}
        self.fatal: Exception | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune saves its callbacks, and a progress bar cannot be saved

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self.fatal is not None

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        if "fatal" in result:
            self.fatal = self.fatal or pickle.loads(bytes.fromhex(result["fatal"]))
        if "failure" in result:
            self.failures[self._todo[trial.config["trial"]].stage.key] = result["failure"]
        self._reach(trial.config["trial"], result.get("share_done", 1))

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        self._reach(trial.config["trial"], 1)

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        if isinstance(error := trial.get_pickled_error(), RayTaskError):
            self.fatal = RunError(f"A trial kept failing. Finished trials are kept.\n{error}")
        lost = f"was killed {_RETRIES + 1} times, perhaps for its memory"
        self.failures[self._todo[trial.config["trial"]].stage.key] = lost
        self._reach(trial.config["trial"], 1)

    def _reach(self, number: int, share: float) -> None:
        self._advance((share - self._shares_done[number]) * _effort(self._todo[number].trial))
        self._shares_done[number] = share
