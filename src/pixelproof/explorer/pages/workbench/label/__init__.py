"""Label: pick a folder, and label the images that teach a model most."""

from functools import partial
from pathlib import Path

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.backend.label_table import LabelTable
from pixelproof.explorer.backend.labelling import Labelling
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.label.desk import Desk
from pixelproof.explorer.pages.workbench.labelling_list import LabellingList
from pixelproof.explorer.pages.workbench.parts import Work, add_style, address, asked, button, div
from pixelproof.explorer.pages.workbench.picker import Picker
from pixelproof.options import Options

_OPEN: dict[Path, Labelling] = {}


def show(launch: Launch) -> None:
    async def open_folder(folder: Path, *, again: bool = False) -> None:
        table, job = LabelTable(folder, Path.cwd()), _OPEN.get(folder)
        remedies.clear()
        # Picking a folder anew finds its new images. An open job can write a lost table again.
        if job is None or not (again or table.is_lost):
            options = Options.parse(weights=launch.weights)
            opening = partial(Labelling.open, folder, Path.cwd(), options)
            job = await work.run("Looking at the images", opening)
        if job:
            _OPEN[folder] = job
            with body.clear():
                ui.navigate.history.replace("label" + address("", folder=folder))
                Desk(job, folder)
        elif table.is_lost:
            with remedies:
                button("I have put it back", partial(open_folder, folder), look="unelevated")
                button("Start a new table", partial(start_anew, folder, table))

    async def start_anew(folder: Path, table: LabelTable) -> None:
        await work.run("Saving", table.restore)
        await open_folder(folder)

    add_style()
    frame.add_style(Path(__file__).with_name("label.css"))
    intro = "You label a few, and a model learns to label the rest. The images never move."
    with frame.stack() as body:
        with frame.section("Pick a folder of images", intro) as card:
            card.notice.delete()
            work, remedies = Work(), div("row-of-buttons")
            Picker(open_folder, start=asked("folder") or launch.data)
        LabellingList()
    if folder := asked("folder"):
        with ui.context.client.content:
            ui.timer(0, partial(open_folder, Path(folder).resolve(), again=True), once=True)
