"""Probes on a level's raw pixels, fitted on its training rows and scored on its test rows.

python -m benchmarks.topology_probes DIR
"""

import io
import sys

import numpy as np
import pyarrow.parquet as pq
from PIL import Image
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression


def main(folder: str) -> None:
    rows = pq.read_table(folder).to_pylist()
    images = np.array([Image.open(io.BytesIO(row["image"]["bytes"])) for row in rows]) / 255
    labels = np.array([row["label"] for row in rows])
    train = np.array([row["split"] == "train" for row in rows])
    # The outermost pixels never change, so the border is the outer row of nodes and its joins.
    border = np.ones(images.shape[1:], dtype=bool)
    border[5:-5, 5:-5] = False
    varying = images.std(axis=0) > 0
    probes = {
        "logistic regression": (LogisticRegression(max_iter=2000), varying),
        "boosted trees": (HistGradientBoostingClassifier(max_iter=300, random_state=0), varying),
        "boosted trees on the border": (
            HistGradientBoostingClassifier(random_state=0),
            varying & border,
        ),
    }
    for name, (model, pixels) in probes.items():
        model.fit(images[train][:, pixels], labels[train])
        print(f"{name}: {model.score(images[~train][:, pixels], labels[~train]):.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
