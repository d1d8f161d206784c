"""Tables as people save them, and public datasets in their own layouts."""

import csv
import gzip
import io
import json

import openpyxl
import pytest

from audit import InputError
from audit.data.splits import Role
from tests.datasets import Loaded, pairs, write_rows
from tests.unit.data.test_sources import tricky_rows

ROWS = tricky_rows()
ROWS[5]["premise"] = "café; 5 €"
GRID = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]


def delimited(grid=GRID, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(grid)
    return text.getvalue()


def workbook(*sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for grid in sheets:
        sheet = book.create_sheet()
        for row in grid:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def load(tmp_path, name, content, **flags):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Loaded(tmp_path / name, tmp_path / "work", **flags)


def assert_clean(loaded):
    read = zip(loaded.column("premise"), loaded.column("hypothesis"), loaded.labels, strict=True)
    assert list(map(list, read)) == GRID[1:]
    assert loaded.skipped == {}


TITLED = [["Our pairs, 2024", "v2"], [], *GRID[:9], ["", " ", ""], *GRID[9:]]
SHOUTED = [[" PREMISE", "Hypothesis ", "Label"], *GRID[1:-1], [*GRID[-1][:2], " CONTRADICTION "]]
SAVED = {
    "semicolons.csv": delimited(delimiter=";"),
    "semicolons.tsv": "sep=;\n" + delimited(delimiter=";"),
    "tabs.csv": delimited(delimiter="\t"),
    "all_quoted.tsv": delimited(delimiter="\t", quoting=csv.QUOTE_ALL),
    "old_mac.csv": delimited(quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "title.csv": 'A 5" title\n' + delimited(TITLED),
    "shouted.CSV.GZ": gzip.compress(delimited(SHOUTED).encode("utf-8-sig")),
    "reordered.csv": delimited([[row[2], "x", row[1], row[0], ""] for row in GRID]),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "unicode.jsonl": "\n".join(map(json.dumps, ROWS)).encode("utf-16"),
    "title.xlsx": workbook([["Read me"]], TITLED),
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "lines.json": "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_rows(tmp_path, name):
    assert_clean(load(tmp_path, name, SAVED[name]))


def test_an_encoding_that_the_file_does_not_declare_is_asked_for_and_then_read(tmp_path):
    content = delimited().encode("cp1252")
    with pytest.raises(InputError, match=r"a\.csv, line 8: not UTF-8 text\. Give --encoding"):
        load(tmp_path, "a.csv", content)
    assert_clean(load(tmp_path, "a.csv", content, encoding="cp1252"))


def test_ragged_rows_are_skipped_by_reason(tmp_path):
    grid = [*GRID[:3], ["a", "b", "c", "neutral"], ["a", "neutral"], GRID[0], *GRID[3:]]
    assert load(tmp_path, "a.csv", delimited(grid)).skipped == {
        "a.csv:3": "more fields than the header",
        "a.csv:4": "fewer fields than the header",
        "a.csv:5": "repeats the header",
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'text,label\na,x\n"b,y\nc,x\n', "a.csv, line 3: a quote is not closed"),
        ("a.csv", "text,label,label\na,x,y\n", "two columns are called 'label'"),
        ("a.xlsx", workbook(GRID, GRID), "could both be the data"),
        ("a.xlsx", "text,label\n", "Cannot read"),
        ("a.json", json.dumps(ROWS, indent=1)[:70], "a.json, line 4: not a JSON"),
        ("a.jsonl", '{"text": ' + "[" * 10**5, "line 1: JSON nested"),
        ("a.csv.gz", gzip.compress(b"text,label\n" + b"a" * 2**26), "line 2: over the limit"),
    ],
    ids=range(7),
)
def test_an_ambiguous_or_oversized_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, name, content)


def test_a_book_length_text_is_skipped_and_a_long_one_is_marked(tmp_path):
    rows = pairs(60)
    rows[0]["premise"], rows[1]["premise"] = "a " * 600_000, "a " * 200_000
    loaded = Loaded(write_rows(tmp_path / "a.csv", rows), tmp_path / "work")
    assert loaded.skipped == {"a.csv:1": "text of over 1,000,000 characters"}
    assert loaded.column("too_long") == [True] + [False] * 58


@pytest.mark.parametrize("pattern", ["", "part-*.jsonl", "**/part-0?.jsonl", "part-{00..02}.jsonl"])
def test_shards_in_a_folder_or_under_a_pattern(tmp_path, pattern):
    for number in range(3):
        write_rows(tmp_path / "data" / f"part-{number:02}.jsonl", ROWS[20 * number :][:20])
    (tmp_path / "data" / "dataset_info.json").write_text("{}")
    assert_clean(Loaded(tmp_path / "data" / pattern, tmp_path / "work"))


@pytest.mark.parametrize(
    ("names", "message"),
    [(["train.csv", "all.csv"], "all.csv names no split"), (["a.csv", "a.jsonl"], "count twice")],
)
def test_a_folder_whose_rows_might_count_twice_is_refused(tmp_path, names, message):
    for name in names:
        write_rows(tmp_path / "data" / name, ROWS)
    with pytest.raises(InputError, match=message):
        Loaded(tmp_path / "data", tmp_path / "work")


def test_labels_that_differ_between_splits_are_named(tmp_path):
    test = [row for row in pairs(30, seed=1) if row["label"] != "neutral"]
    test[0]["label"] = "unsure"
    files = [write_rows(tmp_path / f"{n}.csv", rows) for n, rows in enumerate((ROWS, test))]
    extra, missing = Loaded(files[0], tmp_path / "work", test=files[1]).index.notes
    assert "test rows" in extra and "'unsure'" in extra
    assert missing == "The test split has no rows of 'neutral'."


# The files of each dataset, and its header with P, H and L where the sentences and label stand.
NATIVE = {
    "snli": (
        "snli_1.0_train.txt snli_1.0_dev.txt",
        "gold_label=L|sentence1_parse|sentence1=P|sentence2=H|pairID|label1",
    ),
    "multinli": (
        "multinli_1.0_train.jsonl multinli_1.0_dev_matched.jsonl",
        "genre|gold_label=L|pairID|sentence1=P|sentence2=H",
    ),
    "anli": ("R1/train.jsonl R1/dev.jsonl", "uid|context=P|hypothesis=H|label=L|model_label"),
    "sick": (
        "SICK_train.txt SICK_trial.txt",
        "pair_ID|sentence_A=P|sentence_B=H|relatedness_score|entailment_judgment=L",
    ),
    "hans": (
        "heuristics_train_set.txt heuristics_dev_set.txt",
        "gold_label=L|sentence1=P|sentence2=H|pairID|heuristic",
    ),
    "mrpc": ("train.tsv dev.tsv", "\ufeffQuality=L|#1 ID|#2 ID|#1 String=P|#2 String=H"),
    "qqp": ("train.tsv dev.tsv", "id|qid1|qid2|question1=P|question2=H|is_duplicate=L"),
    "qnli": ("train.tsv dev.tsv", "index|question=P|sentence=H|label=L"),
}


@pytest.mark.parametrize("dataset", NATIVE)
def test_native_layouts_need_no_flags(tmp_path, dataset):
    names, header = NATIVE[dataset]
    columns = [cell.partition("=")[::2] for cell in header.split("|")]
    rows = pairs(60)
    rows[0]["premise"] = '"an unmatched quote'
    for name in names.split():
        records = [
            {
                column: dict(zip("PHL", row.values(), strict=True)).get(part, f"{name}{n}")
                for column, part in columns
            }
            for n, row in enumerate(rows)
        ]
        file = write_rows(tmp_path / "data" / name, records)
        if file.suffix != ".jsonl":
            file.write_text(
                "".join("\t".join(row) + "\n" for row in [records[0], *map(dict.values, records)])
            )
    (tmp_path / "data" / "README.txt").write_text("The label\nof each, sentence\n")
    loaded = Loaded(tmp_path / "data", tmp_path / "work")
    assert len(loaded.samples.rows(Role.VALIDATION)) == 60
    assert loaded.column("premise") == [row["premise"] for row in rows] * 2
    assert loaded.labels == [row["label"] for row in rows] * 2


def test_cola_has_no_header_and_its_test_file_no_labels(tmp_path):
    (folder := tmp_path / "CoLA" / "original").mkdir(parents=True)
    lines = "".join(f"gj04\t{n % 2}\t{'*' * (1 - n % 2)}\ttext {n}\n" for n in range(40))
    for file in (folder / "in_domain_train.tsv", folder.parent / "train.tsv"):
        file.write_text(lines)
    (folder.parent / "test.tsv").write_text("index\tsentence\n0\thello\n")
    loaded = Loaded(folder.parent, tmp_path / "work")
    assert loaded.column("text") == [f"text {n}" for n in range(40)]
    assert (loaded.labels, loaded.skipped) == (["0", "1"] * 20, {"0": "unlabelled"})
