"""The options of `train` as fields of a form. Their choices and help come from `options.py`."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, get_args

from nicegui import ui
from nicegui.elements.mixins.value_element import ValueElement

from pixelproof.errors import InputError
from pixelproof.explorer.widgets import choice, switch
from pixelproof.explorer.wording import CHOICES, option_title
from pixelproof.options import INFO, Options
from pixelproof.stats.wording import listed

_TYPES = {each.name: get_args(each.type) or (each.type,) for each in fields(Options)}


class OptionFields:
    """The fields that `add_preset` and `add_more` add."""

    def __init__(self) -> None:
        self.fields: dict[str, ValueElement[Any]] = {}

    def add_preset(self) -> None:
        presets = {name: CHOICES["preset"].get(name, name) for name in INFO["preset"].choices}
        self.fields["preset"] = choice("Speed or accuracy", presets, Options().preset)

    def add_more(self, more: Iterable[str], on_change: Callable[[], object] = lambda: None) -> None:
        """Fields for these options, folded away. The fold's title names those that are set."""

        def retitle() -> None:
            used = [title for title, field in added.items() if field.value]
            fold.text = f"More options: {listed(used)}" if used else "More options"

        added: dict[str, ValueElement[Any]] = {}
        with ui.expansion("More options").props("dense").classes("more") as fold:
            for name in more:
                field: ValueElement[Any]
                title = option_title(f"no_{name}" if getattr(Options, name) is True else name)
                if bool in _TYPES[name]:
                    field = switch(title)
                else:
                    field = ui.input(title).props("outlined dense spellcheck=false")
                    field.on("change", lambda: on_change(), [])
                ui.label(INFO[name].help).classes("quiet")
                self.fields[name] = added[title] = field.on_value_change(retitle)

    def values(self) -> dict[str, Any]:
        """Raises an InputError for one that `train` would refuse."""
        typed = {name: str(field.value or "").strip() for name, field in self.fields.items()}
        given = {name: _value(name, text) for name, text in typed.items() if text}
        Options.parse(**given)
        return given


def _value(name: str, text: str) -> object:
    kind = _TYPES[name][0]
    if kind is bool:
        return not getattr(Options, name)
    try:
        return kind(text) if kind in (int, float) else text
    except ValueError:
        wanted = "a whole number" if kind is int else "a number"
        raise InputError(f"“{option_title(name)}” is {text!r}. Give {wanted}.") from None
