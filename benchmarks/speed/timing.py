"""Rivals take turns, so that a machine's drift falls on them alike."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

REPEATS = int(os.environ.get("REPEATS", 3))


@dataclass(frozen=True)
class Row:
    stage: str
    ours: str
    beside: str
    ratio: str
    goal: str
    agreement: str


def medians(*rivals: Callable[[], Any], repeats: int = REPEATS) -> tuple[list[float], list[Any]]:
    """Each one's median seconds, and its last result."""
    seconds: list[list[float]] = [[] for _ in rivals]
    results = [None] * len(rivals)
    for _ in range(repeats):
        for number, rival in enumerate(rivals):
            started = time.perf_counter()
            results[number] = rival()
            seconds[number].append(time.perf_counter() - started)
    return list(map(statistics.median, seconds)), results


def require(agreed: bool, what: str) -> str:
    if not agreed:
        raise AssertionError(f"The outputs disagree, so the times mean nothing. Expected: {what}")
    return what
