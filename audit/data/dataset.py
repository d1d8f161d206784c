"""The report's account of the data."""

from audit.records import Record, Shared


class Dataset(Record):
    name: Shared[str]
    kind: Shared[str]
    rows: int
    skipped: int
    skipped_by_reason: Shared[dict[str, int]]
    other_files: int
    classes: Shared[dict[str, int]]
    roles: Shared[dict[str, int]]
    groups: int
    image_size: int | None
    fingerprint: Shared[str]
    texts_cut: int = 0
    sampled_from: int | None = None  # all the rows, if only a sample was read
    notes: Shared[list[str]] = []
