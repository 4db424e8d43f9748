import numpy as np
import pytest
from videos import CODECS, write_sound, write_video

from pixelproof.data import DecodeOptions, UnreadableImage, as_source, decode, survey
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
