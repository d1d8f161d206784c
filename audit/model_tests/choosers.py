"""Models that pick one of an item's options."""

import inspect
import itertools
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from audit.errors import InputError, some_of
from audit.learning.devices import device

Item = tuple[str, list[str]]  # a question and its options

_MAX_TOKENS, _SCORES_KEPT = 2048, 4096
_CAUSAL = ("ForCausalLM", "LMHeadModel")


class _Tokens(NamedTuple):
    prompt: str
    asked: list[int]
    said: list[list[int]]  # each option's

    @property
    def length(self) -> int:
        return len(self.asked) + max(map(len, self.said))


def _padded(rows: Sequence[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
    """The ids, and their mask."""
    gaps = [[0] * (max(map(len, rows)) - len(one)) for one in rows]
    ids = [one + gap for one, gap in zip(rows, gaps, strict=True)]
    mask = [[1] * len(one) + gap for one, gap in zip(rows, gaps, strict=True)]
    return torch.tensor(ids, device=device()), torch.tensor(mask, device=device())


def reads_images(name: str) -> bool:
    """Whether it is a vision-language model."""
    from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoConfig

    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    return type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING


class LanguageModel:
    """It scores each option by its log-likelihood after the question, for each character.

    A chat model is asked in its template, and the option is its reply.
    """

    def __init__(self, name: str) -> None:
        import transformers

        from audit.learning.hub import load_frozen

        safe, self.sees = {"trust_remote_code": False}, reads_images(name)
        config = transformers.AutoConfig.from_pretrained(name, **safe)
        if not (self.sees or any(one.endswith(_CAUSAL) for one in config.architectures or ())):
            raise InputError(
                f"{name} is no causal language model. To test another model on items, give a "
                "function that scores the options, or a file of predictions."
            )
        self._tokenizer = self._prompter = transformers.AutoTokenizer.from_pretrained(name, **safe)
        kind: Any = transformers.AutoModelForCausalLM
        if self.sees:
            self._prompter = transformers.AutoProcessor.from_pretrained(name, **safe)
            kind = transformers.AutoModelForImageTextToText
        # In half precision, rounding alone changes the pick among options of like likelihood.
        self._model = load_frozen(kind, name, torch.float32)
        limit = getattr(config.get_text_config(), "max_position_embeddings", _MAX_TOKENS)
        self._limit = min(limit, _MAX_TOKENS)
        takes = inspect.signature(self._model.forward).parameters  # transformers is renaming it
        self._state = "cache" if "cache" in takes else "past_key_values"
        self._scores: dict[tuple[str, str], float] = {}

    def __call__(self, items: Sequence[Item]) -> list[list[float]]:
        """Most edits leave some options as they were, so recent scores are kept."""
        if len(self._scores) > _SCORES_KEPT:
            self._scores.clear()
        new: dict[str, dict[str, None]] = {}
        for question, options in items:
            own = new.setdefault(question, {})
            own |= {one: None for one in options if (question, one) not in self._scores}
        asked = [(question, list(own)) for question, own in new.items() if own]
        for (question, texts), scores in zip(asked, self.scores(asked), strict=True):
            self._scores.update(zip([(question, one) for one in texts], scores, strict=True))
        return [[self._scores[question, one] for one in options] for question, options in items]

    def scores(self, items: Sequence[Item], image: Image.Image | None = None) -> list[list[float]]:
        """An `image` goes with one item."""
        batches, places, rows = list[list[_Tokens]](), 0, 0
        for one in (self._tokens(*item, image) for item in items):
            places, rows = max(places, one.length), rows + len(one.said)
            if not batches or places * rows > _MAX_TOKENS:
                batches.append([])
                places, rows = one.length, len(one.said)
            batches[-1].append(one)
        scores = (score for batch in batches for score in self._likelihoods(batch, image))
        return [list(itertools.islice(scores, len(options))) for _, options in items]

    def _tokens(self, question: str, options: list[str], image: Image.Image | None) -> _Tokens:
        prompt, replies = self._worded(question, options, image is not None)
        asked, *said = self._tokenizer([prompt, *replies], add_special_tokens=False)["input_ids"]
        said = [one[: self._limit - 1 - min(len(asked), self._limit // 4)] for one in said]
        first = self._tokenizer.bos_token_id
        start = [self._tokenizer.eos_token_id if first is None else first]
        asked = asked[max(map(len, said)) + 1 - self._limit :]
        return _Tokens(prompt, asked if self._prompter.chat_template else start + asked, said)

    def _likelihoods(self, batch: list[_Tokens], image: Image.Image | None) -> Iterator[float]:
        """Each question is read once, and its options go on from the model's state after it."""
        if image is None:
            ids, mask = (one.flip(1) for one in _padded([one.asked[::-1] for one in batch]))
            places = (mask.cumsum(dim=1) - 1).clamp(min=0)
            given = {"input_ids": ids, "attention_mask": mask, "position_ids": places}
        else:
            given = self._prompter(text=batch[0].prompt, images=[image], return_tensors="pt")
            given = {name: one.to(device()) for name, one in given.items()}
        before = self._model(**given, use_cache=True, logits_to_keep=1)
        owners = [at for at, one in enumerate(batch) for _ in one.said]
        said, chosen = [one for own in batch for one in own.said], torch.tensor(owners).to(device())
        (ids, own), mask = _padded(said), given["attention_mask"][chosen]
        (state := before[self._state]).batch_select_indices(chosen)
        going_on = {self._state: state, "attention_mask": torch.cat([mask, own], 1)}
        if image is None:  # with one, some models count places their own way
            going_on["position_ids"] = mask.sum(dim=1, keepdim=True) + own.cumsum(dim=1) - 1
        after = self._model(input_ids=ids, **going_on).logits
        for one, owner, tokens, logits in zip(said, owners, ids, after, strict=True):
            logits = torch.cat([before.logits[owner, -1:], logits[: len(one) - 1]])
            loss = torch.nn.functional.cross_entropy(logits, tokens[: len(one)], reduction="sum")
            yield -loss.item() / len(self._tokenizer.decode(one))

    def _worded(self, question: str, options: Sequence[str], shown: bool) -> tuple[str, list[str]]:
        if not self._prompter.chat_template:
            return question, [f" {one.strip()}" for one in options]

        def turn(role: str, text: str, images: int = 0) -> dict[str, Any]:
            parts = [{"type": "image"}] * images + [{"type": "text", "text": text}]
            return {"role": role, "content": parts if self.sees else text}

        asking, worded = turn("user", question, shown), self._prompter.apply_chat_template
        prompt = worded([asking], tokenize=False, add_generation_prompt=True)
        whole = worded([asking, turn("assistant", "?")], tokenize=False)
        space = " " * whole[len(prompt) :].startswith(" ")  # as the template begins a reply
        return prompt, [space + one.strip() or " " for one in options]


def place_of(answer: Any, options: list[str]) -> int:
    """From a place that counts from 0, an option's text, its letter, or a score for each."""
    if isinstance(answer, str):
        for names in ([one.strip() for one in options], list(ascii_uppercase[: len(options)])):
            if answer.strip() in names:
                return names.index(answer.strip())
    else:
        values = np.asarray(answer.float().cpu() if torch.is_tensor(answer) else answer, float)
        if values.ndim == 0 and values.item() in range(len(options)):
            return int(values)
        if values.shape == (len(options),) and not np.isnan(values).any():
            return int(values.argmax())
    raise InputError(
        f"The model answers {some_of([str(answer)])} to an item of {len(options)} options. Return "
        "the option's place from 0, its letter or its text, or a score for each option."
    )
