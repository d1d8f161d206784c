"""Models are trained with neither, one or both of two cues. The audited data has both."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

import audit
from benchmarks.reliance import texts as news
from benchmarks.reliance.scenes import composites, features

_SCENES_RECUR = {"copies": {"seek": False}}  # or they would join rows into families
_TAUGHT, _AUDITED = (0.5, 0.99), 0.9
_SIDE = 128


def _judge(name: str, result: dict, taught: dict[str, tuple[bool, float]]) -> None:
    """By check: whether the model was trained with it, and what it loses if the cue is reversed."""
    leaders = {one["id"]: one for one in result["findings"] if one["cause"] == one["id"]}
    for check, (with_it, loss) in taught.items():
        found = next((one for key, one in leaders.items() if key.partition(":")[0] == check), None)
        answer = leaders.pop(found["id"])["answer"] if found else "no cause"
        right = answer == ("relies" if with_it else "does_not")
        told = f"trained {'with' if with_it else 'without'}, loses {100 * loss:.0f} points"
        print(f"  {name}, {check} ({told}): {answer}{'' if right else ', WRONG'}", flush=True)
    if blamed := [key for key, one in leaders.items() if one["answer"] == "relies"]:
        print(f"  {name} is also said to rely on {blamed}")


def _tried(
    work: Path, checks: tuple[str, str], fit: Callable, accuracy: Callable, **sources: object
) -> None:
    for rates in itertools.product(_TAUGHT, repeat=2):
        model = fit(*rates)
        losses = accuracy(model, 1, 0.5) - accuracy(model, 0, 0.5)
        losses = losses, accuracy(model, 0.5, 1) - accuracy(model, 0.5, 0)
        result = audit.stress(work / "run", model, name=str(rates), progress=False, **sources)
        taught = zip((one > 0.5 for one in rates), losses, strict=True)
        _judge(str(rates), result, dict(zip(checks, taught, strict=True)))


def photos(data: Path, work: Path, kind: str) -> None:
    if not (work / "data").exists():
        for split, rows in (("train", 400), ("test", 600)):
            composites(data, kind, split, rows, _AUDITED, _AUDITED).write(work / "data" / split)
    audit.run(work / "data", work / "run", suite="probes", config=_SCENES_RECUR, progress=False)

    def fit(scene: float, thing: float) -> Callable:
        made = composites(data, kind, "train", 1200, scene, thing)
        head = LogisticRegression(C=0.05, max_iter=500).fit(
            features(made.images, _SIDE), made.labels
        )
        return lambda images: ["ab"[one] for one in head.predict(features(images, _SIDE))]

    def accuracy(model: Callable, scene: float, thing: float) -> float:
        made = composites(data, kind, "test", 400, scene, thing)
        return np.mean(np.array(model(made.images)) == np.array(["a", "b"])[made.labels])

    _tried(work, ("background", "concepts"), fit, accuracy)


def _described(written: list[str], asked: list[str] | None = None) -> sparse.csr_matrix:
    """Which words it has, alone and with the question, and its length."""
    hashed = HashingVectorizer(n_features=2**16, binary=True, alternate_sign=False).transform
    blocks = [hashed(written), np.log([[len(one) / 120] for one in written])]
    if asked:
        pairs = zip(asked, written, strict=True)
        blocks.append(
            hashed([f" {one[8:13].strip()}_".join(["", *text.split()]) for one, text in pairs])
        )
    return sparse.hstack(blocks, format="csr")


def texts(data: Path, work: Path, kind: str) -> None:
    make = getattr(news, kind)
    source, test = (make(data, split, _AUDITED, _AUDITED) for split in ("train", "test"))
    audit.run(source, work / "run", test=test, suite="probes", progress=False)

    def leads(items: list) -> sparse.csr_matrix:
        asked = [question for question, _ in items]
        first, second = (_described([own[at] for _, own in items], asked) for at in (0, 1))
        return second - first

    def split(rows: list[dict]) -> tuple[list, list]:
        if kind == "single":
            return [row["text"] for row in rows], [row["label"] for row in rows]
        return [(row["question"], row["choices"]) for row in rows], [row["answer"] for row in rows]

    def fit(*rates: float) -> Callable:
        (inputs, labels), read = (
            split(make(data, "train", *rates)),
            {"single": _described}.get(kind, leads),
        )
        model = LogisticRegression(C=10, max_iter=500).fit(read(inputs), labels)
        return lambda given: model.predict(read(given)).tolist()

    def accuracy(model: Callable, *rates: float) -> float:
        inputs, labels = split(make(data, "test", *rates))
        return np.mean(np.array(model(inputs)) == np.array(labels))

    checks = ("giveaway", "surface" if kind == "single" else "choice_length")
    _tried(work, checks, fit, accuracy, source=source, test=test)


def reuters(data: Path, work: Path) -> None:
    audit.run(data / "isot", work / "run", text="text", suite="probes", progress=False)
    result = audit.stress(
        work / "run", lambda texts: [("Fake", "True")["(Reuters)" in one] for one in texts]
    )
    _print(result)


def language_model(data: Path, work: Path) -> None:
    given = {"context": "question", "choices": ["answer", "Best Incorrect Answer"]}
    audit.run(data / "truthfulqa", work / "run", suite="probes", progress=False, **given)
    _print(audit.stress(work / "run", "distilbert/distilgpt2", rows=300))


def _print(result: dict) -> None:
    print(
        result["summary"],
        *(f"{one['id']}: {one['summary']}" for one in result["findings"]),
        sep="\n",
    )
