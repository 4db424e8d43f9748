"""A video and the frames that were taken from it, as their paths show."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import numpy as np

from pixelproof.data.storage.formats import VIDEO_SUFFIXES
from pixelproof.splits.linkage import joined, linked, numbered
from pixelproof.stats.ids import GroupIds

# As in reef.mp4/001.png, and in Roboflow's reef_mp4-12_jpg.rf.0a1b.jpg.
_SUFFIXES = "|".join(suffix[1:] for suffix in VIDEO_SUFFIXES)
_AFTER_A_VIDEO = re.compile(rf"[^/]+(\.({_SUFFIXES})(?=[-_./#])|_({_SUFFIXES})(?=-\d))")


def video_groups(paths: Sequence[str]) -> GroupIds:
    """Each video with the images that are named after it, or lie in a folder that is."""
    files = [PurePosixPath(path.lower()) for path in paths]
    videos = defaultdict(list)
    for row, file in enumerate(files):
        if file.suffix in VIDEO_SUFFIXES:
            videos[file.stem].append(row)
    pairs = []
    for row, file in enumerate(files):
        if videos and file.suffix not in VIDEO_SUFFIXES:
            namesakes = next((videos[stem] for stem in _stems(file) if stem in videos), [])
            # Of cat/clip0.mp4 and dog/clip0.mp4, the one with more folders in common.
            shared = {at: len(set(files[at].parts) & set(file.parts)) for at in namesakes}
            pairs += [(row, at) for at in shared if shared[at] == max(shared.values())]
    mentions = [_AFTER_A_VIDEO.search(str(file)) for file in files]
    return joined(
        linked(len(files), np.array(pairs, np.intp).reshape(-1, 2)),
        numbered([match[0] if match else None for match in mentions]),
    )


def _stems(image: PurePosixPath) -> Iterator[str]:
    """What its video might be called, the likeliest first: clip0_frames gives clip0 too."""
    for name in (image.parent.name, image.stem, image.parent.parent.name):
        yield name
        for separator in reversed(list(re.finditer(r"[\W_]", name))):
            yield name[: separator.start()]
