"""What a run may ask of its cluster, and whether the cluster can ever give it."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray

from audit.engine.internals import autoscaler_status, has_autoscaler
from audit.engine.machine import has_nvidia_card
from audit.errors import InputError
from audit.runs.executor import Device
from audit.settings import Resources, Settings

_SECONDS_FOR_AN_ANSWER = 90
_STEPS = 10_000  # in which Ray counts one GPU
# Ray only prefers other nodes for work without a GPU, so a long queue would start GPU nodes.
_LABEL, _RESERVED = "shortcut-audit/reserved-for", "gpu-work"
_MORE_NODES = "Add worker nodes, or let an autoscaler (version 2) add them"
_ON_CPUS = (
    "Networks run on the CPUs. To use it, install a driver and a build of torch that suit the card "
    "(docs/cluster.md#gpus). To do without it, set resources.gpus = 0."
)


@dataclass(frozen=True)
class Slot:
    """What one task, trial or actor holds besides its one CPU, and how many may run at once."""

    gpus: float = 0
    limit: int | None = None

    @property
    def bundle(self) -> dict[str, float]:
        return {"CPU": 1, "GPU": self.gpus} if self.gpus else {"CPU": 1}

    @property
    def labels(self) -> dict[str, str]:
        """Ray's selector of the nodes that it may run on."""
        return {} if self.gpus else {_LABEL: f"!{_RESERVED}"}

    @property
    def options(self) -> dict[str, Any]:
        """For a task or an actor."""
        return {"num_cpus": 1, "num_gpus": self.gpus, "label_selector": self.labels}

    def for_ranks(self, ranks: int) -> "Slot":
        """Ranks that share a GPU break NCCL, so each takes a whole one."""
        if ranks == 1 or not self.gpus:
            return self
        return Slot(1, self.limit and max(int(self.limit * self.gpus + 1e-6), 1))


def fitting_now(slot: Slot) -> int:
    """How many can run together on the nodes that there are now."""
    fitting = _fitting(slot)
    return max(min(fitting, slot.limit or fitting), 1)


def _fitting(slot: Slot) -> int:
    return sum(
        min(int(node["Resources"].get(name, 0) / need + 1e-6) for name, need in slot.bundle.items())
        for node in ray.nodes()
        if node["Alive"] and (slot.gpus or node["Labels"].get(_LABEL) != _RESERVED)
    )


def data_slot(settings: Settings) -> Slot:
    """Like `model_slot`, it refuses what would wait for ever."""
    if not can_hold(Slot()):
        raise InputError(
            f"The cluster has no CPUs for work, leaving out any node with the label {_LABEL}. "
            f"{_MORE_NODES}."
        )
    return Slot(limit=settings.resources.cpus)


def model_slot(settings: Settings, run: Callable[[Slot, Callable], Any]) -> tuple[Slot, Device]:
    model, device = Slot(limit=settings.resources.cpus), Device()
    if gpu := _gpu_slot(settings.resources):
        memory, said = run(gpu, try_gpu)
        warning = f"Ray counts a GPU, but torch cannot use it ({said}). {_ON_CPUS}"
        device = Device(said, memory=memory) if memory else Device(warning=warning)
        model = gpu if memory else model
    elif settings.resources.gpus != 0 and _has_uncounted_gpu():
        device = Device(
            warning=f"This machine has an NVIDIA GPU, but no driver offers it. {_ON_CPUS}"
        )
    for one in settings.search.models:
        slot = model.for_ranks(one.workers)
        if one.workers > (slot.limit or one.workers) or not can_hold(slot, one.workers):
            raise InputError(
                f"{one.name!r} asks for {one.workers} workers with {slot.bundle} each, which is "
                f"more than the cluster or the resources settings allow. {_MORE_NODES}, or lower "
                "that model's workers."
            )
    return model, device


def _has_uncounted_gpu() -> bool:
    """Ray counts none if the driver is missing, broken, or not passed into a container."""
    if "CUDA_VISIBLE_DEVICES" in os.environ or len(ray.nodes()) > 1:
        return False  # it was hidden on purpose, or the work is done on other machines
    return has_nvidia_card()


def _gpu_slot(resources: Resources) -> Slot | None:
    if resources.gpus == 0:
        return None
    if can_hold(slot := _asked(resources)):
        return slot
    if resources.gpus:
        raise InputError(
            f"resources.gpus is {resources.gpus:g}, but no node has a GPU and a CPU. "
            f"{_MORE_NODES}, or drop the setting to use CPUs."
        )
    return None


def present_gpu(resources: Resources) -> Slot | None:
    """One that no autoscaler has to add."""
    return slot if resources.gpus != 0 and _fitting(slot := _asked(resources)) else None


def _asked(resources: Resources) -> Slot:
    return _capped(resources.gpus_per_trial or min(resources.gpus or 1, 1), resources)


def _capped(share: float, resources: Resources) -> Slot:
    limits = [resources.cpus, int((resources.gpus or 0) / share + 1e-6)]
    return Slot(share, min(filter(None, limits), default=None))


def shared_slot(whole: Slot, resources: Resources, memory: int, trials: int, needed: int) -> Slot:
    """As many on a GPU as its memory holds, but no more than it takes to keep the CPUs busy.

    Ray fills one GPU before the next, so any smaller share would leave GPUs idle.
    """
    at_once = min(trials, resources.cpus or trials, int(ray.cluster_resources().get("CPU", 1)))
    sharing = min(int(whole.gpus * memory / needed), -(-at_once // fitting_now(whole)))
    return _capped(int(whole.gpus * _STEPS / max(sharing, 1)) / _STEPS, resources)


def can_hold(slot: Slot, count: int = 1) -> bool:
    """Whether so many can run together, once other work has ended and nodes have been added."""
    return _fitting(slot) >= count or _autoscaler_accepts(slot, count)


def _autoscaler_accepts(slot: Slot, count: int) -> bool:
    """Ray does not publish which nodes an autoscaler could add, so a request is put to it."""
    if not has_autoscaler():
        return False
    group = ray.util.placement_group(
        [slot.bundle] * count, bundle_label_selector=[slot.labels] * count
    )
    asked_at, deadline = None, time.monotonic() + _SECONDS_FOR_AN_ANSWER
    try:
        while time.monotonic() < deadline:
            if group.wait(0.5):
                return True
            cluster, answer = autoscaler_status()
            if asked_at and answer.last_seen_cluster_resource_state_version > asked_at:
                refused = answer.infeasible_gang_resource_requests
                return not any(group.id.hex() in one.details for one in refused)
            if any(group.id.hex() in one.details for one in cluster.pending_gang_resource_requests):
                asked_at = asked_at or cluster.cluster_resource_state_version
        return False
    finally:
        ray.util.remove_placement_group(group)


def use_own_share() -> None:
    """For a worker that is about to run a network."""
    import torch

    from audit.learning.devices import hold_gpu

    torch.set_num_threads(1)  # the result must not depend on the machine's cores
    # Ray leaves GPUs visible to workers that hold none.
    hold_gpu(ray.get_runtime_context().get_assigned_resources().get("GPU", bool(ray.get_gpu_ids())))


def try_gpu() -> tuple[int, str]:
    """For a worker that holds one, since Ray counts GPUs that torch has no use for."""
    from audit.learning.devices import gpu_trial

    return gpu_trial()
