"""A caption, a legend, and a button that saves them with the figure's canvas as a PNG."""

from collections.abc import Iterable

from nicegui import ui


class Legend(ui.element):
    """Colours and what they mean."""

    def __init__(self) -> None:
        super().__init__("div")
        self.classes("legend")

    def show(self, entries: Iterable[tuple[str, str]]) -> None:
        """`entries` are (text, CSS colour) pairs."""
        with self.clear():
            for text, colour in entries:
                ui.label(text).style(f"--colour: {colour}")


class Figure(ui.element):
    """Put anything that draws on a canvas inside. `name` stays put while the caption changes."""

    def __init__(self, name: str) -> None:
        super().__init__("figure")
        self.props["data-name"] = name
        with self, ui.element("figcaption") as self.heading:
            self.caption = ui.label(name)
            save = ui.button(icon="download", color=None).props("flat dense round size=sm")
            save.props["aria-label"] = save.props["title"] = "Save as PNG"
            save.on("click", js_handler="(event) => saveFigure(event.target.closest('figure'))")

    def add_legend(self, entries: Iterable[tuple[str, str]] = ()) -> Legend:
        """Under the figure. It is saved with it, even if it is hidden on the page."""
        with self:
            legend = Legend()
        legend.show(entries)
        return legend
