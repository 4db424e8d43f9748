"""Telling an image's format from its first bytes."""

import re

HEAD_BYTES = 132
KNOWN_FORMATS = "JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP, GIF, PGM, PPM or DICOM"
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".tif", ".tiff"),
    *(".webp", ".avif", ".heic", ".heif", ".hif", ".bmp", ".gif", ".pgm", ".ppm", ".pbm", ".pnm"),
    *DICOM_SUFFIXES,
)
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".webm", ".mkv")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".txt", ".lst", ".json", ".jsonl", ".ndjson", ".parquet")

_SIGNATURES = {
    # First, since its preamble may be a TIFF header. Old files start with their first tag.
    "DICOM": rb".{128}DICM|\x08\0[\0\x05\x08]\0(?:UL|CS|.\0\0\0)",
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WebP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(?:avi[fs]|m[is]f1.*avi[fs])",
    "HEIC": rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",  # the sizes of its known headers
    "GIF": rb"GIF8[79]a",
    "PNM": rb"P[1-6]\s+(?:#|\d+\s+[\d#])",
}
_PATTERNS = {name: re.compile(pattern, re.DOTALL) for name, pattern in _SIGNATURES.items()}


def format_of(content: bytes) -> str | None:
    """The format that `content` starts like, whatever the file is called."""
    head = content[:HEAD_BYTES]
    return next((name for name, pattern in _PATTERNS.items() if pattern.match(head)), None)


def is_named_as_image(name: str) -> bool:
    return name.strip().lower().endswith((*IMAGE_SUFFIXES, *VIDEO_SUFFIXES))


def ends_properly(content: bytes) -> bool:
    """Whether a file shows no sign of being cut short. Only decoding can tell for sure."""
    match format_of(content):
        case "JPEG":  # an end marker after the last scan; one before it closes a thumbnail
            return content.endswith(b"\xff\xd9") or (
                content.rfind(b"\xff\xd9") > content.rfind(b"\xff\xda")
            )
        case "PNG":
            return content[-8:-4] == b"IEND"
        case "GIF":
            return content.endswith(b"\0;")
        case "BMP":
            return int.from_bytes(content[2:6], "little") == len(content)
        case "PNM":  # it has no end marker
            return False
        case "AVIF" | "HEIC":
            return _boxes_fill(content)
        case _:  # opening a WebP or TIFF file checks its length
            return True


def _boxes_fill(content: bytes) -> bool:
    position = 0
    while position < len(content):
        size = int.from_bytes(content[position : position + 4])
        if size == 1:  # the real size follows the box's type
            size = int.from_bytes(content[position + 8 : position + 16])
        if size < 8:
            return False
        position += size
    return position == len(content)
