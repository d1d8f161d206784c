"""One trial on several processes. Each takes a slice of the batches that one alone would see."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from torch import Tensor, distributed, nn

from audit.learning.modality import Network

Value = TypeVar("Value")


def rank_and_count() -> tuple[int, int]:
    if not distributed.is_initialized():
        return 0, 1
    return distributed.get_rank(), distributed.get_world_size()


def synchronised(network: Network) -> Callable[[np.ndarray], Tensor]:
    """The network's logits, with gradients that are averaged over the ranks."""
    if rank_and_count()[1] == 1:
        return network.logits
    return nn.parallel.DistributedDataParallel(_Logits(network), find_unused_parameters=True)


def mean_over_ranks(value: Tensor) -> float:
    if (count := rank_and_count()[1]) > 1:
        distributed.all_reduce(value)
    return value.item() / count


def by_first_rank(compute: Callable[[], Value]) -> Value:
    """Ranks that decided for themselves when to stop could leave each other waiting."""
    rank, count = rank_and_count()
    shared: list[Any] = [compute() if rank == 0 else None]
    if count > 1:
        distributed.broadcast_object_list(shared)
    return shared[0]


class _Logits(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.inner, self.logits = network.module, network.logits

    def forward(self, inputs: np.ndarray) -> Tensor:
        return self.logits(inputs)
