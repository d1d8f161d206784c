"""Linear heads on the mean of a photo's patches, and the patches that all of them rely on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audit.images.patches import ranks

_NEVER = -100.0  # the logit of a class that had no row to fit


@dataclass(frozen=True)
class Head:
    weights: np.ndarray  # width x classes
    offsets: np.ndarray

    @classmethod
    def fitted(cls, means: np.ndarray, labels: np.ndarray, classes: int) -> "Head":
        from sklearn.linear_model import LogisticRegression

        centre, spread = means.mean(axis=0), means.std() + 1e-9
        model = LogisticRegression(C=0.1, class_weight="balanced", max_iter=300)
        model.fit((means - centre) / spread, labels)
        weights, offsets = np.zeros((len(centre), classes)), np.full(classes, _NEVER)
        offsets[model.classes_] = 0
        fitted = model.classes_[-len(model.coef_) :]  # of two classes, only the second has weights
        weights[:, fitted] = model.coef_.T / spread
        offsets[fitted] = model.intercept_ - centre @ weights[:, fitted]
        return cls(weights, offsets)

    def logits(self, patches: np.ndarray) -> np.ndarray:
        return patches.mean(axis=(1, 2)) @ self.weights + self.offsets

    def evidence(self, patches: np.ndarray) -> np.ndarray:
        """For its own answer, since with the true label a mask would carry the answer.

        The head is linear, so this is each patch's exact part in that answer.
        """
        against_the_rest = self.weights - self.weights.mean(axis=1, keepdims=True)
        answers = self.logits(patches).argmax(axis=1)
        return np.einsum("nyxd,dn->nyx", patches, against_the_rest[:, answers])


def shared_by(maps: Sequence[np.ndarray], size: int) -> np.ndarray:
    """Each model's best patches, of which ever more are taken until `size` are in all of them."""
    ranked = np.array([ranks(one) for one in maps])
    merit = ranked.min(axis=0) + 1e-4 * ranked.mean(axis=0)
    return ranks(merit) >= 1 - (size + 0.5) / merit[0].size
