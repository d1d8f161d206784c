"""A model's starting point, and the layer that its settings name."""

import safetensors.torch
from torch import nn

from audit.errors import InputError
from audit.settings import ModelSettings


def start_from_file(body: nn.Module, model: ModelSettings) -> None:
    """A head for other classes is left as it is. Any larger mismatch is an error."""
    if model.weights is None:
        return
    own, stored = body.state_dict(), safetensors.torch.load_file(model.weights)
    fitting = {
        name: one for name, one in stored.items() if name in own and own[name].shape == one.shape
    }
    if len(missing := [name for name in own if name not in fitting]) > 2:
        raise InputError(
            f"{model.weights} does not fit {model.name}: {len(missing)} tensors, such as "
            f"{missing[0]!r}, are missing or of another shape. Save this architecture's state_dict."
        )
    body.load_state_dict(fitting, strict=False)


def named_layer(body: nn.Module, model: ModelSettings) -> nn.Module | None:
    try:
        return body.get_submodule(model.layer) if model.layer else None
    except AttributeError as error:
        raise InputError(
            f"{model.name} has no layer {model.layer!r}. Use a name from its named_modules()."
        ) from error
