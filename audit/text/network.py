"""Any text model behind one interface: strings in, logits and word maps out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from audit.errors import InputError
from audit.learning.attribution import (
    Layout,
    NoLayerError,
    centred,
    find_layer,
    hirescam,
    integrated_gradients,
)
from audit.learning.weights import named_layer, start_from_file
from audit.settings import Method, ModelSettings
from audit.text.architectures import BUILT_IN
from audit.text.words import MAX_LENGTH, spans, words

NO_WORD = -1
_PADDING, _UNKNOWN, _SEPARATOR = range(3)
_STEPS = (8, 16, 64, 256)  # most rows are complete after the first


@dataclass(frozen=True)
class Tokens:
    ids: Tensor
    others: tuple[Tensor, ...]  # the model's further arguments, one row a sample


class TextNetwork(ABC):
    module: nn.Module
    _layer: nn.Module | None

    @abstractmethod
    def _encode(self, inputs: np.ndarray) -> Tokens: ...

    @abstractmethod
    def _forward(self, ids: Tensor, *others: Tensor) -> Tensor: ...

    @abstractmethod
    def _embedding(self) -> nn.Module: ...

    @abstractmethod
    def _align(self, inputs: np.ndarray, tokens: Tokens) -> tuple[np.ndarray, Tensor]:
        """For single texts: each token's word or NO_WORD, and the ids with the text blanked."""

    def _adopt(self, module: nn.Module, model: ModelSettings) -> None:
        start_from_file(module, model)
        self.module, self._layer = module, named_layer(module, model)

    def logits(self, inputs: np.ndarray) -> Tensor:
        tokens = self._encode(inputs)
        return self._forward(tokens.ids, *tokens.others)

    def attribute(self, inputs: np.ndarray, targets: np.ndarray, method: Method) -> np.ndarray:
        if method == "integrated_gradients":
            return self.integrated_gradients(inputs, targets)[0]
        tokens = self._encode(inputs)
        owners, blank = self._align(inputs, tokens)
        layer = partial(self._layer_for, tokens, owners, classes := self._tensor(targets))
        if (owners == NO_WORD).all():
            scores = torch.zeros(tokens.ids.shape)
        elif method == "hirescam":
            scores = hirescam(partial(self._support, tokens), *layer(), classes)
        else:
            scores = self._by_captum(method, tokens, blank, layer, classes)
        return merge_pieces(scores.cpu().numpy(), owners)

    def attribute_with(
        self, function: Callable[..., Any], inputs: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        def model(rows: list[list[str]]) -> Tensor:
            return self.logits(np.array([[" ".join(row)] for row in rows], dtype=object))

        rows = [[text[a:b] for a, b in spans(text)[:MAX_LENGTH]] for text in inputs[:, 0]]
        scores = [list(map(float, row)) for row in function(model, rows, self._tensor(targets))]
        if list(map(len, scores)) != list(map(len, rows)):
            raise InputError("custom.attribution must return one score for each word of each row.")
        longest = max(1, *map(len, rows))
        return np.array([row + [0] * (longest - len(row)) for row in scores], dtype=np.float32)

    def integrated_gradients(
        self, inputs: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each word's score, and each row's relative completeness error."""
        tokens = self._encode(inputs)
        owners, blank = self._align(inputs, tokens)
        ends = (self._embedding()(one).detach() for one in (tokens.ids, blank))
        extra = (tokens.ids, *tokens.others)
        scores, errors = integrated_gradients(
            self._support_of_vectors, next(ends), next(ends), self._tensor(targets), extra, _STEPS
        )
        return merge_pieces(scores.sum(dim=2).cpu().numpy(), owners), errors.cpu().numpy()

    def _support(self, tokens: Tokens) -> Tensor:
        return centred(self._forward(tokens.ids, *tokens.others))

    def _support_of_vectors(self, vectors: Tensor, ids: Tensor, *others: Tensor) -> Tensor:
        with self._embedding().register_forward_hook(lambda *_: vectors):
            return self._support(Tokens(ids, others))

    def _by_captum(
        self, method: Method, tokens: Tokens, blank: Tensor, layer: Callable, targets: Tensor
    ) -> Tensor:
        from audit.learning.by_captum import Explained, by_captum

        vectors, baselines = (self._embedding()(one).detach() for one in (tokens.ids, blank))
        if vectors.shape[1] == 1:  # KernelShap fails where there is nothing to share out
            return torch.ones(tokens.ids.shape)
        cells = self._tensor(range(vectors.shape[1]))[None, :, None]
        given = (vectors, baselines, cells, (1, vectors.shape[2]), layer)
        extra = (tokens.ids, *tokens.others)
        explained = Explained(self.module, self._support_of_vectors, *given, extra)
        found, of_a_layer = by_captum(method, explained, targets)
        return found.sum(dim=1 if of_a_layer else 2)

    def _layer_for(
        self, tokens: Tokens, owners: np.ndarray, targets: Tensor
    ) -> tuple[nn.Module, Layout]:
        # Without the special tokens, a layer that feeds only the class token is passed over.
        in_words = self._tensor(owners != NO_WORD)[:, None]

        def layout(output: Tensor) -> Tensor | None:
            fits = output.ndim == 3 and output.shape[:2] == tokens.ids.shape
            return output.transpose(1, 2) * in_words if fits else None

        if self._layer is None:
            self._layer = find_layer(self.module, partial(self._support, tokens), layout, targets)
        return self._layer, layout

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=next(self.module.parameters()).device)


def merge_pieces(scores: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Token scores summed into their words. Special tokens and padding belong to none."""
    merged = np.zeros((len(scores), max(owners.max() + 1, 1)), dtype=np.float32)
    rows, places = np.nonzero(owners != NO_WORD)
    np.add.at(merged, (rows, owners[rows, places]), scores[rows, places])
    return merged


class WordNetwork(TextNetwork):
    """A model of whole words, numbered by the training rows' vocabulary."""

    def __init__(self, model: ModelSettings, classes: int, vocabulary: np.ndarray) -> None:
        self._numbers = {word: n for n, word in enumerate(vocabulary.tolist(), _SEPARATOR + 1)}
        build = model.factory or BUILT_IN[model.name]
        self._adopt(build(classes, len(vocabulary) + _SEPARATOR + 1), model)

    def _encode(self, inputs: np.ndarray) -> Tokens:
        ids, segments = np.zeros((2, len(inputs), inputs.shape[1] * (MAX_LENGTH + 1)), np.int64)
        longest = 1
        for row, texts in enumerate(inputs):
            start = 0
            for segment, text in enumerate(texts, start=1):
                if segment > 1:
                    ids[row, start] = _SEPARATOR
                    start += 1
                numbers = [self._numbers.get(word, _UNKNOWN) for word in words(text)[:MAX_LENGTH]]
                ids[row, start : start + len(numbers)] = numbers
                segments[row, start : start + len(numbers)] = segment
                start += len(numbers)
            longest = max(longest, start)
        return Tokens(self._tensor(ids[:, :longest]), (self._tensor(segments[:, :longest]),))

    def _forward(self, ids: Tensor, *others: Tensor) -> Tensor:
        return self.module(ids, *others)

    def _embedding(self) -> nn.Module:
        for layer in self.module.modules():
            if isinstance(layer, nn.Embedding) and layer.num_embeddings > len(self._numbers):
                return layer
        raise NoLayerError

    def _align(self, inputs: np.ndarray, tokens: Tokens) -> tuple[np.ndarray, Tensor]:
        present = tokens.others[0].cpu().numpy() > 0
        owners = np.where(present, np.arange(present.shape[1]), NO_WORD)
        return owners, torch.full_like(tokens.ids, _PADDING)


class HubNetwork(TextNetwork):
    """A Hugging Face model, with its own word pieces."""

    def __init__(self, model: ModelSettings, name: str, classes: int) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        from audit.learning.hub import load_classifier

        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token
        body = load_classifier(AutoModelForSequenceClassification, name, classes, model.pretrained)
        body.config.pad_token_id = self._padding = tokenizer.pad_token_id
        self._adopt(body, model)
        self._words = body.get_input_embeddings()
        self._tokenize = partial(
            tokenizer, padding=True, truncation=True, max_length=MAX_LENGTH, return_tensors="np"
        )
        self._arguments = [name for name in self._tokenize(["a"]) if name != "input_ids"]

    def _encode(self, inputs: np.ndarray) -> Tokens:
        encoded = self._tokenize(*inputs.T.tolist())
        others = tuple(self._tensor(encoded[name]) for name in self._arguments)
        return Tokens(self._tensor(encoded["input_ids"]), others)

    def _forward(self, ids: Tensor, *others: Tensor) -> Tensor:
        return self.module(ids, **dict(zip(self._arguments, others, strict=True))).logits

    def _embedding(self) -> nn.Module:
        return self._words

    def _align(self, inputs: np.ndarray, tokens: Tokens) -> tuple[np.ndarray, Tensor]:
        texts = inputs[:, 0].tolist()
        encoded = self._tokenize(
            texts, return_offsets_mapping=True, return_special_tokens_mask=True
        )
        special = encoded["special_tokens_mask"].astype(bool)
        owners = np.full(special.shape, NO_WORD)
        for row, text in enumerate(texts):
            starts, ends = encoded["offset_mapping"][row].T
            for word, (first, last) in enumerate(spans(text)[:MAX_LENGTH]):
                owners[row, (starts < last) & (ends > first) & ~special[row]] = word
        return owners, tokens.ids.masked_fill(self._tensor(~special), self._padding)
