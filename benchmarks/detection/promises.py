"""Plants each check's own cue as weakly as a quiet audit says that it would have seen.

python -m benchmarks.detection.promises DATA WORK
"""

import itertools
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

import audit
from audit.stats.decide import OPEN
from benchmarks.detection.cases import Case, build
from benchmarks.in_process import in_process

# By dataset: each check that states its power, and a cue of its kind.
_CUES = {
    "fashion_mnist": {"marks": "fixed_mark", "geometry": "shift", "brightness": "tone"},
    "ag_news": {"giveaway": "dateline"},
    "counterfactual_snli": {"hypothesis_only": "word", "giveaway": "punctuation"},
    "banking77_items": {"choice_length": "longest", "choice_position": "first_place"},
}
_SHAPES, _SEEDS = ("two_classes", "even"), range(4)


def _audited(case: Case, data: Path, work: Path) -> dict:
    rows, run = build(case, data)[0], work / case.name
    with in_process(), threadpool_limits(1):
        report = audit.run(rows, run, suite="probes", progress=False)
    return {one.id: one for one in report.findings}


def kept(data: Path, work: Path, base: Case) -> list[tuple[str, bool]]:
    """For each check that made a promise: whether it then raised its cue."""
    quiet, results = _audited(base, data, work), []
    for check, cue in _CUES[base.base].items():
        if promised := quiet[check].smallest_cue:
            spread = "half" if base.kind == "texts" else "each"
            case = replace(base, cue=cue, agreement=math.ceil(100 * promised), spread=spread)
            found = _audited(case, data, work).values()
            raised = any(one.check == check and one.status in OPEN for one in found)
            results.append((f"{base.kind}, {check}", raised))
            print(case.name, check, raised, file=sys.stderr, flush=True)
    return results


if __name__ == "__main__":
    bases = [
        Case(name, shape, seed=seed)
        for name, shape, seed in itertools.product(_CUES, _SHAPES, _SEEDS)
        if name != "ag_news" or shape == "two_classes"  # it has two values, so names no third class
    ]
    with ProcessPoolExecutor() as pool:
        found = pool.map(partial(kept, *map(Path, sys.argv[1:3])), bases)
        ordered = sorted(itertools.chain(*found))
    for name, own in itertools.groupby(ordered, key=lambda one: one[0]):
        raised = [one for _, one in own]
        print(f"{name}: {sum(raised)} of {len(raised)}")
