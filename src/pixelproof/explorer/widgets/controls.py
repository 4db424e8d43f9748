"""Labelled controls. In a lesson, each keeps its value in the page's address."""

from collections.abc import Callable, Mapping
from typing import Any

from nicegui import ui

from pixelproof.explorer.address import remember

Options = list[Any] | dict[Any, str]
_TYPED = "dense outlined spellcheck=false maxlength=2000"  # an address can hold only so much


def slider(
    name: str, low: float, high: float, value: float, *, step: float = 1, unit: str = ""
) -> ui.slider:
    def read(text: str) -> float:
        steps = round((min(max(float(text), low), high) - low) / step)
        return round(low + steps * step, 9)

    with ui.element("div").classes("control") as holder:
        holder.props["data-name"] = name
        with ui.element("div").classes("control-name"):
            ui.label(name)
            shown = ui.label().classes("control-value")
        control = ui.slider(min=low, max=high, step=step, value=value).props("dense")
    remember(control, name, read).props["aria-label"] = name
    shown.text = f"{control.value:g}{unit}"
    return control.on_value_change(lambda: shown.set_text(f"{control.value:g}{unit}"))


def choice(name: str, options: Options, value: Any = None) -> ui.select:
    """A menu; it starts on the first option unless told otherwise."""
    value = next(iter(options)) if value is None else value
    menu = ui.select(options, label=name, value=value).props("dense outlined options-dense")
    return remember(menu, name, _option_named(options))


def toggle(name: str, options: Options, value: Any = None) -> ui.toggle:
    """A few short options, side by side."""
    with ui.element("div").classes("control").props("role=group") as holder:
        holder.props["data-name"] = holder.props["aria-label"] = name
        ui.label(name).classes("control-name")
        control = ui.toggle(options, value=next(iter(options)) if value is None else value)
    return remember(control.props("dense no-caps unelevated spread"), name, _option_named(options))


def _option_named(options: Options) -> Callable[[str], Any]:
    return {str(option): option for option in options}.__getitem__


def switch(name: str, value: bool = False) -> ui.switch:
    control = ui.switch(name, value=value).props("dense")
    return remember(control, name, _option_named([False, True]))


def colour_field(name: str, value: str) -> ui.color_input:
    """A colour to pick or type; read it with `pixels.parse_colour`."""
    field = ui.color_input(name, value=value, preview=True).props("dense outlined")
    field.button.props["aria-label"] = f"Pick the colour: {name}"
    return remember(field, name)


def text_field(name: str, value: str) -> ui.input:
    return remember(ui.input(name, value=value).props(_TYPED), name)


def matrix_field(name: str, value: str, *, rows: int = 3) -> ui.textarea:
    """Lines to type, such as the rows of numbers that `pixels.parse_matrix` reads."""
    field = ui.textarea(name, value=value).classes("matrix")
    return remember(field.props(f"{_TYPED} rows={rows}"), name)


class Presets(ui.select):
    """A menu of starting points. Once one is edited it says so, and can be picked again."""

    def __init__(self, name: str, options: dict[str, str], pick: Callable[[str], object]) -> None:
        super().__init__(options, label=name)
        self.props("dense outlined options-dense stack-label")
        self._titles = options
        self._shown: str | None = None
        self.on_value_change(lambda: self.value != self._shown and pick(self.value))

    def show(self, preset: str | None) -> None:
        """Name the preset that is in use, or None if it has been edited."""
        self._shown = preset  # first, so that the change is not taken for the user's pick
        self.value = preset
        self.props["display-value"] = self._titles[preset] if preset else "Edited"


def preset_field(
    menu: str, titles: dict[str, str], name: str, texts: Mapping[str, str], *, rows: int = 3
) -> ui.textarea:
    """A menu of `titles`, and a field that it fills with the text under the same key."""

    def follow() -> None:
        typed = _words(field.value or "")
        presets.show(next((key for key, text in texts.items() if _words(text) == typed), None))

    presets = Presets(menu, titles, lambda key: field.set_value(texts[key]))
    field: ui.textarea = matrix_field(name, next(iter(texts.values())), rows=rows)
    follow()
    return field.on_value_change(follow)


def _words(text: str) -> list[list[str]]:
    return [line.split() for line in text.strip().splitlines()]
