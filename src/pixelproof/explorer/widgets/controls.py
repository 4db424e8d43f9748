"""Labelled controls, and a table of numbers."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from nicegui import ui

Options = list[Any] | dict[Any, str]


def slider(
    name: str, low: float, high: float, value: float, *, step: float = 1, unit: str = ""
) -> ui.slider:
    with ui.element("div").classes("control") as holder:
        holder.props["data-name"] = name
        with ui.element("div").classes("control-name"):
            ui.label(name)
            shown = ui.label(f"{value:g}{unit}").classes("control-value")
        control = ui.slider(min=low, max=high, step=step, value=value).props("dense")
    control.props["aria-label"] = name
    return control.on_value_change(lambda: shown.set_text(f"{control.value:g}{unit}"))


def choice(name: str, options: Options, value: Any = None) -> ui.select:
    """A menu; it starts on the first option unless told otherwise."""
    value = next(iter(options)) if value is None else value
    return ui.select(options, label=name, value=value).props("dense outlined options-dense")


def toggle(name: str, options: Options, value: Any = None) -> ui.toggle:
    """A few short options, side by side."""
    with ui.element("div").classes("control") as holder:
        holder.props["data-name"] = name
        ui.label(name).classes("control-name")
        control = ui.toggle(options, value=next(iter(options)) if value is None else value)
    return control.props("dense no-caps unelevated spread")


def switch(name: str, value: bool = False) -> ui.switch:
    return ui.switch(name, value=value).props("dense")


def colour_field(name: str, value: str) -> ui.color_input:
    """A colour to pick or type; read it with `pixels.parse_colour`."""
    return ui.color_input(name, value=value, preview=True).props("dense outlined")


def matrix_field(name: str, value: str, *, rows: int = 3) -> ui.textarea:
    """Rows of numbers to type; read them with `pixels.parse_matrix`."""
    field = ui.textarea(name, value=value).classes("matrix")
    return field.props(f"dense outlined rows={rows} spellcheck=false")


class Table(ui.html):
    """Rows of text, sent as one element so that they can follow the pointer."""

    def __init__(self, name: str, header: Sequence[str] = ()) -> None:
        super().__init__(sanitize=False)  # every cell is escaped below
        self.classes("numbers").props["data-name"] = name
        self._header = header

    def show(self, rows: Iterable[Sequence[object]], *, bold_row: int | None = None) -> None:
        body = "".join(_row(row, "td", bold=index == bold_row) for index, row in enumerate(rows))
        head = _row(self._header, "th") if self._header else ""
        self.content = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def _row(cells: Sequence[object], tag: str, *, bold: bool = False) -> str:
    inner = "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells)
    return f'<tr class="bold">{inner}</tr>' if bold else f"<tr>{inner}</tr>"
