"""The GPU path beside bare tuned loops, and beside the CPUs.

Without a GPU the same code runs briefly on the CPU, which only shows that it runs.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch

from audit.data.samples import Samples
from audit.images.encoder import Encoder
from audit.images.modality import Images
from audit.images.patches import SIDE, unit
from audit.learning.attribution import centred
from audit.learning.devices import device, fastest_type, hold_gpu, mixed_precision
from audit.learning.training import train
from audit.learning.trials import Trial
from audit.settings import ModelSettings, Settings
from audit.topology.dataset import Topology, best_ranks, deal, shard
from benchmarks.speed.inputs import prepared, write_photos
from benchmarks.speed.timing import Row, medians, require

_ON_GPU = device().type == "cuda"
_WHERE = torch.cuda.get_device_name() if _ON_GPU else "no GPU"


def _level_0(work: Path, keep: int) -> Path:
    topology = Topology(level=0, candidates=100 * keep, keep=keep)
    ranks = [np.arange(keep), *(best_ranks(topology, n, 0, topology.candidates) for n in (1, 2))]
    (folder := work / "level").mkdir(exist_ok=True)
    for split, rows in deal(topology, ranks).items():
        pq.write_table(shard(topology, split, rows), folder / f"{split}.parquet")
    return folder


def _finished(work: Callable[[], object]) -> Callable[[], object]:
    def waiting() -> object:
        result = work()
        if _ON_GPU:
            torch.cuda.synchronize()
        return result

    return waiting


def _warm_medians(*rivals: Callable[[], object]) -> tuple[list[float], list]:
    medians(*map(_finished, rivals), repeats=1)
    return medians(*map(_finished, rivals))


def training(data: Path | None, work: Path) -> Iterator[Row]:
    """Ours includes its validation after each epoch."""
    samples, images = (
        prepared(_level_0(work, 3000 if _ON_GPU else 30), work / "samples"),
        Images(29),
    )
    profile = images.profile(samples)
    for name, epochs, goal in (("cnn", 12, ""), ("ResNet-50", 2, "0.8")):
        model = images.complete(ModelSettings(name=name, pretrained=False))
        trial = Trial(model, "examined", 0.003, epochs if _ON_GPU else 1, 0)
        outcome, _ = train(trial, images, samples, profile)
        bare = _bare_training(images.network(model, 3, profile).module, samples)
        yield Row(
            f"Training {name}, {_WHERE}",
            f"{1 / outcome.row_seconds:,.0f} images/s",
            f"A bare loop: {bare:,.0f}/s",
            f"{1 / outcome.row_seconds / bare:.2f}",
            goal,
            require(not outcome.failure, f"{outcome.accuracy:.1%} right"),
        )


def _bare_training(module: torch.nn.Module, samples: Samples) -> float:
    """Images a second: one batch that stays on the device, in mixed precision, channels last."""
    size, steps = (64, 100) if _ON_GPU else (4, 2)
    module = module.to(device()).train()
    pixels = torch.rand(size, 29, 29, 3, device=device()).permute(0, 3, 1, 2)
    labels = torch.tensor(samples.labels[:size], dtype=torch.long, device=device())
    optimizer = torch.optim.SGD(module.parameters(), 0.003, momentum=0.9, fused=True)

    def loop() -> None:
        for _ in range(steps):
            optimizer.zero_grad()
            with mixed_precision():
                loss = torch.nn.functional.cross_entropy(module(pixels), labels)
            loss.backward()
            optimizer.step()

    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        return size * steps / _warm_medians(loop)[0][0]


def encoding(data: Path | None, work: Path) -> Iterator[Row]:
    from PIL import Image
    from transformers import AutoModel

    name, count = Settings().photos.encoder, 1000 if _ON_GPU else 10
    files = sorted(write_photos(work / "photos", data, count, SIDE, "jpg").glob("*/*"))
    pixels, ours = np.array([Image.open(one) for one in files]), Encoder(name)
    model = AutoModel.from_pretrained(name, dtype=fastest_type()).to(device()).eval()
    batches = torch.ones(count, 3, SIDE, SIDE, dtype=fastest_type(), device=device()).split(128)
    bare = torch.inference_mode()(lambda: [model(one).pooler_output for one in batches])
    (own, least), (found, _) = _warm_medians(partial(ours, pixels), bare)
    hold_gpu(0)
    expected = Encoder(name)(pixels[:10]).whole
    hold_gpu(1)
    agreement = (unit(found.whole[:10]) * unit(expected)).sum(axis=1).min()
    yield Row(
        f"Encoding photos, {_WHERE}",
        f"{count / own:,.0f}/s",
        f"Bare forward passes: {count / least:,.0f}/s",
        f"{least / own:.2f}",
        "",
        require(agreement > 0.99, f"a cosine of {agreement:.3f} or more with the CPU's vectors"),
    )


def attribution(data: Path | None, work: Path) -> Iterator[Row]:
    """Ours takes 16 points of the path, so the bare loop passes each image as often."""
    images, count = Images(64), 2048 if _ON_GPU else 32
    pixels = np.random.default_rng(0).integers(256, size=(count, 64, 64, 3), dtype=np.uint8)
    model, targets = images.complete(ModelSettings(name="cnn")), np.arange(count) % 3

    def network():
        torch.manual_seed(0)
        made = images.network(model, 3, pixels[0] * 0)
        made.module.to(device()).eval().requires_grad_(False)
        return made

    ours = network()
    batches = (torch.tensor(pixels, device=device()).permute(0, 3, 1, 2) / 255).split(2048)

    def bare() -> None:
        for batch in (one.requires_grad_() for one in map(torch.clone, batches * 16)):
            torch.autograd.grad(centred(ours.module(batch))[:, 0].sum(), batch)

    attribute = partial(ours.attribute, pixels, targets, "integrated_gradients")
    (own, least), (found, _) = _warm_medians(attribute, bare)
    hold_gpu(0)
    expected = network().attribute(pixels[:32], targets[:32], "integrated_gradients")
    hold_gpu(1)
    agreement = np.corrcoef(found[:32].ravel(), expected.ravel())[0, 1]
    yield Row(
        f"Integrated Gradients, {_WHERE}",
        f"{count / own:,.0f} images/s",
        f"Bare passes, forward and back: {count / least:,.0f}/s",
        f"{least / own:.2f}",
        "",
        require(agreement > 0.99, f"maps correlate with the CPU's at {agreement:.3f}"),
    )


def statuses(data: Path | None, work: Path) -> Iterator[Row]:
    from benchmarks.speed.audits import from_the_shell

    if not _ON_GPU:
        print("statuses needs a GPU, so it was not run.", file=sys.stderr)
        return
    source = (
        data / "potato_leaves" if data else write_photos(work / "photos", None, 600, 256, "jpg")
    )
    default = partial(from_the_shell, source, work, "small")
    (own, other), reports = medians(default, partial(default, "resources.gpus = 0"), repeats=1)
    first, second = ({one.id: one.status for one in report.findings} for report in reports)
    require(reports[0].to_dict()["device"] == _WHERE, "that the audit used the GPU")
    differing = sorted(one for one in first | second if first.get(one) != second.get(one))
    yield Row(
        f"The default audit of {source.name}, {_WHERE}",
        f"{own:.0f} s",
        f"On the CPUs alone: {other:.0f} s",
        f"{other / own:.1f}x",
        "3x",
        require(not differing, "the same statuses" + "".join(f", of {n} too" for n in differing)),
    )


def paper(data: Path | None, work: Path) -> Iterator[Row]:
    """The paper suite on level 0, from random weights, through its hull. It takes hours."""
    from benchmarks.speed.audits import from_the_shell

    if not _ON_GPU:
        print("paper needs a GPU, so it was not run.", file=sys.stderr)
        return
    started, source = time.perf_counter(), _level_0(work, 10_000)
    report = from_the_shell(source, work, "paper", "search.pretrained = false")
    hull = require(bool(report.hull_ids), f"a hull of {len(report.hull_ids)} rows")
    yield Row(
        f"The paper suite, {_WHERE}", f"{time.perf_counter() - started:.0f} s", "", "", "", hull
    )
