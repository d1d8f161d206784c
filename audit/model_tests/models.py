"""The user's model behind one interface. It is a copy, and is only ever evaluated."""

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor, nn

from audit.data.task import Task, as_given, parts_of
from audit.errors import InputError
from audit.learning.devices import device, freeze
from audit.model_tests.choosers import LanguageModel, place_of, reads_images
from audit.model_tests.labels import Matching
from audit.model_tests.request import Origin, Request

_MAX_TOKENS = 512


class UserModel:
    def __init__(self, request: Request, task: Task, matching: Matching) -> None:
        assert request.origin
        self.task, self._matching, origin = task, matching, request.origin
        self.tokenizer: Any = None
        self.prepare: Callable[..., Any] | None = request.preprocess
        count = len(matching.order) or len(matching.classes)
        loaders: dict[str, Callable[..., Any]] = {
            "timm": self._timm,
            "huggingface": self._huggingface,
            "code": _own,
        }
        sees = bool(task.beside) and origin.library == "huggingface" and reads_images(origin.name)
        if task.has_options or sees:
            loaders["huggingface"] = lambda origin, _: LanguageModel(origin.name)
        self.function = loaders[origin.library](origin, count if request.weights else None)
        self.module = self.function if isinstance(self.function, nn.Module) else None
        if request.weights:
            _load(self.function, request.weights)
        if self.module is not None:
            freeze(self.module)
            self.prepare = self.prepare or (_plain_tensor if self.task.has_images else None)
        # A function is always shown the image. A Hugging Face model of text cannot be.
        self.sees = sees or (bool(task.beside) and origin.library == "code")
        named = getattr(getattr(self.module, "config", None), "id2label", None)
        own = origin.outputs or (named and [named[number] for number in sorted(named)])
        self._outputs = None if request.weights else own

    def answers(self, contents: Sequence[Any]) -> list[str]:
        samples = [self.sample_of(one) for one in contents]
        with torch.no_grad():
            if self.task.has_options:
                said = zip(self.function(samples), samples, strict=True)
                return [self._matching.classes[place_of(one, item[1])] for one, item in said]
            if self.prepare is None:
                return self._read(self.function(samples), len(samples))
            if not self.task.has_images:
                return self._read(self.forward(self.prepare(samples)), len(samples))
            answers: list[str] = []
            tensors = (torch.as_tensor(self.prepare(one)) for one in samples)
            for _, alike in itertools.groupby(tensors, key=lambda one: one.shape):
                batch = torch.stack(list(alike))
                answers += self._read(self.forward(batch), len(batch))
            return answers

    def answer_about(self, image: Image.Image | None, content: Any) -> str:
        """For a row of text with its image, with another, or with none."""
        sample, classes = self.sample_of(content), self._matching.classes
        texts = (sample,) if isinstance(sample, str) else sample
        with torch.no_grad():
            if isinstance(self.function, LanguageModel) and self.task.has_options:
                said: Any = self.function.scores([sample], image)[0]
            elif isinstance(self.function, LanguageModel):
                replies = [one[:1].upper() + one[1:] for one in classes]
                (scores,) = self.function.scores([("\n".join(texts), replies)], image)
                return classes[np.argmax(scores)]
            elif self.task.has_options:
                (said,) = self.function([(image, *texts)])
            else:
                rows = [(image, *texts)]
                output = self.forward(self.prepare(rows)) if self.prepare else self.function(rows)
                return self._read(output, 1)[0]
        return classes[place_of(said, sample[1])]

    def sample_of(self, content: Any) -> Any:
        if self.task.has_images:
            return Image.fromarray(content)
        if self.task.has_options:
            return "\n".join(parts_of(content[0])), parts_of(content[1])
        return as_given(self.task.fields, content)

    def forward(self, prepared: Any) -> Any:
        def moved(value: Any) -> Any:
            return value.to(device()) if isinstance(value, Tensor) and self.module else value

        if isinstance(prepared, Mapping):
            output = self.function(**{name: moved(one) for name, one in prepared.items()})
        else:
            output = self.function(*map(moved, prepared if type(prepared) is tuple else [prepared]))
        return getattr(output, "logits", output)

    def _read(self, output: Any, count: int) -> list[str]:
        output = getattr(output, "logits", output)
        if isinstance(output, Tensor):
            output = (output.float() if output.is_floating_point() else output).cpu().numpy()
        if len(output) != count:
            raise InputError(f"The model gave {len(output)} answers for {count} samples.")
        first = output[0]
        if isinstance(first, Mapping | str) or isinstance(np.ravel(first)[0], Mapping):
            return self._matching.of_names(map(_best, output))
        scores = np.asarray(output)
        if self._matching.cuts and scores.size == count:
            return self._matching.of_names(map(str, scores.ravel()))
        if scores.ndim == 1 and scores.dtype.kind in "iub":
            return self._matching.of_names(map(str, scores))
        if scores.ndim != 2 or scores.shape[1] < 2 or not np.isfinite(scores).all():
            raise InputError(
                f"The model gave an array of shape {scores.shape} that starts {scores.ravel()[:3]}."
                " Return a label for each sample, or a finite score for each class."
            )
        return self._matching.of_scores(scores, self._outputs)

    def _timm(self, origin: Origin, classes: int | None) -> nn.Module:
        import timm

        options = {} if classes is None else {"num_classes": classes}
        module = timm.create_model(origin.name, pretrained=classes is None, **options)
        recipe = timm.data.resolve_model_data_config(module)
        self.prepare = self.prepare or timm.data.create_transform(**recipe)
        return module

    def _huggingface(self, origin: Origin, classes: int | None) -> nn.Module:
        import transformers

        from audit.learning.hub import load_classifier, load_model

        safe = {"trust_remote_code": False}
        if self.task.has_images:
            processor = transformers.AutoImageProcessor.from_pretrained(origin.name, **safe)
            self.prepare = lambda image: processor(image, return_tensors="pt")["pixel_values"][0]
            kind = transformers.AutoModelForImageClassification
        else:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(origin.name, **safe)
            self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
            self.prepare, kind = self.tokenize, transformers.AutoModelForSequenceClassification
        if classes is None:
            module, loaded = load_model(kind, origin.name, output_loading_info=True)
            if missing := sorted(loaded["missing_keys"]):
                raise InputError(
                    f"{origin.name} is no trained classifier: it lacks {missing[0]!r}. Give a "
                    "fine-tuned model."
                )
        else:
            module = load_classifier(kind, origin.name, classes, pretrained=False)
        if self.tokenizer is not None and module.config.pad_token_id is None:
            module.config.pad_token_id = self.tokenizer.pad_token_id
        return module

    def tokenize(self, samples: list[Any], **options: Any) -> Any:
        rows = [[one] if isinstance(one, str) else list(one) for one in samples]
        contexts = len(self.task.fields[0].columns) if self.task.has_context else 0
        sides = [slice(contexts), slice(contexts, None)][0 if contexts else 1 :]
        sentences = [["\n".join(row[side]) for row in rows] for side in sides]
        return self.tokenizer(
            *sentences,
            padding=True,
            truncation=True,
            max_length=min(self.tokenizer.model_max_length, _MAX_TOKENS),
            return_tensors="pt",
            **options,
        )


def _own(origin: Origin, classes: int | None) -> Any:
    """A model, a function of no arguments that loads one, or for weights a factory."""
    assert origin.code
    given = origin.code.function
    if isinstance(given, nn.Module):
        return given
    if not inspect.signature(given).parameters:
        return given()
    return given if classes is None else given(classes)


def _load(module: Any, weights: str) -> None:
    try:
        safetensors.torch.load_model(module, weights, strict=True)
    except (RuntimeError, AttributeError) as error:
        raise InputError(
            f"{weights} does not fit the model ({' '.join(str(error).split())[:300]}). Give the "
            "architecture that it was saved from, and --labels for each of its outputs."
        ) from error


def _plain_tensor(image: Image.Image) -> Tensor:
    return torch.tensor(np.asarray(image)).permute(2, 0, 1) / 255


def _best(answer: Any) -> str:
    """Of a name, of scores by name, or of what a transformers pipeline returns."""
    if isinstance(answer, str):
        return answer
    if not isinstance(answer, Mapping):
        return _best(max(answer, key=lambda one: one["score"]))
    if isinstance(answer.get("label"), str):
        return answer["label"]
    return str(max(answer, key=lambda name: answer[name]))
