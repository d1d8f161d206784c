"""A probes audit and its repair from the shell, on some rows and on ten times as many."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import audit
from benchmarks.peak_memory import watched
from benchmarks.speed.audits import fresh
from benchmarks.speed.inputs import sentence_pairs, write_manifest, write_spliced
from benchmarks.speed.timing import Row, require

_FIGURES = (
    ("time", "seconds", "{:,.0f} s", "at most 11x"),
    ("the driver's peak", "driver", "{:.2f} GB", "under 1 GB"),
    ("all processes' peak", "tree", "{:.2f} GB", ""),
)


def scale_images(data: Path | None, work: Path) -> Iterator[Row]:
    yield from _rows("images", 10**6, lambda n: write_manifest(work / str(n), data, n), work)


def scale_text(data: Path | None, work: Path) -> Iterator[Row]:
    given = sentence_pairs(data)
    yield from _rows(
        "pairs", 10**7, lambda n: write_spliced(work / f"{n}.parquet", *given, n), work
    )


def _rows(things: str, most: int, written: Callable[[int], Path], work: Path) -> Iterator[Row]:
    """ROWS overrules `most`, and SETTINGS are lines of TOML."""
    many, used, verdicts = int(os.environ.get("ROWS", most)), {}, set()
    (config := work / "scale.toml").write_text(os.environ.get("SETTINGS", ""))
    for count in (many // 10, many):
        run = fresh(work / "run")
        for command in (
            ["run", written(count), "--out", run, "--suite", "probes", "--config", config],
            ["repair", run, "--out", fresh(work / "repaired")],
        ):
            on_ray = [sys.executable, "-m", "audit", *command, "--address", "local"]
            own = watched(on_ray, sys.stderr)
            used.setdefault(command[0], []).append(own)
            print(f"{command[0]} of {count:,} {things}: {own}", file=sys.stderr)
        report = audit.load_report(run)
        require(report.to_dict()["dataset"]["rows"] == count, "every row read")
        verdicts.add(report.verdict)
    for command, both in used.items():
        for what, field, unit, goal in _FIGURES:
            first, second = (getattr(one, field) for one in both)
            yield Row(
                f"`{command}` of {many:,} {things}, {what}",
                unit.format(second),
                f"{many // 10:,}: {unit.format(first)}",
                f"{second / first:.2f}x",
                goal,
                require(len(verdicts) == 1, "every row read, the same verdict"),
            )
