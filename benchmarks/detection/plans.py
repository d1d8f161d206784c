"""Which cases each plan runs. Every planted case brings its control and its unplanted base."""

import itertools
from collections.abc import Iterable

from benchmarks.detection import boilerplate, image_cues, item_cues, text_cues
from benchmarks.detection.cases import IMAGE_BASES, ITEM_BASES, SINGLE_BASES, TEXT_BASE, Case

IMAGE_CUES = [plant.__name__ for plant in image_cues.CUES]
TEXT_CUES = [plant.__name__ for plant in text_cues.CUES]
SEED = 30  # defaults were set on lower seeds, which draw other classes and rows
AGREEMENTS = (100, 90, 70)
SHAPES = ("imbalanced", "many_classes", "small")


def _with_controls(cases: Iterable[Case]) -> list[Case]:
    return list(
        dict.fromkeys(one for case in cases for one in (case.unplanted, case.control, case))
    )


def _cues(base: str) -> list[str]:
    return TEXT_CUES if base == TEXT_BASE else IMAGE_CUES


def quick() -> list[Case]:
    """Every cue on every base at 90%."""
    return _with_controls(
        Case(base, "even", cue, 90, SEED)
        for base in (*IMAGE_BASES, TEXT_BASE)
        for cue in _cues(base)
    )


def standard() -> list[Case]:
    """Also every cue at the other agreements and in each other shape, on bases taken in turn."""
    bases = itertools.cycle(IMAGE_BASES)
    digits_and_clothes = itertools.cycle(IMAGE_BASES[:2])  # the leaves have only three classes
    cases = [Case(next(bases), "even", cue, a, SEED) for a in (100, 70) for cue in IMAGE_CUES]
    cases += [Case(TEXT_BASE, "even", cue, a, SEED) for a in (100, 70) for cue in TEXT_CUES]
    for shape, seed in [*zip(SHAPES, (1, 2, 3), strict=True), ("small", 4), ("small", 5)]:
        turns = digits_and_clothes if shape == "many_classes" else bases
        planted = [Case(next(turns), shape, cue, 90, SEED + seed) for cue in IMAGE_CUES]
        planted += [
            Case(TEXT_BASE, shape, cue, 90, SEED + seed) for cue in TEXT_CUES if shape == "small"
        ]
        cases += planted if seed < 4 else [case.control for case in planted]
        next(bases)
    return list(dict.fromkeys(quick() + _with_controls(cases) + _more_controls()))


def _more_controls() -> list[Case]:
    return _with_controls(Case(TEXT_BASE, "even", cue, None, SEED + 1) for cue in TEXT_CUES)


def texts() -> list[Case]:
    """Positions, lengths and boilerplate at 90% on each base, and at 70% on bases taken in turn."""
    cases = []
    for bases, cues in ((ITEM_BASES, item_cues.CUES), (SINGLE_BASES, boilerplate.CUES)):
        for plant, turn in zip(cues, itertools.cycle(bases)):
            cases += [Case(base, "even", plant.__name__, 90, SEED) for base in bases]
            cases.append(Case(turn, "even", plant.__name__, 70, SEED))
    return _with_controls(cases)


def two_cues() -> list[Case]:
    pairs = [
        (base, *cues)
        for base in IMAGE_BASES
        for cues in (("colour", "fixed_mark"), ("shift", "noise"), ("focus", "moving_mark"))
    ]
    pairs += [(TEXT_BASE, "word", "overlap"), (TEXT_BASE, "length", "punctuation")]
    pairs += [("four_way", "longest", "first_place"), ("two_way", "final_stop", "last_place")]
    return [Case(base, "even", first, 90, SEED, second) for base, first, second in pairs]


def full() -> list[Case]:
    shapes = {TEXT_BASE: ("even", "small")}
    return (
        standard()
        + texts()
        + two_cues()
        + _with_controls(
            Case(base, shape, cue, agreement, seed)
            for base in (*IMAGE_BASES, TEXT_BASE)
            for shape in shapes.get(base, ("even", *SHAPES))
            for cue, agreement, seed in itertools.product(
                _cues(base), AGREEMENTS, range(SEED, SEED + 3)
            )
        )
    )


def datalab() -> list[Case]:
    return [case for case in quick() if case.base != TEXT_BASE]


def for_hull() -> list[Case]:
    seed = 10  # the hull's defaults were not set on it
    return [
        Case("fashion_mnist", "large", "fixed_mark", 100, seed),
        Case("mnist", "large", "moving_mark", 100, seed),
        Case("fashion_mnist", "large", "fixed_mark", 90, seed),
        Case("fashion_mnist", "large", "shaded_corner", 100, seed),
        Case("fashion_mnist", "large", "fixed_mark", None, seed),
    ]
