"""How one type of input is stored and given to networks. Only `open` and `stored` are required.

A batch of `inputs` is an array whose first axis is the samples: pixels for images, strings for
text. Its `part` says how much of a sample it holds.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
import pyarrow as pa

from audit.data.features import Feature, Item
from audit.data.samples import Samples
from audit.downloads import Download
from audit.settings import Method, ModelSettings
from audit.storage import Location

if TYPE_CHECKING:
    import torch

# The hull is sought in the `examined` part: the hypothesis of a pair, otherwise the whole input.
Part = Literal["examined", "whole"]


class Network(Protocol):
    module: "torch.nn.Module"

    def logits(self, inputs: np.ndarray) -> "torch.Tensor": ...

    def attribute(self, inputs: np.ndarray, targets: np.ndarray, method: Method) -> np.ndarray:
        """Samples x units: the evidence for each target class against the other classes."""

    def attribute_with(
        self, function: Callable[..., Any], inputs: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        """The same, by the user's own method."""


class Modality(Protocol):
    def open(self, raw: pa.Table, root: Location) -> Iterator[Item | str]:
        """Each row of a raw shard, decoded, or why it is unusable."""

    def stored(self) -> Feature:
        """What models read of an item, and the hashes that `data.index` needs."""

    def columns(self, part: Part) -> list[str]: ...

    def inputs(self, rows: pa.Table) -> np.ndarray:
        """`rows` holds the `columns` of one part."""

    def cost(self, inputs: np.ndarray) -> np.ndarray:
        """A length for each input. Batches of like lengths waste less on padding."""

    def shapes(self, inputs: np.ndarray) -> np.ndarray:
        """Each input's grid of units; see `learning.masks`."""

    def original_shapes(self, samples: Samples, rows: np.ndarray) -> np.ndarray:
        """Each row's grid of units as the user has it, before resizing or truncation."""

    def profile(self, samples: Samples) -> np.ndarray:
        """What networks and masks need to know of the data: the mean image, or the vocabulary."""

    def keep(self, inputs: np.ndarray, kept: np.ndarray, profile: np.ndarray) -> np.ndarray:
        """The inputs with all but the `kept` units taken out."""

    def lent(self, inputs: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """What fills each row's mask in the control. `donors` are rows of other classes."""

    def suite(self, name: str, evaluation: bool) -> Sequence[ModelSettings]:
        """With `evaluation`, also the models that only climb the ladder."""
        return ()

    def suite_settings(self, name: str) -> dict[str, Any]:
        """Defaults that belong to the suite's recipe."""
        return {}

    def complete(self, model: ModelSettings) -> ModelSettings:
        """Checks that the model can be built, and fills in its recipe's defaults."""

    def download(self, model: ModelSettings) -> Download | None:
        """What a completed model needs from the hub."""

    def epochs(self, model: ModelSettings, rows: int) -> int: ...

    def network(self, model: ModelSettings, classes: int, profile: np.ndarray) -> Network: ...
