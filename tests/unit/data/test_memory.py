"""Datasets handed over in Python."""

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, Subset, TensorDataset
from torchvision.datasets import ImageFolder

from audit import InputError
from audit.data.splits import Role
from tests.datasets import LABELS, Loaded, pairs, stamps_of, write_folders
from tests.unit.data.test_image_files import GREY, IMAGES, assert_read
from tests.unit.data.test_image_files import LABELS as Y

ROWS = pairs(60)
FRAME = pd.DataFrame(ROWS)
TENSORS = torch.tensor(IMAGES).permute(0, 3, 1, 2) / 255


def hugging_face():
    numbered = datasets.Dataset.from_list([r | {"label": LABELS.index(r["label"])} for r in ROWS])
    return numbered.cast_column("label", datasets.ClassLabel(names=list(LABELS)))


@pytest.mark.parametrize(
    "make",
    [
        lambda: FRAME.astype({"label": "category"}).set_axis(range(60, 0, -1)),
        lambda: pa.Table.from_pylist(ROWS),
        lambda: hugging_face().select(range(59, -1, -1)).select(range(59, -1, -1)),
        lambda: hugging_face().to_iterable_dataset(),
        lambda: ROWS,
        lambda: FRAME.to_dict("list"),
        lambda: (FRAME[["premise", "hypothesis"]], FRAME["label"]),
        lambda: (np.array([list(r.values())[:2] for r in ROWS]), [r["label"] for r in ROWS]),
    ],
)
def test_pairs_in_any_container(tmp_path, make):
    loaded = Loaded(make(), tmp_path)
    assert loaded.ids == [f"rows:{n}" for n in range(1, 61)]
    assert loaded.labels == FRAME["label"].tolist()
    assert loaded.column("hypothesis") == FRAME["hypothesis"].tolist()


@pytest.mark.parametrize(
    "make",
    [
        lambda: (IMAGES, Y),
        lambda: (IMAGES.astype(float), Y[:, None]),
        lambda: TensorDataset(TENSORS, torch.tensor(Y)),
        lambda: Subset(TensorDataset(TENSORS * 2 - 1, torch.tensor(Y)), range(40)),
        lambda: pd.DataFrame({"image": list(IMAGES), "label": Y}),
        lambda: datasets.Dataset.from_dict({"img": list(map(Image.fromarray, IMAGES)), "label": Y}),
    ],
)
def test_images_in_any_container(tmp_path, make):
    assert_read(Loaded(make(), tmp_path))


def test_normalised_images_share_one_scale_over_all_splits(tmp_path):
    dim = GREY[:6] // 4
    loaded = Loaded((GREY / 64 - 2, Y), tmp_path, test=(dim / 64 - 2, Y[:6]))
    assert np.array_equal(np.array(loaded.column("pixels"))[40:, ::3], dim.reshape(6, -1))


def test_an_image_folder_gives_what_its_path_gives(tmp_path):
    root = write_folders(tmp_path / "data", IMAGES, Y)
    first, second = (Loaded(one, tmp_path / "w") for one in (root, ImageFolder(root)))
    assert first.index.fingerprint == second.index.fingerprint


def test_a_dataset_dict_keeps_its_splits(tmp_path):
    splits = dict.fromkeys(["train", "validation_matched", "unsupervised"], hugging_face())
    loaded = Loaded(datasets.DatasetDict(splits), tmp_path)
    assert loaded.samples.ids(loaded.samples.rows(Role.VALIDATION))[0] == "validation_matched:1"
    assert len(loaded.ids) == 120 and "'unsupervised' is no split" in loaded.source.notes[0]


def test_missing_values_are_counted_and_an_edit_changes_the_stamp(tmp_path):
    frame = FRAME.copy()
    frame.loc[0, "label"], frame.loc[1, "premise"], frame.loc[2, "premise"] = None, pd.NA, "None"
    loaded = Loaded(frame, tmp_path)
    assert loaded.skipped == {"rows:1": "unlabelled", "rows:2": "empty text"}
    before = stamps_of(frame)
    assert stamps_of(frame.copy()) == before
    frame.loc[59, "premise"] = "another"
    assert stamps_of(frame) != before
    relabelled = frame.assign(label=frame["label"][::-1].tolist())
    assert stamps_of(relabelled) != stamps_of(frame)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((IMAGES, Y[:-1]), "lengths differ"),
        ((IMAGES.reshape(40, -1), Y), "a list of 768 values"),
        ((IMAGES, np.ones((40, 2, 2), str)), "holds a list"),
        (DataLoader(TensorDataset(TENSORS)), "Give its .dataset"),
        (IMAGES, "ndarray cannot be audited"),
        (iter(ROWS), "cannot be audited"),
    ],
    ids=range(6),
)
def test_what_is_no_dataset_is_refused(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        Loaded(data, tmp_path)
