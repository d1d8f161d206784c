"""Models that pick one of an item's options."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np
import torch
from PIL import Image

from audit.errors import InputError, some_of
from audit.learning.devices import device

Item = tuple[str, list[str]]  # a question and its options

_MAX_TOKENS, _SCORES_KEPT = 2048, 4096
_CAUSAL = ("ForCausalLM", "LMHeadModel")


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
        self._scores: dict[tuple[str, str], float] = {}

    def __call__(self, items: Sequence[Item]) -> list[list[float]]:
        """Most edits leave some options as they were, so recent scores are kept."""
        if len(self._scores) > _SCORES_KEPT:
            self._scores.clear()
        new: dict[str, dict[str, None]] = {}
        for question, options in items:
            own = new.setdefault(question, {})
            own |= {one: None for one in options if (question, one) not in self._scores}
        for question, own in new.items():
            scores = self.scores(question, list(own)) if own else []
            self._scores |= {(question, one): score for one, score in zip(own, scores, strict=True)}
        return [[self._scores[question, one] for one in options] for question, options in items]

    def scores(
        self, question: str, options: Sequence[str], image: Image.Image | None = None
    ) -> list[float]:
        """The question is read once, and all the options together after it."""
        prompt, replies = self._worded(question, options, image is not None)
        asked, *said = self._tokenizer([prompt, *replies], add_special_tokens=False)["input_ids"]
        said = [one[: self._limit - 1 - min(len(asked), self._limit // 4)] for one in said]
        longest = max(map(len, said))
        if image is not None:
            given = self._prompter(text=prompt, images=[image], return_tensors="pt").to(device())
        else:
            first = self._tokenizer.bos_token_id
            first = self._tokenizer.eos_token_id if first is None else first
            ids = [first] * (not self._prompter.chat_template) + asked[longest + 1 - self._limit :]
            given = {"input_ids": torch.tensor([ids], device=device())}
        before = self._model(**given, use_cache=True, logits_to_keep=1)
        before.past_key_values.batch_repeat_interleave(len(said))
        # Padding comes last, where no token of an option can see it.
        padded = torch.tensor([one + [0] * (longest - len(one)) for one in said], device=device())
        after = self._model(input_ids=padded, past_key_values=before.past_key_values).logits
        scores = []
        for one, tokens, logits in zip(said, padded, after, strict=True):
            logits = torch.cat([before.logits[0, -1:], logits[: len(one) - 1]])
            loss = torch.nn.functional.cross_entropy(logits, tokens[: len(one)], reduction="sum")
            scores.append(-loss.item() / len(self._tokenizer.decode(one)))
        return scores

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
