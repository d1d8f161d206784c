"""A small network's training pass as CUDA graphs: two launches, in place of hundreds."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from audit.learning.devices import mixed_precision


def recorded(module: nn.Module, examples: Sequence[Tensor]) -> dict[int, Callable]:
    """By batch size, what stands in for `module` in training. Empty if it cannot be recorded."""
    statistics = [one.clone() for one in module.buffers()]
    # Torch replaces the forward of what it is given, so each size gets a wrapper of its own.
    wrappers = tuple(nn.Sequential(module).train() for _ in examples)
    try:
        with mixed_precision():
            torch.cuda.make_graphed_callables(wrappers, tuple((one,) for one in examples))
    except RuntimeError:
        return {}
    finally:
        for buffer, before in zip(module.buffers(), statistics, strict=True):
            buffer.copy_(before)  # recording has run the examples through BatchNorm
    return {len(one): wrapper for one, wrapper in zip(examples, wrappers, strict=True)}
