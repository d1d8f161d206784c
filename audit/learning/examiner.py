"""One trained model, holding the rows that the hull is sought in."""

import numpy as np
import torch

from audit.learning.attribution import NoLayerError, centred
from audit.learning.batches import by_length
from audit.learning.devices import batch_size
from audit.learning.masks import displace, mass_masks, real_units, top_units
from audit.learning.modality import Modality, Network
from audit.learning.panel import Attribution
from audit.settings import Method
from audit.user_code import UserCode

_BATCH = 32
# Methods are compared by deleting equally many units, since a larger mask always hurts more.
_DELETED_SHARE = 0.05


class Examiner:
    def __init__(
        self,
        network: Network,
        modality: Modality,
        profile: np.ndarray,
        inputs: dict[str, np.ndarray],
        seed: int,
        custom: UserCode | None = None,
    ) -> None:
        self.network, self.modality, self.profile = network, modality, profile
        self.inputs, self.seed, self.custom = inputs, seed, custom

    def attribute(
        self, rows: str, method: Method, masses: list[float], targets: np.ndarray | None
    ) -> Attribution | None:
        inputs = self.inputs[rows]
        shapes = self.modality.shapes(inputs)
        everything = real_units(shapes)
        if targets is None:
            # The model's own prediction: with the true label, a mask would carry the answer.
            targets = self._logits(inputs).argmax(dim=1).numpy()
        maps = np.zeros(everything.shape, dtype=np.float32)
        try:
            for batch in by_length(self.modality, inputs, batch_size(_BATCH)):
                if self.custom:
                    found = self.network.attribute_with(self.custom, inputs[batch], targets[batch])
                else:
                    found = self.network.attribute(inputs[batch], targets[batch], method)
                maps[batch, : found.shape[1]] = found
        except NoLayerError:
            return None

        def support_without(mask: np.ndarray) -> np.ndarray:
            rest = self.modality.keep(inputs, everything & ~mask, self.profile)
            return centred(self._logits(rest)).numpy()[np.arange(len(inputs)), targets]

        top = top_units(maps, shapes, _DELETED_SHARE)
        deletion = support_without(displace(top, shapes, self.seed)) - support_without(top)
        return Attribution(mass_masks(maps, masses), deletion)

    def probabilities(self, rows: str, kept: np.ndarray, donors: np.ndarray | None) -> np.ndarray:
        inputs = self.inputs[rows]
        inputs = inputs if donors is None else self.modality.lent(inputs, donors)
        return self._logits(self.modality.keep(inputs, kept, self.profile)).softmax(1).numpy()

    def _logits(self, inputs: np.ndarray) -> torch.Tensor:
        batches = by_length(self.modality, inputs, batch_size(4 * _BATCH))
        with torch.no_grad():
            logits = torch.cat([self.network.logits(inputs[batch]).cpu() for batch in batches])
        return logits[np.argsort(np.concatenate(batches))]
