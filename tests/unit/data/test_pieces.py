"""A large file in pieces gives the rows that it gives whole."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from audit import InputError
from audit.data.formats import base, json_rows
from audit.data.samples import part_of
from tests.datasets import Loaded, pairs

ROWS = [row | {"premise": f"{row['premise']} \u2028é"} for row in pairs(120, "label")]


def in_pieces(monkeypatch):
    monkeypatch.setattr(base, "PIECE_ROWS", 25)
    monkeypatch.setattr(json_rows, "PIECE_BYTES", 1500)


def write_lines(file, ends=("\n", "\r\n", "\n \n", "\r")):
    lines = [
        json.dumps(row, ensure_ascii=False) + ends[n % len(ends)] for n, row in enumerate(ROWS)
    ]
    file.write_bytes("".join(lines).rstrip().encode("utf-8-sig"))
    return file


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_pieces_hold_the_same_rows_under_the_same_names(tmp_path, monkeypatch, name):
    write_lines(tmp_path / "a.jsonl")
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet", row_group_size=10)
    whole = Loaded(tmp_path / name, tmp_path / "w")
    in_pieces(monkeypatch)
    divided = Loaded(tmp_path / name, tmp_path / "w")
    assert len(whole.samples.shards) == 1 and len(divided.samples.shards) >= 4
    assert set(map(part_of, divided.samples.shards)) == {0}
    assert divided.ids == whole.ids == [f"{name}:{n}" for n in range(1, 121)]
    assert divided.column("premise") == [row["premise"] for row in ROWS]
    assert divided.index.fingerprint == whole.index.fingerprint
    assert divided.samples.folds.tolist() == whole.samples.folds.tolist()


@pytest.mark.parametrize("fault", [b"{broken", b'{"premise": "\xff"}'])
def test_a_fault_in_a_late_piece_names_its_line_of_the_file(tmp_path, monkeypatch, fault):
    file = write_lines(tmp_path / "a.jsonl", ["\n\n"])
    file.write_bytes(file.read_bytes() + b"\n" + fault)
    in_pieces(monkeypatch)
    with pytest.raises(InputError, match="line 240: not"):
        Loaded(file, tmp_path / "w")
