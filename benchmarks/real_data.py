"""Audits real datasets with default settings, and prints figures for the docs.

    python -m benchmarks.real_data DATA WORK [CASE ...]

DATA holds the folders that benchmarks/README.md lists. Finished runs in WORK are replaced.
"""

import gzip
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import audit
from benchmarks.planted import GLYPH, stamped

Arguments = list[str | Path]


def read_idx(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    images = gzip.decompress((folder / "t10k-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / "t10k-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28)
    return pixels, np.frombuffer(labels, np.uint8, offset=8)


def planted(
    base: str, cue: str, classes: Sequence[int] = range(10)
) -> Callable[[Path, Path], Arguments]:
    def write(data: Path, folder: Path) -> Arguments:
        images, labels = read_idx(data / base)
        images, labels = images[np.isin(labels, classes)], labels[np.isin(labels, classes)]
        dealt = np.random.default_rng(1).permutation(labels)
        if cue in ("glyph", "independent"):
            images = stamped(images, labels if cue == "glyph" else dealt)
        elif cue == "one_class":
            images = np.where((labels == 4)[:, None, None], stamped(images, labels), images)
        elif cue == "shuffled":
            labels = dealt
        for number, (image, label) in enumerate(zip(images, labels, strict=True)):
            (folder / str(label)).mkdir(exist_ok=True)
            Image.fromarray(image).save(folder / str(label) / f"{number:05}.png")
        return [folder]

    return write


def snli(data: Path, folder: Path) -> Arguments:
    files = data / "snli"
    return [files / "snli_train_subset.jsonl.gz", "--test", files / "snli_1.0_dev.jsonl.gz"]


def counterfactual(data: Path, folder: Path) -> Arguments:
    for name in ("train.tsv", "dev.tsv", "test.tsv"):
        first, second = (
            (data / "counterfactual_snli" / part / name).read_text().splitlines()
            for part in ("original", "revised_premise")
        )
        (folder / name).write_text("\n".join(first + second[1:]) + "\n")
    return [folder]


CASES: dict[str, Callable[[Path, Path], Arguments]] = {
    "potato": lambda data, folder: [data / "potato_leaves"],
    "snli": lambda data, folder: [
        *snli(data, folder),
        "--outside",
        data / "hans" / "hans_eval_rebuilt.tsv",
    ],
    "snli_probes": lambda data, folder: [*snli(data, folder), "--suite", "probes"],
    "counterfactual": counterfactual,
    "fashion_tops_clean": planted("fashion_mnist", "clean", (0, 6)),
    "fashion_tops_glyph": planted("fashion_mnist", "glyph", (0, 6)),
    "mnist_3_8_clean": planted("mnist", "clean", (3, 8)),
    **{
        f"{name}_{cue}": planted(base, cue)
        for name, base in (("fashion", "fashion_mnist"), ("mnist", "mnist"))
        for cue in ("glyph", "one_class", "independent", "clean", "shuffled")
    },
}


def describe(case: str, run: Path, seconds: float) -> None:
    report = audit.load_report(run)
    print(f"\n{case}: {report.verdict} in {seconds:.0f} s")
    for finding in report.findings:
        if finding.accuracy is not None:
            splits = "".join(f", {one.name} {one.accuracy:.3f}" for one in finding.splits)
            print(f"  {finding.status:12} {finding.id:16} {finding.accuracy:.3f}{splits}")
    hull = report.to_dict()["hull"]
    if case.endswith(("glyph", "one_class")) and hull:
        ids = [name for name in report.hull_ids if case.endswith("glyph") or name.startswith("4/")]
        hulls = np.array([report.hull(name) for name in ids])
        on_glyph = hulls[:, *GLYPH]
        print(f"  precision {on_glyph.sum() / hulls.sum():.3f}, recall {on_glyph.mean():.3f}")
    for label in sorted({word["label"] for word in hull["words"]} if hull else []):
        words = [word["word"] for word in hull["words"] if word["label"] == label]
        cues = [
            cue["cue"]
            for cue in report.to_dict()["cues"]
            if (cue["label"], cue["kind"]) == (label, "word")
        ]
        print(f"  {label} cues: {' '.join(cues)}\n  {label} hull words: {' '.join(words)}")


def main(data: Path, work: Path, cases: list[str]) -> None:
    for case in cases or CASES:
        source, run = work / "sources" / case, work / case
        for folder in (source, run):
            shutil.rmtree(folder, ignore_errors=True)
        source.mkdir(parents=True)
        command = [sys.executable, "-m", "audit", "run", *CASES[case](data, source), "--out", run]
        started = time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        describe(case, run, time.monotonic() - started)
        sys.stdout.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
