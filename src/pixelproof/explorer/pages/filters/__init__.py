"""The Filters page: kernels, the steps that follow them, and changes of tone and size."""

from pixelproof.explorer import frame
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.filters import chain, edges, kernel, sampling, tone


def show(launch: Launch) -> None:
    frame.topics(
        {
            "Kernel": kernel.on_picture,
            "By hand": kernel.on_numbers,
            "ReLU and pooling": chain.show,
            "Edges and brightness": edges.show,
            "Tone": tone.show,
            "Sampling": sampling.show,
        },
        remember=True,
    )
