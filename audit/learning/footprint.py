"""How much of a GPU's memory the trials need, measured by a short pass on a CPU."""

from collections.abc import Sequence

import numpy as np
import torch

from audit.data.samples import Samples
from audit.data.splits import Role
from audit.learning.modality import Modality, Network
from audit.learning.trials import Trial

_LEAST = 4 * 2**30  # which the batches of scoring and attribution are sized for
_CONTEXT = 2**30  # CUDA's own, and a window of data
_ROOM = 1.5  # for cuDNN's workspace, and for gaps between blocks
_ROWS_SEEN, _ROWS_PASSED = 500, 2


def needed_bytes(
    trials: Sequence[Trial], modality: Modality, samples: Samples, profile: np.ndarray
) -> int:
    """For the largest trial, and for an actor that holds every model."""
    rows = samples.balanced(samples.rows(Role.FIT), _ROWS_SEEN, 0)
    weights, training = {}, []
    for trial in {(one.model.name, one.part): one for one in trials}.values():
        inputs = modality.inputs(samples.take(rows, modality.columns(trial.part)))
        longest = inputs[np.argsort(modality.cost(inputs))[-_ROWS_PASSED:]]
        model = trial.model.model_copy(update={"pretrained": False, "weights": None})
        network = modality.network(model, len(samples.classes), profile)
        weights[model.name] = own = sum(one.nbytes for one in network.module.parameters())
        # A weight has a gradient, and two averages in AdamW.
        training.append(4 * own + activations(network, longest) * (model.batch_size or 64))
    return int(max(_CONTEXT + _ROOM * max(training), _LEAST + sum(weights.values())))


def activations(network: Network, inputs: np.ndarray) -> float:
    """The bytes that a pass keeps for its gradients, for each input."""
    kept: dict[int, int] = {}

    def keep(tensor: torch.Tensor) -> torch.Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    network.module.train()
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        network.logits(inputs)
    weights = {one.untyped_storage().data_ptr() for one in network.module.parameters()}
    return sum(size for at, size in kept.items() if at not in weights) / len(inputs)
