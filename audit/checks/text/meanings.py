"""The stage that runs the sentence encoder on a sample of the rows, and views of its vectors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from audit.checks.choices.comparison import by_meaning
from audit.checks.photos.models import with_model
from audit.checks.sampled import encoded_sample
from audit.data.samples import Samples
from audit.data.task import Field, Task
from audit.downloads import CONFIG, TOKENIZER, WEIGHTS, Download, explain
from audit.findings.skips import Skip, does_not_apply, turned_off, without_model, without_time
from audit.findings.views import View
from audit.learning.run import Run
from audit.settings import Settings
from audit.storage import Location
from audit.text.words import MAX_LENGTH, words

if TYPE_CHECKING:
    from audit.text.encoder import SentenceEncoder

_SHARD_ROWS, _ROWS_MEASURED, _LEAST_ROWS = 200, 500, 100
_SECONDS_A_WORD, _START_SECONDS = 1e-3, 20  # on one slow core
_LENGTH = 3  # of a vector, which sets how strongly its probe is regularised


def encoder_download(settings: Settings) -> Download:
    needs = (CONFIG, TOKENIZER, WEIGHTS)
    return Download(settings.text.encoder, needs, 'set text.encoder = ""', True)


def load_encoder(name: str) -> "SentenceEncoder":
    from audit.text.encoder import SentenceEncoder

    return SentenceEncoder(name)


def meanings_of(run: Run) -> Run | Skip:
    """A run over the encoded rows. Its columns hold a vector for each text of a field."""
    return run.shared("meanings", partial(_encoded, run))


def alone(view: View, run: Run, part: int | None = None) -> list[View]:
    """The encoder's views of the same text. They are of few rows, so can only raise a finding."""
    model, encode = run.settings.text.encoder, partial(_alone, view.per_option, part)
    name = f"{view.name}, read by {model}"
    read = replace(view, name=name, probe="vectors", encode=encode, aside=True)
    if not view.per_option or len(run.samples.classes) == 2:
        return [read]
    name = f"{view.name}, read by comparing their meanings"
    return [read, replace(read, name=name, probe="logistic", encode=_compared)]


def whole(task: Task) -> View:
    encode, per_option = partial(_whole, task.has_options), task.has_options
    view = View("encoder", "the texts", "clear", "", "vectors", task.inputs, encode)
    return replace(view, full_input=True, per_option=per_option)


def _encoded(run: Run) -> Run | Skip:
    if run.base:
        shared = meanings_of(run.base)
        return run.relabelled(shared) if isinstance(shared, Run) else shared
    text, samples, seed = run.settings.text, run.samples, run.settings.seed
    affordable = (run.budget.left / 4 - _START_SECONDS) * run.executor.at_once() / _SECONDS_A_WORD
    if run.task.has_images:
        return does_not_apply("The rows are images.")
    wanted, download = text.encoded_words, encoder_download(run.settings)
    if not (text.encoder and wanted):
        return turned_off("The sentence encoder is turned off.", "Name one in text.encoder.")
    if (limit := run.afforded("words", int, lambda: int(min(wanted, affordable)), wanted)) <= 0:
        return without_time(download.remedy)
    if problem := run.executor.call(download.problem):
        run.warn(f"No sentence encoder read the texts. {explain({download: problem})}")
        return without_model(download, problem)
    stage = run.stage("meanings", 1, int, text.encoder, limit)
    choose = partial(run.executor.call, _chosen, samples, run.task, limit, seed)
    load, each = partial(load_encoder, text.encoder), partial(_encode, fields=run.task.fields)
    encode = partial(with_model, run, load, each, title="Encoding texts")
    return encoded_sample(run, stage, choose, _SHARD_ROWS, encode)


def _chosen(samples: Samples, task: Task, limit: int, seed: int) -> np.ndarray:
    """Training rows that hold about `limit` words."""
    some = samples.balanced(samples.training_rows(), _ROWS_MEASURED, seed)
    texts = _texts(samples, task.fields, some)
    read = sum(
        min(len(words(one)) + 2, MAX_LENGTH) for field in texts for row in field for one in row
    )
    count = max(limit * len(some) // read, _LEAST_ROWS)
    return samples.balanced(samples.training_rows(), count, seed)


def _texts(samples: Samples, fields: Sequence[Field], rows: np.ndarray) -> list[list[list[str]]]:
    table = samples.take(rows, [one.name for one in fields])
    return [list(map(one.parts, table[one.name].to_pylist())) for one in fields]


def _encode(
    encoder: "SentenceEncoder",
    samples: Samples,
    rows: np.ndarray,
    file: Location,
    fields: Sequence[Field],
) -> None:
    columns = {}
    for field, texts in zip(fields, _texts(samples, fields, rows), strict=True):
        distinct = list(dict.fromkeys(one for row in texts for one in row))
        # Each text is encoded once, so that equal options tie exactly.
        vectors = dict(zip(distinct, encoder(distinct).astype(np.float16), strict=True))
        columns[field.name] = [[vectors[one].tobytes() for one in row] for row in texts]
    file.write_table(pa.table(columns))


def _vectors(column: pa.ChunkedArray) -> list[np.ndarray]:
    """For each row: its texts x the encoder's width."""
    return [
        np.frombuffer(b"".join(row), np.float16).reshape(len(row), -1).astype(np.float32)
        for row in column.to_pylist()
    ]


def _alone(per_option: bool, part: int | None, rows: pa.Table) -> np.ndarray:
    vectors = _vectors(rows[0])
    if per_option:
        return _LENGTH * np.concatenate(vectors)
    return _LENGTH * np.array([one.ravel() if part is None else one[part] for one in vectors])


def _compared(rows: pa.Table) -> np.ndarray:
    return by_meaning(_vectors(rows[0]))


def _whole(per_option: bool, rows: pa.Table) -> np.ndarray:
    if rows.num_columns == 1:
        return _alone(False, None, rows)
    contexts, texts = map(_vectors, rows.columns)
    texts = texts if per_option else [one.mean(axis=0, keepdims=True) for one in texts]
    first = np.repeat([one.mean(axis=0) for one in contexts], list(map(len, texts)), axis=0)
    second = np.concatenate(texts)
    likeness = (first * second).sum(axis=1, keepdims=True)
    return _LENGTH * np.hstack([first, second, np.abs(first - second), likeness])
