"""How often shuffled labels give a significant cue.

python -m benchmarks.cue_counting DATA
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

from audit.checks.text.cue_counts import CueFinder
from audit.checks.text.cues import cue_table
from audit.settings import Settings
from benchmarks.speed.inputs import sentence_pairs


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


if __name__ == "__main__":
    shuffles(*sentence_pairs(Path(sys.argv[1])))
