"""Files to upright sRGB arrays; folders and tables to a catalogue; named data sets."""

from pixelproof.data.images.decoding import (
    decode,
    decode_frames,
    decode_preview,
    read_image,
    resize,
)
from pixelproof.data.images.options import DecodeOptions
from pixelproof.data.images.sizes import Size, sides
from pixelproof.data.images.surveying import ImageInfo, Survey, survey
from pixelproof.data.images.video import is_video
from pixelproof.data.labels.annotations import Annotation, Kind, text_of
from pixelproof.data.labels.catalogue import Catalogue, Entry, Layout
from pixelproof.data.labels.csv_files import read_csv, write_csv
from pixelproof.data.labels.datasets import find_images, load_idx, read_catalogue
from pixelproof.data.labels.memory import with_groups
from pixelproof.data.labels.notation import Notation, UnreadableLabel
from pixelproof.data.labels.shapes.annotations import Legend, MaskRef, Objects
from pixelproof.data.labels.shapes.flaws import Flaw
from pixelproof.data.labels.tags import LABEL_SEPARATOR, NONE, Tags
from pixelproof.data.names import natural_key
from pixelproof.data.storage.sources import ImageSource, UnreadableImage, as_source

__all__ = [
    "LABEL_SEPARATOR",
    "NONE",
    "Annotation",
    "Catalogue",
    "DecodeOptions",
    "Entry",
    "Flaw",
    "ImageInfo",
    "ImageSource",
    "Kind",
    "Layout",
    "Legend",
    "MaskRef",
    "Notation",
    "Objects",
    "Size",
    "Survey",
    "Tags",
    "UnreadableImage",
    "UnreadableLabel",
    "as_source",
    "decode",
    "decode_frames",
    "decode_preview",
    "find_images",
    "is_video",
    "load_idx",
    "natural_key",
    "read_catalogue",
    "read_csv",
    "read_image",
    "resize",
    "sides",
    "survey",
    "text_of",
    "with_groups",
    "write_csv",
]
