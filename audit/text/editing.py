"""Edits of texts and of the order of options."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rewrite:
    """What a repair does to every examined text, or to every option."""

    change: Callable[[str], str] = str
    removes: tuple[str, ...] = ()  # in words
    shuffles: bool = False


def shuffled(name: str, count: int) -> list[int]:
    return np.random.default_rng(zlib.crc32(name.encode())).permutation(count).tolist()


def stretched(text: str, length: int) -> str:
    """Repeated, or cut in the middle, to about that length. It starts and ends as before."""
    if length >= len(text):
        tail = (f" {text}" * (length // (len(text) + 1) + 1))[len(text) - length :]
        _, space, words = tail.partition(" ")
        return text if length == len(text) else text + space + words
    head, tail = text[: length // 2], text[len(text) - length // 2 :]
    return f"{head.rpartition(' ')[0] or head} {tail.partition(' ')[2] or tail}"
