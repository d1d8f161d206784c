"""Hopeless trials stop, and the same ones count however the trials were run."""

import itertools

import numpy as np
import pytest

import audit
from audit.learning.race import Race
from audit.learning.trials import Epoch, Trial
from audit.settings import ModelSettings
from tests.datasets import pairs


def race_of(curves, rows=1000, epochs=9):
    trials = {key: Trial(ModelSettings(name=key[0]), "examined", 0.1, epochs, 0) for key in curves}
    race = Race(trials, rows)
    race.curves = {key: [Epoch(loss=0, accuracy=one) for one in own] for key, own in curves.items()}
    return race


@pytest.mark.parametrize(
    ("own", "rival", "rows", "expected"),
    [
        ([0.5] * 9, [0.8] * 9, 1000, 3),
        ([0.5] * 9, [0.5] * 5 + [0.8] * 4, 1000, 6),
        ([0.5] * 9, [1.0], 1000, 3),
        ([0.3, 0.3, 0.8, 0.3] + [0.3] * 5, [0.8] * 9, 1000, None),  # it keeps its best epoch
        ([0.76] * 9, [0.8] * 9, 6000, None),
        ([0.6] * 9, [0.8] * 9, 20, None),
        ([0.5] * 9, [0.8] * 2, 1000, None),  # the rival diverged
        ([0.5] * 9, [0.5] * 8 + [0.9], 1000, None),  # nothing would be saved
    ],
)
def test_when_a_trial_is_hopeless(own, rival, rows, expected):
    race = race_of({"a1": own, "a2": rival, "b1": [0.1] * 9}, rows)
    assert [race.stopped_after(key) for key in ("a1", "a2", "b1")] == [expected, None, None]


def test_any_order_of_the_epochs_stops_the_same_trials():
    random, stopped = np.random.default_rng(0), 0
    for _ in range(200):
        whole = {f"a{n}": np.cumsum(random.random(9) * 0.11).tolist() for n in range(3)}
        expected = {key: race_of(whole).stopped_after(key) for key in whole}
        so_far = {key: [] for key in whole}
        for key in random.permutation(list(itertools.chain(*[whole] * 9))):
            if not race_of(so_far).stopped_after(key):
                so_far[key].append(whole[key][len(so_far[key])])
        assert {key: race_of(so_far).stopped_after(key) for key in whole} == expected
        stopped += sum(map(bool, expected.values()))
    assert stopped > 100


def test_a_stopped_trial_is_recorded_and_trained_on_request(tmp_path):
    def trials(**search):
        models = [{"name": "bag", "learning_rates": [1e-9, 0.02, 2e-9]}]
        config = {"search": {"epochs": 6, "models": models, **search}}
        config["text"] = {"paraphrase_rows": 0, "attribution_rows": 20}
        rows = [{"text": one["hypothesis"], "label": one["label"]} for one in pairs(600, "label")]
        return audit.run(rows, tmp_path, config=config).to_dict()["search"]

    first = trials()
    assert [one["stopped_after"] for one in first] == [2, None, 2]
    assert [len(one["curve"]) for one in first[::2]] == [2, 2] and first[1]["admitted"]
    assert "stopped: far behind" in (tmp_path / "report.html").read_text()
    assert trials() == first
    whole = trials(stop_early=False)
    assert [len(one["curve"]) for one in whole[::2]] == [6, 6] and whole[1] == first[1]
