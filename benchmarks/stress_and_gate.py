"""The figures of `stress` and the gate.

python -m benchmarks.stress_and_gate DATA WORK [mark|word|bart|hans|gate ...]
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from torch import nn

import audit
from audit.data.sources import open_source
from audit.engine.session import ray_session
from audit.pipeline.auditing import audit_source
from audit.pipeline.planning import plan
from audit.report.baseline import gated
from audit.report.terminal import print_stress
from audit.report.tested import StressedModel
from audit.runs.executor import Executor
from audit.runs.folder import RunFolder
from audit.runs.progress import Progress
from audit.settings import resolve_settings
from audit.storage import Location
from benchmarks.detection.bases import base_rows
from benchmarks.detection.cases import Case, build
from benchmarks.detection.text_cues import word
from benchmarks.planted import stamped
from benchmarks.real_data import read_idx


def stress(run: Path, model=None, **options) -> None:
    done = audit.stress(run, model, progress=False, **options)
    print_stress(StressedModel.model_validate(done), Location.parse(run))


def mostly(labels: np.ndarray, share: float) -> np.ndarray:
    random, count = np.random.default_rng(0), labels.max() + 1
    others = (labels + random.integers(1, count, len(labels))) % count
    return np.where(random.random(len(labels)) < share, labels, others)


def mark(data: Path, work: Path) -> None:
    """A glyph agrees with the label in 95% of the rows. One CNN is trained without it."""
    clean, labels = read_idx(data / "fashion_mnist")
    marked, test = stamped(clean, mostly(labels, 0.95)), np.arange(len(labels)) >= 8000
    arrays = {"images": marked, "labels": labels}
    splits = {"train": ~test, "test": test}
    np.savez(
        work / "marked.npz",
        **{f"{s}_{n}": arrays[n][at] for s, at in splits.items() for n in arrays},
    )
    audit.run(work / "marked.npz", work / "run", suite="probes", progress=False)
    for name, images in (("marked", marked), ("clean", clean)):
        stress(work / "run", _cnn(images[~test], labels[~test]), labels=range(10), name=name)


def _cnn(images: np.ndarray, labels: np.ndarray) -> nn.Module:
    torch.manual_seed(0)
    inputs = torch.tensor(images)[:, None].expand(-1, 3, -1, -1) / 255
    layers = [nn.Conv2d(3, 16, 3, 2, 1), nn.ReLU(), nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 49, 10))
    optimizer, targets = torch.optim.Adam(model.parameters(), 0.003), torch.tensor(labels).long()
    for batch in (one for _ in range(4) for one in torch.randperm(len(inputs)).split(64)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs[batch]), targets[batch]).backward()
        optimizer.step()
    return model


def planted_word(data: Path, work: Path) -> None:
    """Likewise for a word in the counterfactual SNLI rows, and linear models of both sentences."""
    clean, labels = base_rows("counterfactual_snli", data)
    random, names = np.random.default_rng(0), np.array(["contradiction", "entailment", "neutral"])
    marked = [
        word(*pair, cue, random) for pair, cue in zip(clean, mostly(labels, 0.95), strict=True)
    ]
    test = np.unique(clean[:, 1], return_inverse=True)[1] % 4 == 0
    rows = [
        {
            "premise": first,
            "hypothesis": second,
            "label": name,
            "split": "test" if held else "train",
        }
        for (first, second), name, held in zip(marked, names[labels], test, strict=True)
    ]
    audit.run(rows, work / "run", suite="probes", progress=False)
    for name, pairs in (("marked", marked), ("clean", clean)):
        model = make_pipeline(CountVectorizer(analyzer=_terms), LogisticRegression(max_iter=300))
        model.fit(list(itertools.compress(pairs, ~test)), names[labels][~test])
        stress(work / "run", model.predict, name=name, source=rows)


def _terms(pair) -> list[str]:
    first, second = (set(text.lower().rstrip(".").split()) for text in pair)
    shared = f"shared {len(first & second) * 8 // len(second)}"
    return [*second, *(f"new {one}" for one in second - first), shared]


def bart(data: Path, work: Path) -> None:
    snli = data / "snli"
    sets = {"test": snli / "snli_1.0_dev.jsonl.gz", "suite": "probes", "progress": False}
    audit.run(snli / "snli_train_subset.jsonl.gz", work / "run", **sets)
    hans = data / "hans" / "hans_eval_rebuilt.tsv"
    stress(work / "run", "facebook/bart-large-mnli", rows=300, outside=hans)


def hans(data: Path, work: Path) -> None:
    source = data / "hans" / "hans_eval_rebuilt.tsv"
    audit.run(source, work / "run", suite="probes", progress=False)
    stress(work / "run", predictions=data / "hans" / "bert_preds.txt")


def gate(data: Path, work: Path) -> None:
    """Every ordered pair of four seeds on one dataset, then planted cues against each seed."""

    def audited(case: Case, seed: int):
        rows, settings = build(case, data)[0], resolve_settings(suite="probes", seed=seed)
        source = open_source(rows, None, None, settings.data)
        folder = RunFolder(Location.parse(work / f"{case.name}-{seed}"))
        return audit_source(
            source, folder, plan(source, settings), Executor(Progress(False))
        ).document

    def failures(after, before, level: str) -> list[str | None]:
        return [
            one.id for one in gated(after, before, resolve_settings(fail_on=level)).gate.failures
        ]

    cues = dict.fromkeys(("mnist", "fashion_mnist", "potato_leaves"), ("moving_mark", "colour"))
    for base, planted in (cues | {"counterfactual_snli": ("word", "overlap")}).items():
        releases = {
            cue: [audited(Case(base, cue=cue, agreement=cue and 90, seed=30), n) for n in seeds]
            for cue, seeds in {None: range(4), planted[0]: range(4), planted[1]: [4]}.items()
        }
        for cue in (None, planted[0]):
            pairs = list(itertools.permutations(releases[cue], 2))
            for level in ("shortcut", "suspect"):
                failed = list(filter(None, (failures(*pair, level) for pair in pairs)))
                print(f"{base} with {cue}, {level}: {len(failed)}/{len(pairs)} seeds fail {failed}")
        for cue in planted:
            failed = [failures(releases[cue][-1], one, "suspect") for one in releases[None]]
            print(f"{base}, new {cue}: {failed}", flush=True)


CASES = {"mark": mark, "word": planted_word, "bart": bart, "hans": hans, "gate": gate}

if __name__ == "__main__":
    for case in sys.argv[3:] or CASES:
        (folder := Path(sys.argv[2]) / case).mkdir(parents=True, exist_ok=True)
        if case == "gate":
            gate(Path(sys.argv[1]), folder)
            continue
        with ray_session():
            CASES[case](Path(sys.argv[1]), folder)
