"""Label: pick a folder, and label the images that teach a model most."""

from functools import partial
from pathlib import Path

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.backend.labelling import Labelling
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.label.desk import Desk
from pixelproof.explorer.pages.workbench.parts import Work, add_style, address, asked, div
from pixelproof.explorer.pages.workbench.picker import Picker
from pixelproof.options import Options

_OPEN: dict[Path, Labelling] = {}


def show(launch: Launch) -> None:
    async def open_folder(folder: Path, *, again: bool = False) -> None:
        options = Options.parse(weights=launch.weights)
        job = _OPEN.get(folder) if again else None
        opening = partial(Labelling.open, folder, Path.cwd(), options)
        if job := job or await work.run("Looking at the images", opening):
            _OPEN[folder] = job
            with body.clear():
                ui.navigate.history.replace("label" + address("", folder=folder))
                Desk(job, folder)

    add_style()
    frame.add_style(Path(__file__).with_name("label.css"))
    intro = "You label a few, and a model learns to label the rest. The images never move."
    with div("") as body, frame.section("Pick a folder of images", intro) as card:
        card.notice.delete()
        work = Work()
        Picker(open_folder, start=asked("folder") or launch.data)
    if folder := asked("folder"):
        with ui.context.client.content:
            ui.timer(0, partial(open_folder, Path(folder).resolve(), again=True), once=True)
