import io

import numpy as np
import pytest
import tifffile

from pixelproof.data import (
    DecodeOptions,
    Layout,
    UnreadableImage,
    as_source,
    decode,
    find_images,
    read_catalogue,
    read_image,
    survey,
)
from pixelproof.errors import InputError

PLANES = np.random.default_rng(0).integers(0, 256, (6, 9, 11)).astype(np.uint16)
PATTERN = r"_w(\d)"


def tiff(values, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, values, **options)
    return stream.getvalue()


def read(content, channels=None):
    return decode(as_source(content), DecodeOptions(value_range=(0, 255), channels=channels))


def note_of(content):
    return survey([as_source(content)], DecodeOptions()).facts[0].note


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "CYX"}},
        {"ome": True, "metadata": {"axes": "CYX"}, "photometric": "minisblack"},
        {"photometric": "minisblack", "planarconfig": "separate"},
        {"photometric": "minisblack", "metadata": None},
        {"photometric": "rgb", "planarconfig": "separate", "compression": "zstd"},
        {"photometric": "rgb", "planarconfig": "separate", "bigtiff": True, "byteorder": ">"},
    ],
)
def test_three_channels_are_not_frames(options, dtype):
    np.testing.assert_array_equal(
        read(tiff(PLANES[:3].astype(dtype), **options)), np.dstack(PLANES[:3])
    )


def test_channels_stored_last_or_one_at_a_time():
    with tifffile.TiffWriter(stream := io.BytesIO()) as writer:
        for plane in PLANES[:3]:
            writer.write(plane)

    np.testing.assert_array_equal(read(stream.getvalue()), np.dstack(PLANES[:3]))
    np.testing.assert_array_equal(
        read(tiff(np.dstack(PLANES)), "1,2,6"), np.dstack(PLANES[[0, 1, 5]])
    )


def test_two_channels_are_red_and_green():
    expected = np.dstack([*PLANES[:2], np.zeros_like(PLANES[0])])

    np.testing.assert_array_equal(read(tiff(PLANES[:2], imagej=True)), expected)


def test_more_channels_must_be_picked_by_number_or_name():
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP", "RFP", "Cy5", "BF"]}}
    content = tiff(PLANES[:5], ome=True, metadata=metadata)

    np.testing.assert_array_equal(read(content, ("cy5", 1, "5")), np.dstack(PLANES[[3, 0, 4]]))
    np.testing.assert_array_equal(read(content, ("GFP",)), np.dstack(PLANES[[1, 1, 1]]))
    with pytest.raises(UnreadableImage, match=r"5 channels \(DAPI, GFP.*--channels"):
        read(content)
    with pytest.raises(UnreadableImage, match="no channel 0"):
        read(content, ("0",))
    with pytest.raises(InputError, match="one to three"):
        DecodeOptions(channels=("1", "2", "3", "4"))


def test_a_fourth_measured_channel_is_not_taken_for_alpha():
    content = tiff(np.dstack(PLANES[:4]), photometric="rgb", extrasamples=["unassalpha"])

    with pytest.raises(UnreadableImage, match="4 channels"):
        read(content)
    np.testing.assert_array_equal(read(content, ("4",))[..., 0], PLANES[3])


def test_channels_can_be_picked_from_a_photo(photo, encode):
    np.testing.assert_array_equal(read(encode(photo), ("3", "2", "1")), photo[..., ::-1])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("options", [{"imagej": True, "metadata": {"axes": "ZYX"}}, {}])
def test_a_z_stack_gives_its_maximum_projection(options, dtype):
    content = tiff(PLANES.astype(dtype), **options)

    np.testing.assert_array_equal(read(content)[..., 0], PLANES.max(axis=0))
    assert note_of(content).startswith("maximum projection of a z-stack")


def test_a_hyperstack_keeps_channels_projects_depth_and_takes_the_first_time():
    stack = PLANES.reshape(3, 2, 9, 11)
    content = tiff(np.stack([stack, stack + 1]), imagej=True, metadata={"axes": "TZCYX"})

    np.testing.assert_array_equal(read(content)[..., :2], np.dstack(stack.max(axis=0)))
    assert note_of(content) == "maximum projection of a z-stack; first frame of a time series"


@pytest.mark.parametrize("options", [{}, {"imagej": True, "metadata": {"axes": "ZYX"}}])
@pytest.mark.parametrize("kept", [0.4, 0.7])
def test_a_cut_stack_is_not_read_as_a_shorter_one(options, kept):
    content = tiff(np.tile(PLANES, (1, 8, 8)), **options)

    with pytest.raises(UnreadableImage, match="truncated"):
        read(content[: int(len(content) * kept)])


def test_white_at_zero_is_inverted():
    image = read_image(tiff(np.array([[0, 65535]], np.uint16), photometric="miniswhite"))

    assert image[0, :, 0].tolist() == [255, 0]


def test_a_raw_file_is_not_read_as_its_preview(photo):
    with pytest.raises(UnreadableImage, match="camera raw"):
        read_image(tiff(photo, extratags=[(50706, "B", 4, (1, 4, 0, 0))]))  # DNGVersion


@pytest.fixture
def wells(tmp_path):
    for well in ("treated/a1", "treated/a2", "control/b1"):
        (tmp_path / well).parent.mkdir(exist_ok=True)
        for channel in (1, 2, 3):
            (tmp_path / f"{well}_w{channel}.tif").write_bytes(tiff(PLANES[channel]))
    return tmp_path


def test_a_pattern_joins_files_and_a_missing_one_shifts_no_channel(wells):
    (wells / "treated/a2_w2.tif").unlink()
    entries = read_catalogue(wells, Layout(channel_pattern=PATTERN)).entries

    found = survey([entry.source for entry in entries], DecodeOptions(channel_pattern=PATTERN))

    assert [entry.path[:10] for entry in entries] == ["control/b1", "treated/a1", "treated/a2"]
    assert found.decoding.channels == ("1", "2", "3")
    assert found.facts[2].reason == "no channel 2; its channels are 1, 3"
    image = decode(entries[0].source, DecodeOptions(value_range=(0, 255)))
    np.testing.assert_array_equal(image, np.dstack(PLANES[1:4]))


def test_one_file_stands_for_its_set(wells):
    ((_, source),) = find_images([wells / "treated/a1_w2.tif"], PATTERN)

    image = decode(source, DecodeOptions(value_range=(0, 255)))
    np.testing.assert_array_equal(image, np.dstack(PLANES[1:4]))


def test_a_table_may_name_the_set_or_each_file(wells):
    (wells / "labels.csv").write_text("file,label\na1,x\nb1_w1.tif,y\nb1_w2.tif,y\n")

    entries = read_catalogue(wells / "labels.csv", Layout(channel_pattern=PATTERN)).entries

    assert [(entry.label, len(entry.source.channels)) for entry in entries] == [("y", 3), ("x", 3)]


@pytest.mark.parametrize(
    ("pattern", "message"), [("_ch(.)", "joins no files"), ("_w(", "not a regular expression")]
)
def test_a_useless_pattern_is_refused(wells, pattern, message):
    with pytest.raises(InputError, match=message):
        read_catalogue(wells, Layout(channel_pattern=pattern))
