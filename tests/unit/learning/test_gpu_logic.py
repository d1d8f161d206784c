"""What a GPU would use, as far as it can be tested without one."""

import numpy as np
import pytest
import safetensors.numpy
import torch
from torch import nn

from audit.engine import capacity, machine
from audit.engine.capacity import Slot, shared_slot
from audit.learning import devices, training
from audit.learning.footprint import activations, needed_bytes
from audit.learning.trials import Trial
from audit.settings import ModelSettings, Resources, Settings
from benchmarks.planted import digits
from tests.datasets import Loaded

GB = 2**30


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    return Loaded(tuple(one[:200] for one in digits()), tmp_path_factory.mktemp("digits"))


def trial_of(loaded, name, **recipe):
    model = loaded.modality.complete(ModelSettings(name=name, pretrained=False, **recipe))
    return Trial(model, "examined", 0.01, 2, 0)


def node(resources):
    return {"Alive": True, "Resources": resources, "Labels": {}}


def trained(loaded, trial):
    given = (loaded.modality, loaded.samples, loaded.run.profile)
    outcome, weights = devices.within_memory(lambda: training.train(trial, *given))
    return [one.loss for one in outcome.curve], safetensors.numpy.load(weights)


@pytest.mark.parametrize(
    ("cluster", "resources", "needed", "expected"),
    [
        ({"CPU": 16, "GPU": 1}, {}, 5, Slot(0.1)),  # all ten trials at once
        ({"CPU": 16, "GPU": 1}, {}, 25, Slot(0.3333)),
        ({"CPU": 16, "GPU": 1}, {}, 200, Slot(1)),
        ({"CPU": 4, "GPU": 1}, {}, 5, Slot(0.25)),
        ({"CPU": 64, "GPU": 8}, {}, 5, Slot(0.5)),
        ({"CPU": 64, "GPU": 8}, {"gpus": 2}, 5, Slot(0.2, 10)),
        ({"CPU": 16, "GPU": 1}, {"gpus": 0.5}, 15, Slot(0.25, 2)),
    ],
)
def test_shares_of_an_80_gb_gpu(monkeypatch, cluster, resources, needed, expected):
    monkeypatch.setattr(capacity.ray, "cluster_resources", lambda: cluster)
    monkeypatch.setattr(capacity.ray, "nodes", lambda: [node(cluster)])
    monkeypatch.setattr(capacity, "can_hold", lambda slot: True)
    whole = capacity._gpu_slot(resources := Resources(**resources))
    assert shared_slot(whole, resources, 80 * GB, 10, needed * GB) == expected


@pytest.mark.parametrize(
    ("vendor", "kind", "gpus", "warned"),
    [
        ("0x10de", "0x030200", None, True),
        ("0x10de", "0x030200", 0, False),
        ("0x10de", "0x040300", None, False),  # sound
        ("0x8086", "0x030000", None, False),
    ],
)
def test_a_gpu_without_a_driver_is_announced(monkeypatch, tmp_path, vendor, kind, gpus, warned):
    (card := tmp_path / "0000:00:1e.0").mkdir()
    (card / "vendor").write_text(f"{vendor}\n")
    (card / "class").write_text(f"{kind}\n")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(machine, "_PCI_DEVICES", tmp_path)
    monkeypatch.setattr(capacity, "_autoscaler_accepts", lambda slot, count: False)
    monkeypatch.setattr(capacity.ray, "nodes", lambda: [node({"CPU": 2})])
    slot, device = capacity.model_slot(Settings(resources=Resources(gpus=gpus)), None)
    assert (slot, device.name, "has an NVIDIA GPU" in device.warning) == (Slot(), "CPU", warned)


def test_a_card_that_cudnn_refuses_is_not_used(monkeypatch):
    def refuse(*_):
        raise RuntimeError("GET was unable to find an engine\nmore")

    monkeypatch.setattr(torch, "ones", lambda *shape, device: torch.zeros(shape))
    monkeypatch.setattr(torch, "conv2d", refuse)
    assert devices.gpu_trial() == (0, "GET was unable to find an engine")


def test_activations_are_those_that_the_gradients_need():
    class Layers:
        module = nn.Sequential(nn.Linear(100, 30), nn.ReLU(), nn.Linear(30, 2))

        def logits(self, inputs):
            return self.module(torch.tensor(inputs))

    assert activations(Layers(), np.ones((5, 100), np.float32)) == 4 * (100 + 30)


def test_a_large_model_needs_more_than_the_least(loaded):
    given = (loaded.modality, loaded.samples, loaded.run.profile)
    small, large = (needed_bytes([trial_of(loaded, n)], *given) / GB for n in ("cnn", "ResNet-50"))
    # ResNet-50 is known to keep about 85 MB for an image of 224 pixels.
    assert 4 < small < 4.01 and large == pytest.approx(1 + 1.5 * (0.35 + 64 * 0.08), rel=0.1)


def test_running_out_of_memory_halves_the_batch_and_keeps_the_result(loaded, monkeypatch):
    trial = trial_of(loaded, "mixer", optimizer="sgd")
    losses, weights = trained(loaded, trial)
    sizes, loss = [], training._loss

    def short_of_memory(logits, labels, weights):
        if len(labels) > 5:
            raise torch.OutOfMemoryError
        sizes.append(len(labels))
        return loss(logits, labels, weights)

    monkeypatch.setattr(training, "_loss", short_of_memory)
    monkeypatch.setattr(devices, "_halved", 0)
    again, others = trained(loaded, trial)
    assert max(sizes) == 4 and again == pytest.approx(losses, abs=1e-4)
    for name, one in weights.items():
        np.testing.assert_allclose(others[name], one, atol=1e-4)


def test_pixels_that_stay_in_a_tensor_train_the_same_model(loaded, monkeypatch):
    expected, _ = trained(loaded, trial_of(loaded, "cnn"))
    monkeypatch.setattr(training, "resident", torch.from_numpy)
    assert trained(loaded, trial_of(loaded, "cnn"))[0] == expected
