"""The parts that pages are made of."""

from pixelproof.explorer.widgets.chart import Chart, bars, line
from pixelproof.explorer.widgets.choosing import PictureChoice, upload_button
from pixelproof.explorer.widgets.controls import Table, choice, slider, switch, toggle
from pixelproof.explorer.widgets.figure import Figure
from pixelproof.explorer.widgets.live import Live
from pixelproof.explorer.widgets.picture import Mark, Picture, arrow, box, dot, png_url, words

__all__ = [
    "Chart",
    "Figure",
    "Live",
    "Mark",
    "Picture",
    "PictureChoice",
    "Table",
    "arrow",
    "bars",
    "box",
    "choice",
    "dot",
    "line",
    "png_url",
    "slider",
    "switch",
    "toggle",
    "upload_button",
    "words",
]
