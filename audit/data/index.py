"""The index of a sample table: which rows are used, and their class, group and role."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from audit.data import notes
from audit.data.columns import OTHER_PREFIX
from audit.data.families import NO_PAIRS, family_limit, has_copy_in, joined, with_first
from audit.data.formats.base import Fault
from audit.data.groups import NAME_IN_FILE, LikelyGroups, likely_groups, named_groups
from audit.data.splits import Role, deal_folds, link_groups, roles_of
from audit.errors import InputError
from audit.settings import DataSettings
from audit.storage import Location

# What a modality adds to each row: why it is unusable, and hashes of its input and sentences.
PROBLEM = "problem"
DIGEST = "digest"
LISTED_PATH = "listed_path"
SENTENCE_PREFIX = "digest:"

UNLABELLED = "unlabelled"
MIN_CLASS_ROWS = 5
RARE_CLASS = f"class with under {MIN_CLASS_ROWS} training rows"
MIN_GROUPS = 10
_ROWS_AT_ONCE = 65_536


@dataclass(frozen=True)
class Index:
    table: pa.Table  # id, shard, position, label, group, digest, fold, role, copy, family, leaked
    classes: list[str]
    skipped: pa.Table  # id, reason
    fingerprint: str
    notes: list[str]
    likely_groups: list[LikelyGroups]


def digest(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest()) >> 1


def index_columns(names: list[str]) -> list[str]:
    fixed = ["id", "place", NAME_IN_FILE, LISTED_PATH, "split", "label", "group", PROBLEM, DIGEST]
    return fixed + [name for name in names if name.startswith((SENTENCE_PREFIX, OTHER_PREFIX))]


def index_rows(shards: Sequence[Location]) -> pa.Table:
    names = index_columns(pq.read_schema(shards[0].path, filesystem=shards[0].filesystem).names)
    tables = []
    for number, shard in enumerate(shards):
        table = shard.read_table(names)
        table = table.append_column("shard", pa.array(np.full(len(table), number, np.int32)))
        tables.append(
            table.append_column("position", pa.array(np.arange(len(table), dtype=np.int32)))
        )
    return pa.concat_tables(tables, promote_options="default")


def build_index(
    rows: pa.Table, seed: int, settings: DataSettings, edited: np.ndarray = NO_PAIRS
) -> Index:
    """`rows` holds the `index_columns` of every row read, and its `shard` and `position`.

    `edited` are pairs of copies, by their places among the rows that are used, the surest first.
    """
    ids = _unique_ids(rows)
    names = class_names(rows["label"], settings.unlabelled)
    splits = _objects(rows["split"])
    if settings.unlabelled is None:
        _refuse_unclear_minus_one(class_names(rows["label"], ())[splits == "train"])
    reasons = _objects(rows[PROBLEM].fill_null(""))
    reasons[(names == "") & ~np.isin(reasons, list(Fault))] = UNLABELLED
    _refuse_too_many_unreadable(ids, reasons, settings.max_unreadable)
    classes = _classes(names[(reasons == "") & (splits == "train")])
    known = {name: number for number, name in enumerate(classes)}
    labels = np.fromiter((known.get(name, -1) for name in names), np.int32, len(names))
    for split in ("validation", "test"):
        _refuse_other_labels(split, names[(reasons == "") & (splits == split)], classes)
    told = notes.on_labels(names[reasons == ""], splits[reasons == ""], classes)
    reasons[(reasons == "") & (labels < 0)] = RARE_CLASS

    used = reasons == ""
    skipped = pa.table({"id": ids.filter(~used), "reason": pa.array(reasons[~used], pa.string())})
    rows = rows.drop_columns(["id", "place", "label", PROBLEM]).append_column("id", ids)
    rows, labels, splits = rows if used.all() else rows.filter(used), labels[used], splits[used]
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
    folds[training] = deal_folds(
        own_groups, labels[training], _texts(rows["id"].filter(training)), seed
    )
    roles = np.where(splits == "test", Role.TEST, Role.VALIDATION).astype(np.int8)
    roles[training] = roles_of(folds[training])
    _refuse_thin_roles(roles, labels)

    table = rows.select(["shard", "position", DIGEST, "id"])
    columns = {"label": labels, "group": groups, "fold": folds, "role": roles}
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
    fingerprint = _fingerprint(content, classes)
    return Index(table, classes, skipped, fingerprint, told, likely)


def _objects(column: pa.ChunkedArray) -> np.ndarray:
    """Equal values share one string, so a column of few values is small."""
    coded = column.combine_chunks().dictionary_encode()
    return np.array(coded.dictionary.to_pylist(), dtype=object)[coded.indices.to_numpy()]


def _texts(column: pa.ChunkedArray) -> Iterator[str]:
    for start in range(0, len(column), _ROWS_AT_ONCE):
        yield from column.slice(start, _ROWS_AT_ONCE).to_pylist()


def _copies(keys: np.ndarray) -> np.ndarray:
    copies = np.ones(len(keys), dtype=bool)
    copies[np.unique(keys, return_index=True)[1]] = False
    return copies


def _fingerprint(content: pa.Table, classes: list[str]) -> str:
    hashed, ordered = hashlib.sha256(ascii(classes).encode()), content.sort_by("id")
    for start in range(0, len(ordered), _ROWS_AT_ONCE):
        hashed.update(ascii(ordered.slice(start, _ROWS_AT_ONCE).to_pydict()).encode())
    return hashed.hexdigest()


def _unique_ids(rows: pa.Table) -> pa.ChunkedArray:
    def repeated(names: pa.ChunkedArray) -> np.ndarray:
        codes = names.combine_chunks().dictionary_encode().indices.to_numpy()
        return np.bincount(codes)[codes] > 1

    if not (twice := repeated(rows["id"])).any():
        return rows["id"]
    ids = pc.if_else(twice, rows["place"], rows["id"])
    if (twice := repeated(ids)).any():
        raise InputError(
            f"Two samples are both called {ids[int(twice.argmax())].as_py()!r}. If SOURCE has that "
            "split already, drop --validation or --test."
        )
    return ids


def class_names(labels: pa.ChunkedArray, unlabelled: Sequence[str] | None = None) -> np.ndarray:
    """Each row's class under its commonest spelling, or "" where it has none."""
    written = _objects(pc.utf8_trim_whitespace(labels.fill_null("")))
    counts = Counter(written)
    spelling: dict[str, str] = dict.fromkeys(
        ["", *map(folded_label, ["-"] if unlabelled is None else unlabelled)], ""
    )
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        spelling.setdefault(folded_label(name), name)
    if unlabelled is None and set(spelling) - {"", "-"} != {"-1", "1"}:
        spelling["-1"] = ""
    resolved = {name: spelling[folded_label(name)] for name in counts}
    return np.array([resolved[name] for name in written], dtype=object)


def _refuse_unclear_minus_one(names: np.ndarray) -> None:
    if set(names) - {""} == {"-1", "0", "1"} and (names == "-1").mean() >= 0.2:
        raise InputError(
            f"{(names == '-1').mean():.0%} of the training rows are labelled -1, beside 0 and 1. "
            'Set data.unlabelled = [] if -1 is a class, or ["-1"] if those rows have no label.'
        )


def folded_label(name: str) -> str:
    if whole_number := re.fullmatch(r"\+?(-?\d+)(\.0*)?", name):
        return whole_number[1]
    name = unicodedata.normalize("NFKC", " ".join(name.split()))
    # "A" and "a" are two classes in a dataset of letters.
    return name if len(name) == 1 else name.casefold()


def _is_fraction(name: str) -> bool:
    return bool(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", name))


def _classes(names: np.ndarray) -> list[str]:
    counts = Counter(names)
    if not counts:
        raise InputError("No labelled training rows were found. Check --label and the split names.")
    if len(counts) == 1:
        raise InputError(
            f"Every training row has the class {names[0]!r}, and an audit needs two or more. "
            "Check --label, or give the folder that holds the class folders."
        )
    # A mistyped label would weigh as much in a balanced accuracy as a real class.
    usable = [name for name in counts if counts[name] >= MIN_CLASS_ROWS]
    if len(usable) < 2 or sum(counts[name] for name in usable) < len(names) / 2:
        raise InputError(
            f"{len(names)} training rows have {len(counts)} different labels: too few rows for "
            "each class. Check that --label names classes, not a measurement or an id."
        )
    if len(usable) > 12 and sum(map(_is_fraction, usable)) > len(usable) / 2:
        raise InputError(
            f"The label looks like a measurement, with {len(counts)} values such as "
            f"{next(filter(_is_fraction, usable))}. Cut it into classes, or give another --label."
        )
    return sorted(usable, key=lambda name: (int(name) if name.isdecimal() else -1, name))


def _refuse_too_many_unreadable(ids: pa.ChunkedArray, reasons: np.ndarray, limit: float) -> None:
    labelled = reasons != UNLABELLED
    bad = np.flatnonzero(labelled & (reasons != ""))
    if len(bad) > limit * labelled.sum():
        raise InputError(
            f"{len(bad)} of {labelled.sum()} labelled rows cannot be used, such as "
            f"{ids[int(bad[0])].as_py()!r} ({reasons[bad[0]]}). Mend them, or raise "
            f"data.max_unreadable (now {limit})."
        )


def _refuse_other_labels(split: str, names: np.ndarray, classes: list[str]) -> None:
    unseen = sorted(set(names) - set(classes))
    if unseen and np.isin(names, unseen).mean() > 0.25:
        raise InputError(
            f"The {split} rows have labels that the training rows lack: {unseen[:5]}, against "
            f"{classes[:5]}. Use the same names in both."
        )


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
    return link_groups([digests, named[members]], others)
