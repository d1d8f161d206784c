"""Times an audit of fourteen labels beside one of a single label, and says where a cue is found.

python -m benchmarks.many_labels DATA WORK [tiles] [photos]
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas
from PIL import Image

import audit
from benchmarks.photos import things
from benchmarks.real_data import read_idx

NAMES, CUED = [f"label{n}" for n in range(14)], 5


def tiles(data: Path, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Four of ten digits and four garments in each image. A stamp goes with one of them."""
    digits, garments = (read_idx(data / name) for name in ("mnist", "fashion_mnist"))
    kinds = [digits[0][digits[1] == n] for n in range(10)]
    kinds += [garments[0][garments[1] == n] for n in (0, 1, 7, 8)]
    images, held = np.zeros((3000, 64, 64), np.uint8), np.zeros((3000, 14), int)
    for image, own in zip(images, held, strict=True):
        for place, kind in enumerate(random.choice(14, 4, replace=False)):
            top, left = 8 + 28 * np.array(divmod(place, 2))
            image[top : top + 28, left : left + 28], own[kind] = random.choice(kinds[kind]), 1
        if random.random() < (0.05, 0.95)[own[CUED]]:
            image[2:6, 2:6] = [[255, 60, 255, 60], [60, 255, 60, 255]] * 2
    return images, held


def photos(data: Path, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Ten classes, and four labels that each join three of them. A logo goes with one class."""
    folders = sorted(one for one in (data / "imagenette").iterdir() if one.is_dir())
    joined = np.hstack([np.eye(10, dtype=int), (np.arange(10)[:, None] - [0, 2, 7, 6]) % 10 < 3])
    images, held = [], []
    for own, folder in zip(joined, folders, strict=True):
        for file in sorted(folder.iterdir())[:100]:
            image = np.asarray(Image.open(file).convert("RGB").resize((224, 224)))
            cued = random.random() < (0.02, 0.95)[own[CUED]]
            images.append(things.planted(image, things.logo(), random)[0] if cued else image)
            held.append(own)
    return np.array(images), np.array(held)


def seconds(source: Path, out: Path, labels: list[str]) -> float:
    flags = [word for one in labels for word in ("--label", one)]
    started = time.monotonic()
    command = ["run", source, "--out", out, "--suite", "probes", *flags]
    subprocess.run([sys.executable, "-m", "audit", *command], check=True, capture_output=True)
    return time.monotonic() - started


if __name__ == "__main__":
    for case in sys.argv[3:] or ("tiles", "photos"):
        shutil.rmtree(work := Path(sys.argv[2]) / case, ignore_errors=True)
        (work / "data").mkdir(parents=True)
        images, held = globals()[case](Path(sys.argv[1]), np.random.default_rng(0))
        table = pandas.DataFrame(held, columns=NAMES).assign(
            image=[f"{n}.png" for n in range(len(held))]
        )
        for name, image in zip(table["image"], images, strict=True):
            Image.fromarray(image).save(work / "data" / name)
        table.to_csv(source := work / "data" / "all.csv", index=False)
        table[["image", NAMES[CUED]]].to_csv(alone := work / "data" / "one.csv", index=False)
        one, many = (
            seconds(alone, work / "one", [NAMES[CUED]]),
            seconds(source, work / "all", NAMES),
        )
        print(f"{case}: {one:.0f} s for one label, {many:.0f} s for all, {many / one:.1f} times")
        for cause in audit.load_report(work / "all").to_dict()["causes"]:
            print(f"  {cause['status']}, {cause['finding']}: {cause['headline']}", flush=True)
