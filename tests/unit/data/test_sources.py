import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from audit import InputError
from audit.data.sources import open_source
from audit.data.splits import Role
from audit.images.decoding import decode
from audit.settings import DataSettings
from benchmarks.planted import png
from tests.datasets import Loaded, noise_images, pairs, stamps_of, write_folders, write_rows


def tricky_rows():
    rows = pairs(60)
    rows[0]["premise"] = 'She said "no", twice'
    rows[1]["hypothesis"] = "NA"
    rows[2]["premise"] = "# not a comment"
    rows[3]["hypothesis"] = "null"
    rows[4]["premise"] = "two\nlines"
    return rows


@pytest.mark.parametrize(
    "name", ["a.csv", "a.tsv", "a.jsonl", "a.csv.gz", "a.jsonl.gz", "a.parquet"]
)
def test_every_format_gives_the_same_rows(tmp_path, name):
    rows, file = tricky_rows(), tmp_path / "odd [name]*" / name
    plain = write_rows(file.with_name(name.removesuffix(".gz")), rows)
    if name.endswith(".gz"):
        file.write_bytes(gzip.compress(plain.read_bytes()))
    elif name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), file)
    loaded = Loaded(file, tmp_path / "work")
    assert loaded.ids == [f"{name}:{row}" for row in range(1, 61)]
    assert loaded.labels == [row["label"] for row in rows]
    for column in ("premise", "hypothesis"):
        assert loaded.column(column) == [row[column] for row in rows]


def test_a_stray_quote_in_an_unquoted_tsv_merges_no_rows(tmp_path):
    lines = [f"text {n}\t{'ab'[n % 2]}" for n in range(40)]
    lines[5], lines[9] = '"opens here\tb', 'closes here"\tb'
    (tmp_path / "a.tsv").write_text("\n".join(["text\tlabel", *lines]))
    texts = Loaded(tmp_path / "a.tsv", tmp_path / "work").column("text")
    assert texts == [line.split("\t")[0] for line in lines]


def test_snli_names_are_recognised_and_unlabelled_rows_counted(tmp_path):
    rows = [
        {
            "pairID": f"p{n}",
            "sentence1": r["premise"],
            "sentence2": r["hypothesis"],
            "gold_label": r["label"],
        }
        for n, r in enumerate(pairs(60))
    ]
    rows[7]["gold_label"], rows[8]["sentence2"], rows[9]["gold_label"] = "-", " ", " Entailment"
    loaded = Loaded(write_rows(tmp_path / "a.jsonl", rows), tmp_path / "work")
    assert loaded.skipped == {"p7": "unlabelled", "p8": "empty text"}
    assert loaded.index.classes == ["contradiction", "entailment", "neutral"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([-1, 1], ["-1", "1"]),
        ([-1, 0, 1, 2], ["0", "1", "2"]),
        ([2, 10.0, "10"], ["2", "10"]),
        ("aA", ["A", "a"]),
        (["no", "No ", "\uff4e\uff4f", "no", "yes"], ["no", "yes"]),
    ],
)
def test_labels_become_classes(tmp_path, labels, classes):
    rows = [{"text": f"text {n}", "label": labels[n % len(labels)]} for n in range(60)]
    assert Loaded(write_rows(tmp_path / "a.jsonl", rows), tmp_path / "w").index.classes == classes


def test_supplied_splits_are_prefixed_and_never_fitted(tmp_path):
    train = write_rows(tmp_path / "a.csv", pairs(90))
    other = write_rows(tmp_path / "b.csv", pairs(30, seed=1))
    loaded = Loaded(train, tmp_path / "work", validation=other, test=other)
    assert loaded.samples.ids(loaded.samples.rows(Role.TEST))[0] == "test/b.csv:1"
    assert loaded.samples.ids(loaded.samples.rows(Role.VALIDATION))[-1] == "validation/b.csv:30"
    assert len(loaded.samples.training_rows()) == 90


def test_a_folder_of_tables_takes_its_splits_from_their_names(tmp_path):
    for seed, name in enumerate(["x_train.tsv", "x_dev.tsv", "test-00000.tsv"]):
        write_rows(
            tmp_path / "data" / name, [r | {"idx": n} for n, r in enumerate(pairs(60, seed=seed))]
        )
    loaded = Loaded(tmp_path / "data", tmp_path / "work")
    assert {name: len(rows) for name, rows in loaded.samples.supplied().items()} == {
        "validation": 60,
        "test": 60,
    }
    assert len(set(loaded.ids)) == 180


@pytest.mark.parametrize("names", [["val"], ["test"], ["test", "dev"]])
@pytest.mark.parametrize("layout", ["column", "tables", "both", "dict", "folders"])
def test_without_a_training_split_the_first_one_stands_in(tmp_path, names, layout):
    data = {name: pairs(60 + 30 * n, seed=n) for n, name in enumerate(names)}
    named = {name: [one | {"split": name} for one in rows] for name, rows in data.items()}
    source = data if layout == "dict" else tmp_path / "data"
    if layout == "column":
        write_rows(source / "all.jsonl", [one for rows in named.values() for one in rows])
    for name, rows in (named if layout == "both" else data).items():
        if layout == "folders":
            labels = [one["label"] for one in rows]
            write_folders(source / name, noise_images(len(rows), seed=len(rows)), labels)
        elif layout in ("tables", "both"):
            write_rows(source / f"x_{name}.jsonl", rows)
    samples = Loaded(source, tmp_path / "work").samples
    assert len(samples.training_rows()) == len(data[names[-1]])
    assert [len(one) for one in samples.supplied().values()] == [60] * (len(names) - 1)
    assert list(samples.supplied()) == ["test"] * (len(names) - 1)


def test_class_folders_with_splits_strays_and_a_broken_file(tmp_path):
    root = tmp_path / "data"
    write_folders(root / "train", noise_images(40), ["cat", "dog ü"] * 20, ".PNG")
    write_folders(root / "val", noise_images(4, seed=1), ["cat", "dog ü"] * 2)
    write_folders(root / "train", noise_images(2), [".ipynb_checkpoints", "__MACOSX"])
    (root / "train" / "cat" / "notes.txt").write_text("notes")
    (root / "train" / "cat" / "cut.png").write_bytes(png(noise_images(1)[0])[:200])
    loaded = Loaded(root, tmp_path / "work")
    assert loaded.index.classes == ["cat", "dog ü"]
    assert loaded.skipped == {"train/cat/cut.png": "truncated image"}
    assert loaded.source.passed_over == ("train/cat/notes.txt",)
    assert "val/dog ü/0001.png" in loaded.samples.ids(loaded.samples.rows(Role.VALIDATION))
    assert len(loaded.ids) == 44


def test_images_in_folders_manifests_and_parquet_are_the_same(tmp_path):
    images, labels = noise_images(30), [0, 1] * 15
    write_folders(tmp_path / "images", images, labels)
    listed = [
        {"path": f"images/{label}/{n:04}.png", "label": label} for n, label in enumerate(labels)
    ]
    stored = {"info": {"features": {"label": {"names": ["no", "yes"], "_type": "ClassLabel"}}}}
    table = pa.table(
        {"image": [{"bytes": png(one), "path": None} for one in images], "label": labels}
    )
    pq.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps(stored)}), tmp_path / "a.parquet"
    )

    manifest = Loaded(write_rows(tmp_path / "a.csv", listed), tmp_path / "w1")
    parquet, folder = (
        Loaded(tmp_path / "a.parquet", tmp_path / "w2"),
        Loaded(tmp_path / "images", tmp_path / "w3"),
    )
    assert manifest.column("pixels") == parquet.column("pixels") == images.reshape(30, -1).tolist()
    assert sorted(folder.samples.digests) == sorted(parquet.samples.digests)
    assert parquet.labels[:2] == ["no", "yes"]


def test_images_are_turned_upright_and_16_bits_are_scaled():
    pixels, exif, buffer = noise_images(1)[0, :8], Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(buffer, "PNG", exif=exif)
    turned = decode(buffer.getvalue())
    assert (turned.height, turned.width) == (16, 8)
    assert np.array_equal(turned.image, np.rot90(pixels, -1))
    deep = decode(png(np.array([[0, 257 * 100, 65535]], dtype=np.uint16)))
    assert np.asarray(deep.image)[0, :, 0].tolist() == [0, 100, 255]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,label\n1,a\n", "no input column .* 'x', 'label'"),
        ("a.csv", "text,y\nhello,a\n", "Name it with --label"),
        ("a.csv", "text,image,label\na,b,c\n", "Give --image, --text or both"),
        ("a.csv", "text,label\n" + "a,x\n" * 20, "Every training row has the class 'x'"),
        (
            "a.csv",
            "text,label\n" + "".join(f"t{n},id{n}\n" for n in range(40)),
            "40 different labels",
        ),
        ("a.csv", "text,label\n" + "a,x\nb,y\n" * 20, "fall into 2 groups"),
        ("a.csv", "text,label\n" + ",x\n" * 9 + "b,y\n", "9 of 10 labelled rows"),
        ("a.csv", "text,label,split\na,x,holdout\n", "a.csv:1: unknown split 'holdout'"),
        ("a.csv", "text,label\ncaf\xe9,x\n", "not UTF-8"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": \n', "line 2: not a JSON object"),
        ("a.jsonl", '{"text": "a", "label": [1, 2]}\n', "too few to audit each label"),
        ("a.jsonl", "", "is empty"),
        ("a.parquet", "not parquet", "Cannot read"),
        ("a.jsonl.gz", "not gzip", "Cannot read"),
        ("a.docx", "", "not a known kind of file"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content.encode("latin-1"))
    with pytest.raises(InputError, match=message):
        Loaded(tmp_path / name, tmp_path / "work")


def test_a_test_split_with_other_labels_is_refused(tmp_path):
    numbered = write_rows(tmp_path / "b.csv", [row | {"label": 0} for row in pairs(9)])
    with pytest.raises(InputError, match=r"test rows have labels .*\['0'\]"):
        Loaded(write_rows(tmp_path / "a.csv", pairs(60)), tmp_path / "work", test=numbered)


def test_native_snli_has_its_published_row_counts(real_data, tmp_path):
    loaded = Loaded(real_data / "snli" / "snli_1.0_dev.jsonl.gz", tmp_path)
    assert (len(loaded.ids), len(loaded.skipped)) == (9842, 158)


def test_minus_one_beside_zero_and_one_must_be_explained(tmp_path):
    file = write_rows(
        tmp_path / "a.csv", [{"text": f"t{n}", "label": n % 3 - 1} for n in range(60)]
    )
    with pytest.raises(InputError, match="33% of the training rows are labelled -1"):
        Loaded(file, tmp_path / "w")
    for unlabelled, classes in (([], ["-1", "0", "1"]), (["-1"], ["0", "1"])):
        config = {"data": {"unlabelled": unlabelled}}
        assert Loaded(file, tmp_path / "w", config=config).index.classes == classes


def test_a_mistyped_label_is_skipped_and_half_an_emoji_is_replaced(tmp_path):
    rows = pairs(60)
    rows[3]["label"], rows[0]["premise"] = "nuetral", "cut \ud83d"
    loaded = Loaded(write_rows(tmp_path / "a.jsonl", rows), tmp_path / "w")
    assert loaded.skipped == {"a.jsonl:4": "class with under 5 training rows"}
    assert loaded.column("premise")[0] == "cut ?"


def test_classes_that_are_each_one_group_are_refused(tmp_path):
    rows = [{"text": f"t{n}", "label": n % 10, "site": n % 10} for n in range(100)]
    with pytest.raises(InputError, match="too few groups"):
        Loaded(write_rows(tmp_path / "a.csv", rows), tmp_path / "w", group="site")


def test_split_folders_are_told_from_classes(tmp_path):
    for seed, folder in enumerate(["a/training_set", "a/test_set", "b/north", "b/south"]):
        write_folders(tmp_path / folder, noise_images(30, seed=seed), ["bus", "train"] * 15)
    split = Loaded(tmp_path / "a", tmp_path / "w")
    assert (split.index.classes, len(split.samples.rows(Role.TEST))) == (["bus", "train"], 30)
    assert Loaded(tmp_path / "b" / "north", tmp_path / "w").index.classes == ["bus", "train"]
    with pytest.raises(InputError, match="either level could be the classes"):
        Loaded(tmp_path / "b", tmp_path / "w")


def test_stamps_follow_the_root_and_the_images_that_a_table_lists(tmp_path):
    root = write_folders(tmp_path / "outer" / "inner", noise_images(2), "ab")
    first, second = (open_source(one, None, None, DataSettings()) for one in (root, root.parent))
    assert first.stamp != second.stamp
    table = write_rows(root / "a.csv", [{"path": "a/0000.png", "label": "a"}])
    before = stamps_of(table)
    assert stamps_of(table) == before
    write_folders(root, noise_images(1, side=20), "a")
    assert stamps_of(table) != before


def test_ink_on_transparency_and_float_images_stay_visible():
    ink = np.array([[(0, 0, 0, 255), (0, 0, 0, 0), (255, 255, 255, 255)]], dtype=np.uint8)
    assert np.asarray(decode(png(ink)).image)[0, :, 0].tolist() == [0, 128, 255]
    buffer = io.BytesIO()
    Image.fromarray(np.array([[0, 0.4, 1]], dtype=np.float32)).save(buffer, "TIFF")
    assert np.asarray(decode(buffer.getvalue()).image)[0, :, 0].tolist() == [0, 102, 255]


def test_blank_lines_a_bom_and_windows_line_ends_change_nothing(tmp_path):
    clean = write_rows(tmp_path / "a.csv", pairs(60))
    lines = clean.read_text().splitlines()
    (tmp_path / "b.csv").write_text("\r\n".join([*lines[:9], "", "  ", *lines[9:]]), "utf-8-sig")
    saved = Loaded(tmp_path / "b.csv", tmp_path / "wb")
    assert saved.column("premise") == Loaded(clean, tmp_path / "wa").column("premise")
