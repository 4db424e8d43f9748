"""The Colour page: from a spectrum to three numbers, and what the numbers mean."""

from pixelproof.explorer import frame
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.colour import distance, edits, round_trip, solids, spaces, spectrum


def show(launch: Launch) -> None:
    frame.topics(
        {
            "Spectrum": spectrum.show,
            "Spaces": spaces.show,
            "Solids": solids.show,
            "Red and green": edits.show,
            "Distance": distance.show,
            "Round trip": round_trip.show,
        },
        remember=True,
    )
