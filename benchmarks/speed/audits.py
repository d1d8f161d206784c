"""Stages on Ray: the image views, the suite's search, and a whole small audit."""

import io
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import audit
from audit.data.sources import open_source
from audit.engine import tuning
from audit.engine.executor import RayExecutor
from audit.engine.session import ray_session
from audit.images.suites import SMALL
from audit.pipeline.auditing import audit_source
from audit.pipeline.ingest import ingest
from audit.pipeline.planning import plan
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import Settings
from audit.storage import Location
from benchmarks.speed.inputs import write_images
from benchmarks.speed.timing import REPEATS, Row, medians, require

_SMALL_ROWS = 2_000


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def from_the_shell(
    source: Path, work: Path, suite: str, config: str = "", *more: str
) -> audit.Report:
    (work / "a.toml").write_text(config)
    flags = ["--out", fresh(work / "run"), "--suite", suite, "--config", work / "a.toml", *more]
    with open(work / "log", "w") as log:
        command = [sys.executable, "-m", "audit", "run", source, *flags]
        subprocess.run(command, check=True, stdout=log, stderr=log)
    return audit.load_report(work / "run")


def views(data: Path | None, work: Path) -> Iterator[Row]:
    # Half of the classes are dark, so that both tools have something to find.
    folder = write_images(work / "images", data, 10_000, dark=5)

    def ours() -> audit.Report:
        return audit.run(folder, fresh(work / "run"), suite="probes", progress=False)

    # Datalab forks, and forks of a process that runs Ray can hang, so it gets its own first.
    with ProcessPoolExecutor(1, get_context("fork")) as pool:

        def datalab() -> int:
            return pool.submit(_dark_by_datalab, folder).result()

        datalab()
        with ray_session():
            (cold,), _ = medians(ours, repeats=1)
            (warm, other), (report, dark) = medians(ours, datalab)
    status = report.findings_frame()["status"]["brightness"]
    read = require(report.to_dict()["dataset"]["rows"] == 10_000, "every file read")
    seen = require(dark > 1000, f"Datalab calls {dark:,} dark")
    yield Row(
        "Image views on 10,000 files",
        f"{warm:.0f} s ({cold:.0f} s with fresh workers)",
        f"cleanlab Datalab: {other:.0f} s",
        f"{other / warm:.1f}x",
        "2x",
        f"{read}; {seen}, and `brightness` is `{status}`",
    )


def _dark_by_datalab(folder: Path) -> int:
    import datasets
    from cleanlab import Datalab

    files = sorted(folder.glob("*/*"))
    columns = {"image": list(map(str, files)), "label": [one.parent.name for one in files]}
    rows = datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image())
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        (lab := Datalab(rows, label_name="label", image_key="image")).find_issues()
    return int(lab.get_issues("dark")["is_dark_issue"].sum())


def suite_search(data: Path | None, work: Path) -> Iterator[Row]:
    source = open_source(
        write_images(work / "images", data, _SMALL_ROWS), None, None, Settings().data
    )
    config = tuning.tune.TuneConfig
    models = [{"name": name, "learning_rates": [0.003, 0.01], "epochs": 6} for name in SMALL]

    def admitted(ours: bool) -> tuple[float, list[str]]:
        settings = plan(source, Settings(search={"models": models, "stop_early": ours}))
        executor = RayExecutor(Progress(False), settings)
        run = ingest(
            source, RunFolder(Location.parse(fresh(work / "run"))), settings, executor, Budget()
        )
        started = time.perf_counter()
        with mock.patch.object(
            tuning.tune, "TuneConfig", lambda **given: config(**given | {"reuse_actors": ours})
        ):
            names = [one.outcome.model for one in run.suite.admitted]
        return time.perf_counter() - started, names

    with ray_session():
        turns = [(admitted(True), admitted(False)) for _ in range(REPEATS)]
    (own, found), (other, expected) = (
        sorted(one)[REPEATS // 2] for one in zip(*turns, strict=True)
    )
    yield Row(
        "Suite search, 10 trials",
        f"{own:.0f} s",
        f"A fresh process for each trial: {other:.0f} s",
        f"{other / own:.1f}x",
        "3x",
        require(found == expected != [], f"the same {len(found)} models admitted"),
    )


def whole(data: Path | None, work: Path) -> Iterator[Row]:
    """The kernels' time is that of the same audit in warm plain processes, one on each core."""
    folder, cores = write_images(work / "images", data, _SMALL_ROWS), len(os.sched_getaffinity(0))

    (wall,), (report,) = medians(partial(from_the_shell, folder, work, "small"))
    with (
        mock.patch.dict(os.environ, OMP_NUM_THREADS="1"),
        ProcessPoolExecutor(cores, get_context("spawn")) as pool,
    ):
        (seconds, statuses), *_ = pool.map(
            partial(_without_ray, folder), [work / f"plain{n}" for n in range(cores)]
        )
    yield Row(
        "Whole small audit, from the shell",
        f"{wall:.0f} s",
        f"Its kernels on {cores} cores: {seconds / cores:.0f} s",
        f"{1 - seconds / cores / wall:.0%} is not kernels",
        "under 20%",
        require(statuses == {one.id: one.status for one in report.findings}, "the same statuses"),
    )


def _without_ray(folder: Path, work: Path) -> tuple[float, dict[str, str]]:
    import torch._dynamo  # noqa: F401  (optimizers import it)

    import audit.findings.probes  # noqa: F401

    started, source = time.perf_counter(), open_source(folder, None, None, Settings().data)
    run = RunFolder(Location.parse(fresh(work)))
    done = audit_source(source, run, plan(source, Settings()), Executor(Progress(False)))
    return time.perf_counter() - started, {one.id: one.status for one in done.document.findings}


def start_up(data: Path | None, work: Path) -> Iterator[Row]:
    (work / "bad.toml").write_text("sead = 1")
    bad = ["run", work, "--out", work / "run", "--config", work / "bad.toml"]
    for name, arguments, code in (("`--help`", ["--help"], 0), ("Bad settings", bad, 2)):
        call = partial(
            subprocess.run, [sys.executable, "-m", "audit", *arguments], capture_output=True
        )
        (seconds,), (done,) = medians(call, repeats=5)
        yield Row(
            name,
            f"{seconds:.2f} s",
            "",
            "",
            "under 1 s",
            require(done.returncode == code, f"exit code {code}"),
        )
