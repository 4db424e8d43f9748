"""The options of `train` as fields of a form. Their choices and help come from `options.py`."""

from collections.abc import Callable, Sequence
from typing import Any

from nicegui import ui
from nicegui.elements.mixins.value_element import ValueElement

from pixelproof.errors import InputError
from pixelproof.explorer.widgets import choice
from pixelproof.options import INFO, Options

_PRESETS = {"fast": "Fastest", "balanced": "Balanced", "best": "Most accurate, and slow"}


class Settings:
    """A menu of presets, and whatever `add_more` adds."""

    def __init__(self) -> None:
        presets = {name: _PRESETS.get(name, name) for name in INFO["preset"].choices}
        menu = choice("Speed or accuracy", presets, Options().preset)
        self.fields: dict[str, ValueElement[Any]] = {"preset": menu}

    def add_more(self, more: Sequence[str], on_change: Callable[[], object] = lambda: None) -> None:
        """Fields for these options, folded away."""
        with ui.expansion("More options").props("dense").classes("more"):
            for name in more:
                field = ui.input(name.replace("_", " ").capitalize())
                field.props("outlined dense spellcheck=false").on("change", lambda: on_change(), [])
                ui.label(INFO[name].help).classes("quiet")
                self.fields[name] = field

    def values(self) -> dict[str, Any]:
        """Raises an InputError for one that `train` would refuse."""
        given = {name: field.value.strip() for name, field in self.fields.items() if field.value}
        if level := given.get("class_level"):
            if not level.isdecimal():
                raise InputError(f"The class level is {level!r}. Give a number, such as 1.")
            given["class_level"] = int(level)
        Options.parse(**given)
        return given
