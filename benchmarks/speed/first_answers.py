"""Probes audits from the shell beside the least that they could take, and the encoder's stage."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image

from audit.checks.photos.encoding import WHOLE, photos_of
from audit.data.samples import from_vectors
from audit.data.sources import open_source
from audit.engine import on_ray
from audit.images.patches import SIDE, unit
from audit.pipeline.ingest import ingest
from audit.runs.budget import Budget
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location
from benchmarks.speed.audits import fresh, from_the_shell
from benchmarks.speed.inputs import sentence_pairs, write_photos
from benchmarks.speed.timing import Row, medians, require

_BARE_RAY = "from audit.engine.session import ray_session\nwith ray_session(): pass"
_CORES = len(os.sched_getaffinity(0))
_ENCODER, _PHOTOS, _BATCH = Settings().photos.encoder, 400, 8


def few_pairs(data: Path | None, work: Path) -> Iterator[Row]:
    inputs, labels = (one[:600].tolist() for one in sentence_pairs(data))
    rows = [
        {"premise": first, "hypothesis": second, "label": label}
        for (first, second), label in zip(inputs, labels, strict=True)
    ]
    (source := work / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    probes = partial(from_the_shell, source, work, "probes")
    bare = partial(subprocess.run, [sys.executable, "-c", _BARE_RAY], check=True)
    (*times, least), (first, second, _) = medians(
        probes, partial(probes, "", "--address", "local"), bare
    )
    for name, seconds in zip(("", ", on Ray"), times, strict=True):
        yield Row(
            f"Probes audit of 600 pairs{name}",
            f"{seconds:.1f} s",
            f"Starting and stopping Ray: {least:.1f} s",
            f"{seconds / least:.1f}x",
            "at most 1.5x",
            require(first.findings == second.findings, "the same findings"),
        )


def large_files(data: Path | None, work: Path) -> Iterator[Row]:
    folder = write_photos(work / "photos", data, 1000, 1024, "png")
    files = sorted(folder.glob("*/*"))
    with ProcessPoolExecutor(_CORES, get_context("spawn")) as pool:
        list(pool.map(_decoded_size, files[: 4 * _CORES]))
        (own, least), (report, sizes) = medians(
            partial(from_the_shell, folder, work, "probes"),
            lambda: list(pool.map(_decoded_size, files, chunksize=10)),
        )
    yield Row(
        "Probes audit of 1,000 PNG files of 1,024 pixels",
        f"{own:.0f} s",
        f"Decoding them: {least:.1f} s",
        f"{own / least:.1f}x",
        "at most 6x",
        require(report.to_dict()["dataset"]["rows"] == len(sizes), "every file read"),
    )


def _decoded_size(file: Path) -> tuple[int, int]:
    return Image.open(file).convert("RGB").size


def encoder(data: Path | None, work: Path) -> Iterator[Row]:
    """All three are warm. Ours reads the files for every other view too, except that of copies."""
    folder = write_photos(work / "photos", data, _PHOTOS, SIDE, "jpg")
    files, settings = sorted(folder.glob("*/*")), Settings(suite="probes", copies={"seek": False})
    source, quiet = open_source(folder, None, None, settings.data), Progress(False)

    def ours() -> np.ndarray:
        run = RunFolder(Location.parse(fresh(work / "run")))
        encoded = photos_of(ingest(source, run, settings, executor, Budget())).run.samples
        rows = np.argsort(encoded.ids(np.arange(_PHOTOS)))
        return from_vectors(encoded.take(rows, [WHOLE])[0])

    with (
        ProcessPoolExecutor(_CORES, get_context("spawn")) as each_core,
        ProcessPoolExecutor(1, get_context("spawn")) as alone,
        on_ray(None, settings, quiet) as executor,
    ):
        ours()
        list(each_core.map(_forward, range(2 * _CORES)))
        alone.submit(_by_the_pipeline, files[:2]).result()
        (own, bare, piped), (found, _, expected) = medians(
            ours,
            lambda: list(each_core.map(_forward, range(_PHOTOS // _BATCH))),
            lambda: alone.submit(_by_the_pipeline, files).result(),
        )
    # The pipeline crops an eighth off each image.
    agreement = np.median((unit(found) * unit(expected)).sum(axis=1))
    for peer, seconds, goal in (
        ("Bare forward passes", bare, "0.85"),
        ("transformers' pipeline", piped, "2.5"),
    ):
        yield Row(
            "Encoding photos, from files to stored features",
            f"{_PHOTOS / own:.1f}/s",
            f"{peer}: {_PHOTOS / seconds:.1f}/s",
            f"{seconds / own:.2f}",
            goal,
            require(agreement > 0.9, f"vectors agree at {agreement:.2f} (median cosine)"),
        )


@cache
def _bare_model():
    import torch
    from transformers import AutoModel

    from audit.learning.devices import fastest_type, hold_gpu

    torch.set_num_threads(1)
    hold_gpu(0)
    return AutoModel.from_pretrained(_ENCODER, dtype=fastest_type()).eval()


def _forward(_: int) -> None:
    import torch

    model = _bare_model()
    with torch.inference_mode():
        model(torch.ones(_BATCH, 3, SIDE, SIDE, dtype=model.dtype))


@cache
def _pipeline():
    import torch
    from transformers import pipeline

    torch.set_num_threads(_CORES)
    return pipeline("image-feature-extraction", _ENCODER, device="cpu")


def _by_the_pipeline(files: list[Path]) -> np.ndarray:
    return np.array([_pipeline()(str(one))[0][0] for one in files])
