"""Frames sampled evenly across a video. Only those, and what leads up to them, are decoded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from pixelproof.data.images.opening import blaming
from pixelproof.data.images.planes import require_size
from pixelproof.data.storage.formats import VIDEO_SUFFIXES
from pixelproof.data.storage.sources import ImageSource, StoredFile, UnreadableImage

FRAMES = 8  # from every clip, whatever its length

# FFmpeg also reads playlists, which could name other files and addresses.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska"}
_SEEK_BEYOND = 2.0  # seconds; a nearer frame is reached sooner by decoding on
_MISSING_END = 0.5  # seconds by which the last frame may precede the end that the file declares


@dataclass(frozen=True)
class Frame:
    seconds: float
    pixels: NDArray[np.uint8]  # upright RGB


@dataclass(frozen=True, eq=False)
class MemoryClip:
    """Frames that are already decoded."""

    frames: Sequence[NDArray[np.uint8]]
    name: str = "the clip"

    def content(self) -> NDArray[np.uint8]:
        return self.frames[len(self.frames) // 2]


def is_video(source: ImageSource) -> TypeGuard[StoredFile]:
    return isinstance(source, StoredFile) and source.name.lower().endswith(VIDEO_SUFFIXES)


def sample_frames(file: StoredFile, count: int = FRAMES) -> Iterator[Frame]:
    """The frame at the middle of each of `count` equal spans; fewer if the clip has fewer."""
    with _opened(file) as (container, stream):
        start, end = _span(container, stream)
        frames, latest = None, None
        for time in start + (end - start) * (np.arange(count) + 0.5) / count:
            if latest is not None and latest.time >= time:
                continue
            if frames is None or latest is None or time - latest.time > _SEEK_BEYOND:
                container.seek(int(time / stream.time_base), stream=stream)
                frames = container.decode(stream)
            if (found := _first_from(frames, time)) is None:
                break
            latest = found
            pixels = np.rot90(latest.to_ndarray(format="rgb24"), round(latest.rotation / 90))
            yield Frame(max(latest.time - start, 0), np.ascontiguousarray(pixels))
        if latest is None:
            raise UnreadableImage("the video has no frame that can be decoded")


def video_size(file: StoredFile) -> tuple[int, int]:
    """Width and height, as stored. Raises UnreadableImage for a file that is cut short."""
    with _opened(file) as (container, stream):
        _span(container, stream)
        return stream.width, stream.height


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
                require_size(streams[0].width, streams[0].height)
                yield video, streams[0]
        except av.FFmpegError as error:
            raise UnreadableImage("damaged or truncated video") from error


def _span(container: Any, stream: Any) -> tuple[float, float]:
    """The times of the first and the last frame, from packets that are not decoded."""
    start = float((stream.start_time or 0) * stream.time_base)
    declared = container.duration / 1e6 if container.duration else None  # a webcam's file has none
    if declared:
        container.seek(int((start + declared) / stream.time_base), stream=stream)
    last, reached, count = start, start, 0
    for packet in container.demux():  # sound may run on after the last frame
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream:
                last, count = max(last, float(stamp * packet.time_base)), count + 1
    # An AVI file's duration is estimated from its size, but its count of frames is declared.
    if container.format.name == "avi" and stream.frames and stream.average_rate:
        declared = float(stream.frames / stream.average_rate)
    if not count or (declared and reached < declared - min(_MISSING_END, 0.2 * declared)):
        raise UnreadableImage("damaged or truncated video")
    return start, last


def _first_from(frames: Iterator[Any], time: float) -> Any:
    """The first frame at or after `time`; else the last one, or None if there is none left."""
    frame = None
    for frame in frames:
        if frame.time >= time:
            break
    return frame
