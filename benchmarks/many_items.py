"""Times a probes audit of 100,000 four-way items, in a third of which the right option is longer.

python -m benchmarks.many_items DATA WORK
"""

import gzip
import json
import sys
import time
from pathlib import Path

import numpy as np

import audit

ITEMS = 100_000


def main(data: Path, work: Path) -> None:
    with gzip.open(data / "snli" / "snli_train_subset.jsonl.gz", "rt", encoding="utf-8") as lines:
        pairs = list(map(json.loads, lines))
    random, source = np.random.default_rng(0), work / "items.jsonl"
    work.mkdir(parents=True)
    with open(source, "w", encoding="utf-8") as file:
        for number, drawn in enumerate(random.integers(len(pairs), size=(ITEMS, 7))):
            first, second, extra, *options = (pairs[at] for at in drawn)
            choices, answer = [one["sentence2"] for one in options], int(random.integers(4))
            choices[answer] += f" {extra['sentence2']}" * (number % 3 == 0)
            question = f"{first['sentence1']} {second['sentence1']}"
            print(
                json.dumps({"question": question, "choices": choices, "answer": answer}), file=file
            )
    started = time.monotonic()
    report = audit.run(source, work / "run", suite="probes")
    print(f"{report.verdict} in {time.monotonic() - started:.0f} s")
    print(*(one["headline"] for one in report.to_dict()["causes"]), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
