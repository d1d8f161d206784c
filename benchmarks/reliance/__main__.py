"""Prints the figures of `stress` and `repair`, without Ray.

python -m benchmarks.reliance DATA WORK [CASE ...]

A case is a function of `habits` or `repairs`, with its argument after a colon. Audits are kept in
WORK, and taken up again.
"""

import sys
from pathlib import Path

from benchmarks.in_process import in_process
from benchmarks.reliance import habits, repairs

CASES = (
    "photos:leaves texts:single texts:items reuters language_model "
    "groups:leaves groups:lesions groups:garments bar isot mt_bench length framed:scans "
    "framed:lesions"
).split()

if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:3])
    with in_process():
        for case in sys.argv[3:] or CASES:
            name, *arguments = case.split(":")
            print(f"\n{case}", flush=True)
            run = getattr(habits, name, None) or getattr(repairs, name)
            run(data, work / case.replace(":", "-"), *arguments)
