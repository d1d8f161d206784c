"""Prints the table of docs/results.md.

[AUDIT_TEST_DATA=DATA] [REPEATS=3] python -m benchmarks.speed WORK [PART ...]
"""

import importlib
import os
import sys
from pathlib import Path

USUAL = {
    "candidates": "topology",
    "generation": "topology",
    "hirescam": "networks",
    "text": "networks",
    "flat_memory": "networks",
    "few_pairs": "first_answers",
    "large_files": "first_answers",
    "encoder": "first_answers",
    "views": "audits",
    "suite_search": "audits",
    "whole": "audits",
    "start_up": "audits",
}
ON_REQUEST = {"scale_images": "scale", "scale_text": "scale"}
# The first three need no Ray.
ON_REQUEST |= dict.fromkeys(["training", "encoding", "attribution", "statuses", "paper"], "gpu")


def main(work: Path, names: list[str]) -> None:
    modules = USUAL | ON_REQUEST
    if unknown := set(names) - set(modules):
        sys.exit(f"No part is called {unknown.pop()}. Use {', '.join(modules)}.")
    data = Path(given) if (given := os.environ.get("AUDIT_TEST_DATA")) else None
    print(f"On {'real' if data else 'generated'} data, with {len(os.sched_getaffinity(0))} CPUs.\n")
    print("| Stage | Ours | Beside | Ratio | Goal | Outputs |\n" + "|---" * 6 + "|", flush=True)
    for name in names or USUAL:
        (work / name).mkdir(parents=True, exist_ok=True)
        part = getattr(importlib.import_module(f"benchmarks.speed.{modules[name]}"), name)
        for row in part(data, work / name):
            print(f"| {' | '.join(vars(row).values())} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
