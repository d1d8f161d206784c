"""An image-text model, which says how well each phrase fits a picture."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image

from audit.images.patches import unit
from audit.learning.devices import device, fastest_type


class Namer:
    def __init__(self, name: str) -> None:
        from transformers import AutoModel, AutoProcessor

        model = AutoModel.from_pretrained(name, dtype=fastest_type(), trust_remote_code=False)
        self._model = model.to(device()).eval()
        self._processor = AutoProcessor.from_pretrained(name, trust_remote_code=False)

    @torch.inference_mode()
    def phrases(self, phrases: Sequence[str]) -> np.ndarray:
        texts = [f"a photo of {one}." for one in phrases]
        # SigLIP was trained on padded texts, and reads the last token.
        given = self._processor(text=texts, padding="max_length", return_tensors="pt")
        found = self._model.get_text_features(**given.to(device()))
        return unit(found.pooler_output.float().cpu().numpy())

    @torch.inference_mode()
    def pictures(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        given = self._processor(images=list(map(Image.fromarray, pictures)), return_tensors="pt")
        found = self._model.get_image_features(given["pixel_values"].to(device(), fastest_type()))
        return unit(found.pooler_output.float().cpu().numpy())
