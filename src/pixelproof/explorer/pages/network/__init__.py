"""Network: from pixels through every layer to an answer."""

from functools import partial
from pathlib import Path

import torch

from pixelproof.explorer import frame
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.network.design import design_topic
from pixelproof.explorer.pages.network.drawing import drawing_topic
from pixelproof.explorer.pages.network.pretrained import PretrainedTopic
from pixelproof.explorer.pages.network.trained import trained_topic

# These networks are small, and idle threads that spin would take the browser's cores.
torch.set_num_threads(1)


def show(launch: Launch) -> None:
    frame.add_style(Path(__file__).with_name("network.css"))
    frame.topics(
        {
            "Draw a digit": drawing_topic,
            "Design": design_topic,
            "Your networks": partial(trained_topic, launch),
            "Pretrained": partial(PretrainedTopic, launch),
        },
        remember=True,
    )
