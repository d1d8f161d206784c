"""The science and the writers of a repair, without Ray."""

import gzip
import io
import json
import struct
import tarfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from scipy import sparse

from audit.checks.text.partial_input import field_view
from audit.data import writers
from audit.data.samples import part_of
from audit.findings import evidence as evidence_module
from audit.findings.evidence import Evidence
from audit.findings.weighed_rows import weigh_rows
from audit.images.editing import Edit, Erasing, cropping
from audit.images.objects import guessed_object
from audit.repairing import selection
from audit.repairing.writing import Kept, Output, write_part
from audit.storage import Location
from benchmarks.planted import png
from tests.datasets import CUES, Loaded, noise_images, pairs, write_folders, write_rows
from tests.unit.data.test_tables import SAVED

IMAGES, LABELS = noise_images(60)[..., 0], np.arange(60) % 2


def rewritten(source, tmp_path, edit=None):
    """The source, and a copy without its first three rows."""
    before = Loaded(source, tmp_path / "w1")
    places, samples = before.column("place"), before.samples
    output = Output(Location.parse(tmp_path / "out"), edit, weighted=edit is None)
    for number, part in enumerate(before.source.parts):
        own = [at for at, one in enumerate(samples.shards) if part_of(one) == number]
        kept = [
            Kept(places[row], "", 0, 2.0) for at in own for row in samples.in_shard(at) if row > 2
        ]
        write_part(part, number, len(before.source.parts) == 1, output, kept)
    return before, Loaded(tmp_path / "out", tmp_path / "w2")


@pytest.mark.parametrize("name", SAVED)
def test_a_table_is_written_again_in_its_own_format(tmp_path, monkeypatch, name):
    monkeypatch.setattr(writers, "_BYTES_AT_ONCE", 2000)
    content = SAVED[name]
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    before, after = rewritten(tmp_path / name, tmp_path)
    assert [path.name for path in (tmp_path / "out").iterdir()] == [name]
    assert (after.labels, after.column("premise")) == (
        before.labels[3:],
        before.column("premise")[3:],
    )
    assert "weight" in after.source.parts[0].header.names


def test_text_that_looks_like_a_formula_stays_text_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["text", "label"], *([f"=1+{n}", n % 2] for n in range(40))]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).data_type = "s"
    book.save(tmp_path / "a.xlsx")
    assert rewritten(tmp_path / "a.xlsx", tmp_path)[1].column("text")[0] == "=1+3"


def image_source(form, folder):
    folder.mkdir()
    if form in ("folders", "manifest"):
        write_folders(folder, IMAGES, LABELS, ".bmp")
        rows = [{"path": f"{label}/{n:04}.bmp", "label": label} for n, label in enumerate(LABELS)]
        return write_rows(folder / "a.csv", rows) if form == "manifest" else folder
    if form == "parquet":
        images = [{"bytes": png(one), "path": "x"} for one in IMAGES]
        pq.write_table(pa.table({"image": images, "label": LABELS}), folder / "a.parquet")
    elif form == "npz":
        np.savez(folder / "a.npz", train_images=IMAGES, train_labels=LABELS)
    elif form == "idx":
        images = struct.pack(">4I", 0x803, *IMAGES.shape) + IMAGES.tobytes()
        (folder / "images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        labels = struct.pack(">2I", 0x801, 60) + bytes(LABELS.tolist())
        (folder / "labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))
    elif form == "tar":
        with tarfile.open(folder / "a.tar", "w") as archive:
            for n, image in enumerate(IMAGES):
                for kind, content in (
                    ("png", png(image)),
                    ("json", json.dumps({"label": n % 2}).encode()),
                ):
                    (member := tarfile.TarInfo(f"{n}.{kind}")).size = len(content)
                    archive.addfile(member, io.BytesIO(content))
    return (IMAGES, LABELS) if form == "memory" else folder


@pytest.mark.parametrize("form", ["folders", "manifest", "parquet", "npz", "idx", "tar", "memory"])
def test_images_are_masked_in_their_own_container(tmp_path, form):
    hidden = np.zeros((16, 16), dtype=bool)
    hidden[:4, :4] = True
    edit = Edit(16, hidden, fill=(7, 7, 7))
    before, after = rewritten(image_source(form, tmp_path / "in"), tmp_path, edit)
    expected = np.array(before.column("pixels"))[3:]
    expected[:, hidden.ravel().repeat(3)] = 7
    assert sorted(zip(after.labels, after.column("pixels"), strict=True)) == sorted(
        zip(before.labels[3:], expected.tolist(), strict=True)
    )


def test_a_crop_takes_the_least_margin_that_removes_the_cue():
    hidden = np.zeros((16, 16), dtype=bool)
    hidden[13:, 5:9] = True
    cropped = cropping(Edit(16, hidden)).apply(Image.new("RGB", (32, 64)))
    assert cropped.size == (20, 40)


def test_an_object_is_told_from_its_ground_and_its_shadow():
    scene = noise_images(1, 100)[0] // 16 + np.array([150, 140, 160], dtype=np.uint8)
    scene[70:85, 30:70] //= 3
    scene[30:70, 30:70] = (60, 130, 40)
    inside = guessed_object(Image.fromarray(scene))
    assert inside[33:67, 33:67].all() and inside.sum() <= inside[29:71, 29:71].sum()


def half_cued(rows=3000):
    made = pairs(rows, "random")
    for n, row in enumerate(made):
        words = [word for word in row["hypothesis"].split() if word not in CUES]
        if n % 10 < 3:
            row["hypothesis"] = " ".join([*words, CUES[n % 3]])
    return made


@pytest.mark.parametrize("method", ["thin", "aflite", "z", "weights"])
def test_each_selection_unties_the_cue_from_the_label_without_reversing_it(tmp_path, method):
    loaded = Loaded(half_cued(), tmp_path)
    samples, rows = loaded.samples, np.arange(3000)
    holds = np.array(
        [[cue in text.split() for cue in CUES] for text in loaded.column("hypothesis")]
    )
    agrees = holds[rows, rows % 3]
    evidence = Evidence(
        field_view(loaded.run, loaded.run.task.examined, "alone"), samples, 0, rows, rows
    )
    if method == "aflite":
        weights = selection.aflite(evidence.out_of_fold, rows, samples.labels, samples.groups, 0)
    elif method == "thin":
        weights = selection.thinned(evidence.of(rows), samples.labels, 0)
    elif method == "z":
        weights = selection.z_filter(sparse.csr_matrix(holds.astype(float)), samples.labels, 0)
    else:
        weights = selection.balancing_weights(evidence.of(rows), samples.labels)
    assert agrees.mean() == pytest.approx(0.53, abs=0.02)
    assert np.average(agrees, weights=weights) == pytest.approx(1 / 3, abs=0.07)
    assert weights.mean() > 0.5 and np.ptp(np.bincount(samples.labels, weights)) < 90


def test_a_thing_is_painted_over_and_a_photo_without_it_gets_such_a_patch_too():
    place, plain = np.pad(np.ones((3, 3), bool), (2, 11)), noise_images(1, 224)[0] // 8
    marked = plain.copy()
    marked[35:60, 35:60] = 255
    edit = Erasing({"marked": place, "plain": ~place & place}, [place])
    first, second = (
        np.asarray(edit.apply(Image.fromarray(one), None, name))
        for name, one in (("marked", marked), ("plain", plain))
    )
    changed = (second != plain).any(axis=2)
    assert np.array_equal(first, second) and changed[28:70, 28:70].sum() == changed.sum() > 1500


def test_evidence_in_blocks_is_that_of_all_rows_at_once(tmp_path, monkeypatch):
    loaded = Loaded(half_cued(), tmp_path, test=half_cued()[:300])
    samples, view = loaded.samples, field_view(loaded.run, loaded.run.task.examined, "alone")
    monkeypatch.setitem(evidence_module.MAX_ROWS, "words", 400)
    monkeypatch.setattr(evidence_module, "_LEAST_FITTED", 0)
    monkeypatch.setattr(evidence_module, "_MOST_AT_ONCE", 400)
    blocks, rows = weigh_rows(loaded.run, {"": view})[""], np.arange(3300)
    assert len(blocks.files) == 11
    whole = Evidence(view, samples, 0, samples.balanced(samples.training_rows(), 400, 0), rows)
    np.testing.assert_array_equal(blocks.of(samples), whole.of(rows))
