"""Small image models with different inductive biases. Each takes N x 3 x side x side."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from audit.images.graph import GraphBlock, PyramidViG

_WIDTH, _HEADS = 32, 2


def patch_size(side: int) -> int:
    """About eight patches a side, and no patch under four pixels."""
    return 4 * max(1, round(side / 32))


class Patches(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()
        patch = patch_size(side)
        self.pad = nn.ReplicationPad2d((0, -side % patch, 0, -side % patch))
        self.project = nn.Conv2d(3, _WIDTH, patch, patch)
        self.grid = -(-side // patch)

    def forward(self, images: Tensor) -> Tensor:
        return self.project(self.pad(images))


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


class Swap(nn.Module):
    def forward(self, tokens: Tensor) -> Tensor:
        return tokens.transpose(1, 2)


class MeanAndMax(nn.Module):
    """The maximum lets one small mark count as much as a wide texture."""

    def forward(self, features: Tensor) -> Tensor:
        places = features.flatten(2)
        return torch.cat([places.mean(dim=2), places.amax(dim=2)], dim=1)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.split, self.join = nn.Linear(_WIDTH, 3 * _WIDTH), nn.Linear(_WIDTH, _WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.split(tokens).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(parts[0], parts[1], parts[2])
        return self.join(mixed.transpose(1, 2).flatten(2))


class TokenModel(nn.Module):
    """Two blocks that mix patches in the given way, then channels."""

    def __init__(self, classes: int, side: int, mix: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.patches = Patches(side)
        tokens = self.patches.grid**2
        self.places = nn.Parameter(0.2 * torch.randn(tokens, _WIDTH))
        self.blocks = nn.Sequential()
        for _ in range(2):
            self.blocks.append(Residual(nn.LayerNorm(_WIDTH), mix(tokens)))
            self.blocks.append(Residual(nn.LayerNorm(_WIDTH), _perceptron(_WIDTH)))
        self.norm, self.head = nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, classes)

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.patches(images).flatten(2).transpose(1, 2) + self.places
        return self.head(self.norm(self.blocks(tokens)).mean(dim=1))


def cnn(classes: int, side: int) -> nn.Module:
    layers: list[nn.Module] = []
    strides = (2, 2, 2 if side > 40 else 1, 1)
    for before, after, stride in zip((3, 16, 32, 32), (16, 32, 32, 48), strides, strict=True):
        layers += [nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, MeanAndMax(), nn.Linear(2 * 48, classes))


def convmixer(classes: int, side: int) -> nn.Module:
    def activated(layer: nn.Module) -> list[nn.Module]:
        return [layer, nn.GELU(), nn.BatchNorm2d(_WIDTH)]

    layers = activated(Patches(side))
    for _ in range(2):
        layers.append(Residual(*activated(nn.Conv2d(_WIDTH, _WIDTH, 5, padding=2, groups=_WIDTH))))
        layers += activated(nn.Conv2d(_WIDTH, _WIDTH, 1))
    return nn.Sequential(*layers, MeanAndMax(), nn.Linear(2 * _WIDTH, classes))


def vit(classes: int, side: int) -> nn.Module:
    return TokenModel(classes, side, lambda tokens: Attention())


def mixer(classes: int, side: int) -> nn.Module:
    return TokenModel(classes, side, lambda n: nn.Sequential(Swap(), _perceptron(n), Swap()))


def graph(classes: int, side: int) -> nn.Module:
    blocks = [GraphBlock(_WIDTH, neighbours=4, expand=2) for _ in range(2)]
    return nn.Sequential(Patches(side), *blocks, MeanAndMax(), nn.Linear(2 * _WIDTH, classes))


def _large_convmixer(classes: int, side: int) -> nn.Module:
    from timm.models.convmixer import ConvMixer

    return ConvMixer(dim=1024, depth=10, kernel_size=9, patch_size=14, num_classes=classes)


def _perceptron(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, width))


Builder = Callable[[int, int], nn.Module]
BUILT_IN: dict[str, Builder] = {
    "cnn": cnn,
    "convmixer": convmixer,
    "vit": vit,
    "mixer": mixer,
    "graph": graph,
}
# The paper suite's models that timm has no name for.
LARGE: dict[str, Builder] = {"PViG-S": PyramidViG, "ConvMixer-1024/10": _large_convmixer}
