"""A panel whose models live in the executor's pool."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from audit.data.samples import Samples
from audit.learning.modality import Modality
from audit.learning.panel import Attribution, Rows
from audit.learning.run import Run
from audit.learning.search import Trained, trained_network
from audit.runs.executor import Pool
from audit.settings import Method, Settings

if TYPE_CHECKING:
    from audit.learning.examiner import Examiner


class ActorPanel:
    def __init__(self, pool: Pool, advance: Callable[[float], None]) -> None:
        self._pool, self._advance = pool, advance

    def attribute(
        self,
        rows: Rows,
        methods: dict[str, Method],
        masses: list[float],
        targets: np.ndarray | None = None,
    ) -> dict[str, Attribution | None]:
        calls = [(model, rows.name, how, masses, targets) for model, how in methods.items()]
        attributions = dict(zip(methods, self._pool.map("attribute", calls), strict=True))
        self._advance(len(rows.labels))
        return attributions

    def predict(
        self, rows: Rows, models: Sequence[str], kept: np.ndarray, donors: np.ndarray | None = None
    ) -> np.ndarray:
        calls = [(model, rows.name, kept, donors) for model in models]
        return np.mean(self._pool.map("probabilities", calls), axis=0)


@contextmanager
def open_panel(
    run: Run,
    admitted: Sequence[Trained],
    rows: dict[str, np.ndarray],
    advance: Callable[[float], None],
) -> Iterator[ActorPanel]:
    shared = (run.modality, run.samples, run.profile, rows, run.settings)
    with closing(
        run.executor.pool(partial(_ModelHolder, admitted, *shared), len(admitted))
    ) as pool:
        yield ActorPanel(pool, advance)


class _ModelHolder:
    """Loads a model when it is first asked about it, and keeps it."""

    def __init__(
        self,
        admitted: Sequence[Trained],
        modality: Modality,
        samples: Samples,
        profile: np.ndarray,
        rows: dict[str, np.ndarray],
        settings: Settings,
    ) -> None:
        self._trained = {one.trial.model.name: one for one in admitted}
        self._modality, self._profile, self._settings = modality, profile, settings
        self._classes = len(samples.classes)
        columns = modality.columns("examined")
        self._inputs = {
            name: modality.inputs(samples.take(at, columns)) for name, at in rows.items()
        }
        self._examiners: dict[str, Examiner] = {}

    def attribute(
        self, model: str, rows: str, method: Method, masses: list[float], targets: np.ndarray | None
    ) -> Attribution | None:
        return self._examiner(model).attribute(rows, method, masses, targets)

    def probabilities(
        self, model: str, rows: str, kept: np.ndarray, donors: np.ndarray | None
    ) -> np.ndarray:
        return self._examiner(model).probabilities(rows, kept, donors)

    def _examiner(self, model: str) -> "Examiner":
        from audit.learning.examiner import Examiner

        if model not in self._examiners:
            modality, profile = self._modality, self._profile
            network = trained_network(self._trained[model], modality, self._classes, profile)
            self._examiners[model] = Examiner(
                network,
                modality,
                profile,
                self._inputs,
                self._settings.seed,
                self._settings.custom.attribution,
            )
        return self._examiners[model]
