"""Runs the cases that WORK does not hold yet, then prints the tables of docs/results.md.

python -m benchmarks.detection DATA WORK [developed_on|held_out|lopsided|hull|datalab]
"""

import json
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import audit
from audit.checks.hull.file import read_hulls
from audit.engine.session import ray_session
from audit.storage import Location
from benchmarks.detection import plans, tables
from benchmarks.detection.cases import Case, build
from benchmarks.detection.recount import recounted
from benchmarks.in_process import in_process


def probes(case: Case, data: Path, run: Path) -> dict:
    rows = build(case, data)[0]
    with in_process(), threadpool_limits(1):
        report = audit.run(rows, run, suite="probes", progress=False)
    fields = {"check", "status", "view", "added"}
    return {
        "verdict": report.verdict,
        "findings": {one.id: one.model_dump(include=fields) for one in report.findings},
        "causes": [one["finding"] for one in report.to_dict()["causes"]],
        "recount": recounted(rows, run, report),
    }


def hull(case: Case, data: Path, run: Path) -> dict:
    """The default hull, each of its models alone, and the hull of HiResCAM only."""
    rows, marked = build(case, data)
    result = {}
    for method in ("auto", "hirescam"):
        config = {"hull": {"method": method}}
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


def _row(name: str) -> int:
    return int(name.partition(":")[2]) - 1


def _overlap(found: np.ndarray, truth: np.ndarray) -> list[float]:
    """Precision and recall."""
    both = (found & truth).sum()
    return [both / max(found.sum(), 1), both / max(truth.sum(), 1)]


def run_case(method: Callable, data: Path, work: Path, case: Case) -> None:
    file, run = work / method.__name__ / f"{case.name}.json", work / "runs" / case.name
    if not file.exists():
        shutil.rmtree(run, ignore_errors=True)  # of a case that was cut off
        result = json.dumps(method(case, data, run))
        Location.parse(file).write_bytes(result.encode())
        shutil.rmtree(run, ignore_errors=True)
        print(f"done: {case.name}", file=sys.stderr, flush=True)


def main(data: Path, work: Path, name: str = "developed_on") -> None:
    cases = getattr(plans, name)()
    if absent := {
        one.base for one in cases if not (data / one.base.removesuffix("_items")).exists()
    }:
        print(f"Left out, since {data} lacks them: {', '.join(sorted(absent))}.\n")
        cases = [one for one in cases if one.base not in absent]
    if name == "hull":
        with ray_session():
            for case in cases:
                run_case(hull, data, work, case)
    else:
        method = datalab if name == "datalab" else probes
        with ProcessPoolExecutor() as pool:
            list(pool.map(partial(run_case, method, data, work), cases))
    print(tables.markdown(work, cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
