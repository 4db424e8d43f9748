"""Finding a run's images after they have moved."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from nicegui import ui

from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.review import Review
from pixelproof.explorer.pages.workbench.parts import Work, button, div
from pixelproof.explorer.pages.workbench.picker import TABLES_AND_ZIPS, pick_in_dialog
from pixelproof.explorer.runs import RUNS, KnownRun
from pixelproof.explorer.widgets import Live


def offer_to_find_images(review: Review, known: KnownRun) -> ui.element:
    """A strip that shows only if the run's images are not where it looks for them."""

    def are_lost() -> bool:
        try:
            return not review.sources
        except InputError:
            return review.run.record.data.location is not None  # else they were never files

    async def use(place: Path) -> None:
        if await work.run("Looking for the images", lambda: Review(review.run, str(place)).sources):
            RUNS.open(replace(known, data=str(place)))
            ui.navigate.reload()

    with div("remark row-of-buttons moved", "Moved") as strip:
        location = known.data or review.run.record.data.location
        ui.label(f"This run's images were not found at {location}.")
        title = "Where are the images now?"
        button("Point to them", partial(pick_in_dialog, title, use, TABLES_AND_ZIPS), "folder_open")
        work = Work()
        Live(are_lost, strip.set_visibility, notice=frame.Notice().classes("hidden"))
    strip.visible = False
    return strip
