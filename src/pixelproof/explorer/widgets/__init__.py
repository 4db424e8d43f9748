"""The parts that pages are made of."""

from pixelproof.explorer.widgets.chart import Chart, Series, bars, line
from pixelproof.explorer.widgets.choosing import PictureChoice, Source, upload_button
from pixelproof.explorer.widgets.controls import (
    Presets,
    choice,
    colour_field,
    matrix_field,
    preset_field,
    slider,
    switch,
    text_field,
    toggle,
)
from pixelproof.explorer.widgets.cursor import Cursor
from pixelproof.explorer.widgets.figure import Figure
from pixelproof.explorer.widgets.live import Live
from pixelproof.explorer.widgets.picture import Mark, Picture, arrow, box, dot, png_url, words
from pixelproof.explorer.widgets.table import Table
from pixelproof.explorer.widgets.value_map import ValueMap

__all__ = [
    "Chart",
    "Cursor",
    "Figure",
    "Live",
    "Mark",
    "Picture",
    "PictureChoice",
    "Presets",
    "Series",
    "Source",
    "Table",
    "ValueMap",
    "arrow",
    "bars",
    "box",
    "choice",
    "colour_field",
    "dot",
    "line",
    "matrix_field",
    "png_url",
    "preset_field",
    "slider",
    "switch",
    "text_field",
    "toggle",
    "upload_button",
    "words",
]
