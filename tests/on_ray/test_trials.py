"""Trials on several ranks, under caps, and trials that fail."""

import itertools
import time

import numpy as np
import pytest
import safetensors.numpy

import audit
from audit import engine
from audit.runs.progress import Progress
from audit.settings import resolve_settings
from tests.datasets import pairs, write_rows

MODELS = """
import os, pathlib, torch
from torch import nn

class Bag(nn.Module):
    def __init__(self, classes, words):
        super().__init__()
        self.words = nn.Embedding(words, classes)

    def forward(self, ids, segments):
        if torch.distributed.is_initialized():
            pathlib.Path(FOLDER, f"rank {torch.distributed.get_rank()}").touch()
        return (self.words(ids) * (ids > 0)[..., None]).sum(1)

def too_large(classes, words):
    torch.empty(2**50)

def killed(classes, words):
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "mine.py").write_text(f"FOLDER = {str(tmp_path)!r}\n{MODELS}")
    rows = [row for n, row in enumerate(pairs(900, "label")) if n % 3 or n % 2]  # uneven classes
    source = write_rows(
        tmp_path / "a.csv", [{"text": r["hypothesis"], "label": r["label"]} for r in rows]
    )

    def audited(*models, **config):
        for model in models:
            model["factory"] = f"{tmp_path}/mine.py:{model['factory']}"
            model.setdefault("learning_rates", [0.1])
        config |= {"search": {"epochs": 2, "models": models}, "hull": {"rows": 40}}
        config["text"] = {"paraphrase_rows": 0, "attribution_rows": 20}
        return audit.run(source, tmp_path / "run", config=config).to_dict()["search"]

    return audited


def test_two_ranks_train_the_weights_of_one(run, tmp_path):
    recipe = {"factory": "Bag", "optimizer": "sgd"}
    one, two = run({"name": "one", **recipe}, {"name": "two", "workers": 2, **recipe})
    assert sorted(path.name for path in tmp_path.glob("rank *")) == ["rank 0", "rank 1"]
    assert two["curve"] == [pytest.approx(epoch, abs=1e-4) for epoch in one["curve"]]
    assert two["held_out"] == one["held_out"] > 0.9
    first, second = map(safetensors.numpy.load_file, tmp_path.glob("run/stages/*/weights.*"))
    np.testing.assert_allclose(first["words.weight"], second["words.weight"], atol=1e-4)


def test_failed_trials_are_recorded_and_the_rest_go_on(run):
    trials = run(
        {"name": "killed", "factory": "killed"},
        {"name": "large", "factory": "too_large"},
        {"name": "wild", "factory": "Bag", "optimizer": "sgd", "learning_rates": [3e38]},
        {"name": "fine", "factory": "Bag"},
    )
    assert [one["failure"] for one in trials] == [
        "was killed 4 times, perhaps for its memory",
        "ran out of memory",
        "diverged in epoch 1",
        None,
    ]


def test_tune_stops_a_trial_that_is_far_behind(run, tmp_path):
    slow = {"name": "a", "factory": "Bag", "learning_rates": [0.3, 1e-9], "epochs": 30}
    lead, behind = run(slow, resources={"cpus": 1})
    assert (lead["stopped_after"], behind["stopped_after"]) == (None, 10) and lead["admitted"]
    assert len(list(tmp_path.glob("run/stages/trial-*/*.safetensors"))) == 1


def test_more_ranks_than_the_cap_are_refused(run):
    with pytest.raises(audit.InputError, match="asks for 2 workers"):
        run({"name": "two", "factory": "Bag", "workers": 2}, resources={"cpus": 1})


def _span():
    started = time.monotonic()
    time.sleep(0.5)
    return started, time.monotonic()


def test_a_cap_of_one_cpu_runs_one_task_at_a_time():
    with engine.on_ray(None, resolve_settings({"resources": {"cpus": 1}}), Progress(False)) as ray:
        spans = sorted(ray.map(_span, [()] * 6, ""))
    assert all(first[1] <= second[0] for first, second in itertools.pairwise(spans))
