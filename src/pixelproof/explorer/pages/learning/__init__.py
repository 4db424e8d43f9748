"""Learning: where the weights come from."""

from pathlib import Path

from pixelproof.explorer import frame
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.learning.backprop import backprop_topic
from pixelproof.explorer.pages.learning.gates import gates_topic
from pixelproof.explorer.pages.learning.softmax import softmax_topic
from pixelproof.explorer.pages.learning.training import TrainingTopic
from pixelproof.explorer.pages.learning.valley import valley_topic


def show(launch: Launch) -> None:
    frame.add_style(Path(__file__).with_name("learning.css"))
    frame.topics(
        {
            "Train": TrainingTopic,
            "Backpropagation": backprop_topic,
            "Valley": valley_topic,
            "Softmax": softmax_topic,
            "XOR": gates_topic,
        },
        remember=True,
    )
