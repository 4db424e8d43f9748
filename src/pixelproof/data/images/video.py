"""Frames sampled evenly across a video. Only those, and what leads up to them, are decoded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.images import depth
from pixelproof.data.images.opening import blaming
from pixelproof.data.images.options import DecodeOptions
from pixelproof.data.images.planes import Planes, require_size
from pixelproof.data.images.video_frames import as_displayed, frame_values, is_deep_grey
from pixelproof.data.storage.formats import VIDEO_SUFFIXES
from pixelproof.data.storage.sources import ImageSource, StoredFile, UnreadableImage

FRAMES = 8  # from every clip, whatever its length

# FFmpeg also reads playlists, which could name other files and addresses.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska"}
_SEEK_BEYOND = 2.0  # seconds; a nearer frame is reached sooner by decoding on
_MISSING_END = 0.5  # seconds by which the last frame may precede the end that the file declares
_NO_FRAME = "the video has no frame that can be decoded"
_DEFAULT_DECODING = DecodeOptions()


@dataclass(frozen=True)
class Frame:
    seconds: float
    pixels: NDArray[Any]  # upright, H x W x C


@dataclass(frozen=True, eq=False)
class MemoryClip:
    """Frames that are already decoded."""

    frames: Sequence[NDArray[np.uint8]]
    name: str = "the clip"

    def content(self) -> NDArray[np.uint8]:
        return self.frames[len(self.frames) // 2]


def is_video(source: ImageSource) -> TypeGuard[StoredFile]:
    return isinstance(source, StoredFile) and source.name.lower().endswith(VIDEO_SUFFIXES)


def sample_frames(
    file: StoredFile, decoding: DecodeOptions = _DEFAULT_DECODING, count: int = FRAMES
) -> list[Frame]:
    """The 8-bit frame on screen at the middle of each of `count` equal spans.

    A clip with fewer frames gives fewer.
    """
    with _opened(file) as (container, stream):
        sample = _sample_as_version_1 if decoding.version == 1 else _sample
        frames = list(sample(container, stream, count))
        if not frames:
            raise UnreadableImage(_NO_FRAME)
        if frames[0].pixels.dtype == np.uint8:
            if decoding.version > 1:
                depth.require_8_bits_fit(decoding)
            return frames
        parts = np.split(depth.to_8_bits(_joined(frames), decoding), len(frames))
        return [Frame(frame.seconds, part) for frame, part in zip(frames, parts, strict=True)]


def deep_planes(file: StoredFile) -> Planes | None:
    """The sampled frames of a deep grey clip, as one image. None for any other clip."""
    with _opened(file) as (container, stream):
        pixel_format = stream.codec_context.format
        if pixel_format is None or not is_deep_grey(pixel_format):
            return None
        return _joined(list(_sample(container, stream, FRAMES)))


def video_size(file: StoredFile) -> tuple[int, int]:
    """Width and height, once upright. Raises UnreadableImage for a file that is cut short."""
    with _opened(file) as (container, stream):
        start, _, _ = _span(container, stream)
        first = next(_frames_from(container, stream, start), None)
        if first is None:
            raise UnreadableImage(_NO_FRAME)
        height, width = as_displayed(np.empty((first.height, first.width), bool), first).shape
        return width, height


def _sample(container: Any, stream: Any, count: int) -> Iterator[Frame]:
    start, _, end = _span(container, stream)
    if stream.average_rate:
        count = min(count, max(1, round((end - start) * stream.average_rate)))
    times = _middles(start, end, count) + 1e-6  # a frame is on screen from its own time on
    rewinds = (0, _SEEK_BEYOND, end - start)
    previous = None
    for time, (before, after) in zip(
        times, _around(container, stream, times, rewinds), strict=False
    ):
        frame = before or after
        # A frame that stays on screen counts at each time, as it would at a constant rate.
        seconds = float(time if frame is previous else frame.time) - start
        yield Frame(max(seconds, 0), np.ascontiguousarray(frame_values(frame)))
        previous = frame


def _sample_as_version_1(container: Any, stream: Any, count: int) -> Iterator[Frame]:
    """What runs of formats 1 and 2 learned from: the next frame, turned but not tone-mapped."""
    start, last, _ = _span(container, stream)
    previous = None
    for before, after in _around(container, stream, _middles(start, last, count), rewinds=(0,)):
        frame = after or before
        if frame is not previous:
            pixels = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
            yield Frame(max(frame.time - start, 0), np.ascontiguousarray(pixels))
        previous = frame


def _middles(start: float, end: float, count: int) -> NDArray[np.float64]:
    return start + (end - start) * (np.arange(count) + 0.5) / count


def _joined(frames: Sequence[Frame]) -> Planes:
    """One below the other, so that a clip's scale is judged as a whole."""
    return Planes(values=np.vstack([frame.pixels for frame in frames]), format="video")


@contextmanager
def _opened(file: StoredFile) -> Iterator[tuple[Any, Any]]:
    import av

    with blaming(file):
        file.read(1)  # says why, if the file itself cannot be read
        try:
            with (
                file.open() as bytes_,
                av.open(bytes_, "r", container_options=_CONTAINERS) as video,
            ):
                cover = av.stream.Disposition.attached_pic
                streams = [each for each in video.streams.video if not each.disposition & cover]
                if not streams:
                    raise UnreadableImage("no picture in the video, only sound")
                if not (codec := streams[0].codec_context):
                    raise UnreadableImage("video in a codec that cannot be decoded")
                require_size(codec.width, codec.height)
                yield video, streams[0]
        except av.FFmpegError as error:
            raise UnreadableImage("damaged or truncated video") from error


def _span(container: Any, stream: Any) -> tuple[float, float, float]:
    """When the first frame starts, and when the last starts and ends. Nothing is decoded."""
    start = float((stream.start_time or 0) * stream.time_base)
    declared = container.duration / 1e6 if container.duration else None  # a webcam's file has none
    if declared:
        container.seek(int((start + declared) / stream.time_base), stream=stream)
    last, end, reached, count = start, start, start, 0
    for packet in container.demux():  # sound may run on after the last frame
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            continue
        packet_end = float((stamp + (packet.duration or 0)) * packet.time_base)
        reached = max(reached, packet_end)
        if packet.stream is stream:
            count += 1
            if float(stamp * packet.time_base) >= last:
                last, end = float(stamp * packet.time_base), packet_end
    # An AVI file's duration is estimated from its size, but its count of frames is declared.
    if container.format.name == "avi" and stream.frames and stream.average_rate:
        declared = float(stream.frames / stream.average_rate)
    if not count or (declared and reached < declared - min(_MISSING_END, 0.2 * declared)):
        raise UnreadableImage("damaged or truncated video")
    if stream.duration:  # MP4 gives a packet the duration of another where frames are reordered
        end = max(last, min(end, start + float(stream.duration * stream.time_base)))
    return start, last, end


def _around(
    container: Any, stream: Any, times: NDArray[np.float64], rewinds: Sequence[float]
) -> Iterator[tuple[Any, Any]]:
    """For each time, the last frame before it and the next one. Either may be None, but not both.

    A seek can overshoot where frames are stored out of order, so each of `rewinds`, in seconds, is
    tried in turn.
    """
    frames: Iterator[Any] = iter(())
    before = after = None
    for number, time in enumerate(times):
        if number == 0 or (after is not None and time - after.time > _SEEK_BEYOND):
            for rewind in rewinds:
                frames = _frames_from(container, stream, time - rewind)
                before, after = None, next(frames, None)
                if after is not None and after.time < time:
                    break
        while after is not None and after.time < time:
            before, after = after, next(frames, None)
        if before is None and after is None:
            return
        yield before, after


def _frames_from(container: Any, stream: Any, time: float) -> Iterator[Any]:
    container.seek(max(int(time / stream.time_base), stream.start_time or 0), stream=stream)
    yield from container.decode(stream)
