"""Runs the cases that WORK does not hold yet, then prints the tables of docs/detection.md.

python -m benchmarks.detection DATA WORK [quick|standard|full|hull|datalab|tables]
"""

import itertools
import json
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import audit
from audit.engine.runtime import ray_session
from audit.report.hull_file import read_hulls
from audit.storage import Location
from benchmarks.detection import plans, tables
from benchmarks.detection.cases import Case, build

# The cue's value as a column has a known accuracy, which tests the intervals. It is not scored.
CONFIG = {"data": {"metadata": ["cue"]}}


def probes(case: Case, data: Path, run: Path) -> dict:
    rows, marked = build(case, data)
    report = audit.run(rows, run, suite="probes", config=CONFIG, progress=False)
    result = {"findings": _findings(report)}
    if marked is not None and marked.any():
        found = np.zeros_like(marked)
        for line in (
            (run / "marks.csv").read_text().splitlines()[1:] if report.to_dict()["marks"] else []
        ):
            name, _, top, left, bottom, right = line.split(",")
            found[_row(name), int(top) : int(bottom), int(left) : int(right)] = True
        result["marks"] = _overlap(found, marked)
    return result


def hull(case: Case, data: Path, run: Path) -> dict:
    """The default hull, each of its models alone, and the hull of HiResCAM only."""
    rows, marked = build(case, data)
    result = {}
    for method in ("auto", "hirescam"):
        config = {"hull": {"method": method, "second_look": False}}
        report = audit.run(rows, run, config=config, progress=False)
        result[f"{method} status"] = report.findings_frame().loc["hull", "status"]
        if not report.hull_ids:
            continue
        stored = read_hulls(Location.parse(run))
        masks, truth = (
            np.array([one.masks for one in stored]),
            marked[[_row(one.id) for one in stored]],
        )
        result[method] = _overlap(masks.all(axis=1), truth)
        if method == "auto":
            result["single"] = np.mean(
                [_overlap(one, truth) for one in masks.swapaxes(0, 1)], 0
            ).tolist()
    return result


def datalab(case: Case, data: Path, run: Path) -> dict:
    from benchmarks.detection.datalab import flagged

    return {"flagged": flagged(build(case, data)[0])}


def _findings(report: audit.Report) -> dict:
    fields = {"check", "status", "strength", "interval", "chance"}
    return {one.id: one.model_dump(mode="json", include=fields) for one in report.findings}


def _row(name: str) -> int:
    return int(name.partition(":")[2]) - 1


def _overlap(found: np.ndarray, truth: np.ndarray) -> list[float]:
    """Precision and recall."""
    both = (found & truth).sum()
    return [both / max(found.sum(), 1), both / max(truth.sum(), 1)]


def run_all(method: Callable, cases: list[Case], data: Path, work: Path, threads: int) -> None:
    def one(case: Case) -> None:
        file, run = work / method.__name__ / f"{case.name}.json", work / "runs" / case.name
        if not file.exists():
            result = json.dumps({"case": vars(case)} | method(case, data, run))
            Location.parse(file).write_bytes(result.encode())
            shutil.rmtree(run, ignore_errors=True)
            print(f"{next(counter)} done: {case.name}", file=sys.stderr, flush=True)

    counter = itertools.count(1)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(one, cases))


def main(data: Path, work: Path, plan: str = "quick") -> None:
    if plan == "datalab":
        run_all(datalab, plans.for_datalab(), data, work, threads=1)
    elif plan != "tables":
        with ray_session():
            if plan == "hull":
                run_all(hull, plans.for_hull(), data, work, threads=1)
            else:
                # Small audits leave cores idle between their stages.
                run_all(probes, getattr(plans, plan)(), data, work, threads=2)
    print(tables.markdown(work))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
