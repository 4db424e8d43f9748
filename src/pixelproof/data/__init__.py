"""Files to upright sRGB arrays; folders and tables to a catalogue; named data sets."""

from pixelproof.data.catalogue import Catalogue, Entry, Layout
from pixelproof.data.csv_files import read_csv, write_csv
from pixelproof.data.datasets import find_images, load_idx, read_catalogue
from pixelproof.data.decoding import decode, read_image, resize
from pixelproof.data.names import natural_key
from pixelproof.data.reading import Reading
from pixelproof.data.sources import ImageSource, UnreadableImage, as_source
from pixelproof.data.surveying import Facts, Survey, survey

__all__ = [
    "Catalogue",
    "Entry",
    "Facts",
    "ImageSource",
    "Layout",
    "Reading",
    "Survey",
    "UnreadableImage",
    "as_source",
    "decode",
    "find_images",
    "load_idx",
    "natural_key",
    "read_catalogue",
    "read_csv",
    "read_image",
    "resize",
    "survey",
    "write_csv",
]
