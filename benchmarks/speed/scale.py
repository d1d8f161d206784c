"""A probes audit from the shell, on some rows and on ten times as many."""

import sys
from collections.abc import Iterator
from pathlib import Path

import audit
from benchmarks.peak_memory import watched
from benchmarks.speed.audits import fresh
from benchmarks.speed.inputs import sentence_pairs, write_images, write_spliced
from benchmarks.speed.timing import Row, require


def scale_images(data: Path | None, work: Path) -> Iterator[Row]:
    counts = (20_000, 200_000)
    yield from _rows("images", {n: write_images(work / str(n), data, n) for n in counts}, work)


def scale_text(data: Path | None, work: Path) -> Iterator[Row]:
    counts, given = (550_000, 5_500_000), sentence_pairs(data)
    yield from _rows(
        "pairs", {n: write_spliced(work / f"{n}.parquet", *given, n) for n in counts}, work
    )


def _rows(things: str, sources: dict[int, Path], work: Path) -> Iterator[Row]:
    used, verdicts = [], set()
    (config := work / "scale.toml").write_text("copies.seek = false")  # it has its own benchmark
    for count, source in sources.items():
        arguments = ["run", source, "--out", fresh(work / "run"), "--suite", "probes"]
        arguments += ["--config", config]
        used.append(watched([sys.executable, "-m", "audit", *arguments], sys.stderr))
        report = audit.load_report(work / "run")
        require(report.to_dict()["dataset"]["rows"] == count, "every row read")
        verdicts.add(report.verdict)
    (few, many), (small, large) = sources, used
    for what, field, unit, goal in (
        ("time", "seconds", "{:,.0f} s", "at most 11x"),
        ("the driver's peak", "driver", "{:.2f} GB", "under 1.25x"),
        ("all processes' peak", "tree", "{:.2f} GB", "under 8 GB"),
    ):
        first, second = getattr(small, field), getattr(large, field)
        yield Row(
            f"{many:,} {things}, {what}",
            unit.format(second),
            f"{few:,}: {unit.format(first)}",
            f"{second / first:.2f}x",
            goal,
            require(len(verdicts) == 1, "every row read, the same verdict"),
        )
