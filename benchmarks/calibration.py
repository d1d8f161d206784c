"""Simulates few groups and rare classes, and prints the tables of docs/results.md.

python -m benchmarks.calibration [DRAWS AUDITS]
"""

import itertools
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from audit.data.sources import open_source
from audit.findings.finding import Finding
from audit.findings.judge import estimates_of, findings_of, weigh
from audit.findings.views import Measurement, View, values_in
from audit.pipeline.auditing import audit_source
from audit.pipeline.planning import plan
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import Settings, resolve_settings
from audit.stats.decide import OPEN, decide
from audit.stats.scoring import score_classes
from audit.storage import Location

STRENGTH = 0.3
GROUPS = (2, 3, 5, 10, 30, 200)
# The share of the rarer class, whether a group has one label, and the spread of log sizes.
SHAPES = {
    "mixed": (0.5, False, 0),
    "one label a group": (0.5, True, 0),
    "rare class": (0.05, False, 0),
    "rare class, one label a group": (0.1, True, 0),
    "uneven sizes": (0.5, False, 1),
}
_VIEW = View("cue", "the cue", "shortcut", "", "column", (), values_in)


def drawn(shape: str, count: int, size: int, random: np.random.Generator) -> tuple[Any, Any]:
    """Each row's group and label."""
    rarer, pure, spread = SHAPES[shape]
    groups = np.repeat(
        np.arange(count), np.ceil(size * random.lognormal(0, spread, count)).astype(int)
    )
    labels = random.random(count)[groups] if pure else random.random(len(groups))
    return groups, (labels < rarer).astype(int)


def coverage_and_clear(shape: str, count: int, draws: int) -> tuple[float, float]:
    """Of a cue that is perfect in 30% of the groups, and a guess in the others."""
    random, settings, covered, clear = np.random.default_rng(count), Settings(), 0, 0
    for _ in range(draws):
        groups, labels = drawn(shape, count, 60, random)
        works = (random.random(count) < STRENGTH)[groups]
        predicted = np.where(works, labels, random.integers(2, size=len(labels)))
        scores = score_classes(labels, predicted, groups, "ab")
        weighed = [weigh(_VIEW, Measurement(held_out=scores), settings)]
        (finding,) = findings_of(weighed, decide(estimates_of(weighed), settings.thresholds.alpha))
        low, high = scores.overall.strength_interval
        covered, clear = covered + (low <= STRENGTH <= high), clear + (finding.status == "clear")
    return covered / draws, clear / draws


def pairs_of(groups: np.ndarray, random: np.random.Generator) -> list[dict]:
    """Each group has its own words and length, which a probe could take for its label's."""

    def sentence(group: int) -> str:
        own = np.random.default_rng(group).integers(300, size=12)
        return " ".join(f"w{word}" for word in random.choice(own, 4 + group % 7))

    return [{"premise": sentence(one), "hypothesis": sentence(one)} for one in groups.tolist()]


def images_of(groups: np.ndarray, random: np.random.Generator) -> list[dict]:
    """Each group has its own tint, noise and size."""
    tints, noise = random.integers(60, 190, (2, groups.max() + 1, 3))
    return [
        {"image": random.normal(tints[one], noise[one] / 9, (16, 16 + one % 3, 3)).astype(np.uint8)}
        for one in groups.tolist()
    ]


def audited(rows: list[dict], seed: int = 0) -> list[Finding]:
    """A whole probes audit, in this process."""
    # Copies raise nothing where no split is supplied.
    given = resolve_settings(
        {"copies": {"seek": False}}, suite="probes", group="patient", seed=seed
    )
    source = open_source(rows, None, None, given.data)
    with tempfile.TemporaryDirectory() as out, threadpool_limits(1):
        folder = RunFolder(Location.parse(out))
        done = audit_source(source, folder, plan(source, given), Executor(Progress(False)))
    return done.document.findings


def false_alarms(make: Callable[..., list[dict]], count: int, audits: int) -> int:
    """Audits that raise anything, of data in `count` groups whose labels are dealt at random."""
    random, alarms = np.random.default_rng(count), 0
    for number in range(audits):
        shape = list(SHAPES)[number % len(SHAPES)]
        draws = (drawn(shape, count, max(400 // count, 2), random) for _ in itertools.count())
        # The audit refuses a class that lies in fewer groups.
        groups, labels = next(one for one in draws if _groups_of_a_class(*one) >= 3)
        rows = [
            row | {"label": "ab"[label], "patient": f"p{group}"}
            for row, label, group in zip(make(groups, random), labels, groups, strict=True)
        ]
        alarms += any(one.status in OPEN for one in audited(rows, number))
    return alarms


def _groups_of_a_class(groups: np.ndarray, labels: np.ndarray) -> int:
    return min(len(np.unique(groups[labels == label])) for label in (0, 1))


def main(draws: int = 1000, audits: int = 50) -> None:
    print(f"| Held-out groups | {' | '.join(map(str, GROUPS))} |\n{'|---' * (len(GROUPS) + 1)}|")
    for shape in SHAPES:
        cells = ("{:.1%}, {:.1%}".format(*coverage_and_clear(shape, n, draws)) for n in GROUPS)
        print(f"| {shape.capitalize()} | {' | '.join(cells)} |", flush=True)
    sizes = (10, 15, 30, 100, 200)
    print(f"\n| Groups | {' | '.join(map(str, sizes))} |\n{'|---' * (len(sizes) + 1)}|")
    for name, make in (("Pairs", pairs_of), ("Images", images_of)):
        cells = (f"{false_alarms(make, n, audits)} of {audits}" for n in sizes)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
