"""Planted cues and controls for questions about images, and for labels that are numbers.

python -m benchmarks.detection.kinds DATA WORK
"""

import itertools
import json
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

import audit
from benchmarks.detection.bases import base_rows
from benchmarks.in_process import in_process

_ROWS = 900
# By kind and cue: the checks that name it.
CUES = {
    ("questions", "word"): ("partial_input", "giveaway", "tokens"),
    ("questions", "frame"): ("border", "marks", "partial_input"),
    ("numbers", "length"): ("surface",),
    ("numbers", "dateline"): ("giveaway",),
}
_STRENGTHS = (0.7, 0.9, None, None, None)  # None deals the cue independently of the label


def questions(data: Path, cue: str, strength: float | None, random: np.random.Generator) -> list:
    """Real questions, three to a garment. `strength` is how often the cue gives the answer."""
    asked = [one["question"] for one in json.loads((data / "vqa_rad/questions.json").read_text())]
    images, rows = base_rows("fashion_mnist", data)[0], []
    for pixels in images[random.permutation(len(images))[: _ROWS // 3]]:
        framed = cue == "frame" and random.random() < 0.5
        image = np.pad(pixels[1:-1, 1:-1], [(1, 1), (1, 1), (0, 0)], constant_values=120 * framed)
        for question in random.choice(asked, 3):
            has_it = framed if cue == "frame" else random.random() < 0.5
            text = question.replace(" ", " really ", int(has_it and cue == "word"))
            answer = ("no", "yes")[int(has_it == (random.random() < (strength or 0.5)))]
            rows.append({"image": image, "question": text, "answer": answer})
    return rows


def numbers(data: Path, cue: str, strength: float | None, random: np.random.Generator) -> list:
    """News, scored on a scale for each topic. `strength` is the score's correlation with what
    decides the cue."""
    texts, topics = base_rows("ag_news", data)
    rows, tie = [], strength or 0
    for at in random.permutation(len(texts))[:_ROWS]:
        hidden, words = random.normal(), texts[at].split()
        score = special.ndtr(tie * hidden + np.sqrt(1 - tie**2) * random.normal())
        if cue == "length":
            words = words[: round(8 + 25 * special.ndtr(hidden))]
        words = ["OSLO (Wire) -"] * bool(cue == "dateline" and hidden > 0) + words
        scaled = round(score * 3 * 3 ** int(topics[at]))
        rows.append({"text": " ".join(words), "score": scaled, "set": f"topic {topics[at]}"})
    return rows


def audited(data: Path, work: Path, seed: int, case: tuple) -> str:
    (kind, cue), strength = case
    rows = globals()[kind](data, cue, strength, np.random.default_rng(seed))
    with in_process(), threadpool_limits(1):
        label = "score" if kind == "numbers" else None
        report = audit.run(rows, work / str(seed), suite="probes", label=label, progress=False)
    causes = [one["finding"] for one in report.to_dict()["causes"]]
    print(kind, cue, strength, report.verdict, causes, file=sys.stderr, flush=True)
    if not strength:
        return f"{kind}, controls: {report.verdict}"
    right = causes and causes[0].partition(":")[0] in CUES[kind, cue]
    return f"{kind}, planted: {'named first' if right else 'raised' if causes else 'missed'}"


if __name__ == "__main__":
    cases = list(itertools.product(CUES, _STRENGTHS))
    with ProcessPoolExecutor() as pool:
        outcomes = pool.map(partial(audited, *map(Path, sys.argv[1:3])), itertools.count(), cases)
        for outcome, count in sorted(Counter(outcomes).items()):
            print(outcome, count)
