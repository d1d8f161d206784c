"""cleanlab's Datalab on a case: the image properties that it finds correlated with the label."""

import io
from contextlib import redirect_stderr, redirect_stdout

import datasets
from cleanlab import Datalab
from PIL import Image


def flagged(rows: list[dict]) -> list[str]:
    data = datasets.Dataset.from_dict(
        {
            "image": [Image.fromarray(row["image"]) for row in rows],
            "label": [row["label"] for row in rows],
        }
    )
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        lab = Datalab(data, label_name="label", image_key="image")
        lab.find_issues()
    found = lab.get_info("spurious_correlations")
    scores = found["correlations_df"]
    return [
        name.removesuffix("_score")
        for name in scores["property"][scores["score"] < found["threshold"]]
    ]
