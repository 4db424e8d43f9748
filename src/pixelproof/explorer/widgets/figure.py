"""A caption and a button that saves the figure's canvas as a PNG."""

from nicegui import ui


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
