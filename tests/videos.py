"""Small generated videos."""

import av
import numpy as np

CODECS = {
    ".mp4": "libx264",
    ".mov": "libx264",
    ".mkv": "libx264",
    ".avi": "mpeg4",
    ".webm": "libvpx",
}


def write_video(path, frames, *, rate=10, rotation=0, options=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(CODECS[path.suffix], rate)
        (stream.codec_context.height, stream.codec_context.width, _), stream.bit_rate = (
            frames[0].shape,
            400_000,
        )
        stream.codec_context.gop_size = 12
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in (*(av.VideoFrame.from_ndarray(each, "rgb24") for each in frames), None):
            container.mux(stream.encode(frame))
    return path


def write_sound(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.rate = 8000
        for frame in (silence, None):
            container.mux(stream.encode(frame))
    return path
