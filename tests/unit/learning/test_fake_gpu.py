"""The product's own code on fake CUDA tensors, under CUDA's autocast."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from audit.checks.image.content import DOWNLOAD
from audit.images.content import ContentEncoder
from audit.images.encoder import Encoder
from audit.images.modality import Images
from audit.images.namer import Namer
from audit.images.suites import PAPER, SMALL
from audit.learning import devices, search
from audit.learning.examiner import Examiner
from audit.learning.training import train
from audit.learning.trials import Trial
from audit.model_tests.choosers import LanguageModel
from audit.model_tests.explaining import explain
from audit.model_tests.labels import Matching
from audit.model_tests.models import UserModel
from audit.model_tests.request import request_of
from audit.settings import ModelSettings, Settings
from audit.storage import Location
from audit.text import architectures as text_models
from audit.text.encoder import SentenceEncoder
from tests.datasets import Loaded, items, noise_images, pairs
from tests.fake_gpu import HALVES, UnsupportedError, fake_gpu, install

BFLOAT16, FLOAT16, FLOAT32 = torch.bfloat16, torch.float16, torch.float32


@pytest.fixture(scope="module")
def on_gpu():
    """Calls a function on a fake card, and gives its result and its operations' types."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), install) as process:
        yield lambda *call, half=BFLOAT16: process.submit(watched, half, *call).result()


def watched(half, function, *arguments):
    with fake_gpu(half) as seen:
        return function(*arguments), dict(seen)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    sources = {
        "images": (noise_images(24), np.arange(24) % 2),
        "pairs": [
            row | {"hypothesis": f"a{n} {row['hypothesis']}"} for n, row in enumerate(pairs(45))
        ],
        "items": items(40, 2),
    }
    loaded = {k: Loaded(source, tmp_path_factory.mktemp(k)) for k, source in sources.items()}
    return {k: (one.modality, one.samples, one.run.profile) for k, one in loaded.items()}


def interrupt(curve):
    raise InterruptedError


def train_resume_and_attribute(given, model, folder):
    modality, samples, profile = given
    trial, folder = Trial(modality.complete(model), "examined", 0.01, 2, 0), Location.parse(folder)
    with pytest.raises(InterruptedError):
        train(trial, *given, checkpoint=folder / "checkpoint", on_epoch=interrupt)
    outcome, weights = train(trial, *given, checkpoint=folder / "checkpoint")
    (folder / "weights").write_bytes(weights)
    build = partial(modality.network, trial.model, len(samples.classes), profile)
    inputs = modality.inputs(samples.take(np.arange(2), modality.columns("examined")))
    examiner = Examiner(
        search._loaded(build, folder / "weights"), modality, profile, {"": inputs}, 0
    )
    maps = [
        examiner.attribute("", way, [0.5], None) for way in ("hirescam", "integrated_gradients")
    ]
    return outcome.resumed_after, len(outcome.curve), [len(one.deletion) for one in maps]


class Recurrent(nn.Module):
    def __init__(self, classes, words):
        super().__init__()
        self.words, self.cells = nn.Embedding(words, 4), nn.RNN(4, classes, batch_first=True)

    def forward(self, ids, segments):
        return self.cells(self.words(ids))[0].mean(dim=1)


@pytest.mark.parametrize(
    ("kind", "model", "half"),
    [
        *(("images", {"name": name}, BFLOAT16) for name in SMALL),
        *(("pairs", {"name": name}, BFLOAT16) for name in (*text_models.BUILT_IN, "bert")),
        ("images", {"name": "graph", "augment": True, "input_size": 24}, FLOAT16),
        ("pairs", {"name": "mine", "factory": f"{__name__}:Recurrent"}, FLOAT16),
        ("items", {"name": "bag", "optimizer": "sgd"}, BFLOAT16),
    ],
    ids=lambda one: one["name"] if isinstance(one, dict) else str(one),
)
def test_a_trial_trains_resumes_and_is_attributed(on_gpu, data, tmp_path, kind, model, half):
    given = (data[kind], ModelSettings(**model), tmp_path)
    found, seen = on_gpu(train_resume_and_attribute, *given, half=half)
    assert found == (1, 2, [2, 2])
    assert half in seen["mm"] and seen["argmax"] == {FLOAT32}


def one_step(name):
    modality, pixels = Images(64), noise_images(2, 64)
    model = modality.complete(ModelSettings(name=name, pretrained=False))
    with patch.object(torch.Tensor, "uniform_"), patch("timm.layers.weight_init._trunc_normal_"):
        network = modality.network(model, 2, pixels[0])  # drawing its weights would take seconds
    optimizer = torch.optim.SGD(network.module.to(devices.device()).parameters(), momentum=0.9)
    with devices.mixed_precision():
        network.logits(pixels).float().sum().backward()
    optimizer.step()
    return len(optimizer.state) == len(list(network.module.parameters()))


@pytest.mark.parametrize("name", [*PAPER, "Mixer-B/16"])  # the others are deeper ones of these
def test_a_model_of_the_paper_takes_a_step(on_gpu, name):
    every_weight_moved, seen = on_gpu(one_step, name)
    assert every_weight_moved and BFLOAT16 in seen["convolution_backward"]


def encode():
    photos, texts, pixels = Settings().photos, ["a cat", "the dog runs"], noise_images(2, 112)
    patches = Encoder(photos.encoder)(pixels).patches
    content = ContentEncoder(DOWNLOAD.repository)
    assert (content(pixels).shape, content.filters(pixels).shape) == ((2, 1024), (2, 512))
    return len(patches), SentenceEncoder(Settings().text.encoder)(texts).shape


@pytest.mark.parametrize("half", HALVES, ids=str)
def test_the_encoders_run_in_half_precision(on_gpu, half):
    found, seen = on_gpu(encode, half=half)
    assert found == (2, (2, 384)) and seen["addmm"] == {half}


def name_things(folder):
    namer = Namer(folder)
    return namer.phrases(["snow", "grass", "sand"]), namer.pictures(list(noise_images(2)))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A tiny image-text model in a folder, with its processor."""
    import transformers as hub

    folder = tmp_path_factory.mktemp("clip")
    tower = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    tower |= {"num_attention_heads": 1}
    vision = tower | {"image_size": 224, "patch_size": 112}
    config = hub.SiglipConfig(
        text_config=tower | {"max_position_embeddings": 128}, vision_config=vision
    )
    hub.SiglipModel(config).save_pretrained(folder)
    words = hub.AutoTokenizer.from_pretrained(Settings().text.encoder)
    words.model_input_names = ["input_ids"]
    hub.SiglipProcessor(hub.SiglipImageProcessor(), words).save_pretrained(folder)
    return str(folder)


def test_the_namer_runs_in_half_precision(on_gpu, clip):
    (phrases, pictures), seen = on_gpu(name_things, clip)
    assert (phrases.shape, pictures.shape, seen["addmm"]) == ((3, 8), (2, 8), {BFLOAT16})


def test_the_namer_gives_what_each_half_of_its_model_does(clip, monkeypatch):
    from transformers import AutoModel, AutoProcessor

    monkeypatch.setattr("audit.images.namer.fastest_type", lambda: FLOAT32)
    model, prepare = AutoModel.from_pretrained(clip), AutoProcessor.from_pretrained(clip)
    words = prepare(text=["a photo of snow."], padding="max_length", return_tensors="pt")
    pixels = prepare(images=list(noise_images(2)), return_tensors="pt")
    halves = model.text_model(**words), model.vision_model(**pixels)
    for found, half in zip(name_things(clip), halves, strict=True):
        expected = functional.normalize(half.pooler_output).detach().numpy()
        np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-5)


def test_no_kernels_are_fetched_from_the_hub(clip):
    from transformers import AutoModel

    from audit.learning.hub import load_model

    assert not load_model(AutoModel, clip).use_kernels


def score_options():
    return np.shape(LanguageModel("distilbert/distilgpt2")([("Thank you", ["all"])]))


def test_options_are_scored_in_float32(on_gpu):
    shape, seen = on_gpu(score_options)
    assert shape == (1, 1) and set().union(*seen.values()) == {FLOAT32}


class Scanner(nn.Module):
    """It reads a picture row by row."""

    def __init__(self):
        super().__init__()
        self.cells = nn.RNN(12, 2, batch_first=True)

    def forward(self, images):
        return self.cells(images.transpose(1, 2).flatten(2))[0][:, -1]


def explain_a_scanner():
    request = request_of(Scanner(), None, None, None, ["a", "b"], None, None, None)
    task = SimpleNamespace(has_options=False, has_images=True, beside=None)
    model, (pixels, mean) = UserModel(request, task, Matching("ab", ["a", "b"])), noise_images(2, 4)
    return model.answers([pixels]), explain(model, pixels, [np.ones((4, 4), bool)], mean).shares


def test_a_recurrent_model_under_stress_is_explained(on_gpu):
    assert on_gpu(explain_a_scanner)[0] == (["a"], [1])


def strongest_of_a_bag():
    weights = torch.ones(3, 2, dtype=BFLOAT16, device="cuda", requires_grad=True)
    rows = torch.zeros(1, 2, dtype=torch.long, device="cuda")
    functional.embedding_bag(rows, weights, mode="max").sum().backward()


def test_a_missing_kernel_is_noticed(on_gpu):
    with pytest.raises(UnsupportedError, match=r"no embedding_bag\w*_backward for torch.bfloat16"):
        on_gpu(strongest_of_a_bag)
