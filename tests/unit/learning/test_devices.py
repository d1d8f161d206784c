"""What can be tested of the GPU path without one."""

import numpy as np
import pytest
import torch

from audit.images.modality import Images
from audit.learning import devices
from audit.settings import ModelSettings


def test_running_out_of_memory_halves_the_batch(monkeypatch):
    monkeypatch.setattr(devices, "_halved", 0)

    def work(fitting):
        if (size := devices.batch_size(64)) > fitting:
            raise torch.OutOfMemoryError
        return size

    assert devices.within_memory(lambda: work(20)) == 16 == devices.batch_size(64)
    with pytest.raises(torch.OutOfMemoryError):
        devices.within_memory(lambda: work(0))


def test_batches_are_sized_for_the_share_that_is_held(monkeypatch):
    monkeypatch.setattr(devices, "device", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (2**35, 2**35))
    for share, size in ((1, 80), (0.25, 20)):
        monkeypatch.setattr(devices, "_gpu_share", share)
        assert devices.batch_size(10) == size


def test_a_coarse_grid_of_patches_still_gives_a_map():
    model = ModelSettings(name="a", timm="test_vit", pretrained=False, input_size=96)
    images = np.random.default_rng(0).integers(256, size=(2, 64, 64, 3), dtype=np.uint8)
    network = Images(64).network(model, 3, images[0])
    network.module.eval()
    maps = network._hirescam(network._tensor(images), torch.tensor([0, 1]))
    assert maps.shape == (2, 64, 64) and maps.std() > 0
