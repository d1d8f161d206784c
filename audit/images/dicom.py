"""A DICOM file's picture as a viewer shows it, and those of its tags that name no person."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.data.index import digest
from audit.data.pixels import Scale

_TAGS = {
    "mode": ("PhotometricInterpretation", "BitsStored"),
    "camera": ("Manufacturer", "ManufacturerModelName"),
    "software": ("SoftwareVersions",),
    "resolution": ("PixelSpacing", "ImagerPixelSpacing"),
    "view": ("Modality", "ViewPosition"),
}
_FAR = 2**30


@dataclass(frozen=True)
class Scan:
    values: np.ndarray  # 8-bit, unless the dataset's range is still to be applied
    inverted: bool
    facts: dict[str, str]
    patient: str  # a hash of the id


def is_dicom(content: bytes) -> bool:
    return content[128:132] == b"DICM"


def read_scan(content: bytes) -> Scan | str:
    import pydicom

    file = pydicom.dcmread(io.BytesIO(content))
    if int(file.get("NumberOfFrames") or 1) > 1:
        return "DICOM file of several frames"
    try:
        values = _shown(file)
    except RuntimeError:
        return "DICOM compression that needs the package python-gdcm"
    facts = {
        name: " ".join(str(file.get(tag)) for tag in tags if file.get(tag))
        for name, tags in _TAGS.items()
    }
    facts |= {"format": "DICOM", "jpeg_tables": file.file_meta.TransferSyntaxUID.name}
    patient = str(file.get("PatientID") or "").strip()
    inverted = file.PhotometricInterpretation == "MONOCHROME1"
    return Scan(values, inverted, facts, patient and str(digest(patient.encode())))


def _shown(file: Any) -> np.ndarray:
    from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut

    if file.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(file.pixel_array, file)
    if file.SamplesPerPixel > 1:
        return file.pixel_array
    values = apply_modality_lut(file.pixel_array, file)
    if file.get("VOILUTSequence"):
        values = np.rint(values).astype(np.int64)
    elif not file.get("WindowWidth") or file.get("WindowCenter") is None:
        return values
    # The library leaves the result in a range of its own, so the window's ends are asked for too.
    black, white = apply_voi_lut(np.array([-_FAR, _FAR]), file).astype(float)
    return Scale(black, white).eight_bits(apply_voi_lut(values, file))
