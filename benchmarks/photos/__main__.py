"""Runs the cases that WORK does not hold yet, then prints the table of docs/photos.md.

python -m benchmarks.photos DATA WORK [known] [later] [dealt] [pairs]

Only `concepts` is run, in this process, and a photo that recurs between cases is encoded once.
"""

import csv
import hashlib
import json
import shutil
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from threadpoolctl import threadpool_limits

from audit.checks.concepts.check import Concepts
from audit.checks.regions import over_the_original, read_regions
from audit.data.sources import open_source
from audit.images import encoder
from audit.images.patches import squared
from audit.pipeline.ingest import ingest
from audit.runs.budget import Budget
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import resolve_settings
from audit.stats.decide import OPEN, decide
from audit.storage import Location
from benchmarks.photos import things

ROWS = 150  # a class
LESIONS = (-1, -1)  # in place of two classes of imagenette: moles against the other diagnoses
_PAIRS = [(first, (first + step) % 10) for step in (3, 1) for first in range(10)]
_ENCODE = encoder.Encoder.__call__


@dataclass(frozen=True)
class Case:
    pair: tuple[int, int]
    thing: str = ""
    rates: tuple[float, float] = (0, 0)  # of the thing in each class

    @property
    def name(self) -> str:
        return f"{self.thing or 'nothing'}-{self.pair[0]}-{self.pair[1]}-{self.rates[0]}"


def plans() -> dict[str, list[Case]]:
    kinds = [one.__name__ for one in (*things.KNOWN, *things.LATER)]
    cued = [
        Case(pair, kind, (0.9, 0.1))
        for kind, own in zip(kinds, _PAIRS, strict=False)
        for pair in (own, LESIONS)
    ]
    return {
        "known": cued[: 2 * len(things.KNOWN)],
        "later": cued[2 * len(things.KNOWN) :],
        "dealt": [Case(one.pair, one.thing, (0.5, 0.5)) for one in cued],
        "pairs": [*map(Case, [LESIONS, *_PAIRS])],
    }


def files_of(pair: tuple[int, int], data: Path) -> list[list[Path]]:
    if pair != LESIONS:
        folders = sorted(one for one in (data / "imagenette").iterdir() if one.is_dir())
        return [sorted(folders[label].iterdir())[:ROWS] for label in pair]
    with open(data / "ham10000" / "HAM10000_metadata.csv", encoding="utf-8") as file:
        moles = {row["image_id"] for row in csv.DictReader(file) if row["dx"] == "nv"}
    files = sorted((data / "ham10000" / "images").iterdir())
    return [[one for one in files if (one.stem in moles) == mole][:ROWS] for mole in (False, True)]


def built(case: Case, data: Path) -> tuple[list[dict], np.ndarray]:
    """Its rows, and the thing's pixels in each."""
    rows, places = [], []
    for label, files in enumerate(files_of(case.pair, data)):
        for file in files:
            # By the file, so that a control shares most of its photos with its case.
            random = np.random.default_rng(zlib.crc32(f"{case.thing} {file.name}".encode()))
            photo = np.asarray(squared(Image.open(file).convert("RGB")))
            place = np.zeros(photo.shape[:2], dtype=bool)
            if random.random() < case.rates[label]:
                photo, place = things.planted(photo, getattr(things, case.thing)(), random)
            rows.append({"image": photo, "label": "ab"[label]})
            places.append(place)
    return rows, np.array(places)


def remembering(folder: Path, model: encoder.Encoder, pixels: np.ndarray) -> encoder.Encoded:
    files = [Location.parse(folder / hashlib.md5(one.tobytes()).hexdigest()) for one in pixels]
    for photo, file in zip(pixels, files, strict=True):
        if not file.exists():
            parts = astuple(_ENCODE(model, photo[None]))
            file.write_bytes(np.concatenate(parts, None).astype(np.float16).tobytes())
    flat = np.array([np.frombuffer(one.read_bytes(), np.float16) for one in files], np.float32)
    width = (flat.shape[1] - 256) // 257
    whole, patches, attention = np.split(flat, [width, -256], axis=1)
    return encoder.Encoded(whole, patches.reshape(-1, 16, 16, width), attention.reshape(-1, 16, 16))


def run_case(data: Path, work: Path, case: Case) -> dict:
    if (file := work / f"{case.name}.json").exists():
        return json.loads(file.read_text())
    encoder.Encoder.__call__ = lambda model, pixels: remembering(work / "encoded", model, pixels)
    (rows, places), out = built(case, data), work / case.name
    settings = resolve_settings({"photos": {"namer": ""}}, suite="probes")
    source, folder = open_source(rows, None, None, settings.data), RunFolder(Location.parse(out))
    with threadpool_limits(1):
        pending = Concepts().measure(
            ingest(source, folder, settings, Executor(Progress(False)), Budget())
        )
        result = pending.describe(decide(pending.estimates, settings.thresholds.alpha))
    regions = {
        key: one for file in result.files.values() for key, one in read_regions(file).items()
    }
    near, found = ndimage.maximum_filter(places, 17, axes=(1, 2)), []
    for one in result.findings:
        own = [regions.get((one.id, f"rows:{row + 1}")) for row in range(len(rows))]
        masks = np.array([over_the_original(*stored) for stored in own if stored])
        on_cue = float(near[masks].mean()) if masks.any() else 0
        found.append(
            {"id": one.id, "status": one.status, "strength": one.strength, "on_cue": on_cue}
        )
    shutil.rmtree(out)
    file.write_text(json.dumps({"findings": found}))
    print(case.name, found, file=sys.stderr, flush=True)
    return {"findings": found}


def main(data: Path, work: Path, *names: str) -> None:
    print("| Cases | 70% on the thing | Half on the thing | Any concept |\n|---|---|---|---|")
    for name, cases in plans().items():
        if name not in (names or [name]):
            continue
        with ProcessPoolExecutor() as pool:
            results = [one["findings"] for one in pool.map(partial(run_case, data, work), cases)]
        tests = (lambda one: one["on_cue"] >= 0.7, lambda one: one["on_cue"] >= 0.5, bool)
        results = [[one for one in own if one["status"] in OPEN] for own in results]
        counts = (sum(any(map(test, own)) for own in results) for test in tests)
        print(
            f"| `{name}` | {' | '.join(f'{one} of {len(cases)}' for one in counts)} |", flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
