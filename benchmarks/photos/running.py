"""Audits each case, and counts the cues that are convicted and located."""

import json
import multiprocessing
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from threadpoolctl import threadpool_limits

import audit
from audit.stats.decide import OPEN
from benchmarks.in_process import in_process
from benchmarks.photos.cases import Case, built, plans

_NEAR, _LOCATED = 8, 0.7  # pixels, which is about half a patch; the share of a region
_COLUMNS = ("Cases", "By the hull", "By any check", "`shortcut`", "`suspect`", "`none_found`")


def share_on(report: audit.Report, finding: str, places: np.ndarray) -> float:
    on, total = 0, 0
    for row, place in enumerate(places):
        with suppress(KeyError):
            region = report.region(finding, f"rows:{row + 1}")
            on, total = on + place[region].sum(), total + region.sum()
    return float(on / max(total, 1))


def run_case(data: Path, work: Path, case: Case) -> dict:
    if (file := work / f"{case.name}.json").exists():
        return json.loads(file.read_text())
    rows, places = built(case, data)
    with in_process(), threadpool_limits(1):
        report = audit.run(rows, work / case.name, progress=False)
    near = ndimage.maximum_filter(places, 2 * _NEAR + 1, axes=(1, 2))
    raised = {
        one.id: [one.status, one.strength, *(share_on(report, one.id, at) for at in (near, places))]
        for one in report.findings
        if one.status in (*OPEN, "inconclusive")
    }
    shutil.rmtree(work / case.name / "stages")
    file.write_text(json.dumps(result := {"verdict": report.verdict, "raised": raised}))
    print(case.name, result, file=sys.stderr, flush=True)
    return result


def row_of(title: str, results: list[dict]) -> str:
    located = [
        {name for name, own in one["raised"].items() if own[0] == "shortcut" and own[2] >= _LOCATED}
        for one in results
    ]
    verdicts = [one["verdict"] for one in results]
    counts = [len(results), sum("hull" in one for one in located), sum(map(bool, located))]
    counts += map(verdicts.count, ("shortcut", "suspect", "none_found"))
    return f"| `{title}` | {' | '.join(map(str, counts))} |"


def main(data: Path, work: Path, half: str, *names: str) -> None:
    print(f"| Plan | {' | '.join(_COLUMNS)} |\n" + "|---" * (len(_COLUMNS) + 1) + "|")
    chosen = {name: cases for name, cases in plans(half).items() if name in (names or [name])}
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        running = {name: pool.map(partial(run_case, data, work), chosen[name]) for name in chosen}
        for name, results in running.items():
            print(row_of(name, list(results)), flush=True)
