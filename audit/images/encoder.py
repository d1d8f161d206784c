"""A frozen pretrained model that describes a photo as a whole, and patch by patch."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from audit.images.network import grid_layout
from audit.images.patches import GRID, SIDE
from audit.learning.devices import batch_size, device, fastest_type

_LEAST_GRID = 14


@dataclass(frozen=True)
class Encoded:
    whole: np.ndarray  # images x width
    patches: np.ndarray  # images x GRID x GRID x width
    attention: np.ndarray  # images x GRID x GRID: how much each patch counts towards the whole


class Encoder:
    def __init__(self, name: str) -> None:
        from transformers import AutoImageProcessor, AutoModel

        from audit.learning.hub import load_model

        model = load_model(AutoModel, name, fastest_type())
        model = getattr(model, "vision_model", model).eval()
        # It saves a third of a ResNet's time. timm's models take it, but not all of transformers'.
        self._layout = torch.channels_last if name.startswith("timm/") else torch.contiguous_format
        self._model = model.to(device(), memory_format=self._layout)
        processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        plain = [Image.new("RGB", (256, 256), colour) for colour in ("black", "white")]
        ends = processor(plain, return_tensors="pt")["pixel_values"].to(device())
        self._black, self._white = ends.mean(dim=(2, 3), keepdim=True)
        resizes = "interpolate_pos_encoding" in inspect.signature(self._model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if resizes else {}
        self._side: int | None = None
        self._layer = -1  # whose output the patches are
        try:
            self(np.zeros((1, 112, 112, 3), np.uint8))
        except (AssertionError, RuntimeError, ValueError):  # it takes only its own size
            self._side = ends.shape[-1]
        self(np.zeros((1, SIDE, SIDE, 3), np.uint8))
        if self._grids[-1] < _LEAST_GRID:  # as in a ResNet: too coarse for small things
            self._options["output_hidden_states"] = True
            self(np.zeros((1, SIDE, SIDE, 3), np.uint8))
            fine = [at for at, side in enumerate(self._grids) if side >= _LEAST_GRID]
            self._layer = max(fine, default=-1)

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray) -> Encoded:
        batches = torch.tensor(pixels).permute(0, 3, 1, 2).split(batch_size(8))
        parts = zip(*map(self._encode, batches), strict=True)
        return Encoded(*(torch.cat(one).cpu().numpy() for one in parts))

    def _encode(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        images = pixels.to(device()) / 255
        if self._side:
            images = functional.interpolate(images, self._side, mode="bilinear", antialias=True)
        images = (self._black + images * (self._white - self._black)).to(fastest_type())
        with _LastAttention() as last:
            output = self._model(images.contiguous(memory_format=self._layout), **self._options)
        hidden = output.last_hidden_state.float()
        if (grid := grid_layout(hidden, 2)) is None:
            raise ValueError("the model gives no grid of patches")
        has_class_token = hidden.ndim == 3 and hidden.shape[1] > grid.shape[-1] ** 2
        whole = hidden[:, 0] if has_class_token else grid.mean(dim=(2, 3))
        if has_class_token and (attended := last.of_first_token(hidden.shape[1])) is not None:
            weights = attended[:, -(grid.shape[-1] ** 2) :].unflatten(1, (1, *grid.shape[2:]))
        else:
            weights = (grid * whole[..., None, None]).sum(dim=1, keepdim=True)
        grids = [*(grid_layout(one, 2) for one in output.get("hidden_states") or ()), grid]
        self._grids = [0 if one is None else one.shape[-1] for one in grids]
        grid = grid if (finer := grids[self._layer]) is None else finer.float()
        grid, weights = (functional.interpolate(x, GRID, mode="bilinear") for x in (grid, weights))
        return whole, grid.movedim(1, 3), weights[:, 0]


class _LastAttention(torch.overrides.TorchFunctionMode):
    """Fused attention returns no weights, so its last queries and keys are kept."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: tuple[Tensor, ...] = ()

    def __torch_function__(
        self, function: Any, types: Any, arguments: tuple = (), options: dict | None = None
    ) -> Any:
        if function is functional.scaled_dot_product_attention:
            self._seen = arguments[:2]
            if len(arguments) == 3 and _fused_is_slow(arguments[0], **options or {}):
                return _attended(*arguments, scale=(options or {}).get("scale"))
        return function(*arguments, **options or {})

    def of_first_token(self, tokens: int) -> Tensor | None:
        if not self._seen or {one.shape[2] for one in self._seen} != {tokens}:
            return None
        queries, keys = (one.float() for one in self._seen)
        scores = queries[:, :, :1] @ keys.mT / keys.shape[-1] ** 0.5
        return scores[:, :, 0].softmax(dim=2).mean(dim=1)


def _fused_is_slow(queries: Tensor, scale: float | None = None, **more: Any) -> bool:
    """Without AMX, torch's fused attention gains nothing from a CPU's bfloat16."""
    plain = not any(isinstance(one, Tensor) or one for one in more.values())
    on_cpu = queries.is_cpu and not torch.cpu._is_amx_tile_supported()
    return plain and on_cpu and queries.dtype == torch.bfloat16 and queries.ndim == 4


def _attended(queries: Tensor, keys: Tensor, values: Tensor, scale: float | None) -> Tensor:
    """An image at a time, so that its scores stay in the cache."""
    each = zip(queries * (scale or queries.shape[-1] ** -0.5), keys, values, strict=True)
    return torch.stack([(query @ key.mT).softmax(dim=-1) @ value for query, key, value in each])
