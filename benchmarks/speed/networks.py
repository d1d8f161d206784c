"""Training and attribution. Nothing here imports Ray, so it runs on a bare GPU machine."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from audit.data.splits import Role
from audit.data.task import PAIRS
from audit.images.modality import Images
from audit.learning.attribution import centred
from audit.learning.batches import by_length
from audit.learning.devices import batch_size, device, half_type
from audit.learning.training import load_weights, train
from audit.learning.trials import Trial
from audit.settings import ModelSettings
from audit.stats.scoring import balanced_accuracy
from audit.text.modality import Texts
from audit.text.network import merge_pieces
from benchmarks.speed.inputs import prepared, sentence_pairs
from benchmarks.speed.timing import Row, medians, require

_RATE, _TEXT_ROWS, _ATTRIBUTED = 5e-4, 12_000, 200


def hirescam(data: Path | None, work: Path) -> Iterator[Row]:
    from pytorch_grad_cam import HiResCAM

    torch.set_num_threads(1)
    images, count = Images(224), 64 if device().type == "cuda" else 8
    model = images.complete(ModelSettings(name="ResNet-50"))
    pixels = np.random.default_rng(0).integers(256, size=(count, 28, 28, 3), dtype=np.uint8)
    pixels, targets = pixels.repeat(8, 1).repeat(8, 2), np.arange(count)
    ours, theirs = (images.network(model, 1000, pixels[0]) for _ in range(2))
    ours.module.to(device()).eval().requires_grad_(False)
    peer = HiResCAM(theirs.module.to(device()).eval(), [theirs.module.body.layer3])
    wanted = [lambda logits, n=n: logits[n] - logits.mean() for n in targets]
    tensor = torch.tensor(pixels, device=device()).permute(0, 3, 1, 2) / 255
    rivals = [
        partial(ours.attribute, pixels, targets, "hirescam"),
        partial(peer, tensor, wanted),
        torch.no_grad()(lambda: ours.logits(pixels).cpu()),
    ]
    medians(*rivals, repeats=1)
    (own, other, forward), (found, expected, _) = medians(*rivals)
    # The peer clips its map before it enlarges it, so the two differ near zero.
    agreement = min(
        np.corrcoef(a.clip(0), b.ravel())[0, 1] for a, b in zip(found, expected, strict=True)
    )
    yield Row(
        "HiResCAM, ResNet-50, third stage",
        f"{count / own:.1f} images/s",
        f"pytorch-grad-cam: {count / other:.1f}/s; a forward pass: {count / forward:.1f}/s",
        f"{other / own:.1f}x",
        "3x",
        require(agreement > 0.9, f"maps correlate at {agreement:.2f} or more"),
    )


def text(data: Path | None, work: Path) -> Iterator[Row]:
    torch.set_num_threads(1)
    inputs, labels = (one[:_TEXT_ROWS] for one in sentence_pairs(data))
    rows = [
        {"premise": first, "hypothesis": second, "label": label}
        for (first, second), label in zip(inputs, labels.tolist(), strict=True)
    ]
    texts = Texts(PAIRS.fields)
    samples, model = prepared(rows, work / "pairs"), texts.complete(ModelSettings(name="bert"))
    trial, fitted = Trial(model, "whole", _RATE, 1, 0), len(samples.rows(Role.FIT))
    texts.network(model, 3, np.empty(0))  # imports and downloads
    (own, other), ((outcome, _), accuracy) = medians(
        partial(train, trial, texts, samples, np.empty(0)),
        partial(_with_trainer, model.huggingface, texts, samples),
    )
    score = outcome.held_out.overall
    yield Row(
        "Text fine-tuning",
        f"{fitted / own:,.0f} rows/s",
        f"transformers' Trainer: {fitted / other:,.0f}/s",
        f"{other / own:.1f}x",
        "1.5x",
        require(
            accuracy <= score.interval[1] + 0.02,
            f"accuracy {score.accuracy:.1%} and {accuracy:.1%}",
        ),
    )
    _, weights = train(Trial(model, "examined", _RATE, 2, 0), texts, samples, np.empty(0))
    network = texts.network(model, 3, np.empty(0))
    load_weights(network, weights)
    network.module.requires_grad_(False)
    held_out = samples.rows(Role.HELD_OUT)[:_ATTRIBUTED]
    yield _integrated_gradients(
        network, texts, texts.inputs(samples.take(held_out, ["hypothesis"]))
    )


def _with_trainer(name: str, texts: Texts, samples) -> float:
    """The same rows, batch size and schedule, and as much scoring."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    def encoded(role: Role) -> list[dict]:
        rows = samples.rows(role)
        tokens = tokenizer(
            *texts.inputs(samples.take(rows, texts.sentences)).T.tolist(),
            truncation=True,
            max_length=128,
        )
        return [
            {key: tokens[key][n] for key in tokens} | {"labels": int(label)}
            for n, label in enumerate(samples.labels[rows])
        ]

    transformers.set_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            num_train_epochs=1,
            learning_rate=_RATE,
            warmup_steps=0.05,
            per_device_train_batch_size=64,
            per_device_eval_batch_size=128,
            bf16=half_type() == torch.bfloat16,
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
            report_to="none",
        )
        trainer = transformers.Trainer(
            transformers.AutoModelForSequenceClassification.from_pretrained(name, num_labels=3),
            arguments,
            transformers.DataCollatorWithPadding(tokenizer),
            encoded(Role.FIT),
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
        trainer.predict(encoded(Role.CHOOSE))
        found = trainer.predict(encoded(Role.HELD_OUT))
    return balanced_accuracy(found.label_ids, found.predictions.argmax(axis=1))


def _integrated_gradients(network, texts: Texts, inputs: np.ndarray) -> Row:
    from captum.attr import LayerIntegratedGradients

    with torch.no_grad():
        targets = network.logits(inputs).argmax(dim=1).cpu().numpy()

    def ours() -> tuple[np.ndarray, np.ndarray]:
        scores, errors = np.zeros((len(inputs), 128)), np.zeros(len(inputs))
        for batch in by_length(texts, inputs, batch_size(32)):
            found, errors[batch] = network.integrated_gradients(inputs[batch], targets[batch])
            scores[batch, : found.shape[1]] = found
        return scores, errors

    def captum() -> np.ndarray:
        method = LayerIntegratedGradients(
            lambda *one: centred(network._forward(*one)), network._embedding()
        )
        scores = np.zeros((len(inputs), 128))
        for row, target in enumerate(targets.tolist()):
            tokens = network._encode(inputs[row : row + 1])
            owners, blank = network._align(inputs[row : row + 1], tokens)
            found = method.attribute(tokens.ids, blank, target, tokens.others, n_steps=50)
            (merged,) = merge_pieces(found.sum(dim=2).detach().cpu().numpy(), owners)
            scores[row, : len(merged)] = merged
        return scores

    (own, other), ((found, errors), expected) = medians(ours, captum)
    differences = np.abs(found - expected).sum(axis=1) / np.abs(expected).sum(axis=1)
    told = (
        f"scores differ by {np.median(differences):.1%} (median), {differences.max():.1%} at most; "
        f"worst completeness error {errors.max():.2%}"
    )
    return Row(
        "Integrated Gradients, text",
        f"{len(inputs) / own:.0f} rows/s",
        f"Captum, a row at a time, 50 steps: {len(inputs) / other:.1f}/s",
        f"{other / own:.1f}x",
        "8x, error under 1%",
        require(np.median(differences) < 0.02, told),
    )


def flat_memory(data: Path | None, work: Path) -> Iterator[Row]:
    # In this process, growth could hide in the memory that other parts have freed.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield pool.submit(_memory_of_attributions).result()


def _memory_of_attributions() -> Row:
    import psutil

    torch.set_num_threads(1)
    images, random, held = Images(16), np.random.default_rng(0), []
    network = images.network(
        images.complete(ModelSettings(name="cnn")), 3, np.zeros((16, 16, 3), np.uint8)
    )
    network.module.to(device()).eval().requires_grad_(False)
    for turn in range(1000):
        method = "hirescam" if turn % 10 else "integrated_gradients"
        network.attribute(
            random.integers(256, size=(50, 16, 16, 3), dtype=np.uint8), np.arange(50) % 3, method
        )
        held.append(psutil.Process().memory_info().rss / 1e6)
    early, late = max(held[:100]), max(held)
    return Row(
        "Memory over 50,000 attributions",
        f"{late:,.0f} MB",
        f"Over the first 5,000: {early:,.0f} MB",
        f"{late / early:.2f}",
        "flat",
        "",
    )
