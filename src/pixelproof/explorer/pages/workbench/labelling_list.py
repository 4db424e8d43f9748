"""The folders whose labelling has begun."""

from pathlib import Path

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.backend.label_table import SavedLabels, saved_labels
from pixelproof.explorer.pages.workbench.parts import address, div
from pixelproof.explorer.widgets import Live

_NEWEST = 6


class LabellingList:
    """Hidden while there are none."""

    def __init__(self) -> None:
        with div("") as self._holder, frame.section("Your labelling") as card:
            self._table = div("runs", "Labelling")
            Live(lambda: saved_labels(Path.cwd())[:_NEWEST], self._draw, notice=card.notice)
        self._holder.visible = card.notice.visible = False

    def _draw(self, found: list[SavedLabels]) -> None:
        self._holder.visible = bool(found)
        with self._table, ui.element("table"):
            with ui.element("tr"):
                for title in ("Folder", "Labelled", "Table"):
                    frame.text("th", title)
            for each in found:
                with ui.element("tr"):
                    with ui.element("td"):
                        link = ui.link(each.folder.name, address("/label", folder=each.folder))
                        link.props["title"] = str(each.folder)
                    frame.text("td", f"{each.labelled:,} of {each.images:,}")
                    frame.text("td", str(each.file))
