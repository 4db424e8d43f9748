"""Arguments and options that several commands share, so that they agree in name and help."""

from pathlib import Path
from typing import Annotated, Any

import typer

READING, MODELS, SCORE, COMPUTING = "Reading DATA", "Models", "The score", "Computing"


def option(text: str, panel: str | None = None, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, metavar=metavar, **more)


Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A folder, table or zip of labelled images, here or at an address; or mnist.",
    ),
]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that train wrote.")]
Images = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Images, or folders to search to any depth.")
]
Out = Annotated[
    Path | None, option("A new folder for the run.", None, "RUN", show_default="runs/NAME")
]
Groups = Annotated[
    str | None,
    option(
        "What keeps related images together: folder, a table's column, or a regular expression "
        "on the path.",
        SCORE,
        "folder|COLUMN|REGEX",
        show_default="found from the pixels",
    ),
]
Weights = Annotated[
    Path | None,
    option(
        "A folder of pretrained weights, instead of a download.",
        MODELS,
        "DIR",
        envvar="PIXELPROOF_WEIGHTS",
    ),
]
Device = Annotated[
    str | None,
    option("Where to embed and train.", COMPUTING, "cpu|cuda|mps", show_default="the fastest"),
]
Ray = Annotated[
    str | None,
    option("Embed on Ray: start it here, or join a cluster.", COMPUTING, "local|ADDRESS"),
]
NoPictures = Annotated[
    bool, typer.Option("--no-pictures", help="Keep your images out of the report.")
]
Corrections = Annotated[Path | None, option("Images to relabel or drop.", READING, "CSV")]
Channels = Annotated[str | None, option("Up to three channels to use, of more.", READING, "A,B,C")]
ChannelPattern = Annotated[
    str | None,
    option("Joins one file a channel into one image, as in '_w(\\d)'.", READING, "REGEX"),
]
ClassLevel = Annotated[int | None, option("Which folder level names the classes.", READING, "N")]
PathColumn = Annotated[str | None, option("A table's column of file names.", READING, "COLUMN")]
LabelColumn = Annotated[str | None, option("A table's column of labels.", READING, "COLUMN")]
SplitColumn = Annotated[str | None, option("A table's train/val/test column.", READING, "COLUMN")]
