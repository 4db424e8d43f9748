"""Train: on labelled images, or on examples from the webcam."""

from functools import partial

from pixelproof.explorer import frame
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.parts import add_style
from pixelproof.explorer.pages.workbench.train.form import TrainingForm
from pixelproof.explorer.pages.workbench.train.recording import RecordingTopic


def show(launch: Launch) -> None:
    add_style()
    frame.topics(
        {
            "Train on a folder": partial(TrainingForm, launch),
            "Record examples": partial(RecordingTopic, launch),
        }
    )
