"""What a Tune trial runs: training in its own process, or on the ranks of a TorchTrainer."""

import pickle
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from ray import tune

from audit.data.samples import Samples, from_vectors
from audit.engine.capacity import Slot, can_hold, use_own_share
from audit.engine.run_folder import Stage
from audit.errors import ExplainedError
from audit.learning.trials import Trial
from audit.modality import Modality
from audit.storage import Location

WEIGHTS = "weights.safetensors"
CHECKPOINT = "checkpoint.safetensors"
_SECONDS_BETWEEN_REPORTS = 3


@dataclass(frozen=True)
class Work:
    trial: Trial
    stage: Stage
    modality: Modality
    samples: Samples
    background: np.ndarray
    slot: Slot
    bias: Location | None
    seconds: float | None = None  # that it may train for


def run_trial(config: dict[str, int], todo: list[Work]) -> None:
    """What it raises, Tune tries again. What another try cannot mend, it reports."""
    work = todo[config["trial"]]
    spans = work.trial.model.workers > 1
    try:
        if not work.stage.done():  # it may have been lost just after it finished
            (_on_ranks if spans else _alone)(work)
    except Exception as error:
        causes = [error, *getattr(error, "worker_failures", {}).values()]
        explained = next((one for one in causes if isinstance(one, ExplainedError)), None)
        if any(map(_is_out_of_memory, causes)):
            tune.report({"failure": "ran out of memory"})
        elif isinstance(error, OSError) or (spans and not explained):
            raise  # storage may come back, and a rank fails when its peer's node is lost
        else:
            fatal = explained or RuntimeError(f"A trial failed.\n{traceback.format_exc()}")
            tune.report({"fatal": pickle.dumps(fatal).hex()})


def _is_out_of_memory(error: BaseException) -> bool:
    signs = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def _alone(work: Work) -> None:
    reported = time.monotonic()

    def report(share: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            tune.report({"share_done": share})
            reported = time.monotonic()

    _train(work, report)


def _on_ranks(work: Work) -> None:
    from ray.train import RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer
    from ray.tune.integration.ray_train import TuneReportCallback

    # Fewer ranks train on the same batches, so a lost node need not be waited for.
    slot = work.slot
    ranks = next((n for n in range(work.trial.model.workers, 1, -1) if can_hold(slot, n)), 1)
    with tempfile.TemporaryDirectory() as scratch:
        TorchTrainer(
            _rank,
            train_loop_config={"work": work},
            scaling_config=ScalingConfig(
                num_workers=ranks, use_gpu=slot.gpus > 0, resources_per_worker=slot.bundle
            ),
            run_config=RunConfig(storage_path=scratch, callbacks=[TuneReportCallback()]),
        ).fit()


def _rank(config: dict[str, Work]) -> None:
    import ray.train

    reported = 0

    def report(share: float) -> None:
        # Every rank must report equally often, so the clock cannot decide.
        nonlocal reported
        if int(20 * share) > reported:
            reported = int(20 * share)
            ray.train.report({"share_done": share})

    _train(config["work"], report)


def _train(work: Work, report: Callable[[float], None]) -> None:
    from audit.learning.ranks import rank_and_count
    from audit.learning.training import train

    use_own_share()
    folder = work.stage.folder
    bias = from_vectors(work.bias.read_table()[0]) if work.bias else None
    outcome, weights = train(
        work.trial,
        work.modality,
        work.samples,
        work.background,
        report,
        folder / CHECKPOINT,
        bias,
        work.seconds,
    )
    if rank_and_count()[0] == 0:
        if weights is not None:
            (folder / WEIGHTS).write_bytes(weights)
        work.stage.commit(outcome.model_dump(mode="json"))
        (folder / CHECKPOINT).remove()
