"""Repairs, each judged by something that the repair did not use.

python -m benchmarks.repairs DATA WORK [decoy|potato|snli ...]
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from torch import nn

import audit
from audit.engine.session import ray_session
from audit.repairing.summary import Repair, describe_repair
from benchmarks.real_data import read_idx


def repaired(source: Path, work: Path, asked: dict | None = None, **flags: Path) -> Path:
    for name in ("run", "repaired"):
        shutil.rmtree(work / name, ignore_errors=True)
    audit.run(source, work / "run", suite="probes", **flags)
    summary = audit.repair(work / "run", work / "repaired", **asked or {})
    print(describe_repair(Repair.model_validate(summary)), flush=True)
    return work / "repaired"


def decoy(data: Path, work: Path) -> None:
    """8,000 digits to train and 2,000 to test, each with a patch in a random corner."""
    clean, labels = read_idx(data / "mnist")
    random, images, test = np.random.default_rng(0), clean.copy(), np.arange(len(labels)) % 5 == 0
    shades = 255 - 25 * np.where(test, random.integers(10, size=len(labels)), labels)
    for image, shade, (top, left) in zip(
        images, shades, random.choice([0, 24], (len(labels), 2)), strict=True
    ):
        image[top : top + 4, left : left + 4] = shade
    work.mkdir(parents=True, exist_ok=True)
    splits = {"train": ~test, "test": test}
    arrays = {"images": images, "labels": labels}
    np.savez(
        work / "decoy.npz",
        **{f"{s}_{n}": arrays[n][at] for s, at in splits.items() for n in arrays},
    )
    out = np.load(repaired(work / "decoy.npz", work) / "decoy.npz")
    for name, train, tested in (
        ("clean", clean[~test], clean[test]),
        ("decoy", images[~test], images[test]),
        ("repaired", out["train_images"], out["test_images"]),
        ("repaired, tested with the decoy", out["train_images"], images[test]),
    ):
        print(f"{name}: {(_perceptron(train, labels[~test], tested) == labels[test]).mean():.3f}")


def _perceptron(images: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    torch.manual_seed(0)
    inputs, targets = torch.tensor(images).flatten(1) / 255, torch.tensor(labels).long()
    model = nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer = torch.optim.Adam(model.parameters(), 0.002)
    for batch in (one for _ in range(12) for one in torch.randperm(len(inputs)).split(128)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs[batch]), targets[batch]).backward()
        optimizer.step()
    return model(torch.tensor(new).flatten(1) / 255).argmax(dim=1).numpy()


def potato(data: Path, work: Path) -> None:
    """The leaf is outlined by a fixed rule of its own: green or brown, where the ground is blue."""
    source = data / "potato_leaves"
    out, files = (
        repaired(source, work, {"finding": "border", "method": "mask"}),
        sorted(source.glob("*/*")),
    )
    features: dict[str, list] = {"before": [], "after": []}
    labels, kept = [], []
    for file in files:
        if not (new := out / file.parent.name / f"{file.name}.png").exists():
            continue
        before, after = (np.asarray(Image.open(one).convert("RGB"), float) for one in (file, new))
        smooth = ndimage.uniform_filter(before, (3, 3, 1))
        leaf = ndimage.binary_opening(smooth[..., 1] > 1.06 * smooth[..., 2] + 2, iterations=2)
        leaf = ndimage.binary_fill_holes(leaf)
        outside = ~ndimage.binary_dilation(leaf, iterations=2)
        for name, pixels in (("before", before), ("after", after)):
            texture = np.abs(ndimage.laplace(pixels.mean(axis=2)))
            values = np.column_stack([pixels[outside], texture[outside]])
            features[name].append([*np.percentile(values, [2, 10, 50, 90, 98], axis=0).ravel()])
        labels.append(file.parent.name)
        kept.append((before == after).all(axis=2)[leaf].mean())
    for name, matrix in features.items():
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        model = HistGradientBoostingClassifier(class_weight="balanced", random_state=0)
        accuracy = balanced_accuracy_score(
            labels, cross_val_predict(model, matrix, labels, cv=folds)
        )
        print(f"outside the leaf, {name}: strength {(accuracy - 1 / 3) * 1.5:.3f}")
    print(f"leaf pixels kept: {np.mean(kept):.1%}")


def snli(data: Path, work: Path) -> None:
    """The filter is a logistic model of words. Networks then read the repaired hypotheses."""
    files = data / "snli"
    out = repaired(files / "snli_train_subset.jsonl.gz", work, test=files / "snli_1.0_dev.jsonl.gz")
    models = [
        {"name": "bert", "learning_rates": [5e-4]},
        {"name": "lstm", "learning_rates": [0.002]},
    ]
    config = {
        "search": {"models": models, "min_accuracy": 1},
        "text": {"paraphrase_rows": 0, "attribution_rows": 20},
    }
    (train,) = out.glob("train*")
    report = audit.run(train, work / "networks", text="sentence2", group="sentence1", config=config)
    for trial in report.to_dict()["search"]:
        print(f"{trial['model']} on the repaired hypotheses: {trial['held_out']:.3f}")


if __name__ == "__main__":
    with ray_session():
        for case in sys.argv[3:] or ("decoy", "potato", "snli"):
            print(f"\n{case}", flush=True)
            globals()[case](Path(sys.argv[1]), Path(sys.argv[2]) / case)
