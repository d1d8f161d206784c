"""Images of over 8 bits, DICOM and HEIC."""

import io

import cv2
import numpy as np
import pytest
from pydicom import Dataset, examples
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, generate_uid

from audit.images.decoding import decode
from tests.datasets import Loaded, noise_images, write_folders

# The first is dark, so a range of its own would brighten it.
SCANS = noise_images(40)[..., 0] // np.array([4] + [1] * 39, np.uint8)[:, None, None]


def dicom(values, photometric="MONOCHROME2", bits=12, **tags):
    file, buffer = Dataset(), io.BytesIO()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    file.SOPClassUID, file.SOPInstanceUID = SecondaryCaptureImageStorage, generate_uid()
    file.set_pixel_data(values, photometric, bits)
    file.update(tags)
    file.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def saved(values, ending):
    return cv2.imencode(ending, values)[1].tobytes()


def twelve(scan):
    return np.rint(scan * (4095 / 255)).astype(np.uint16)


WINDOW = {"RescaleSlope": 2, "RescaleIntercept": -1024, "WindowCenter": -569, "WindowWidth": 511}
FORMS = {
    "8bit.png": lambda one: saved(one, ".png"),
    "12bit.png": lambda one: saved(twelve(one), ".png"),
    "8in16.png": lambda one: saved(one.astype(np.uint16), ".png"),
    "16bit.tif": lambda one: saved(one * np.uint16(257), ".tif"),
    "colour.png": lambda one: saved(np.dstack([twelve(one)] * 3), ".png"),
    "colour.tif": lambda one: saved(np.dstack([twelve(one)] * 3), ".tif"),
    "int32.tif": lambda one: saved(one.astype(np.int32), ".tif"),
    "large.tif": lambda one: saved(twelve(one).astype(np.float32), ".tif"),
    "unit.tif": lambda one: saved(one / np.float32(255), ".tif"),
    "over1.tif": lambda one: saved(one / np.float32(250), ".tif"),
    "negative.tif": lambda one: saved(one * np.float32(8) - 1000, ".tif"),
    "plain.dcm": lambda one: dicom(twelve(one)),
    "inverted.DCM": lambda one: dicom(4095 - twelve(one), "MONOCHROME1"),
    "window.dcm": lambda one: dicom(one.astype(np.uint16) + 100, **WINDOW),
    "IM": lambda one: dicom(one, bits=8),
}


def write_scans(root, scans, form):
    for number, scan in enumerate(scans):
        name = f"{number:04}{form}" if "." in form else f"{form}{number:04}"
        (root / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        (root / "ab"[number % 2] / name).write_bytes(FORMS[form](scan))
    return root


@pytest.mark.parametrize("form", FORMS)
def test_every_depth_gives_the_same_pixels(tmp_path, form):
    loaded = Loaded(write_scans(tmp_path / "data", SCANS, form), tmp_path / "work")
    numbers = [int(name[2:].removeprefix("IM")[:4]) for name in loaded.ids]
    read = np.array(loaded.column("pixels")).reshape(40, 16, 16, 3)[..., 0]
    assert np.abs(read - SCANS[numbers]).max() <= 1
    stated = any("as black" in one for one in loaded.run.dataset.notes)
    assert stated == (form not in ("8bit.png", "window.dcm", "IM"))


def test_the_range_can_be_set(tmp_path):
    source = write_scans(tmp_path / "data", SCANS, "8in16.png")
    assert np.max(Loaded(source, tmp_path / "work", pixel_range=(0, 510)).column("pixels")) == 128


@pytest.mark.parametrize("patients", [20, 1])
def test_a_patients_scans_share_a_group_unless_all_have_one_id(tmp_path, patients):
    for number, scan in enumerate(SCANS):
        tags = {
            "PatientID": f"P{number // 2 % patients}",
            "Manufacturer": "Acme",
            "ViewPosition": "PA",
        }
        (folder := tmp_path / "data" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.dcm").write_bytes(dicom(twelve(scan), **tags))
    loaded = Loaded(tmp_path / "data", tmp_path / "work")
    assert loaded.run.dataset.groups == (20 if patients == 20 else 40)
    assert (set(loaded.column("file:camera")), set(loaded.column("file:view"))) == (
        {"Acme"},
        {"PA"},
    )


def test_real_scans_are_read_and_a_film_is_skipped():
    def read(file):
        file.save_as(buffer := io.BytesIO())
        return decode(buffer.getvalue())

    for file in (examples.ct, examples.mr, examples.palette_color, examples.rgb_color):
        assert read(file).image.size == (file.Columns, file.Rows)
        assert np.ptp(np.asarray(read(file).image)) > 120
    assert read(examples.ybr_color) == "DICOM file of several frames"


def test_phone_photos_are_read(tmp_path):
    images = (
        np.full((40, 64, 64, 3), (200, 90, 40), np.uint8)
        + np.arange(40, dtype=np.uint8)[:, None, None, None]
    )
    decode(b"")  # which makes the format known to Pillow
    loaded = Loaded(
        write_folders(tmp_path / "data", images, np.arange(40) % 2, ".HEIC"), tmp_path / "w", side=8
    )
    assert set(loaded.column("file:format")) == {"HEIF"} and not loaded.skipped
    assert np.reshape(loaded.column("pixels"), (-1, 3)).mean(axis=0) == pytest.approx(
        (220, 110, 60), abs=3
    )
