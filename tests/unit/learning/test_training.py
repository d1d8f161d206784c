import numpy as np
import pytest

from audit.data.splits import Role
from audit.learning.batches import Batches
from audit.learning.training import load_weights, predict, train
from audit.learning.trials import Epoch, Outcome, Trial, admit
from audit.settings import ModelSettings
from audit.stats.scoring import Score
from audit.storage import Location
from tests.datasets import Loaded, noise_images, pairs, write_folders, write_rows


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder, pixels, labels = (
        tmp_path_factory.mktemp("images"),
        noise_images(1100),
        np.arange(1100) % 2,
    )
    pixels[labels == 1, :8] //= 4
    return Loaded(write_folders(folder / "data", pixels, labels), folder / "work")


def trained(loaded, rate=0.003, part="examined", epochs=2, **model):
    trial = Trial(loaded.modality.complete(ModelSettings(**model)), part, rate, epochs, seed=0)
    profile = loaded.modality.profile(loaded.samples)
    return trial, profile, *train(trial, loaded.modality, loaded.samples, profile)


def test_a_trial_repeats_exactly_and_its_weights_give_its_score(images):
    trial, profile, outcome, weights = trained(images, name="cnn")
    assert outcome.held_out.overall.accuracy > 0.95
    assert outcome.validation.accuracy == max(epoch.accuracy for epoch in outcome.curve)
    assert trained(images, name="cnn")[3] == weights

    network = images.modality.network(trial.model, 2, profile)
    load_weights(network, weights)
    rows = images.samples.rows(Role.HELD_OUT)
    predicted = predict(network, Batches(images.samples, images.modality, "whole", rows))
    assert (predicted == images.samples.labels[rows]).mean() == pytest.approx(
        outcome.held_out.overall.accuracy
    )


def test_a_diverged_trial_is_recorded(images):
    *_, outcome, weights = trained(images, 1e30, name="mixer", optimizer="sgd")
    assert (outcome.failure, outcome.validation, weights) == ("diverged in epoch 1", None, None)


def test_a_pretrained_timm_model_and_a_factory_learn(images, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from torch import nn\n"
        "def build(classes):\n"
        "    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 16 * 16, classes))\n"
    )
    own = trained(images, name="mine", factory=f"{tmp_path}/mine.py:build", epochs=4)[2]
    hub = trained(images, 1e-3, name="resnet", timm="resnet18.a1_in1k", input_size=32, epochs=1)[2]
    assert own.accuracy > 0.9 and hub.accuracy > 0.9
    assert hub.weights == "pretrained (resnet18.a1_in1k)"


def test_only_the_pair_model_sees_the_premise(tmp_path):
    rows = [
        r | {"premise": r["hypothesis"], "hypothesis": r["premise"]} for r in pairs(900, "label")
    ]
    loaded = Loaded(write_rows(tmp_path / "a.csv", rows), tmp_path / "work")
    whole, examined = (trained(loaded, 0.01, part, name="cnn")[2] for part in ("whole", "examined"))
    assert whole.held_out.overall.accuracy == 1
    assert examined.held_out.overall.accuracy < 0.45


@pytest.mark.parametrize("window_bytes", [1, 2**30])
def test_every_row_comes_once_an_epoch_with_its_own_input(images, window_bytes, monkeypatch):
    monkeypatch.setattr("audit.learning.batches._WINDOW_BYTES", window_bytes)
    rows = images.samples.rows(Role.FIT)
    batches = Batches(images.samples, images.modality, "whole", rows)
    everything = np.array(images.column("pixels")).reshape(-1, 16, 16, 3)
    for epoch in range(2):
        seen = list(batches.shuffled(64, np.random.default_rng(epoch)))
        assert sorted(np.concatenate([at for _, at in seen])) == rows.tolist()
        assert all(np.array_equal(inputs, everything[at]) for inputs, at in seen)


def outcome(model, accuracy, p_value=0.0, part="examined"):
    score = Score(
        accuracy=accuracy, interval=(0, 1), chance=0.5, p_value=p_value, rows=100, groups=100
    )
    curve = [Epoch(loss=0, accuracy=accuracy)] * 10
    return Outcome(
        model=model,
        part=part,
        learning_rate=1,
        weights="",
        seconds=0,
        curve=curve,
        validation=score,
    )


def test_the_gate_admits_each_models_best_trial_if_near_the_best_and_above_chance():
    outcomes = [outcome("a", 0.7), outcome("a", 0.85), outcome("b", 0.9), outcome("weak", 0.7)]
    outcomes += [outcome("lucky", 0.88, p_value=0.01), outcome("pair", 1.0, part="whole")]
    assert [(one.model, one.accuracy) for one in admit(outcomes, 0.75, 0.05)] == [
        ("b", 0.9),
        ("a", 0.85),
    ]


@pytest.mark.parametrize("model", [{"name": "cnn"}, {"name": "mixer", "optimizer": "sgd"}])
def test_a_trial_goes_on_from_its_checkpoint_to_the_same_weights(images, tmp_path, model):
    trial, profile, undisturbed, weights = trained(images, epochs=3, **model)
    shared, file = (
        (trial, images.modality, images.samples, profile),
        Location.parse(tmp_path) / "c",
    )

    def die(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(*shared, die, file)
    resumed, resumed_weights = train(*shared, checkpoint=file)
    assert (resumed.resumed_after, resumed.curve) == (1, undisturbed.curve)
    assert resumed_weights == weights


def test_a_method_of_the_users_scores_words(tmp_path):
    def leave_one_out(model, rows, targets):
        scores = []
        for words, target in zip(rows, targets, strict=True):
            shorter = [words[:at] + words[at + 1 :] for at in range(len(words))]
            logits = model([words, *shorter])[:, target]
            scores.append(logits[0] - logits[1:])
        return scores

    loaded = Loaded(pairs(600, "label"), tmp_path)
    trial, profile, _, weights = trained(loaded, 0.01, epochs=4, name="bag")
    load_weights(network := loaded.modality.network(trial.model, 3, profile), weights)
    network.module.requires_grad_(False)
    texts = np.array([["the cat sits, nobody runs"], ["nobody sings"]], dtype=object)
    maps = network.attribute_with(leave_one_out, texts, np.zeros(2, dtype=int))
    assert maps.shape == (2, 5) and maps.argmax(axis=1).tolist() == [3, 0]
