"""A panel whose models live in the executor's pool."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from audit.data.samples import Samples
from audit.learning.modality import Modality, Network
from audit.learning.panel import Attribution, Rows
from audit.learning.run import Run
from audit.learning.search import Trained, loader
from audit.runs.executor import Pool
from audit.settings import Method, Settings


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
        calls = [(one, "attribute", rows.name, methods[one], masses, targets) for one in methods]
        attributions = dict(zip(methods, self._pool.map("ask", calls), strict=True))
        self._advance(len(rows.labels))
        return attributions

    def predict(
        self, rows: Rows, models: Sequence[str], kept: np.ndarray, donors: np.ndarray | None = None
    ) -> np.ndarray:
        calls = [(model, "probabilities", rows.name, kept, donors) for model in models]
        return np.mean(self._pool.map("ask", calls), axis=0)


@contextmanager
def open_panel(
    run: Run,
    admitted: Sequence[Trained],
    rows: dict[str, np.ndarray],
    advance: Callable[[float], None],
) -> Iterator[ActorPanel]:
    loaders = {one.trial.model.name: loader(run, one) for one in admitted}
    holder = partial(
        _ModelHolder, loaders, run.modality, run.samples, run.profile, rows, run.settings
    )
    with closing(run.executor.pool(holder, len(admitted))) as pool:
        yield ActorPanel(pool, advance)


class _ModelHolder:
    """Loads a model when it is first asked about it, and keeps it."""

    def __init__(
        self,
        loaders: Mapping[str, Callable[[], Network]],
        modality: Modality,
        samples: Samples,
        profile: np.ndarray,
        rows: dict[str, np.ndarray],
        settings: Settings,
    ) -> None:
        from audit.learning.examiner import Examiner

        columns = modality.columns("examined")
        inputs = {name: modality.inputs(samples.take(at, columns)) for name, at in rows.items()}
        shared = (modality, profile, inputs, settings.seed, settings.custom.attribution)
        self._examiner = cache(lambda model: Examiner(loaders[model](), *shared))

    def ask(self, model: str, method: str, *arguments: Any) -> Any:
        return getattr(self._examiner(model), method)(*arguments)
