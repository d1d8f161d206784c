"""Which trials are hopeless: those far behind the same model at another rate.

It follows from the curves alone. So the trials' order and the number of workers decide how much
time is saved, but not which trials count.
"""

import math
from collections.abc import Mapping, Sequence

from audit.learning.trials import Epoch, Trial

_LEAST_GAP, _ERRORS = 0.05, 2


class Race:
    def __init__(self, trials: Mapping[str, Trial], validation_rows: int) -> None:
        """`trials` are by their keys."""
        self._trials, self._rows = trials, validation_rows
        self.curves: dict[str, Sequence[Epoch]] = {}

    def rivals(self, key: str) -> list[str]:
        """It is among them. Trials on several ranks have none."""
        own = self._trials.get(key)
        return [
            name
            for name, one in self._trials.items()
            if own and (one.model, one.part) == (own.model, own.part) and own.model.workers == 1
        ]

    def stopped_after(self, key: str) -> int | None:
        """The epoch after which it is hopeless, as far as the curves go."""
        running = self.rivals(key)
        epochs = self._trials[key].epochs if running else 0
        for epoch in range(max(math.ceil(epochs / 3), 2), epochs):
            best = {name: self._best(name, epoch) for name in running}
            if len(running) < 2 or any(map(math.isnan, best.values())):
                return None
            lead = max(best.values())
            running = [name for name in running if not self._is_far(best[name], lead)]
            if key not in running:
                return epoch
        return None

    def _best(self, key: str, epochs: int) -> float:
        """NaN if it has not come so far. A perfect trial ends early, and cannot get better."""
        accuracies = [one.accuracy for one in self.curves.get(key, ())[:epochs]]
        return max(accuracies) if len(accuracies) == epochs or 1 in accuracies else math.nan

    def _is_far(self, own: float, lead: float) -> bool:
        error = math.sqrt((own * (1 - own) + lead * (1 - lead)) / self._rows)
        return lead - own > max(_LEAST_GAP, _ERRORS * error)
