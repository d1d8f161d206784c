"""What one training image costs each model of the paper suite, for docs/results.md.

python -m benchmarks.sizing
"""

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from audit.images.modality import Images
from audit.images.suites import PAPER, RECIPES, SMALL
from audit.settings import ModelSettings


def costs(name: str) -> tuple[float, float, float]:
    """GFLOP and MB of activations for an image, forward and backward; and MB of weights."""
    images = Images(29)
    model = images.complete(ModelSettings(name=name, pretrained=False))
    module = images.network(model, 3, np.zeros((29, 29, 3))).module.to("meta")
    weights = {id(one) for one in module.parameters()}
    saved: dict[int, torch.Tensor] = {}

    def keep(tensor: torch.Tensor) -> torch.Tensor:
        base = tensor if tensor._base is None else tensor._base
        saved[id(base)] = base
        return tensor

    hooks = torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor)
    with FlopCounterMode(display=False) as counter, hooks:
        module(torch.empty(2, 3, 29, 29, device="meta"))
    # A backward pass costs two forward ones.
    flops = 3 * counter.get_total_flops() / 2
    held = sum(one.nbytes for key, one in saved.items() if key not in weights) / 2
    return flops / 1e9, held / 1e6, sum(one.nbytes for one in module.parameters()) / 1e6


if __name__ == "__main__":
    measured = {name: costs(name) for name in RECIPES if name not in SMALL}
    for name, (flops, activations, weights) in measured.items():
        print(f"{name:18} {flops:6.1f} GFLOP {activations:6.0f} MB an image {weights:5.0f} MB")
    for title, names in (("suite", PAPER), ("ladder", measured)):
        flops, _, weights = np.sum([measured[name] for name in names], axis=0)
        print(f"{title}: {flops:.0f} GFLOP an image, {weights:.0f} MB of weights")
