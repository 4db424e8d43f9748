"""The way into the six pages."""

from nicegui import ui

from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages import PAGES


def show(launch: Launch) -> None:
    for page in PAGES:
        ui.link(page.question, page.path)
