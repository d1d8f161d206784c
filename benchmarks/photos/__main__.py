"""Runs the cases that WORK does not hold yet, then prints the table of docs/photos.md.

python -m benchmarks.photos DATA WORK [known] [later] [scenes] [dealt] [pairs]

Only the checks of photos are run, without Ray, and a photo that recurs is encoded once.
"""

import hashlib
import json
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple
from functools import partial, partialmethod
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import ndimage
from threadpoolctl import threadpool_limits

from audit.checks.background.check import BackgroundCheck
from audit.checks.base import Result
from audit.checks.concepts.check import Concepts
from audit.checks.photos.encoding import photos_of
from audit.checks.pretrained_hull.check import PretrainedHullCheck
from audit.checks.regions import over_the_original, read_regions
from audit.data.sources import open_source
from audit.images import encoder
from audit.pipeline.ingest import ingest
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import resolve_settings
from audit.stats.decide import OPEN, decide
from audit.storage import Location
from benchmarks.photos.cases import SCENE, Case, built, plans

HULL = PretrainedHullCheck.name
_ENCODE = encoder.Encoder.__call__


def remembering(model: encoder.Encoder, folder: Path, pixels: np.ndarray) -> encoder.Encoded:
    files = [Location.parse(folder / hashlib.md5(one.tobytes()).hexdigest()) for one in pixels]
    for photo, file in zip(pixels, files, strict=True):
        if not file.exists():
            parts = astuple(_ENCODE(model, photo[None]))
            file.write_bytes(np.concatenate(parts, None).astype(np.float16).tobytes())
    flat = np.array([np.frombuffer(one.read_bytes(), np.float16) for one in files], np.float32)
    width = (flat.shape[1] - 256) // 257
    whole, patches, attention = np.split(flat, [width, -256], axis=1)
    return encoder.Encoded(whole, patches.reshape(-1, 16, 16, width), attention.reshape(-1, 16, 16))


def audited(rows: list[dict], case: Case, work: Path) -> list[Result]:
    settings = resolve_settings({"photos": {"namer": ""}})
    source = open_source(rows, None, None, settings.data)
    folder = RunFolder(Location.parse(work / case.name))
    run = ingest(source, folder, settings, Executor(Progress(False)), Budget())
    with patch.object(encoder.Encoder, "__call__", partialmethod(remembering, work / "encoded")):
        photos_of(run)
    checks = [Concepts(), *[BackgroundCheck()] * (case.thing == SCENE)]
    pending = [one.measure(run) for one in checks + [PretrainedHullCheck()] * case.with_hull]
    decisions = decide([one for own in pending for one in own.estimates], settings.thresholds.alpha)
    return [one.describe(decisions) for one in pending]


def run_case(data: Path, work: Path, case: Case) -> list[dict]:
    if (file := work / f"{case.name}.json").exists():
        return json.loads(file.read_text())
    rows, places = built(case, data)
    with threadpool_limits(1):
        results = audited(rows, case, work)
    files = [stored for result in results for stored in result.files.values()]
    regions = {key: one for stored in files for key, one in read_regions(stored).items()}
    near, found = ndimage.maximum_filter(places, 17, axes=(1, 2)), []
    for one in (one for result in results for one in result.findings):
        own = {row: regions.get((one.id, f"rows:{row + 1}")) for row in range(len(rows))}
        # Every photo has a hull, so it is measured in the cued class.
        kept = [row for row in own if own[row] and (one.id != HULL or rows[row]["label"] == "a")]
        masks = np.array([over_the_original(*own[row]) for row in kept])
        on_cue = float(near[kept][masks].mean()) if masks.any() else 0
        found.append(one.model_dump(include={"id", "status", "strength"}) | {"on_cue": on_cue})
    shutil.rmtree(work / case.name)
    file.write_text(json.dumps(found))
    print(case.name, found, file=sys.stderr, flush=True)
    return found


def row_of(title: str, results: list[list[dict]]) -> str:
    tests = [
        lambda one: one["status"] == "shortcut" and one["on_cue"] >= 0.7,
        lambda one: one["status"] in OPEN and one["on_cue"] >= 0.5,
        lambda one: one["status"] == "shortcut",
        lambda one: one["status"] in OPEN,
    ]
    counts = (sum(any(map(test, own)) for own in results) for test in tests)
    return f"| {title} | {len(results)} | {' | '.join(map(str, counts))} |"


def main(data: Path, work: Path, *names: str) -> None:
    print("| Plan | Cases | Convicted | Shown | Any `shortcut` | Any raised |\n" + "|---" * 6 + "|")
    for name, cases in plans().items():
        if name not in (names or [name]):
            continue
        with ProcessPoolExecutor() as pool:
            results = list(pool.map(partial(run_case, data, work), cases))
        print(row_of(f"`{name}`", [[one for one in own if one["id"] != HULL] for own in results]))
        if hulls := [[one] for own in results for one in own if one["id"] == HULL]:
            print(row_of(f"`{name}`, by `{HULL}`", hulls))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
