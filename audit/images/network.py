"""Any image model behind one interface: stored pixels in, logits and pixel maps out."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from audit.errors import InputError
from audit.images.architectures import BUILT_IN, LARGE
from audit.learning.attribution import (
    Layout,
    NoLayerError,
    centred,
    find_layer,
    hirescam,
    integrated_gradients,
)
from audit.learning.devices import batch_size, device
from audit.learning.weights import named_layer, start_from_file
from audit.settings import Method, ModelSettings

_MAX_EXTRA_TOKENS = 8  # class, distillation and register tokens
_PIXELS_AT_ONCE = 256 * 64 * 64
_CELLS = 8  # along a side, for methods that perturb an image part by part


class Classifier(nn.Module):
    """Takes pixels from 0 to 1 at the stored size, so that maps count in stored pixels."""

    def __init__(self, body: nn.Module, side: int, mean: Sequence[float], std: Sequence[float]):
        super().__init__()
        self.body, self.side = body, side
        self.channels_last = False
        self.mean = nn.Buffer(torch.tensor(mean).view(1, -1, 1, 1))
        self.std = nn.Buffer(torch.tensor(std).view(1, -1, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        if self.side > images.shape[-1]:
            images = functional.interpolate(images, self.side, mode="nearest-exact")
        elif self.side < images.shape[-1]:
            images = functional.interpolate(images, self.side, mode="area")
        if not self.channels_last:
            # Otherwise a model's view() fails, and on AVX-512 CPUs torch 2.14 crashes in the
            # backward pass of a strided 1x1 convolution of three channels, such as RepVGG's.
            images = images.contiguous()
        output = self.body((images - self.mean) / self.std)
        return getattr(output, "logits", output)

    def lay_out(self, channels_last: bool) -> None:
        self.channels_last = channels_last
        self.to(memory_format=torch.channels_last if channels_last else torch.contiguous_format)


class ImageNetwork:
    def __init__(self, model: ModelSettings, classes: int, mean_image: np.ndarray) -> None:
        self._classifier = _build(model, classes, len(mean_image))
        self._classifier.channels_last = model.built_in  # as the pixels are stored, and faster
        if device().type == "cuda" and (model.built_in or model.timm):
            self._classifier.lay_out(channels_last=True)
        self._is_timm, self._augment = bool(model.timm), model.augment
        self.module: nn.Module = self._classifier
        self._mean_image = mean_image
        start_from_file(self._classifier.body, model)
        self._layout = partial(grid_layout, least=min(7, max(2, self._classifier.side // 8)))
        self._layer = named_layer(self._classifier.body, model)

    def logits(self, inputs: np.ndarray) -> Tensor:
        images = self._tensor(inputs)
        if not self.module.training:
            return self.module(images)
        torch.backends.cudnn.benchmark = True  # it pays, since the shapes stay
        return self.module(turned(images) if self._augment else images)

    def attribute(self, inputs: np.ndarray, targets: np.ndarray, method: Method) -> np.ndarray:
        images = self._tensor(inputs)
        classes = torch.tensor(targets, device=images.device)
        own = {"hirescam": self._hirescam, "integrated_gradients": self._integrated_gradients}
        attribute = own.get(method) or partial(self._by_captum, method)
        size = max(2, batch_size(_PIXELS_AT_ONCE) // self._classifier.side**2)
        maps = list(map(attribute, images.split(size), classes.split(size)))
        return torch.cat(maps).flatten(1).cpu().numpy()

    def attribute_with(
        self, function: Callable[..., Any], inputs: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        images = self._tensor(inputs)
        classes = torch.tensor(targets, device=images.device)
        maps = torch.as_tensor(function(self.module, images, classes)).detach()
        maps = maps.sum(dim=1) if maps.ndim == 4 else maps
        if maps.ndim != 3 or len(maps) != len(images):
            raise InputError(
                f"custom.attribution gave the shape {tuple(maps.shape)} for {len(images)} images. "
                "Return N x height x width, with or without channels."
            )
        maps = functional.interpolate(maps[:, None].float(), images.shape[-1], mode="bilinear")
        return maps.flatten(1).cpu().numpy()

    def _support(self, images: Tensor) -> Tensor:
        return centred(self.module(images))

    def _integrated_gradients(self, images: Tensor, targets: Tensor) -> Tensor:
        baselines = self._tensor(self._mean_image[None]).expand_as(images)
        at_once = batch_size(_PIXELS_AT_ONCE) // self._classifier.side**2
        # Smoothing and thresholding blur more than further steps would sharpen.
        maps, _ = integrated_gradients(
            self._support, images, baselines, targets, (), (16,), at_once
        )
        # Each 3x3 neighbourhood's evidence is shared out by how far each pixel is from the
        # baseline. A plain blur would credit blank pixels beside a mark.
        distance = (images - baselines).abs().sum(dim=1)
        evidence, nearby = (functional.avg_pool2d(one, 3, 1, 1) for one in (maps.sum(1), distance))
        return evidence * distance / nearby.clamp(min=1e-6)

    def _by_captum(self, method: Method, images: Tensor, targets: Tensor) -> Tensor:
        from audit.learning.by_captum import Explained, by_captum

        side = images.shape[-1]
        step = -(-side // _CELLS)
        along = torch.arange(side, device=images.device) // step
        cells = (along[:, None] * _CELLS + along).unique(return_inverse=True)[1][None, None]
        baselines = self._tensor(self._mean_image[None]).expand_as(images).contiguous()
        layer = partial(self._layer_for, images, targets)
        given = (images.contiguous(), baselines, cells, (3, step, step), layer)
        maps, _ = by_captum(method, Explained(self.module, self._support, *given), targets)
        return functional.interpolate(maps.sum(dim=1, keepdim=True), side, mode="bilinear")[:, 0]

    def _layer_for(self, images: Tensor, targets: Tensor) -> tuple[nn.Module, Layout]:
        if self._layer is None:
            sample = partial(self._support, images[:2])
            try:
                self._layer = find_layer(self._classifier.body, sample, self._layout, targets[:2])
            except NoLayerError:  # a coarser grid is better than no map
                self._layout = partial(grid_layout, least=2)
                self._layer = find_layer(self._classifier.body, sample, self._layout, targets[:2])
        return self._layer, self._layout

    def _hirescam(self, images: Tensor, targets: Tensor) -> Tensor:
        layer, layout = self._layer_for(images, targets)
        with self._laid_out_for_maps():
            maps = hirescam(partial(self._support, images), layer, layout, targets)
        return functional.interpolate(maps[:, None], images.shape[-1], mode="bilinear")[:, 0]

    @contextmanager
    def _laid_out_for_maps(self) -> Iterator[None]:
        """Channels-last is faster on a CPU too, and safe while no gradient reaches the pixels."""
        with ExitStack() as stack:
            if self._is_timm and not self._classifier.channels_last:
                self._classifier.lay_out(channels_last=True)
                stack.callback(self._classifier.lay_out, channels_last=False)
            yield

    def _tensor(self, inputs: np.ndarray | Tensor) -> Tensor:
        if isinstance(inputs, np.ndarray):
            inputs = torch.tensor(inputs, device=self._classifier.mean.device)
        return inputs.permute(0, 3, 1, 2) / 255


def turned(images: Tensor) -> Tensor:
    """Flips and quarter turns, which keep a picture's topology. Made where the images are."""
    down, across, diagonal = torch.rand(3, len(images), 1, 1, 1, device=images.device) < 0.5
    images = torch.where(down, images.flip(2), images)
    images = torch.where(across, images.flip(3), images)
    return torch.where(diagonal, images.transpose(2, 3), images)


def grid_layout(output: Tensor, least: int) -> Tensor | None:
    """A layer's output as N x channels x grid x grid, if it has a grid of `least` or more."""
    if output.ndim == 3:
        grid = math.isqrt(output.shape[1])
        if output.shape[1] - grid**2 > _MAX_EXTRA_TOKENS:
            return None
        output = output[:, output.shape[1] - grid**2 :].unflatten(1, (grid, grid)).movedim(3, 1)
    elif output.ndim == 4 and output.shape[2] != output.shape[3]:
        output = output.movedim(3, 1)
    is_grid = output.ndim == 4 and output.shape[2] == output.shape[3] >= least
    return output if is_grid else None


def _build(model: ModelSettings, classes: int, stored_side: int) -> Classifier:
    if model.timm:
        return _from_timm(model, model.timm, classes)
    if model.huggingface:
        return _from_huggingface(model, model.huggingface, classes)
    side = model.input_size or stored_side
    if model.factory:
        return Classifier(model.factory(classes), side, [0.0], [1.0])
    return Classifier((BUILT_IN | LARGE)[model.name](classes, side), side, [0.5], [0.25])


def _from_timm(model: ModelSettings, name: str, classes: int) -> Classifier:
    import timm

    recipe = timm.get_pretrained_cfg(name)
    side = model.input_size or recipe.input_size[-1]
    options = {"img_size": side} if recipe.fixed_input_size else {}
    if name.startswith("swin") and model.optimizer == "sgd":
        options["drop_path_rate"] = 0  # the paper's recipe has no dropout, and Swin's default does
    body = timm.create_model(name, pretrained=model.pretrained, num_classes=classes, **options)
    return Classifier(body, side, recipe.mean, recipe.std)


def _from_huggingface(model: ModelSettings, name: str, classes: int) -> Classifier:
    from transformers import AutoImageProcessor, AutoModelForImageClassification

    from audit.learning.hub import load_classifier

    body: Any = load_classifier(AutoModelForImageClassification, name, classes, model.pretrained)
    processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    side = model.input_size or getattr(body.config, "image_size", 224)
    return Classifier(body, side, processor.image_mean, processor.image_std)
