"""The built-in image models and their recipes."""

from typing import Any

Recipes = dict[str, dict[str, Any]]

# One rate each: a second doubles the time for about a point of accuracy, or none.
# The slowest come first, so that none is left to train alone at the end.
_SMALL_RATES = {"graph": 0.003, "vit": 0.003, "mixer": 0.01, "cnn": 0.01, "convmixer": 0.01}
SMALL: Recipes = {name: {"learning_rates": (rate,)} for name, rate in _SMALL_RATES.items()}
OUTSIDE_RECIPE = {"learning_rates": (1e-4, 1e-3), "batch_size": 32}

_PAPER_RECIPE = {
    "optimizer": "sgd",
    "learning_rates": (0.001, 0.01, 0.1, 1.0),
    "batch_size": 64,
    "input_size": 224,
    "augment": True,
}


def _paper(timm: str | None, layer: str) -> dict[str, Any]:
    return _PAPER_RECIPE | {"timm": timm, "layer": layer}


# Each layer is about two thirds deep, with a grid of 12 to 16 a side. In transformers it is a
# block's first norm, because a map at a block's output cancels under the next LayerNorm.
PAPER: Recipes = {
    "ResNet-50": _paper("resnet50", "layer3"),
    "ViT-B/16": _paper("vit_base_patch16_224", "blocks.8.norm1"),
    "RepVGG-A2": _paper("repvgg_a2", "stages.2"),
    "Swin-T": _paper("swin_tiny_patch4_window7_224", "layers.2.blocks.5.norm1"),
    "PViG-S": _paper(None, "stages.2"),
    "ResNeXt-50": _paper("resnext50_32x4d", "layer3"),
    "Inception-V3": _paper("inception_v3", "Mixed_6e"),
    "ConvMixer-1024/10": _paper(None, "blocks.6"),
    "EfficientNet-B4": _paper("efficientnet_b4", "blocks.4"),
    "RegNetX-4.0GF": _paper("regnetx_040", "s3"),
    "SE-ResNet-50": _paper("seresnet50", "layer3"),
}
# These climb the ladder beside the paper suite, but take no part in its hull.
PAPER_EVALUATION: Recipes = {
    "Mixer-B/16": _paper("mixer_b16_224", "blocks.8.norm1"),
    "ResNet-101": _paper("resnet101", "layer3"),
    "ResNet-152": _paper("resnet152", "layer3"),
    "Swin-S": _paper("swin_small_patch4_window7_224", "layers.2.blocks.17.norm1"),
    "Swin-B": _paper("swin_base_patch4_window7_224", "layers.2.blocks.17.norm1"),
}
RECIPES = SMALL | PAPER | PAPER_EVALUATION

PAPER_EPOCHS = 30
PAPER_SETTINGS = {
    "search": {"min_accuracy": 1.0},
    "hull": {"method": "hirescam"},
    "ladder": {"learned": 1.0},
}
