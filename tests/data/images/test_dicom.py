import io
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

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
    assert "dicom_patient" in read_catalogue(tmp_path / "scans").columns
    written = [file.read_bytes() for file in run.folder.rglob("*") if file.is_file()]
    for content in (*written, "".join(capfd.readouterr()).encode()):
        assert not any(secret in content for secret in (b"MRN7731", b"Quux", b"19570203"))


def peaks(contents, decoding=None):
    sources = list(map(as_source, contents))
    decoding = decoding or survey(sources, DecodeOptions()).decoding
    return [int(decode(source, decoding).max()) for source in sources]


@pytest.mark.parametrize("kind", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize("dimmed", [1, 5])
def test_one_picture_reads_alike_at_any_bit_depth(kind, dimmed):
    files = [dicom(RAMP // dimmed << (bits - 12), kind, bits) for bits in (12, 14, 16)]
    assert peaks(files) == [255] * 3


@pytest.mark.parametrize(("trained", "new"), [(12, 16), (12, 14), (16, 12)])
def test_a_new_file_of_another_depth_is_brought_to_the_runs(trained, new):
    source = as_source(dicom(RAMP << (trained - 12), bits=trained))
    stored = DecodeOptions.from_json(survey([source], DecodeOptions()).decoding.to_json())

    files = [dicom(RAMP // by << (new - 12), bits=new) for by in (1, 2)]
    assert peaks(files, stored) == pytest.approx([255, 128], abs=1)


def test_the_same_numbers_in_a_larger_type_are_not_scaled():
    files = [dicom(RAMP, bits=bits) for bits in (12, 16)]

    assert peaks(files) == [255, 255]
    for trained in files:
        assert peaks(files, survey([as_source(trained)], DecodeOptions()).decoding) == [255, 255]


def in_ycbcr(rgb, syntax, encode):
    file = pydicom.dcmread(io.BytesIO(dicom(rgb, "RGB", 8)))
    file.PixelData = encapsulate([encode(convert_color_space(rgb, "RGB", "YBR_FULL"))])
    file.PhotometricInterpretation, file.file_meta.TransferSyntaxUID = "YBR_FULL", syntax
    file.save_as(stream := io.BytesIO(), implicit_vr=False, enforce_file_format=True)
    return as_source(stream.getvalue())


AS_YCBCR = {"colorspace": "YCbCr", "outcolorspace": "YCbCr"}


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEGLosslessSV1, partial(imagecodecs.jpeg8_encode, lossless=True)),
        (uid.JPEGLosslessSV1, partial(imagecodecs.jpeg8_encode, lossless=True, **AS_YCBCR)),
        (uid.HTJ2KLossless, partial(imagecodecs.htj2k_encode, reversible=True, rgb=False)),
        (uid.JPEGExtended12Bit, partial(imagecodecs.jpeg8_encode, level=100, **AS_YCBCR)),
    ],
)
def test_ycbcr_becomes_rgb_under_each_codec(syntax, encode, photo):
    read = decode(in_ycbcr(photo, syntax, encode), DecodeOptions())
    assert np.abs(read - photo.astype(int)).mean() < 1.5


def test_a_run_of_format_2_reads_files_as_it_was_trained(photo):
    stored = DecodeOptions.from_json({"value_range": [[0, 65280]], "depth": "deep"})
    assert peaks([dicom(RAMP << (bits - 12), bits=bits) for bits in (12, 16)], stored) == [16, 255]

    colour = in_ycbcr(photo, uid.JPEGLSLossless, imagecodecs.jpegls_encode)
    read = decode(colour, DecodeOptions.from_json({"depth": "8-bit"}))
    np.testing.assert_array_equal(read, convert_color_space(photo, "RGB", "YBR_FULL"))
