"""DICOM files. Nothing but the pixels and the ids of patient and study is taken from them."""

import io
import warnings
from typing import Any

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import pixel_array

from pixelproof.data.images.options import DECODER_VERSION
from pixelproof.data.images.planes import Planes, require_size
from pixelproof.data.limits import MAX_BYTES
from pixelproof.data.storage.sources import StoredFile, Unreachable, UnreadableImage

# pydicom needs further packages for these, and imagecodecs is here already.
_CODECS = {
    **dict.fromkeys((uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit), "jpeg_decode"),
    **dict.fromkeys((uid.JPEGLSLossless, uid.JPEGLSNearLossless), "jpegls_decode"),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), "jpeg2k_decode"),
}
_YCBCR_TO_RGB = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]], np.float32)

# Its remarks quote the values of tags, which may identify a patient.
warnings.filterwarnings("ignore", module="pydicom")


def read_planes(content: bytes, version: int = DECODER_VERSION) -> Planes:
    """The first frame, in the modality's units, with high values bright."""
    file = pydicom.dcmread(io.BytesIO(content), force=True)
    if not {"PixelData", "FloatPixelData", "DoubleFloatPixelData"} & set(file.dir("PixelData")):
        raise UnreadableImage("a DICOM file with no image, or cut short")
    require_size(file.Columns, file.Rows)
    if file.Columns * file.Rows * file.SamplesPerPixel * file.BitsAllocated / 8 > MAX_BYTES:
        raise UnreadableImage(f"over the limit of {MAX_BYTES / 1e9:g} GB once unpacked")
    frames = int(file.get("NumberOfFrames") or 1)
    values, bits = _first_frame(file, frames), file.get("BitsStored")
    if file.PhotometricInterpretation == "PALETTE COLOR":
        values, bits = apply_color_lut(values, file)[..., :3], None
        values = (values >> 8).astype(np.uint8) if values.max() > 255 else values.astype(np.uint8)
    elif values.ndim == 2:
        values = _measured(values, file)
    elif version > 1 and _is_left_in_ycbcr(file):
        values = _ycbcr_to_rgb(values, bits)
    return Planes(
        values=np.atleast_3d(values),
        format="DICOM",
        bits=bits if values.dtype.kind == "u" else None,
        note="first frame of several" if frames > 1 else None,
    )


def patient_and_study(file: StoredFile) -> tuple[str, str]:
    """Their ids. One that is missing is "", as both are if the file is damaged."""
    tags: list[Any] = ["PatientID", "StudyInstanceUID"]
    try:
        with file.open() as stream:
            header = pydicom.dcmread(
                stream, stop_before_pixels=True, force=True, specific_tags=tags
            )
        patient, study = (str(header.get(tag) or "").strip() for tag in tags)
        return patient, study
    except Unreachable:
        raise
    except Exception:  # the file is reported when its pixels are read
        return "", ""


def _first_frame(file: Any, frames: int) -> NDArray[Any]:
    if "TransferSyntaxUID" not in file.file_meta:  # an old file, with no preamble
        is_implicit, is_little = file.original_encoding
        explicit = uid.ExplicitVRLittleEndian if is_little else uid.ExplicitVRBigEndian
        file.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else explicit
    syntax = file.file_meta.TransferSyntaxUID
    if syntax in uid.MPEGTransferSyntaxes:
        raise UnreadableImage("a video inside a DICOM file; export it as MP4")
    if syntax not in _CODECS:
        values = pixel_array(file, index=0)
        return np.asarray(values * np.uint8(255) if file.BitsAllocated == 1 else values)
    decode = getattr(imagecodecs, _CODECS[syntax])
    values = decode(get_frame(file.PixelData, 0, number_of_frames=frames))
    if file.PixelRepresentation and values.dtype.kind == "u":  # JPEG stores no sign
        unused = 8 * values.itemsize - file.BitsStored
        values = (values << unused).view(f"i{values.itemsize}") >> unused
    return np.asarray(values)


def _is_left_in_ycbcr(file: Any) -> bool:
    """pydicom converts what it decodes itself, and libjpeg what is lossy."""
    syntax = file.file_meta.TransferSyntaxUID
    is_raw = syntax in _CODECS and syntax != uid.JPEGExtended12Bit
    return is_raw and file.PhotometricInterpretation in ("YBR_FULL", "YBR_FULL_422")


def _ycbcr_to_rgb(values: NDArray[Any], bits: int) -> NDArray[Any]:
    """pydicom's own conversion takes 8 bits only."""
    centred = values - np.array([0, 1, 1], np.float32) * 2 ** (bits - 1)
    return np.asarray((centred @ _YCBCR_TO_RGB.T).round().clip(0, 2**bits - 1), values.dtype)


def _measured(stored: NDArray[Any], file: Any) -> NDArray[Any]:
    stored = stored.astype(stored.dtype.newbyteorder("="))
    is_inverted = file.PhotometricInterpretation == "MONOCHROME1"
    padding = stored == file.get("PixelPaddingValue", np.nan)
    if padding.any() and not padding.all():  # far outside the scale, it would widen the range
        stored[padding] = stored[~padding].max() if is_inverted else stored[~padding].min()
    scale = _rescaling(file)
    is_plain = "ModalityLUTSequence" not in scale and (
        float(scale.get("RescaleSlope") or 1),
        float(scale.get("RescaleIntercept") or 0),
    ) == (1, 0)

    def rescaled(values: NDArray[Any]) -> NDArray[Any]:
        return values if is_plain else apply_modality_lut(values, scale).astype(np.float32)

    if not is_inverted:
        return rescaled(stored)
    if stored.dtype.kind == "f":
        return -rescaled(stored)
    levels = 2**file.BitsStored
    ends = np.array([0, levels - 1]) - levels // 2 * file.PixelRepresentation
    values = rescaled(stored)
    return np.asarray(values.dtype.type(rescaled(ends).sum()) - values)


def _rescaling(file: Any) -> Any:
    """The tags that hold it, which an enhanced file nests."""
    for name in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for group in (file.get(name) or [])[:1]:
            if nested := group.get("PixelValueTransformationSequence"):
                return nested[0]
    return file
