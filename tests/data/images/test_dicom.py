import io
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid

import pixelproof
from pixelproof.data import DecodeOptions, as_source, decode, read_catalogue, read_image, survey
from pixelproof.data.images.dicom import read_planes
from pixelproof.errors import InputError

SHIPPED = Path(pydicom.__file__).parent / "data/test_files"
RAMP = np.arange(0, 4096, 16, dtype=np.uint16).reshape(16, 16)


def dicom(values, kind="MONOCHROME2", bits=12, **tags):
    file = pydicom.Dataset()
    file.SOPClassUID = uid.SecondaryCaptureImageStorage
    file.set_pixel_data(values, kind, bits, generate_instance_uid=False)
    file.update({"SOPInstanceUID": "1.2.3", **tags})
    file.save_as(stream := io.BytesIO(), enforce_file_format=True)
    return stream.getvalue()


def values_of(content):
    return read_planes(content).values[..., 0]


def test_rescaling_and_monochrome1_are_applied():
    scale = {"RescaleSlope": 2, "RescaleIntercept": -1000}

    np.testing.assert_array_equal(values_of(dicom(RAMP, **scale)), 2.0 * RAMP - 1000)
    np.testing.assert_array_equal(values_of(dicom(4095 - RAMP, "MONOCHROME1")), RAMP)
    inverted = dicom(4095 - RAMP, "MONOCHROME1", **scale)
    np.testing.assert_array_equal(values_of(inverted), 2.0 * RAMP - 1000)
    signed = RAMP.astype(np.int16) - 2048
    np.testing.assert_array_equal(values_of(dicom(~signed, "MONOCHROME1")), signed)


def test_a_set_shares_one_range():
    sources = [as_source(dicom(RAMP)), as_source(dicom(RAMP, RescaleSlope=0.5, RescaleIntercept=0))]

    decoding = survey(sources, DecodeOptions()).decoding

    assert [decode(source, decoding).max() for source in sources] == pytest.approx(
        [255, 128], abs=1
    )


@pytest.mark.parametrize(
    "name", ["implicit", "bigendian", "RLE", "jp2klossless", "jpeg_ls_lossless", "padded"]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_encoding_gives_the_same_pixels(name):
    expected = pydicom.dcmread(SHIPPED / "MR_small.dcm").pixel_array

    np.testing.assert_array_equal(
        values_of((SHIPPED / f"MR_small_{name}.dcm").read_bytes()), expected
    )


def test_a_file_with_a_tiff_preamble_is_read_in_hounsfield_units():
    file = pydicom.dcmread(SHIPPED / "CT_small.dcm")

    (info,) = survey([as_source(SHIPPED / "CT_small.dcm")], DecodeOptions()).facts

    assert (info.format, info.deep) == ("DICOM", True)
    np.testing.assert_array_equal(
        values_of(Path(file.filename).read_bytes()), file.pixel_array - 1024
    )


@pytest.mark.parametrize(
    ("name", "reason"), [("rtplan", "no image"), ("MR_truncated", "truncated")]
)
def test_a_file_without_whole_pixels_is_set_aside(name, reason):
    with pytest.raises(InputError, match=reason):
        read_image(SHIPPED / f"{name}.dcm")


def test_patients_are_groups_and_no_tag_reaches_the_run(tmp_path, capfd):
    random = np.random.default_rng(0)
    for number in range(48):
        patient, sick = number // 3, number // 3 % 2
        values = random.integers(0, 2000, (16, 16), np.uint16) + np.uint16(2000 * sick)
        tags = {
            "PatientID": f"MRN7731{patient}",
            "PatientName": "Quux^Zed",
            "PatientBirthDate": "19570203",
        }
        (folder := tmp_path / "scans" / ("well", "sick")[sick]).mkdir(parents=True, exist_ok=True)
        (folder / f"IM{number}{'.dcm' * sick}").write_bytes(dicom(values, **tags))

    run = pixelproof.train(tmp_path / "scans", tmp_path / "run", models="pixels", announce=print)

    patients = {(int(Path(row.path).stem[2:]) // 3, row.group, row.part) for row in run.images}
    assert len(patients) == len({group for _, group, _ in patients}) == 16
    assert read_catalogue(tmp_path / "scans").group_column == "dicom_patient"
    written = [file.read_bytes() for file in run.folder.rglob("*") if file.is_file()]
    for content in (*written, "".join(capfd.readouterr()).encode()):
        assert not any(secret in content for secret in (b"MRN7731", b"Quux", b"19570203"))
