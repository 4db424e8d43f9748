from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from videos import CODECS, write_sound, write_video

import pixelproof
from pixelproof.data import DecodeOptions, UnreadableImage, as_source, decode, decode_frames, survey
from pixelproof.data.images.video import sample_frames


def counting(count):
    """Frame n has the grey level n on its left, and noise that fills the file on its right."""
    frames = np.random.default_rng(0).integers(0, 255, (count, 32, 64, 3), dtype=np.uint8)
    frames[:, :, :32] = np.arange(count).reshape(-1, 1, 1, 1)
    return frames


def reason(path):
    (found,) = survey([as_source(path)], DecodeOptions()).facts
    assert isinstance(found, UnreadableImage)
    return found.reason


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("count", [41, 241], ids=["decoding on", "seeking"])
def test_frames_are_spread_over_the_clip_and_know_their_time(suffix, count, tmp_path):
    frames = list(sample_frames(as_source(write_video(tmp_path / f"a{suffix}", counting(count)))))

    numbers = (count - 1) * (np.arange(8) + 0.5) / 8
    np.testing.assert_allclose([each.seconds for each in frames], numbers / 10, atol=0.11)
    np.testing.assert_allclose([each.pixels[:, :24].mean() for each in frames], numbers, atol=4)


@pytest.mark.parametrize("count", [1, 3])
def test_a_short_clip_gives_no_frame_twice(count, tmp_path):
    times = [
        f.seconds
        for f in sample_frames(as_source(write_video(tmp_path / "a.mp4", counting(count))))
    ]
    assert 1 <= len(times) == len(set(times)) <= count


@pytest.mark.parametrize(("rotation", "dark"), [(-90, np.s_[:24]), (90, np.s_[-24:])])
def test_rotation_metadata_is_applied(rotation, dark, tmp_path):
    # -90 is a phone held upright: players turn the picture clockwise, so its left is the top.
    path = write_video(tmp_path / "a.mp4", counting(5), rotation=rotation)
    pixels = decode(as_source(path), DecodeOptions())
    assert pixels.shape == (64, 32, 3)
    assert pixels[dark].mean() < 10


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("index_first", [False, True])
def test_a_truncated_video_is_set_aside(suffix, index_first, tmp_path):
    options = {"movflags": "faststart"} if index_first and suffix in (".mp4", ".mov") else None
    path = write_video(tmp_path / f"a{suffix}", counting(100), options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert reason(path) == "damaged or truncated video"


def test_sound_alone_and_a_playlist_are_set_aside(tmp_path):
    assert reason(write_sound(tmp_path / "a.mp4")) == "no picture in the video, only sound"
    write_video(tmp_path / "other.mp4", counting(5))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert reason(tmp_path / "list.mp4") == "damaged or truncated video"
    assert reason(tmp_path / "gone.mp4") == "no such file"


def test_a_recording_that_declares_no_length_is_read(tmp_path):
    path = write_video(tmp_path / "a.webm", counting(41), options={"live": "1"})
    assert len(list(sample_frames(as_source(path)))) == 8


def write_frames(path, frames, codec="ffv1", times=None, prepare=lambda stream: None):
    """`times` are in tenths of a second."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10)
        stream.codec_context.width, stream.codec_context.height = frames[0].width, frames[0].height
        stream.codec_context.pix_fmt = frames[0].format.name
        prepare(stream)
        for frame, time in zip(frames, times or range(len(frames)), strict=True):
            frame.pts, frame.time_base = time, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return as_source(path)


def yuv(pixels, format="yuv420p", **options):
    return av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format=format, **options)


def plain(level):
    return yuv(np.full((32, 32, 3), level, np.uint8))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("seed", range(3))
def test_at_a_variable_rate_each_frame_is_the_one_on_screen(suffix, seed, tmp_path):
    lengths = np.random.default_rng(seed).choice([1, 1, 1, 70], 24)
    starts = [0, *np.cumsum([*lengths, 1, 1, 1]).tolist()]
    levels = 9 * np.arange(len(starts))

    def with_many_key_frames(stream):
        stream.codec_context.gop_size = 5

    clip = write_frames(
        tmp_path / f"a{suffix}", [*map(plain, levels)], "libx264", starts, with_many_key_frames
    )

    middles = (starts[-1] + 1) * (np.arange(8) + 0.5) / 8
    shown = np.searchsorted(starts, middles, side="right") - 1
    frames = sample_frames(clip)
    np.testing.assert_allclose([each.pixels.mean() for each in frames], levels[shown], atol=3)
    assert len({each.seconds for each in frames}) == 8


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_display_matrix_turns_and_mirrors_the_picture_and_its_size(
    degrees, mirrored, photo, tmp_path
):
    def turned(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    clip = write_frames(tmp_path / "a.mp4", [yuv(photo)], "libx264", prepare=turned)

    expected = np.rot90(photo, degrees // 90)
    expected = np.fliplr(expected) if mirrored else expected
    assert np.abs(decode(clip, DecodeOptions()) - expected.astype(int)).mean() < 4
    (info,) = survey([clip], DecodeOptions()).facts
    assert (info.height, info.width) == expected.shape[:2]


@pytest.mark.parametrize("format", ["gray12le", "gray16le"])
def test_deep_grey_clips_share_a_value_range_as_images_do(format, tmp_path):
    ramp = np.tile(np.arange(0, 4096, 16, dtype=np.uint16), (8, 1))
    clips = [
        write_frames(tmp_path / f"{by}.mkv", [av.VideoFrame.from_ndarray(ramp // by, format)])
        for by in (1, 2)
    ]

    decoding = survey(clips, DecodeOptions()).decoding

    bright, dim = (decode(clip, decoding) for clip in clips)
    assert bright.shape == (8, 256, 3)
    assert len(np.unique(bright)) > 250
    assert (bright.max(), dim.max()) == pytest.approx((255, 128), abs=1)


def test_an_8_bit_clip_is_refused_by_a_model_of_deep_values(tmp_path):
    decoding = DecodeOptions(value_range=(100, 4000), depth="deep")
    with pytest.raises(UnreadableImage, match="deeper images"):
        decode(write_frames(tmp_path / "a.mkv", [plain(99)]), decoding)


COLOURS = np.array([[200, 40, 40], [40, 180, 60], [50, 60, 200], [128, 128, 128], [30, 30, 30]])


def hdr_clip(path, transfer, colours=COLOURS):
    import colour

    light = 203 * colour.RGB_to_RGB(colour.cctf_decoding(colours / 255), "sRGB", "ITU-R BT.2020")
    with np.errstate(invalid="ignore"):
        signal = colour.eotf_inverse(light, f"ITU-R BT.2100 {transfer}")
    bars = np.round(65535 * signal[None].repeat(16, 0).repeat(16, 1)).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(bars, "rgb48le").reformat(
        format="yuv420p10le", dst_colorspace="bt2020", dst_color_range="MPEG"
    )

    def tagged(stream):
        context = stream.codec_context
        context.color_trc = {"PQ": 16, "HLG": 18}[transfer]
        context.color_primaries, context.colorspace, context.color_range = 9, 9, 1

    return write_frames(path, [frame], prepare=tagged)


@pytest.mark.parametrize("transfer", ["PQ", "HLG"])
def test_hdr_keeps_its_colours_and_the_order_of_its_highlights(transfer, tmp_path):
    colours = np.vstack([COLOURS, np.full((3, 3), [[255], [320], [480]])])

    read = decode(hdr_clip(tmp_path / "a.mkv", transfer, colours), DecodeOptions())[8, 8::16]

    np.testing.assert_allclose(read[:5], COLOURS, atol=4)
    assert 240 < read[5, 1] < read[6, 1] < read[7, 1]


def test_full_range_colour_is_not_stretched(tmp_path):
    bars = COLOURS[None].repeat(16, 0).repeat(16, 1).astype(np.uint8)

    def tagged(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = 1, 2

    frame = yuv(bars, dst_colorspace="itu709", dst_color_range="JPEG")
    clip = write_frames(tmp_path / "a.mkv", [frame], prepare=tagged)
    np.testing.assert_allclose(decode(clip, DecodeOptions())[8, 8::16], COLOURS, atol=3)


def test_a_tag_that_is_not_utf_8_does_not_spoil_the_clip(tmp_path):
    def titled(stream):
        stream.container.metadata["title"] = "cafXX"

    clip = write_frames(tmp_path / "a.mp4", [plain(99)], "libx264", prepare=titled)
    content = (tmp_path / "a.mp4").read_bytes()
    (tmp_path / "a.mp4").write_bytes(content.replace(b"cafXX", "cafés".encode("latin-1")))

    assert decode(clip, DecodeOptions()).mean() == pytest.approx(99, abs=2)


def test_a_run_of_format_2_reads_clips_as_it_was_trained(tmp_path):
    stored = pixelproof.load(Path(__file__).parents[2] / "stored/format-2-classification")
    decoding = stored.model.decoding
    uneven = write_frames(tmp_path / "a.mkv", [plain(20), plain(200)], times=[0, 50])
    hdr = hdr_clip(tmp_path / "b.mkv", "PQ")

    assert [round(each.mean(), -1) for each in decode_frames(uneven, decoding)] == [200]
    np.testing.assert_allclose(decode(hdr, decoding)[8, 8], [120, 79, 66], atol=2)
    assert decoding.to_json() != DecodeOptions(depth="8-bit").to_json()  # which keys the cache


def test_dim_16_bit_clips_are_learned_and_answered(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(24):
        (folder := tmp_path / "clips" / ("cold", "warm")[number % 2]).mkdir(
            parents=True, exist_ok=True
        )
        values = rng.integers(0, 60, (2, 16, 16), np.uint16) + np.uint16(1030 + 100 * (number % 2))
        frames = [av.VideoFrame.from_ndarray(each, "gray16le") for each in values]
        write_frames(folder / f"{number}.mkv", frames)

    run = pixelproof.train(tmp_path / "clips", tmp_path / "run", models="pixels")

    assert all(
        each.label == Path(each.path).parent.name for each in run.predict(tmp_path / "clips")
    )
