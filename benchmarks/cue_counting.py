"""The speed of cue counting, and how often shuffled labels give a significant cue.

python -m benchmarks.cue_counting DATA WORK
"""

import gzip
import json
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from audit.data.sources import open_source
from audit.engine.cues import find_cues
from audit.engine.ingest import ingest
from audit.engine.run_folder import RunFolder
from audit.engine.runtime import ray_session
from audit.report.progress import Progress
from audit.settings import Settings
from audit.storage import Location
from audit.text.cue_counts import CueFinder
from audit.text.cues import cue_table


def read_snli(data: Path) -> tuple[np.ndarray, np.ndarray]:
    with gzip.open(data / "snli" / "snli_train_subset.jsonl.gz", "rt") as lines:
        rows = list(map(json.loads, lines))
    inputs = np.array([(row["sentence1"], row["sentence2"]) for row in rows], dtype=object)
    return inputs, np.unique([row["gold_label"] for row in rows], return_inverse=True)[1]


def spliced(inputs: np.ndarray, labels: np.ndarray, count: int) -> pa.Table:
    """New hypotheses from halves of real ones, so that the cues are not simply repeated."""
    first, second = np.random.default_rng(0).integers(len(labels), size=(2, count))
    split = [text.split() for text in inputs[:, 1]]
    hypotheses = [
        " ".join(split[a][: len(split[a]) // 2] + split[b][len(split[b]) // 2 :])
        for a, b in zip(first, second, strict=True)
    ]
    return pa.table(
        {"premise": inputs[first, 0], "hypothesis": hypotheses, "label": labels[second]}
    )


def time_counting(table: pa.Table, work: Path) -> None:
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    pq.write_table(table, work / "rows.parquet")
    settings, started = Settings(), time.monotonic()
    source = open_source(work / "rows.parquet", None, None, settings.data)
    context = ingest(source, RunFolder(Location.parse(work / "run")), settings, Progress(False))[0]
    ingested = time.monotonic()
    find_cues(context)
    seconds = time.monotonic() - ingested
    print(
        f"{len(table):,} rows: cues in {seconds:.1f} s, after {ingested - started:.1f} s of reading"
    )


def shuffles(inputs: np.ndarray, labels: np.ndarray) -> None:
    finder, random = CueFinder(False, Settings().text.negations), np.random.default_rng(0)
    rows = np.arange(len(labels))

    def table_of(shuffled: np.ndarray) -> pa.Table:
        return cue_table(finder.count(inputs, shuffled, rows), np.bincount(shuffled), 0.05, False)

    alarms = sum(table_of(random.permutation(labels))["significant"][0].as_py() for _ in range(100))
    print(f"{alarms} of 100 shuffles of {len(rows):,} rows gave a significant cue")
    shuffled = random.permutation(labels)
    inputs[np.flatnonzero(shuffled == 0)[::20], 1] += " zephyr"
    print("planted 'zephyr'; ranked first:", table_of(shuffled)["cue"][0].as_py())


def main(data: Path, work: Path) -> None:
    inputs, labels = read_snli(data)
    with ray_session():
        for count in (137_500, 275_000, 550_000):
            time_counting(spliced(inputs, labels, count), work)
    shuffles(inputs, labels)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
