"""A small pretrained network that reads an image's content, and apart from it how it looks."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from audit.learning.devices import batch_size, device, fastest_type

_SIDE, _MOST_ENLARGED = 80, 3
_BLUR = 1  # pixels: it takes out noise, compression and most differences in focus
_STAGE, _CELLS = 3, 2  # the last stage is too coarse for small images
_MEAN, _SPREAD = 115.0, 57.0  # of ImageNet's levels


class ContentEncoder:
    def __init__(self, name: str) -> None:
        import timm

        model = timm.create_model(name.removeprefix("timm/"), pretrained=True).eval()
        self._model = model.to(device(), fastest_type(), memory_format=torch.channels_last)

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        blurred = ndimage.gaussian_filter(pixels, _BLUR, output=np.float32, axes=(1, 2))
        batches = torch.tensor(blurred).permute(0, 3, 1, 2).split(batch_size(64))
        return torch.cat(list(map(self._encode, batches))).cpu().numpy()

    @torch.inference_mode()
    def filters(self, pixels: np.ndarray) -> np.ndarray:
        """How strongly each early filter answers to the image as it is: on average, and at most."""
        found = []
        for batch in torch.tensor(pixels).permute(0, 3, 1, 2).split(batch_size(64)):
            stages = self._stages((batch.to(device()) - _MEAN) / _SPREAD, _STAGE - 1)
            pooled = [pool(one, dim=(2, 3)) for pool in (torch.mean, torch.amax) for one in stages]
            found.append(torch.cat(pooled, dim=1).float().sqrt())
        return torch.cat(found).cpu().numpy()

    def _encode(self, pixels: Tensor) -> Tensor:
        # Each channel by itself, which takes out a tint but leaves the colours of things.
        spread, mean = torch.std_mean(pixels := pixels.to(device()), dim=(2, 3), keepdim=True)
        last = self._stages((pixels - mean) / (spread + 1e-3), _STAGE)[-1]
        return functional.adaptive_avg_pool2d(last.float(), _CELLS).flatten(1)

    def _stages(self, images: Tensor, last: int) -> list[Tensor]:
        side = min(_SIDE, _MOST_ENLARGED * images.shape[-1])
        images = functional.interpolate(images, side, mode="bilinear", antialias=True)
        images = images.to(fastest_type(), memory_format=torch.channels_last)
        return self._model.forward_intermediates(
            images, list(range(last + 1)), stop_early=True, intermediates_only=True
        )
