"""Reads a source as a run would, but keeps only the index."""

import time
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from audit.checks import require_known_checks
from audit.checks.common.unnamed import MAX_ROWS, telling_columns
from audit.data.columns import MASK, METADATA_PREFIX
from audit.data.groups import PATIENT
from audit.data.index import DIGEST, PROBLEM, READING, SENTENCE_PREFIX, Index, build_index, digest
from audit.data.parts import Source, likely_group_columns, unnamed_columns, without_rows
from audit.data.pixels import Scale, Span
from audit.data.rows import raw_shards
from audit.data.rows_file import written_labels
from audit.images.modality import Images, Picture
from audit.settings import DataSettings, Settings
from audit.stats.scoring import Score
from audit.storage import Location

_SECONDS_DECODING = 10
_SHOWN, _ROWS_SHOWN, _LONGEST = "shown", 4, 70


@dataclass(frozen=True)
class Inspection:
    source: Source
    index: Index
    giveaways: dict[str, Score]  # by column
    not_decoded: int
    first_rows: list[str]  # as they were read
    scale: Scale | None


def inspect_source(source: Source, settings: Settings) -> Inspection:
    require_known_checks(settings)
    grouping, others = likely_group_columns(source), unnamed_columns(source)
    shards: list[pa.Table] = []
    spans: list[Span] = []
    not_decoded, deadline = 0, time.monotonic() + _SECONDS_DECODING
    for part in source.parts:
        for raw in raw_shards(part, source.task, (), grouping, others):
            if source.task.has_images:
                added, left = _image_columns(raw, part.root, deadline, spans, settings.data)
                not_decoded += left
            else:
                added = _text_columns(raw, source.task.inputs)
                texts = zip(*(raw[one].to_pylist() for one in source.task.inputs), strict=True)
                added[_SHOWN] = pa.array(
                    [" / ".join(repr(_short(t)) for t in own) for own in texts]
                )
            added |= {"shard": np.full(len(raw), len(shards)), "position": np.arange(len(raw))}
            kept = {n: raw[n] for n in raw.column_names if n not in (*source.task.inputs, MASK)}
            shards.append(pa.table(kept | added))
    if not shards:
        raise without_rows(source)
    rows = pa.concat_tables(shards)
    data = source.label_settings(settings.data)
    index = build_index(rows, settings.seed, data, task=source.task)
    starts = np.cumsum([0, *map(len, shards)])
    places = starts[index.table["shard"].to_numpy()] + index.table["position"].to_numpy()
    training = np.flatnonzero(index.table["fold"].to_numpy() >= 0)
    chosen = np.random.default_rng(0).permutation(training)[:MAX_ROWS]
    columns = {one: rows[METADATA_PREFIX + one].take(places[chosen]) for one in others}
    labels, folds, groups = (index.table[n].to_numpy()[chosen] for n in ("label", "fold", "group"))
    giveaways = telling_columns(columns, labels, folds, groups, settings.thresholds.suspect)
    first = np.unique(np.linspace(0, len(places) - 1, _ROWS_SHOWN).astype(int))
    cells = (index.table["id"], written_labels(index), rows[_SHOWN].take(places))
    shown = zip(*(one.take(first).to_pylist() for one in cells), strict=True)
    given = settings.data.pixel_range
    scale = Scale(*given) if given else Scale.of_files(spans) if spans else None
    lines = [f"{name} is {label!r}: {content}" for name, label, content in shown]
    return Inspection(source, index, giveaways, not_decoded, lines, scale)


def _short(text: str | None) -> str:
    return (text or "")[:_LONGEST] + "…" * (len(text or "") > _LONGEST)


def _text_columns(raw: pa.Table, inputs: tuple[str, ...]) -> dict:
    texts = {
        name: [" ".join((text or "").lower().split()) for text in raw[name].to_pylist()]
        for name in inputs
    }
    hashed = {SENTENCE_PREFIX + name: texts[name] for name in inputs if len(inputs) > 1}
    hashed[DIGEST] = list(map("\n".join, zip(*texts.values(), strict=True)))
    return {name: np.array([digest(text.encode()) for text in one]) for name, one in hashed.items()}


def _image_columns(
    raw: pa.Table, root: Location, deadline: float, spans: list[Span], data: DataSettings
) -> tuple[dict, int]:
    """And how many images there was no time to decode."""
    problems, paths, digests, left = raw[PROBLEM].to_pylist(), raw["image_path"].to_pylist(), [], 0
    patients, shown = [""] * len(raw), [one or "an image" for one in paths]
    images = Images(0, has_objects=data.has_objects, mask_background=data.mask_background)
    guesses = [""] * len(raw)
    for row, place in enumerate(raw["place"].to_pylist()):
        content = place.encode()
        if time.monotonic() > deadline and not (
            paths[row] and not root.listed(paths[row]).exists()
        ):
            left += 1
        elif not isinstance(picture := next(images.open(raw.slice(row, 1), root)), Picture):
            problems[row] = picture
        else:
            loaded, guesses[row] = picture.decoded, "\n".join(picture.notes)
            content, patients[row] = loaded.image.tobytes(), loaded.patient
            shown[row] = f"{loaded.facts['format']}, {loaded.width} x {loaded.height}"
            spans += filter(None, [loaded.span])
        digests.append(digest(content))
    columns = {PROBLEM: pa.array(problems, pa.string()), DIGEST: np.array(digests)}
    return columns | {
        PATIENT: pa.array(patients),
        READING: pa.array(guesses),
        _SHOWN: pa.array(shown),
    }, left
