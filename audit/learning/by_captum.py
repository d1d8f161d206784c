"""Any of Captum's attribution methods, each given those of our arguments that it takes."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from captum import attr
from torch import Tensor, nn

from audit.errors import InputError
from audit.learning.attribution import Layout, NoLayerError

# They explain a neuron, a generated text or a whole dataset, are only a base class, or try every
# order of the features or every neuron.
_UNSUITED = ("Neuron", "Attribution", "LimeBase", "ShapleyValues", "LayerFeature")
_SURROGATE_SAMPLES = 128


def methods() -> dict[str, Any]:
    kinds = {one: getattr(attr, one) for one in attr.__all__}
    return {
        one: kind
        for one, kind in kinds.items()
        if inspect.isclass(kind) and issubclass(kind, attr.Attribution)
        if not any(part in one for part in _UNSUITED)
    }


def method_named(name: str) -> Any:
    if name not in (known := methods()):
        raise InputError(
            f"hull.method: no method {name!r}. Use integrated_gradients, hirescam, or one of "
            f"Captum's: {', '.join(sorted(known))}."
        )
    return known[name]


@dataclass(frozen=True)
class Explained:
    model: nn.Module
    support: Callable[..., Tensor]  # of the inputs, then `extra`
    inputs: Tensor
    baselines: Tensor
    cells: Tensor  # numbers the parts of an input that are perturbed together
    window: tuple[int, ...]  # the shape of one
    layer: Callable[[], tuple[nn.Module, Layout]]
    extra: tuple[Tensor, ...] = ()


class _Support(nn.Module):
    """Some methods hook the layers of the module that they call."""

    def __init__(self, given: Explained) -> None:
        super().__init__()
        self.model, self._support = given.model, given.support

    def forward(self, *inputs: Tensor) -> Tensor:
        return self._support(*inputs)


def by_captum(name: str, given: Explained, targets: Tensor) -> tuple[Tensor, bool]:
    """The attributions, and whether they are of a layer, as samples x channels x places."""
    kind, model = method_named(name), _Support(given).eval()
    layer, layout = given.layer() if "layer" in inspect.signature(kind).parameters else (None, None)
    arguments: dict[str, Any] = {
        "target": targets,
        "additional_forward_args": given.extra or None,
        "baselines": given.baselines,
        "feature_mask": given.cells,
        "sliding_window_shapes": given.window,
        "strides": given.window,
        "internal_batch_size": len(targets),
        "attr_dim_summation": False,
    }
    if issubclass(kind, attr.LimeBase):
        arguments |= {"n_samples": _SURROGATE_SAMPLES, "perturbations_per_eval": len(targets)}
    if kind is attr.NoiseTunnel:  # it is a wrapper, so it gives SmoothGrad
        method, takes = kind(attr.Saliency(model)), inspect.signature(attr.Saliency.attribute)
    else:
        method, takes = (
            kind(model, *[layer] * (layer is not None)),
            inspect.signature(kind.attribute),
        )
    own = {key: one for key, one in arguments.items() if key in takes.parameters}
    own |= {"stdevs": 0.15 * float(given.inputs.std())} if kind is attr.NoiseTunnel else {}
    try:
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(), torch.enable_grad():
            torch.manual_seed(0)
            np.random.seed(0)
            found = method.attribute(given.inputs.clone().requires_grad_(), **own)
    except (AssertionError, AttributeError, RuntimeError, TypeError) as error:
        raise NoLayerError from error  # as when LRP has no rule for one of the layers
    of_a_layer = isinstance(method, attr.LayerAttribution)
    if of_a_layer and layout:
        found = layout(found[0] if isinstance(found, tuple | list) else found)
    if found is None or len(found) != len(targets):
        raise NoLayerError
    return found.detach().float().nan_to_num(), of_a_layer
