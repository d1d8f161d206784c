"""Integrated Gradients of the user's model, in the units that its own preprocessing leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from audit.images.compositing import resized
from audit.images.drawing import heat_picture, masked_picture
from audit.learning.attribution import centred, integrated_gradients
from audit.learning.devices import device
from audit.model_tests.models import UserModel
from audit.text.words import spans

_AT_ONCE = 16
_PICTURE_SIDE = 112


@dataclass(frozen=True)
class Explained:
    shares: list[float]  # of the evidence for the answer, in each mask
    extents: list[float]
    pictures: list[str]
    scores: list[float]  # of a text's words
    error: float  # by how much the attributions miss the change in the model's score


def explain(
    model: UserModel, content: Any, masks: Sequence[np.ndarray], mean_image: np.ndarray | None
) -> Explained | None:
    """None for a model that gives no gradients, or whose input cannot be traced back."""
    if model.module is None:
        return None
    try:
        if mean_image is not None:
            return _of_image(model, content, masks, mean_image)
        return _of_text(model, content, masks) if model.tokenizer is not None else None
    except (RuntimeError, NotImplementedError, TypeError):
        return None


def _of_image(
    model: UserModel, pixels: np.ndarray, masks: Sequence[np.ndarray], mean_image: np.ndarray
) -> Explained | None:
    def prepared(array: np.ndarray) -> Tensor:
        assert model.prepare
        return torch.as_tensor(model.prepare(Image.fromarray(array))).to(device())

    image, black = prepared(pixels), prepared(np.zeros_like(pixels))
    span = prepared(np.full_like(pixels, 255)) - black
    if image.ndim != 3 or len(image) not in (1, 3) or not span.abs().min() > 0:
        return None

    def as_seen(array: np.ndarray) -> np.ndarray:
        """Through the model's own cropping and resizing, from 0 to 1."""
        return ((prepared(array) - black) / span).permute(1, 2, 0).clip(0, 1).cpu().numpy()

    def support(images: Tensor) -> Tensor:
        return centred(model.forward(images))

    baseline = prepared(resized(mean_image, pixels))
    target = support(image[None]).argmax(dim=1)
    maps, errors = integrated_gradients(
        support, image[None], baseline[None], target, at_once=_AT_ONCE
    )
    evidence = maps[0].sum(dim=0).clamp(min=0).cpu().numpy()
    seen = [as_seen(np.dstack([mask * np.uint8(255)] * 3)).mean(axis=2) > 0.5 for mask in masks]
    square = np.empty((min(_PICTURE_SIDE, len(evidence)),) * 2)
    view = np.broadcast_to(255 * as_seen(pixels), (*evidence.shape, 3)).astype(np.uint8)
    heat = resized(evidence, square).clip(0)
    pictures = [
        masked_picture(resized(view, square), resized(seen[0], square)),
        heat_picture(heat.clip(0, np.quantile(heat, 0.995))),
    ]
    return _explained(evidence, seen, pictures, [], errors.item())


def _of_text(
    model: UserModel, sentences: tuple[str, ...], masks: Sequence[np.ndarray]
) -> Explained | None:
    encoded = model.tokenize([model.sample_of(sentences)], return_offsets_mapping=True)
    starts, ends = encoded.pop("offset_mapping")[0].numpy().T
    examined = np.array([one == len(sentences) - 1 for one in encoded.sequence_ids(0)])
    arguments = {name: one.to(device()) for name, one in encoded.items()}
    # An encoder-decoder reads the words twice, and it is the encoder's reading that is traced.
    module: Any = model.module
    embedding = module.get_encoder() if module.config.is_encoder_decoder else module
    embedding = embedding.get_input_embeddings()
    if not isinstance(embedding, nn.Module):
        return None

    def support(vectors: Tensor) -> Tensor:
        pending = [vectors]
        with embedding.register_forward_hook(lambda *_: pending.pop() if pending else None):
            repeated = {name: one.expand(len(vectors), -1) for name, one in arguments.items()}
            return centred(model.forward(repeated))

    ids = arguments["input_ids"]
    blank = ids.masked_fill(torch.tensor(examined, device=ids.device), model.tokenizer.pad_token_id)
    vectors = embedding(ids)
    target = support(vectors).argmax(dim=1)
    maps, errors = integrated_gradients(
        support, vectors, embedding(blank), target, at_once=_AT_ONCE
    )
    pieces = maps[0].sum(dim=1).cpu().numpy() * examined
    scores = np.array([pieces[(starts < b) & (ends > a)].sum() for a, b in spans(sentences[-1])])
    return _explained(
        scores.clip(0), masks, [], scores.astype(float).round(3).tolist(), errors.item()
    )


def _explained(
    evidence: np.ndarray,
    masks: Sequence[np.ndarray],
    pictures: list[str],
    scores: list[float],
    error: float,
) -> Explained | None:
    if not evidence.sum() > 0:
        return None
    shares = [float(evidence[mask].sum() / evidence.sum()) for mask in masks]
    return Explained(shares, [float(mask.mean()) for mask in masks], pictures, scores, error)
