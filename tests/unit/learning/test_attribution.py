"""Attribution against identities, on real architectures."""

from functools import partial

import numpy as np
import pytest
import timm
import torch
from captum.attr import IntegratedGradients
from torch import nn

from audit.images.architectures import BUILT_IN
from audit.images.modality import Images
from audit.images.network import grid_layout
from audit.learning.attribution import (
    NoLayerError,
    centred,
    find_layer,
    hirescam,
    integrated_gradients,
)
from audit.learning.by_captum import methods
from audit.settings import ModelSettings
from audit.text.modality import Texts
from audit.text.network import NO_WORD, merge_pieces
from audit.text.words import words
from tests.datasets import noise_images

TARGETS = torch.tensor([0, 2, 1])
METHODS = ("hirescam", "integrated_gradients")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_hirescam_at_the_last_convolution_sums_to_the_logit_less_its_bias():
    model, images = timm.create_model("resnet18", num_classes=3).eval(), torch.rand(3, 3, 64, 64)
    model.requires_grad_(False)
    forward, layout = partial(model, images), partial(grid_layout, least=2)
    layer = find_layer(model, forward, layout, TARGETS)
    maps = hirescam(forward, layer, layout, TARGETS)
    assert layer is model.layer4 and maps.shape == (3, 2, 2)
    expected = (model(images) - model.fc.bias)[range(3), TARGETS]
    assert torch.allclose(maps.sum(dim=(1, 2)), expected, atol=1e-4)
    assert not any(one._forward_hooks for one in model.modules())


def test_an_in_place_activation_does_not_spoil_the_map():
    convolution, head = nn.Conv2d(3, 4, 3), nn.Linear(4 * 36, 3, bias=False)
    model = nn.Sequential(convolution, nn.SiLU(inplace=True), nn.Flatten(), head)
    images = torch.randn(3, 3, 8, 8)
    output = convolution(images)
    logits = head(nn.functional.silu(output).flatten(1))
    (gradient,) = torch.autograd.grad(logits[range(3), TARGETS].sum(), output)
    maps = hirescam(partial(model, images), convolution, partial(grid_layout, least=2), TARGETS)
    assert torch.allclose(maps, (gradient * output).sum(dim=1), atol=1e-6)


def test_integrated_gradients_of_a_linear_model_is_weight_times_change():
    model, inputs, baselines = nn.Linear(5, 3), torch.randn(3, 5), torch.randn(3, 5)
    found, _ = integrated_gradients(model, inputs, baselines, TARGETS)
    assert torch.allclose(found, model.weight[TARGETS] * (inputs - baselines), atol=1e-5)


@pytest.mark.parametrize("name", ["convmixer", "vit", "mixer"])
def test_integrated_gradients_is_complete(name):
    model, images = BUILT_IN[name](3, 16).eval(), torch.randn(3, 3, 16, 16)
    baselines = torch.randn(3, 3, 16, 16)
    found, errors = integrated_gradients(model, images, baselines, TARGETS, steps=(1, 1024))
    change = (model(images) - model(baselines))[range(3), TARGETS]
    assert torch.allclose(found.sum(dim=(1, 2, 3)), change, rtol=0.01, atol=1e-5)
    assert errors.max() <= 0.01


def test_integrated_gradients_agrees_with_captum():
    model, (images, baselines) = BUILT_IN["vit"](3, 16).eval(), torch.randn(2, 3, 3, 16, 16)
    found, _ = integrated_gradients(model, images, baselines, TARGETS, steps=(20,), at_once=10)
    expected = IntegratedGradients(model).attribute(images, baselines, TARGETS, n_steps=20)
    assert torch.allclose(found, expected.float(), atol=1e-6) and found.abs().max() > 1e-3


TIMM = ("vit_tiny_patch16_224", "swin_tiny_patch4_window7_224", "resnet18")


@pytest.mark.parametrize("name", [*BUILT_IN, *TIMM])
def test_a_layer_with_a_live_map_is_found_in_every_kind_of_model(name):
    origin = {"timm": name, "pretrained": False, "input_size": 224} if name in TIMM else {}
    images = noise_images(2, 29)
    network = Images(29).network(ModelSettings(name=name, **origin), 3, images.mean(axis=0))
    network.module.eval()
    maps = network.attribute(images, np.array([0, 1]), "hirescam")
    assert maps.shape == (2, 29 * 29)
    assert (maps.std(axis=1) > 1e-6).all()


@pytest.mark.parametrize("shape", [(2, 8, 7, 7), (2, 7, 7, 8), (2, 49, 8), (2, 50, 8)])
def test_token_grids_keep_their_places(shape):
    grid = torch.randn(2, 8, 7, 7)
    tokens = grid.flatten(2).transpose(1, 2)
    layouts = [grid, grid.permute(0, 2, 3, 1), tokens, torch.cat([torch.randn(2, 1, 8), tokens], 1)]
    assert torch.equal(grid_layout(next(one for one in layouts if one.shape == shape), 7), grid)


def text_network(name, texts):
    modality = Texts(("text",))
    vocabulary = np.array(sorted({word for text in texts for word in words(text)}))
    network = modality.network(modality.complete(ModelSettings(name=name)), 3, vocabulary)
    network.module.eval()
    return network, np.array(texts, dtype=object)[:, None]


@pytest.mark.parametrize("name", ["bert", "cnn", "lstm", "bag"])
def test_word_scores_are_complete_and_blind_to_padding(name):
    network, inputs = text_network(name, ["nobody is snowboarding", "a b c d e f g h i j", "dogs"])
    maps = network.attribute(inputs, TARGETS.numpy(), "integrated_gradients")
    tokens = network._encode(inputs)
    blank = network._align(inputs, tokens)[1]
    change = centred(network.logits(inputs) - network._forward(blank, *tokens.others))
    assert maps.sum(axis=1) == pytest.approx(change[range(3), TARGETS].detach(), rel=0.02, abs=1e-4)
    for method in METHODS:
        together = network.attribute(inputs, TARGETS.numpy(), method)
        alone = network.attribute(inputs[:1], TARGETS.numpy()[:1], method)
        assert together.shape == (3, 10) and not together[0, 3:].any() and together[0, :3].all()
        assert together[0, :3] == pytest.approx(alone[0], abs=1e-4)


def test_word_pieces_are_merged_and_special_tokens_dropped():
    network, inputs = text_network("bert", ["Snowboarders don't nap!"])
    owners = network._align(inputs, network._encode(inputs))[0]
    # [CLS] snow ##board ##ers don ' t nap ! [SEP]
    assert owners[0].tolist() == [NO_WORD, 0, 0, 0, 1, NO_WORD, 2, 3, NO_WORD, NO_WORD]
    assert merge_pieces(np.arange(10.0)[None], owners).tolist() == [[6, 4, 6, 7]]


def test_hirescam_leaves_a_timm_model_in_the_layout_that_is_safe_for_other_gradients():
    modality, pixels = Images(64), np.random.default_rng(0).integers(256, size=(2, 64, 64, 3))
    model = ModelSettings(name="small", timm="repvgg_a0", pretrained=False, input_size=64)
    network = modality.network(modality.complete(model), 3, pixels[0].astype(np.uint8))
    network.module.eval().requires_grad_(False)
    given = (pixels.astype(np.uint8), np.array([0, 1]))
    before = network.attribute(*given, "integrated_gradients")
    assert np.abs(network.attribute(*given, "hirescam")).sum() > 0
    assert all(one.is_contiguous() for one in network.module.parameters())
    assert np.array_equal(network.attribute(*given, "integrated_gradients"), before)


def small_image_network():
    images = noise_images(3, 16)
    network = Images(16).network(ModelSettings(name="cnn"), 3, images[0] // 2)
    network.module.eval().requires_grad_(False)
    return network, images


def test_captums_occlusion_of_words_is_what_a_blank_costs():
    network, inputs = text_network("cnn", ["nobody is here", "a b c", "two dogs run"])
    tokens, expected = network._encode(inputs), []
    for word in range(3):
        blanked = tokens.ids.index_fill(1, torch.tensor(word), 0)
        lost = centred(network.logits(inputs) - network._forward(blanked, *tokens.others))
        expected.append(lost[range(3), TARGETS].detach())
    for method in ("Occlusion", "FeatureAblation"):
        maps = network.attribute(inputs, TARGETS.numpy(), method)
        # Each of a word's 64 numbers is credited with the whole loss.
        assert maps / 64 == pytest.approx(np.transpose(expected), abs=1e-5)


@pytest.mark.parametrize("kind", ["images", "texts"])
def test_captums_gradient_times_activation_is_hirescam(kind):
    words_given = ["nobody is here", "a b c d", "dogs"]
    network, inputs = (
        small_image_network() if kind == "images" else text_network("bert", words_given)
    )
    ours, theirs = (
        network.attribute(inputs, TARGETS.numpy(), one)
        for one in ("hirescam", "LayerGradientXActivation")
    )
    assert theirs == pytest.approx(ours, abs=1e-5) and np.abs(ours).max() > 1e-4


@pytest.mark.parametrize("kind", ["images", "texts"])
def test_every_method_of_captum_repeats_itself_and_leaves_the_model_alone(kind):
    network, inputs = (
        small_image_network() if kind == "images" else text_network("lstm", ["a b", "c", "d e f"])
    )
    before, refused = network.logits(inputs), []
    for name in set(methods()) - {"ShapleyValueSampling"}:  # which only takes long
        try:
            first, second = (network.attribute(inputs, TARGETS.numpy(), name) for _ in range(2))
            assert len(first) == 3 and np.array_equal(first, second), name
        except NoLayerError:
            refused.append(name)
        assert torch.equal(network.logits(inputs), before), name
    assert sorted(refused) == ["LRP", "LayerLRP"]  # it has no rule for some of these layers
