"""The Light page: a pixel is light times paint times slope."""

from pixelproof.explorer import frame
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.light import checker, sphere, trade


def show(launch: Launch) -> None:
    frame.topics(
        {"Sphere": sphere.show, "Light or paint": trade.show, "Shadow": checker.show}, remember=True
    )
