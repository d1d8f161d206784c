"""Repairs of real and composed data, each judged by something that the repair did not use."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

import audit
from benchmarks.photos.cases import LESIONS, files_of
from benchmarks.reliance import texts as news
from benchmarks.reliance.scenes import composites, features


def _repaired(work: Path, method: str | None = None, **given: object) -> Path | None:
    shutil.rmtree(out := work / (method or "default"), ignore_errors=True)
    try:
        summary = audit.repair(work / "run", out, method=method, progress=False, **given)
    except audit.InputError as error:
        print(f"  {out.name} stops: {error}", flush=True)
        return None
    before, after = (sum(summary[one].values()) for one in ("rows_before", "rows_after"))
    print(f"  {out.name}: {summary['outcome']} It keeps {after:,} of {before:,} rows.", flush=True)
    print(*(f"    {one}" for one in summary["warnings"]), sep="\n")
    return out


def _photos(folder: Path) -> tuple[list[Path], list[Image.Image], np.ndarray]:
    files = sorted(folder.glob("[!_]*/*"))
    images = [Image.open(one).convert("RGB") for one in files]
    return files, images, np.array([one.parent.name for one in files])


def _head(
    images: list, labels: np.ndarray, weights: np.ndarray | None = None
) -> LogisticRegression:
    weights = np.ones(len(labels)) if weights is None else weights
    weights = weights * compute_sample_weight("balanced", labels)
    return LogisticRegression(C=0.05, max_iter=500).fit(features(images), labels, weights)


def _head_of(out: Path) -> LogisticRegression:
    files, images, labels = _photos(out / "train")
    with open(out / "_repair" / "rows.csv", encoding="utf-8-sig") as lines:
        weights = {row["id"]: float(row["weight"]) for row in csv.DictReader(lines)}
    names = (one.relative_to(out).as_posix() for one in files)
    return _head(images, labels, np.array([weights.get(name, 1) for name in names]))


def _first_cause(source: Path, work: Path, **given: object) -> str:
    report = audit.run(source, work / "run", suite="probes", progress=False, **given)
    causes = report.to_dict()["causes"]
    print("  causes:", [(one["finding"], one["status"]) for one in causes], flush=True)
    return causes[0]["finding"]


def groups(data: Path, work: Path, kind: str) -> None:
    """The heads are scored on a larger test split than the audit is given."""
    made = composites(data, kind, "train", 800 if kind == "garments" else 400, 0.95)
    if not (work / "data").exists():
        made.write(work / "data" / "train")
        composites(data, kind, "test", 200, 0.5).write(work / "data" / "test")
    cause, test = _first_cause(work / "data", work), composites(data, kind, "test", 800, 0.5)

    def tell(name: str, head: LogisticRegression) -> None:
        hits = head.predict(features(test.images)) == np.array(["a", "b"])[test.labels]
        cells = 2 * test.labels + test.scenes
        worst = min(hits[cells == one].mean() for one in range(4))
        print(f"  {name}: worst group {worst:.1%}, all {hits.mean():.1%}", flush=True)

    files, images, labels = _photos(work / "data" / "train")
    rows = [int(one.stem) for one in files]
    tell("as it is", _head(images, labels))
    true_groups = compute_sample_weight("balanced", (2 * made.labels + made.scenes)[rows])
    tell("true groups", _head(images, labels, true_groups))
    if out := _repaired(work, finding=cause):
        tell(out.name, _head_of(out))
        _tell_harm(images, _photos(out / "train")[1], made.subjects[rows])


def _tell_harm(before: list, after: list, subjects: list) -> None:
    triples = zip(before, after, subjects, strict=True)
    shares = np.array(
        [(np.abs(np.subtract(a, b, dtype=int)).max(2) > 12)[at].mean() for a, b, at in triples]
    )
    print(f"    subjects with any pixel changed: {(shares > 0).mean():.1%} of {len(shares)}")


def bar(data: Path, work: Path) -> None:
    _first_cause(data / "bar", work)
    _, images, labels = _photos(data / "bar" / "test")
    heads = {"as it is": _head(*_photos(data / "bar" / "train")[1:])}
    if out := _repaired(work):
        heads[out.name] = _head_of(out)
    for name, head in heads.items():
        print(f"  {name}: {head.score(features(images), labels):.1%} of {len(labels)} test photos")


def isot(data: Path, work: Path) -> None:
    _first_cause(data / "isot", work, text="text")
    csv.field_size_limit(2**30)
    for name, files in (("before", data / "isot"), ("after", _repaired(work))):
        rows = [
            (row["text"], row.get("label", file.stem))
            for file in files.glob("*.csv")
            for row in csv.DictReader(file.open(encoding="utf-8", newline=""))
            if row["text"].strip()
        ]
        hits = [("(Reuters)" in text) == (label == "True") for text, label in rows]
        print(f"  {name}: {len(rows):,} rows with text, and the rule has {np.mean(hits):.1%}")


def mt_bench(data: Path, work: Path) -> None:
    _first_cause(data / "mt_bench", work, context="input", choices=["output_1", "output_2"])
    for folder in (data / "mt_bench", _repaired(work, finding="choice_length")):
        rows = json.loads((folder / "mtbench.json").read_text())
        _tell_length(
            [[row["output_1"], row["output_2"]] for row in rows], [row["label"] - 1 for row in rows]
        )


def length(data: Path, work: Path) -> None:
    rows = news.items(data, "train", 0.5, 0.72)
    work.mkdir(parents=True, exist_ok=True)
    (work / "items.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    _first_cause(work / "items.jsonl", work)
    kept = list(map(json.loads, (_repaired(work) / "items.jsonl").read_text().splitlines()))
    print(f"  whole items: {all(one in rows for one in kept)}")
    for own in (rows, kept):
        _tell_length([row["choices"] for row in own], [row["answer"] for row in own])


def _tell_length(options: list[list[str]], answers: list[int]) -> None:
    longest = np.array([list(map(len, own)) for own in options]).argmax(axis=1)
    print(f"  the longer wins in {np.mean(longest == answers):.1%} of {len(answers):,} items")


def framed(data: Path, work: Path, kind: str) -> None:
    """A bright frame, or dark corners, on 95% of one class and 5% of the other."""
    if kind == "scans":
        by_class = [
            sorted((data / "brain_mri_augmented" / one).iterdir())[:300] for one in ("no", "yes")
        ]
    else:
        by_class = files_of(LESIONS, data, 300)
    random, subjects = np.random.default_rng(0), {}
    for label, files in enumerate(by_class):
        (folder := work / "data" / "ab"[label]).mkdir(parents=True, exist_ok=True)
        for number, file in enumerate(files):
            pixels = np.array(Image.open(file).convert("RGB").resize((224, 224)))
            grey = ndimage.gaussian_filter(pixels.mean(axis=2), 2)
            inside = grey > 30 if kind == "scans" else grey < 0.85 * np.percentile(grey, 80)
            edge = np.abs(np.mgrid[:224, :224] - 111.5)
            border = edge.max(axis=0) > 102 if kind == "scans" else np.hypot(*edge) > 125
            if random.random() < (0.05, 0.95)[label]:
                pixels[border], inside = 220 if kind == "scans" else 15, inside & ~border
            subjects[folder / f"{number:04}.png"] = ndimage.binary_fill_holes(inside) | (
                edge.max(axis=0) < 1
            )
            if not (folder / f"{number:04}.png").exists():
                Image.fromarray(pixels).save(folder / f"{number:04}.png")
    _first_cause(work / "data", work)
    for given in ({}, {"finding": "border"}, {"finding": "border", "method": "mask"}):
        if out := _repaired(work, **given):
            files, edited, _ = _photos(out)
            originals = [work / "data" / one.relative_to(out) for one in files]
            before = [Image.open(one).convert("RGB") for one in originals]
            _tell_harm(before, edited, [subjects[one] for one in originals])
