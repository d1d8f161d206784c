"""HiResCAM (Draelos and Carin, 2020) and Integrated Gradients (Sundararajan et al., 2017)."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from audit.learning import COMPLETENESS

Forward = Callable[[], Tensor]
# Arranges a layer's output as samples x channels x places..., or gives None if it has no places.
Layout = Callable[[Tensor], Tensor | None]

_STEPS = (16, 64, 256)
_POINTS_AT_ONCE = 256
# Under a LayerNorm the sum over channels cancels, and what is left is rounding noise.
_LEAST_SURVIVING_SHARE = 2e-3


class NoLayerError(RuntimeError):
    """No layer has places that carry the prediction, or the method does not suit the layers."""


def centred(logits: Tensor) -> Tensor:
    """Evidence that lifts every class alike decides nothing, so it should not be attributed."""
    return logits - logits.mean(dim=1, keepdim=True)


def integrated_gradients(
    forward: Callable[..., Tensor],
    inputs: Tensor,
    baselines: Tensor,
    targets: Tensor,
    extra: tuple[Tensor, ...] = (),
    steps: tuple[int, ...] = _STEPS,
    at_once: int = _POINTS_AT_ONCE,
) -> tuple[Tensor, Tensor]:
    """Attributions shaped like `inputs`, and each sample's relative completeness error.

    Samples whose error is over `COMPLETENESS` are done again with the next number of `steps`.
    """
    with torch.no_grad():
        change = forward(inputs, *extra) - forward(baselines, *extra)
        change = change.gather(1, targets[:, None])[:, 0]
    attributions, errors = torch.zeros_like(inputs), torch.full_like(change, torch.inf)
    for count in steps:
        todo = errors > COMPLETENESS
        if not todo.any():
            break
        ends, others = (baselines[todo], inputs[todo]), tuple(one[todo] for one in extra)
        attributions[todo] = _path_integral(forward, *ends, targets[todo], others, count, at_once)
        errors = (attributions.flatten(1).sum(dim=1) - change).abs() / change.abs().clamp(min=1e-3)
    return attributions, errors


def _path_integral(
    forward: Callable[..., Tensor],
    start: Tensor,
    end: Tensor,
    targets: Tensor,
    extra: tuple[Tensor, ...],
    steps: int,
    at_once: int,
) -> Tensor:
    """By Gauss-Legendre quadrature, with several points of the path in one batch."""
    nodes, weights = torch.tensor(np.array(np.polynomial.legendre.leggauss(steps))).to(end)
    total, way = torch.zeros_like(end), end - start
    for chosen in torch.arange(steps).split(max(at_once // len(end), 1)):
        points = torch.cat([start + (node + 1) / 2 * way for node in nodes[chosen]])
        wanted, *others = (torch.cat([one] * len(chosen)) for one in (targets, *extra))
        with torch.enable_grad():
            support = forward(points.requires_grad_(), *others).gather(1, wanted[:, None]).sum()
            (gradients,) = torch.autograd.grad(support, points)
        for weight, gradient in zip(weights[chosen], gradients.split(len(end)), strict=True):
            total += weight / 2 * gradient
    return (total * way).detach()


def hirescam(forward: Forward, layer: nn.Module, layout: Layout, targets: Tensor) -> Tensor:
    """Samples x places: gradient times activation, summed over channels, before any ReLU."""
    terms = _terms(forward, [layer], layout, targets)
    if not terms:
        raise NoLayerError
    return terms[0][1].sum(dim=1)


def find_layer(model: nn.Module, forward: Forward, layout: Layout, targets: Tensor) -> nn.Module:
    """The last layer to run whose output has places, and whose map is more than noise."""
    for layer, terms in reversed(_terms(forward, list(model.modules()), layout, targets)):
        if terms.sum(dim=1).abs().sum() > _LEAST_SURVIVING_SHARE * terms.abs().sum():
            return layer
    raise NoLayerError


def _terms(
    forward: Forward, layers: list[nn.Module], layout: Layout, targets: Tensor
) -> list[tuple[nn.Module, Tensor]]:
    """Gradient times activation at each layer that has places, in the order that they ran."""
    outputs: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, _: Any, output: Any) -> Any:
        first = output[0] if type(output) is tuple and output else output
        if not isinstance(first, Tensor) or not first.is_floating_point():
            return None
        if first.shape[:1] != targets.shape or layout(first) is None:
            return None
        outputs.pop(layer, None)  # a layer that runs twice counts where it ran last
        outputs[layer] = first if first.requires_grad else first.detach().requires_grad_()
        # The next layer gets a copy, which an in-place activation is free to overwrite.
        copy = outputs[layer].clone()
        return copy if first is output else (copy, *output[1:])

    with ExitStack() as hooks, torch.enable_grad():
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(record))
        total = forward().gather(1, targets[:, None]).sum()
    if not outputs or not total.requires_grad:
        return []
    gradients = torch.autograd.grad(total, list(outputs.values()), allow_unused=True)
    return [
        (layer, arranged)
        for (layer, output), gradient in zip(outputs.items(), gradients, strict=True)
        if gradient is not None and (arranged := layout(gradient * output.detach())) is not None
    ]
