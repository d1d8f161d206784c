"""The index of a sample table: which rows are used, and their class, group and role."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from audit.data import notes
from audit.data.choices.keys import READINGS
from audit.data.columns import OTHER_PREFIX
from audit.data.facts import UNMATCHED
from audit.data.families import NO_PAIRS, family_limit, has_copy_in, joined
from audit.data.groups import (
    NAME_IN_FILE,
    PATIENT,
    THE_IMAGES,
    Crossing,
    LikelyGroups,
    codes_of,
    crossed,
    crossings_of,
    likely_groups,
    named_groups,
)
from audit.data.label_sets import single_labels
from audit.data.labels import NOT_FOUND, answered, classified, objects
from audit.data.measurements import RANK, Graded, Scaling, scale_columns
from audit.data.notes import Lopsided
from audit.data.samples import to_vectors
from audit.data.shown import IMAGE_KEY
from audit.data.splits import Role, deal_folds, link_groups, roles_of, with_first
from audit.data.task import Task
from audit.errors import InputError
from audit.margins import MIN_GROUPS
from audit.settings import DataSettings
from audit.storage import Location

# What a modality adds to each row: why it is unusable, and hashes of its input and sentences.
PROBLEM = "problem"
DIGEST = "digest"
WARNING = "warning"
READING = "reading"  # what was guessed about an image, a sentence a line
LABEL_SET = "label_set"  # for each of several labels, whether the row has it
LISTED_PATH = "listed_path"
SENTENCE_PREFIX = "digest:"

_ROWS_AT_ONCE, _MOST_GUESSES = 65_536, 10


@dataclass(frozen=True)
class Index:
    table: pa.Table  # `id`, and the columns that `Samples` reads
    classes: list[str]
    skipped: pa.Table  # id, reason, and the path of a file that was not found
    fingerprint: str
    readings: list[str]  # what was guessed
    notes: list[str]
    likely_groups: list[LikelyGroups]
    lopsided: list[Lopsided]
    labels: list[str]  # if rows have several. `classes` then only serve to deal the rows evenly
    unlabelled: tuple[str, ...] | None
    crossings: list[Crossing]
    graded: Graded | None


def digest(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest()) >> 1


def index_columns(names: list[str]) -> list[str]:
    fixed = ["id", "place", NAME_IN_FILE, LISTED_PATH, "split", "label", "group", PROBLEM, DIGEST]
    return fixed + [
        one
        for one in names
        if one in (READING, IMAGE_KEY)
        or one.startswith((SENTENCE_PREFIX, OTHER_PREFIX, READINGS, PATIENT, WARNING, UNMATCHED))
    ]


def index_rows(shards: Sequence[Location], settings: DataSettings) -> pa.Table:
    stored = pq.read_schema(shards[0].path, filesystem=shards[0].filesystem).names
    names = index_columns(stored) + scale_columns(stored, settings)
    tables = []
    for number, shard in enumerate(shards):
        table = shard.read_table(names)
        table = table.append_column("shard", pa.array(np.full(len(table), number, np.int32)))
        tables.append(
            table.append_column("position", pa.array(np.arange(len(table), dtype=np.int32)))
        )
    rows = pa.concat_tables(tables, promote_options="default")
    tables.clear()
    rows = rows.combine_chunks()  # or each look-up would copy a whole column
    if rows["id"].equals(rows["place"]):
        rows = rows.set_column(rows.column_names.index("place"), "place", rows["id"])
    pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow has freed
    return rows


def build_index(
    rows: pa.Table,
    seed: int,
    settings: DataSettings,
    edited: np.ndarray = NO_PAIRS,
    task: Task | None = None,
) -> Index:
    """`rows` holds the `index_columns` of every row read, and its `shard` and `position`.

    `edited` are pairs of copies, by their places among the rows that are used, the surest first.
    """
    rows, ids = _with_images(rows), _unique_ids(rows)
    options, is_a_side = task.examined.columns if task else (), bool(task and task.beside)
    splits, reasons = objects(rows["split"]), objects(rows[PROBLEM].fill_null(""))
    # A model is also trained on the rows that the audit skips.
    supplied = np.select([splits == "test", splits == "validation"], [Role.TEST, Role.VALIDATION])
    shared = crossed(_images(rows), supplied, THE_IMAGES)
    paths = pc.if_else(pa.array(reasons == NOT_FOUND), rows[LISTED_PATH], None)
    sets, readings, told = None, notes.on_reading(rows[WARNING]), list[str]()
    if READINGS in rows.column_names:
        found = answered(rows[READINGS], rows["label"], ids, splits, reasons, settings, options)
    else:
        # An answer such as "left, upper lobe" is one answer.
        whole = settings.model_copy(update={"separator": settings.separator or ""})
        written, sets, guessed = single_labels(
            rows["label"], splits, whole if is_a_side else settings
        )
        if sets and is_a_side:
            raise InputError("Rows with an image and text take one label each. Set data.one_label.")
        readings += guessed
        scales = {one: rows[one] for one in scale_columns(rows.column_names, settings)}
        cited, scaling = pc.coalesce(paths, ids), Scaling(scales, _numbers(rows[DIGEST]))
        found = classified(written, cited, splits, reasons, settings, scaling, is_a_side)
    classes, labels, used = found.classes, found.labels, reasons == ""
    told += [] if sets else found.notes
    if task and task.always_right is not None:
        readings.append(f"The option {options[task.always_right]!r} was taken to be always right.")
    elif not sets:
        readings += found.readings
    if READING in rows.column_names:
        guesses = rows[READING].cast(pa.string()).filter(used).drop_null().unique().to_pylist()
        readings += sorted({line for one in guesses for line in one.splitlines()})[:_MOST_GUESSES]
    if UNMATCHED in rows.column_names:
        readings.append(notes.on_the_join(rows[UNMATCHED].filter(used)))
    if not (sets or READINGS in rows.column_names):
        told += notes.on_spellings(labels[used], rows["place"].filter(used), classes)
    why = pa.array(reasons[~used], pa.string())
    skipped = pa.table({"id": ids.filter(~used), "reason": why, "path": paths.filter(~used)})
    rows = rows.drop_columns(["id", "place", "label", PROBLEM]).append_column("id", ids)
    rows, labels, splits = rows if used.all() else rows.filter(used), labels[used], splits[used]
    pa.default_memory_pool().release_unused()
    named, groups = named_groups(rows, settings.group_pattern), np.zeros(len(rows), dtype=np.int64)
    training, digests = splits == "train", rows[DIGEST].to_numpy()
    limit = family_limit(training.sum())
    families = joined(digests, edited, limit)
    for split in dict.fromkeys(splits):
        members = splits == split
        own = joined(_groups(rows, members, named), with_first(families[members]), limit)
        groups[members] = groups.max() + 1 + own
    own_groups = np.unique(groups[training], return_inverse=True)[1]
    _refuse_too_few_groups(own_groups)
    folds = np.full(len(rows), -1, dtype=np.int8)
    folds[training] = deal_folds(own_groups, labels[training], digests[training], seed)
    roles = np.where(splits == "test", Role.TEST, Role.VALIDATION).astype(np.int8)
    roles[training] = roles_of(folds[training])
    if READINGS not in rows.column_names:
        _refuse_thin_roles(roles, labels)

    table = rows.select(["shard", "position", DIGEST, "id"])
    columns = {"label": labels, "group": groups, "fold": folds, "role": roles}
    columns |= {RANK: found.graded.ranks[used]} if found.graded else {}
    columns["options"] = found.options[used]
    columns["copy"] = _copies(digests ^ (labels.astype(np.int64) << 3 | roles))
    columns["family"] = families.astype(np.int32)
    columns["leaked"] = leaked = np.zeros(len(rows), dtype=bool)
    test = roles == Role.TEST
    for members, others in ((training, ~training), (~training, training), (test, ~test)):
        leaked |= members & has_copy_in(others, families, digests, edited)
    for name, values in columns.items():
        table = table.append_column(name, pa.array(values))
    other_columns = [
        name.removeprefix(OTHER_PREFIX)
        for name in rows.column_names
        if name.startswith(OTHER_PREFIX)
    ]
    likely = [] if (named >= 0).any() else likely_groups(rows, other_columns, len(classes))
    told += notes.on_paths(rows[LISTED_PATH]) + notes.on_groups(named, likely, roles)
    content = rows.select(["id", "split", DIGEST]).append_column("label", table["label"])
    if sets:
        table = table.append_column(LABEL_SET, to_vectors(sets.held[used]))
        content = content.append_column(LABEL_SET, table[LABEL_SET])
    names, lopsided = (sets.names, []) if sets else ([], found.lopsided)
    fingerprint = fingerprint_of(content, classes + names)
    marks = settings.unlabelled if sets else found.unlabelled
    return Index(
        table,
        classes,
        skipped,
        fingerprint,
        readings,
        told,
        likely,
        lopsided,
        names,
        marks,
        crossings_of(named, likely, roles) + shared,
        found.graded,
    )


def _copies(keys: np.ndarray) -> np.ndarray:
    copies = np.ones(len(keys), dtype=bool)
    copies[np.unique(keys, return_index=True)[1]] = False
    return copies


def fingerprint_of(content: pa.Table, classes: list[str]) -> str:
    hashed, order = hashlib.sha256(ascii(classes).encode()), pc.sort_indices(content["id"])
    for start in range(0, len(order), _ROWS_AT_ONCE):
        hashed.update(ascii(content.take(order.slice(start, _ROWS_AT_ONCE)).to_pydict()).encode())
    return hashed.hexdigest()


def _unique_ids(rows: pa.Table) -> pa.ChunkedArray:
    def repeated(names: pa.ChunkedArray) -> np.ndarray:
        order = pc.sort_indices(names).to_numpy()  # a hash table would take far more memory
        ordered, twice = names.take(order), np.zeros(len(names), bool)
        same = pc.equal(ordered[1:], ordered[:-1]).to_numpy()
        twice[order[1:][same]] = twice[order[:-1][same]] = True
        return twice

    if not (twice := repeated(rows["id"])).any():
        return rows["id"]
    ids = pc.if_else(twice, rows["place"], rows["id"])
    if (twice := repeated(ids)).any():
        raise InputError(
            f"Two samples are both called {ids[int(twice.argmax())].as_py()!r}. If SOURCE has that "
            "split already, drop --validation or --test."
        )
    return ids


def _refuse_too_few_groups(groups: np.ndarray) -> None:
    if groups.max() + 1 < MIN_GROUPS:
        raise InputError(
            f"The {len(groups)} training rows fall into {groups.max() + 1} groups (copies and "
            f"shared sentences count as one), and holding rows out takes {MIN_GROUPS}. Add rows, "
            "or give --group a finer column."
        )


def _refuse_thin_roles(roles: np.ndarray, labels: np.ndarray) -> None:
    fitted = set(labels[roles == Role.FIT])
    if any(len(fitted & set(labels[roles == role])) < 2 for role in (Role.CHOOSE, Role.HELD_OUT)):
        raise InputError(
            "The classes have too few groups of rows to be both fitted and held out. Add rows, or "
            "give --group a finer column."
        )


def _groups(rows: pa.Table, members: np.ndarray, named: np.ndarray) -> np.ndarray:
    sentences = [name for name in rows.column_names if name.startswith(SENTENCE_PREFIX)]
    digests, *others = (rows[name].to_numpy()[members] for name in (DIGEST, *sentences))
    return link_groups([digests, named[members], _images(rows)[members]], others)


def _numbers(digests: pa.ChunkedArray) -> np.ndarray:
    """A shard without a usable row has none."""
    return digests.cast(pa.int64()).fill_null(0).to_numpy()


def _images(rows: pa.Table) -> np.ndarray:
    """A number for the image that each row of text is about, or -1."""
    return codes_of(rows[IMAGE_KEY]) if IMAGE_KEY in rows.column_names else np.full(len(rows), -1)


def _with_images(rows: pa.Table) -> pa.Table:
    """The same question about another image is no copy, but stays in the same fold if it can."""
    if IMAGE_KEY not in rows.column_names:
        return rows
    texts = _numbers(rows[DIGEST])
    keys = [digest((one or "").encode()) for one in rows[IMAGE_KEY].to_pylist()]
    rows = rows.drop_columns([DIGEST]).append_column(SENTENCE_PREFIX + DIGEST, pa.array(texts))
    return rows.append_column(DIGEST, pa.array(texts ^ np.array(keys)))
