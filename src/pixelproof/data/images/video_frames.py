"""One decoded video frame to upright pixels, as a player shows it."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PQ, _HLG = 16, 18  # the transfer functions of HDR, by their numbers in ITU-T H.273
_BT709 = 1  # the primaries of sRGB, likewise
_LEVELS = 2**16
_REFERENCE_WHITE = 203  # nits, by ITU-R BT.2408
_HLG_PEAK, _HLG_GAMMA = 1000, 1.2  # the reference display of ITU-R BT.2100
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_SRGB = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_KNEE = 0.8  # of reference white; brighter light is compressed into the rest of the range


def is_deep_grey(pixel_format: Any) -> bool:
    """Scientific and thermal cameras record these, and may use little of the range."""
    return len(pixel_format.components) == 1 and pixel_format.components[0].bits > 8


def frame_values(frame: Any) -> NDArray[Any]:
    """8-bit sRGB, H x W x 3; or for deep grey, uint16 H x W x 1."""
    if is_deep_grey(frame.format):
        values = frame.to_ndarray(format="gray16le")[..., np.newaxis]
    elif frame.color_trc in (_PQ, _HLG):
        values = _tone_mapped(frame)
    else:
        values = frame.to_ndarray(format="rgb24")
    return as_displayed(values, frame)


def as_displayed(values: NDArray[Any], frame: Any) -> NDArray[Any]:
    """Turn and mirror them by the frame's display matrix."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return values
    # The pixel at (x, y) is shown at (a x + c y, b x + d y).
    (a, b), (c, d) = np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2]
    if abs(b) > abs(a):
        values, a, d = values.swapaxes(0, 1), c, b
    if a < 0:
        values = values[:, ::-1]
    return values[::-1] if d < 0 else values


def _tone_mapped(frame: Any) -> NDArray[np.uint8]:
    """FFmpeg can do this too, but takes seconds for each frame."""
    to_light, to_srgb = _curves(frame.color_trc)
    light = to_light[frame.to_ndarray(format="rgb48le")]
    if frame.color_trc == _HLG:  # it records the scene's light, which a display then bends
        light *= _HLG_PEAK * (light @ _LUMINANCE)[..., np.newaxis] ** (_HLG_GAMMA - 1)
    light /= _REFERENCE_WHITE
    if frame.color_primaries != _BT709:
        light = (light @ _BT2020_TO_SRGB.T).clip(min=0)
    # One factor for all three channels keeps a highlight's hue.
    brightest = light.max(axis=2, keepdims=True).clip(min=_KNEE)
    excess = (brightest - _KNEE) / (1 - _KNEE)
    light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / brightest
    return np.asarray(to_srgb[(light * (_LEVELS - 1)).astype(np.uint16)])


@cache
def _curves(transfer: int) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Look-up tables from a 16-bit signal to light, and from 16-bit light to sRGB."""
    from colour import models  # it is slow to import

    levels = np.linspace(0, 1, _LEVELS)
    to_light = models.eotf_ST2084 if transfer == _PQ else models.oetf_inverse_BT2100_HLG
    srgb = np.round(255 * models.eotf_inverse_sRGB(levels))
    return to_light(levels).astype(np.float32), srgb.astype(np.uint8)
