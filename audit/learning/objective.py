"""What a trial minimises: cross-entropy with even classes, perhaps against a bias model."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from audit.data.samples import Samples
from audit.data.splits import Role
from audit.learning.trials import Trial
from audit.stats.scoring import balanced_accuracy

_SMOOTHING = 0.02  # a forest can give a class no probability at all


class Objective:
    """Product of experts and reweighting follow Clark et al., 2019."""

    def __init__(self, trial: Trial, samples: Samples, bias: np.ndarray | None) -> None:
        self._labels, fitted = samples.labels, samples.rows(Role.FIT)
        self._weights, self._offsets = np.ones(len(self._labels)), None
        self._against, self._options, strata = None, samples.options, samples.strata
        if bias is not None and trial.debias:
            bias = (1 - _SMOOTHING) * bias + _SMOOTHING / bias.shape[1]
            self._against = 1 - bias[np.arange(len(bias)), self._labels]
            if trial.debias == "reweighting":
                self._weights = self._against
            else:
                self._offsets = np.log(bias)
        totals = np.bincount(strata[fitted], self._weights[fitted], len(samples.classes))
        self._weights = self._weights / np.maximum(totals, 1e-9)[strata]

    def loss(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        if self._offsets is not None:
            # What the bias model explains already, the network gains nothing by learning.
            logits = logits + torch.tensor(self._offsets[rows], device=logits.device)
        targets = torch.tensor(self._labels[rows], dtype=torch.long, device=logits.device)
        losses = functional.cross_entropy(logits, targets, reduction="none")
        return (losses * losses.new_tensor(self._weights[rows] / self.weight(rows))).sum()

    def weight(self, rows: np.ndarray) -> float:
        return float(self._weights[rows].sum())

    def accuracy(self, rows: np.ndarray, predicted: np.ndarray) -> float:
        """For choosing an epoch. Plain accuracy would favour the epoch that uses the cue most."""
        labels = self._labels[rows]
        if self._against is None:
            return balanced_accuracy(labels, predicted, self._options(rows))
        return float(np.average(predicted == labels, weights=self._against[rows]))
