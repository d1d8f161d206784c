"""A source with one sensible reading gets it, one with two is refused, and guesses are stated."""

from collections import Counter

import datasets
import numpy as np
import openpyxl
import pandas
import pytest
import torch
from PIL import Image
from torch.utils.data import Subset
from torchvision.datasets import ImageFolder, ImageNet

from audit import InputError
from audit.data.task import parts_of
from tests.datasets import (
    Loaded,
    audit_probes,
    exit_code,
    items,
    noise_images,
    topics,
    write_folders,
    write_rows,
)
from tests.unit.data.test_layouts import NAMES, SETS, labelled

TEXTS, IMAGES = topics(60), noise_images(60)


def dataset_of(source, tmp_path, **flags):
    return Loaded(source, tmp_path / "work", **flags).run.dataset


def said(dataset):
    return " ".join(dataset.readings)


def texts_in(source, tmp_path, **flags):
    loaded = Loaded(source, tmp_path / "work", **flags)
    return sorted(zip(loaded.column("text"), loaded.labels, strict=True))


CLEAN = sorted((row["text"], row["label"]) for row in TEXTS)


@pytest.mark.parametrize(
    "labels", [[-1, 0, 0, 0, 1, 1, 1], ["Mild"] * 5 + ["Severe"] * 5 + ["None"]]
)
def test_a_mark_that_may_be_a_class_is_asked_about_however_rare(tmp_path, labels):
    with pytest.raises(InputError, match=r"data\.unlabelled = \[\] if (-1|None) is a class"):
        labelled(labels, tmp_path)
    assert len(labelled(labels, tmp_path, unlabelled=[]).classes) == 3


@pytest.mark.parametrize("labels", [[-2, -1, 0, 1, 2], [-1, 0], [-1, -0.5, 0, 0.5, 1]])
def test_minus_one_is_a_class_on_a_signed_scale(tmp_path, labels):
    assert labelled(labels, tmp_path).skipped == 0
    assert set(labelled(labels, tmp_path, target="classes").classes) == set(map(str, labels))


def test_labels_that_were_dropped_or_joined_are_named(tmp_path):
    assert "labelled '-1' were taken to have no label" in said(labelled([0, 1, 2, -1], tmp_path))
    assert "'YES = yes'" in said(labelled(["yes", "yes", "YES", "no"], tmp_path))


def test_a_measurement_is_not_read_as_classes_in_silence(tmp_path):
    rows = [{"text": f"row {n}", "age": 18 + n % 16, "kind": n % 16} for n in range(320)]
    assert "read as a number" in said(dataset_of(rows, tmp_path, label="age"))
    assert len(dataset_of(rows, tmp_path, label="age", target="classes").classes) == 16
    assert "16 numbers in the label were read as classes" in said(
        dataset_of(rows, tmp_path, label="kind")
    )
    with pytest.raises(InputError, match="the labels are no numbers"):
        labelled(["a", "b"], tmp_path, target="number")


def test_namesakes_stay_apart(tmp_path):
    write_folders(tmp_path / "folders", IMAGES, ["Cardigan", "cardigan", "tench"] * 20)
    assert dataset_of(tmp_path / "folders", tmp_path).classes == dict.fromkeys(
        ["Cardigan", "cardigan (2)", "tench"], 20
    )
    write_folders(tmp_path / "net" / "train", IMAGES, ["n01", "n02", "n03"] * 20, ".JPEG")
    names = {"n01": ("crane",), "n02": ("crane",), "n03": ("tench", "Tinca tinca")}
    torch.save((names, []), tmp_path / "net" / "meta.bin")
    for data in (whole := ImageNet(tmp_path / "net"), Subset(Subset(whole, range(60)), range(60))):
        assert dataset_of(data, tmp_path).classes == dict.fromkeys(
            ["crane", "crane (2)", "tench"], 20
        )
    table = datasets.Dataset.from_list([row | {"label": n % 2} for n, row in enumerate(TEXTS)])
    table = table.cast_column("label", datasets.ClassLabel(names=["Polish", "polish"]))
    assert dataset_of(table, tmp_path).classes == {"Polish": 30, "polish (2)": 30}


def test_one_class_may_be_spelled_otherwise_in_another_split(tmp_path):
    write_folders(tmp_path / "data" / "train", IMAGES[:40], ["cat", "dog"] * 20)
    write_folders(tmp_path / "data" / "test", IMAGES[40:], ["Cat", "Dog"] * 10)
    assert dataset_of(tmp_path / "data", tmp_path).classes == {"cat": 30, "dog": 30}


def test_a_target_transform_gives_the_classes(tmp_path):
    write_folders(tmp_path / "data", IMAGES, ["ant", "bee", "cat", "dog"] * 15)
    data = ImageFolder(tmp_path / "data", target_transform=lambda n: n // 2)
    assert dataset_of(data, tmp_path).classes == {"ant or bee": 30, "cat or dog": 30}
    assert dataset_of(Subset(data, range(60)), tmp_path).classes == {"0": 30, "1": 30}


def test_blanks_and_uncertain_cells_in_columns_of_labels(tmp_path):
    cells = [(1, None), (1, 1), (None, 1), (0, 0), (-1, None), *[(None, None)] * 3] * 30
    rows = [{"text": f"row {n}", "cough": a, "fever": b} for n, (a, b) in enumerate(cells)]
    hidden = [{"text": f"new {n}", "cough": None, "fever": None} for n in range(9)]
    given = {"label": ["cough", "fever"], "test": hidden}
    dataset = dataset_of(rows, tmp_path, **given)
    assert (dataset.rows, dataset.skipped, dataset.classes) == (240, 9, {"cough": 60, "fever": 60})
    assert "30 rows have -1" in said(dataset) and "blank cell" in said(dataset)
    assert dataset_of(rows, tmp_path, unlabelled=["-1"], **given).rows == 210


PRINTED = {
    "numpy": lambda own: str(np.array(own)),
    "numpy's repr": lambda own: repr(np.array(own, object)),
    "numpy's scalars": lambda own: str(list(np.array(own))),
    "tuple": lambda own: str(tuple(own)),
    "postgres": lambda own: "{" + ",".join(own) + "}",
    "spark": lambda own: "[" + ", ".join(own) + "]",
    **{repr(mark): mark.join for mark in (" ", "/", " + ", "&", "::", "\n")},
}


@pytest.mark.parametrize("form", PRINTED)
def test_a_list_of_labels_however_it_was_printed(tmp_path, form):
    dataset = labelled([PRINTED[form](one) for one in SETS], tmp_path, rows=180)
    assert dataset.multi_label and dataset.classes == dict(zip(NAMES, (120, 60, 60), strict=True))


def test_the_words_of_one_name_are_no_labels(tmp_path):
    names = ["very good", "good", "bad", "very bad"]
    dataset = labelled(names, tmp_path)
    assert set(dataset.classes) == set(names) and 'data.separator = " "' in said(dataset)


@pytest.mark.parametrize("shape", [list, lambda own: {"text": own, "label": list("ABCD")}])
def test_options_and_numbers_as_hugging_face_prints_them(tmp_path, shape):
    given = items(60)
    rows = [one | {"choices": shape(one["choices"])} for one in given]
    datasets.Dataset.from_list(rows).to_csv(tmp_path / "items.csv")
    read = Loaded(tmp_path / "items.csv", tmp_path / "work").column("choices")
    assert list(map(parts_of, read)) == [one["choices"] for one in given]
    rows = [{"text": f"row {n}", "labels": list(map(NAMES.index, SETS[n % 6]))} for n in range(180)]
    datasets.Dataset.from_list(rows).to_csv(tmp_path / "numbers.csv")
    assert dataset_of(tmp_path / "numbers.csv", tmp_path).classes == {"0": 120, "1": 60, "2": 60}


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book, rows = openpyxl.Workbook(), sorted(TEXTS, key=lambda row: row["label"])
    for row in [["Our texts"], ["label", "text"], *([row["label"], row["text"]] for row in rows)]:
        book.active.append(row)
    for cells in ["A1:B1", *(f"A{top}:A{top + 4}" for top in range(3, 63, 5))]:
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert texts_in(tmp_path / "a.xlsx", tmp_path) == CLEAN


@pytest.mark.parametrize("names", [("a", "b"), ("train", "bus / coach")])
def test_a_partition_is_a_column(tmp_path, names):
    frame = pandas.DataFrame(TEXTS).assign(category=["x", "y", "z"] * 20)
    frame = frame.replace({"label": dict(zip("ab", names, strict=True))})
    frame.to_parquet(tmp_path / "data.parquet", partition_cols=["label"])
    assert texts_in(tmp_path / "data.parquet", tmp_path) == sorted(
        zip(frame["text"], frame["label"], strict=True)
    )


def test_a_label_may_lie_in_a_folders_name_or_an_index_and_a_group_in_an_array(tmp_path):
    for label in "ab":
        own = [{"text": row["text"]} for row in TEXTS if row["label"] == label]
        write_rows(tmp_path / "data" / label / "part-0.jsonl", own)
    assert texts_in(tmp_path / "data", tmp_path) == CLEAN
    assert texts_in(pandas.DataFrame(TEXTS).set_index("label"), tmp_path) == CLEAN
    np.savez(
        tmp_path / "a.npz",
        train_images=IMAGES,
        train_labels=np.arange(60) % 2,
        train_patient=np.arange(60) // 3,
    )
    assert dataset_of(tmp_path / "a.npz", tmp_path, group="patient").groups == 20


def test_archives_of_floats_share_one_range(tmp_path):
    for name, gain in (("train", 4), ("test", 1)):
        np.savez(tmp_path / f"{name}.npz", images=IMAGES * float(gain), labels=np.arange(60) % 2)
    loaded = Loaded(tmp_path / "train.npz", tmp_path / "work", test=tmp_path / "test.npz")
    assert np.array(loaded.column("pixels"))[60:].max() == 64 and "1020 as white" in said(
        loaded.run.dataset
    )


@pytest.mark.parametrize(
    ("extra", "flag"), [({"class": 0}, "--label"), ({"comment": "x"}, "--text")]
)
def test_two_columns_with_an_equal_claim_are_asked_about(tmp_path, extra, flag):
    rows = [{"review": row["text"], "sentiment": row["label"]} | extra for row in TEXTS]
    with pytest.raises(InputError, match=f"could be the .*Give {flag}"):
        dataset_of(rows, tmp_path)
    assert texts_in(rows, tmp_path, label="sentiment", text="review") == CLEAN


def test_a_question_in_an_unknown_column_is_asked_about(tmp_path):
    rows = [{"history": q, "choices": c, "answer": a} for q, c, a in map(dict.values, items(60))]
    with pytest.raises(InputError, match=r"'history' may hold them.*--context"):
        dataset_of(rows, tmp_path)
    assert Loaded(rows, tmp_path, context=["history"]).column("context") == [
        r["history"] for r in rows
    ]
    assert set(Loaded(rows, tmp_path, context=[""]).column("context")) == {""}


def test_how_a_key_counts_is_stated(tmp_path):
    rows = [
        {"question": q, "A": c[0], "B": c[1], "label": a}
        for q, c, a in map(dict.values, items(60, 2))
    ]
    assert "0 means 'A' is right, and 1 means 'B'" in said(dataset_of(rows, tmp_path))


@pytest.mark.parametrize("columns", [None, ["text", "label"]])
@pytest.mark.parametrize(("name", "mark"), [("a.tsv", "\t"), ("a.txt", "\t"), ("a.csv", ";")])
def test_a_file_without_a_header_is_parted_as_all_its_lines_are(tmp_path, name, mark, columns):
    rows = [("Well, yes", "a"), *CLEAN]
    (tmp_path / name).write_text("".join(mark.join(row) + "\n" for row in rows))
    assert texts_in(tmp_path / name, tmp_path, columns=columns) == sorted(rows)


def test_a_workbook_needs_no_header_either(tmp_path):
    pandas.DataFrame(TEXTS).to_excel(tmp_path / "a.xlsx", header=False)
    assert texts_in(tmp_path / "a.xlsx", tmp_path) == CLEAN
    assert "There is no header" in said(dataset_of(tmp_path / "a.xlsx", tmp_path))


def test_two_texts_without_a_header_are_asked_about(tmp_path):
    (tmp_path / "a.csv").write_text(
        "".join(f"{label},{text},{text} too\n" for text, label in CLEAN)
    )
    with pytest.raises(InputError, match="--columns"):
        dataset_of(tmp_path / "a.csv", tmp_path)


@pytest.mark.parametrize("unlabelled", ["train/unsup", "unlabeled"])
def test_a_folder_of_unlabelled_files_is_no_class(tmp_path, unlabelled):
    sizes = {"train/neg": 15, "train/pos": 15, unlabelled: 40, "test/neg": 5, "test/pos": 5}
    for folder, size in sizes.items():
        (tmp_path / "data" / folder).mkdir(parents=True)
        for n in range(size):
            (tmp_path / "data" / folder / f"{n}.txt").write_text(f"Review {n} in {folder}")
    (tmp_path / "data" / "train" / "neg" / "README.txt").write_text("About these reviews")
    dataset = dataset_of(tmp_path / "data", tmp_path)
    assert (dataset.classes, dataset.skipped_by_reason) == (
        {"neg": 20, "pos": 20},
        {"unlabelled": 40},
    )


@pytest.mark.parametrize(
    "mask",
    [
        "{c}/{n}_mask.png",
        "{c}/{n}.seg.png",
        "{c}/{n}.png",
        "masks/{n}.png",
        "{c}/masks/{n}.png",
        "Ground Truth/{n}.png",
    ],
)
def test_masks_among_the_images_are_no_samples(tmp_path, mask):
    for n, image in enumerate(IMAGES):
        outline = np.pad(np.full((4 + n % 3, 5), 255, np.uint8), 9)
        for name, pixels in (("{c}/{n}.jpg", image), (mask, outline)):
            (file := tmp_path / "data" / name.format(c="ab"[n % 2], n=n)).parent.mkdir(
                parents=True, exist_ok=True
            )
            Image.fromarray(pixels).save(file)
    dataset = dataset_of(tmp_path / "data", tmp_path)
    assert dataset.classes == {"a": 30, "b": 30}
    assert "60 images were taken for masks" in said(dataset) and "other files" not in said(dataset)


def test_photos_of_masks_are_a_class(tmp_path):
    for folder, images in (("mask", IMAGES[:30]), ("no_mask", IMAGES[30:])):
        write_folders(tmp_path / "data", images, [folder] * 30)
    write_folders(tmp_path / "data", IMAGES[:30] // 2, ["other"] * 30)
    assert Counter(Loaded(tmp_path / "data", tmp_path / "work").labels) == dict.fromkeys(
        ["mask", "no_mask", "other"], 30
    )


def test_the_readings_come_first_everywhere_and_a_private_report_quotes_no_file(tmp_path, capsys):
    rows = [
        {"review": row["text"], "class": row["label"], "id": f"Okafor{n}"}
        for n, row in enumerate(topics(200))
    ]
    write_rows(tmp_path / "data" / "a.csv", [*rows, rows[0] | {"class": "", "id": "Okafor"}])
    (tmp_path / "data" / "Okafor.pdf").write_text("")
    guesses = ("label = &#39;class&#39;", "Skipped: 1 (unlabelled)", "1 other files")
    for command, out, end in (("inspect", "a.toml", "Class  "), ("run", "run", "Verdict:")):
        assert (
            exit_code(
                command,
                tmp_path / "data",
                "--out",
                tmp_path / out,
                *["--suite", "probes"] * (out == "run"),
            )
            == 0
        )
        top = " ".join(capsys.readouterr().out.partition(end)[0].split()).replace("'", "&#39;")
        assert all(one in top for one in (*guesses, "Okafor"))
    audit_probes(tmp_path / "data", tmp_path / "run", private=True)
    top = (tmp_path / "run" / "report.html").read_text().partition("<h2")[0]
    assert all(one in top for one in guesses)
    for name in ("report.html", "report.json", "summary.md"):
        assert "Okafor" not in (tmp_path / "run" / name).read_text()


def test_a_declared_class_is_one_class_whatever_its_name(tmp_path):
    names = ["None", "nan", "a", "b", "a,b", "-1"]
    write_folders(tmp_path / "data", IMAGES, names * 10)
    assert dataset_of(tmp_path / "data", tmp_path).classes == dict.fromkeys(names, 10)
    table = datasets.Dataset.from_list([row | {"label": n % 4 - 1} for n, row in enumerate(TEXTS)])
    table = table.cast_column("label", datasets.ClassLabel(names=["eng", "nan", "deu"]))
    assert dataset_of(table, tmp_path).classes == {"deu": 15, "eng": 15, "nan": 15}


def test_marks_that_may_not_part_labels(tmp_path):
    cards = [f"{n} of {suit}" for n in "23456789" for suit in ("clubs", "hearts", "spades", "cups")]
    assert len(labelled([*cards, "joker"], tmp_path, rows=330).classes) == 33
    assert 'data.separator = "|"' in said(labelled(["a|b", "a|c", "b|c"], tmp_path))
    with pytest.raises(InputError, match="may be a decimal point"):
        labelled(["1", "1,5", "2", "2,5", "5"], tmp_path)


def test_tabs_part_a_text_file_whose_texts_each_hold_a_comma(tmp_path):
    lines = [f"{row['label']}\t{row['text']}, and so on\n" for row in TEXTS]
    (tmp_path / "a.txt").write_text("".join(lines))
    assert texts_in(tmp_path / "a.txt", tmp_path) == sorted(
        (f"{text}, and so on", label) for text, label in CLEAN
    )


def test_a_question_of_one_word_in_the_first_row_hides_no_column(tmp_path):
    rows = [{"stem": one.pop("question"), **one} for one in items(60)]
    with pytest.raises(InputError, match="'stem' may hold them"):
        dataset_of([rows[0] | {"stem": "Why?"}, *rows[1:]], tmp_path)


def test_flat_images_are_masks_only_where_their_names_leave_no_doubt(tmp_path):
    flat = [np.pad(one[:4, :4], [(9, 9), (9, 9), *[(0, 0)] * (one.ndim - 2)]) for one in IMAGES]
    write_folders(tmp_path / "post", IMAGES[:40], ["box", "tube"] * 20)
    write_folders(tmp_path / "post", flat[:20], ["shipping_label"] * 20)
    with pytest.raises(InputError, match=r"could be masks or samples.*data\.mask_files"):
        dataset_of(tmp_path / "post", tmp_path)
    assert len(dataset_of(tmp_path / "post", tmp_path, mask_files=[]).classes) == 3
    assert len(dataset_of(tmp_path / "post", tmp_path, mask_files=["*_label/*"]).classes) == 2
    for file in list(write_folders(tmp_path / "scans", flat, ["a", "b"] * 30).glob("*/*")):
        Image.new("L", (22, 22)).save(file.with_stem(f"{file.stem}_mask"))
    assert dataset_of(tmp_path / "scans", tmp_path).classes == {"a": 30, "b": 30}
