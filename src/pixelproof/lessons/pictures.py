"""Reading one picture to look at, and saying so where its values had to be stretched."""

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import DecodeOptions, ImageSource, UnreadableImage, decode
from pixelproof.data.images import depth
from pixelproof.data.images.opening import blaming, open_content
from pixelproof.data.images.planes import Planes


def read_with_note(
    source: ImageSource, at_least: int | None = None
) -> tuple[NDArray[np.uint8], str]:
    """(H, W, 3) sRGB, and a note that is empty unless a deep picture was stretched.

    source:   the file or the uploaded bytes.
    at_least: the picture may be reduced, but to no side below this.
    """
    try:
        return decode(source, DecodeOptions(), at_least), ""
    except UnreadableImage:  # perhaps a deep picture that does not fill its type's range
        with blaming(source):
            planes = open_content(source.content(), None)
            if not (isinstance(planes, Planes) and planes.deep):
                raise
            extents = depth.extent(planes)
    kind = planes.values.dtype
    if kind.kind == "u" and planes.values.shape[2] == 3:  # a dark photo stays dark
        return decode(source, DecodeOptions(value_range=((0, planes.full_scale),)), at_least), ""
    ((low, high),) = value_range = depth.shared_range([np.array([[extents.min(), extents.max()]])])
    note = (
        f"This {8 * kind.itemsize}-bit picture is stretched so that it can be seen: the file's "
        f"{low:g} to {high:g} became 0 to 255. The readings are of the stretched picture."
    )
    return decode(source, DecodeOptions(value_range=value_range), at_least), note
