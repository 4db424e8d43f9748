"""Joining files that each hold one channel of an image."""

import re
from collections import defaultdict
from collections.abc import Mapping

from pixelproof.data.names import natural_key
from pixelproof.data.storage.sources import ChannelFiles, ImageSource
from pixelproof.errors import InputError


def split_channel(path: str, pattern: str) -> tuple[str, str | None]:
    r"""The path without the pattern's last match in its file name, and the channel that names.

    >>> split_channel("plate_w1/a01_w2.tif", r"_w(\d)")
    ('plate_w1/a01.tif', '2')
    """
    folder, slash, name = path.rpartition("/")
    matches = [match for match in _compiled(pattern).finditer(name) if match[0]]
    if not matches:
        return path, None
    last = matches[-1]
    channel = (last.lastindex and last[1]) or last[0].strip("_-. ")
    return folder + slash + name[: last.start()] + name[last.end() :], channel


def join_channels(images: Mapping[str, ImageSource], pattern: str | None) -> dict[str, ImageSource]:
    """Join each set of channel files into one image, under the path of its first file."""
    if pattern is None:
        return dict(images)
    sets: dict[str, dict[str, str]] = defaultdict(dict)
    joined = dict(images)
    for path in images:
        shared, channel = split_channel(path, pattern)
        if channel is not None and sets[shared].setdefault(channel, path) != path:
            raise InputError(
                f"{sets[shared][channel]} and {path} are both channel {channel} of one image. "
                "Make --channel-pattern match less of the name."
            )
    for paths in sets.values():
        names = sorted(paths, key=natural_key)
        first = paths[names[0]]
        joined[first] = ChannelFiles(images[first].name, {n: images[paths[n]] for n in names})
        for name in names[1:]:
            del joined[paths[name]]
    return joined


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"--channel-pattern '{pattern}' is not a regular expression: {error}. "
            r"For a01_w1.tif and a01_w2.tif, use '_w(\d)'."
        ) from error
