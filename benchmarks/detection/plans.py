"""Which cases each half of the benchmark has."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchmarks.detection.bases import DEVELOPED_ON, HELD_OUT
from benchmarks.detection.cases import CUES, UNSEEN_CUES, Case

# The shape, which rows have the cue, its agreement, and the only split that has it.
_LAYOUTS = {
    "images": [
        ("even", "each", 70, None),
        ("two_classes", "one", 90, None),
        ("imbalanced", "each", 90, None),
        ("many_classes", "half", 100, None),
        ("even", "one", 90, None),
        ("even", "half", 70, None),
        ("even", "each", 90, "test"),
        ("even", "rare", 100, None),
    ],
    "texts": [
        ("even", "one", 70, None),
        ("imbalanced", "one", 90, None),
        ("many_classes", "half", 100, None),
        ("two_classes", "one", 90, "test"),
        ("even", "rare", 100, None),
    ],
    "pairs": [("even", "each", 70, None), ("even", "one", 90, None)],
    "items": [("even", "each", 70, None), ("two_classes", "each", 90, "test")],
}
_CASES_A_CONTROL = 2


def developed_on() -> list[Case]:
    """It has more kinds of cue, so each takes every other layout."""
    return _half(DEVELOPED_ON, CUES, 2, first_seed=0)


def held_out() -> list[Case]:
    return _half(HELD_OUT, UNSEEN_CUES, 1, first_seed=4000)


def _half(
    bases: Mapping[str, Sequence[str]], cues: Mapping, step: int, first_seed: int
) -> list[Case]:
    """Each kind of cue in the layouts, on bases taken in turn."""
    planted, seeds = [], itertools.count(first_seed)
    for kind, names in bases.items():
        own = sorted(plant.__name__ for plant in cues[kind])
        for (turn, cue), (at, layout) in itertools.product(
            enumerate(own), enumerate(_LAYOUTS[kind])
        ):
            shape, spread, agreement, split = layout
            if (turn + at) % step == 0:
                base = names[(turn + at) // step % len(names)]
                planted.append(Case(base, shape, cue, agreement, next(seeds), spread, split))
    # Each control has rows of its own, and every base gets its share.
    chosen = sorted(planted, key=lambda one: one.base)[::_CASES_A_CONTROL]
    return planted + [replace(one.control, seed=next(seeds)) for one in chosen]


def lopsided() -> list[Case]:
    """One class has up to fifteen times the other's rows, as in much medical data."""
    bases = ("fashion_mnist", "mnist", "intel_scenes", "imagenette")
    cues = sorted(plant.__name__ for plant in CUES["images"])[::2]
    planted = [
        Case(base, "lopsided", cue, 90, seed, "one")
        for seed, cue, base in zip(itertools.count(6000), cues, itertools.cycle(bases))
    ]
    return planted + [replace(one.control, seed=one.seed + len(cues)) for one in planted]


def datalab() -> list[Case]:
    return [case for case in held_out() if case.kind == "images" and not case.split]


def hull() -> list[Case]:
    seed = 10  # the hull's defaults were not set on it
    return [
        Case("fashion_mnist", "large", "fixed_mark", 100, seed),
        Case("mnist", "large", "moving_mark", 100, seed),
        Case("fashion_mnist", "large", "fixed_mark", 90, seed),
        Case("fashion_mnist", "large", "shaded_corner", 100, seed),
        Case("fashion_mnist", "large", "fixed_mark", None, seed),
    ]
