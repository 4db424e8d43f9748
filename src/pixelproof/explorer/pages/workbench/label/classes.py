"""The list of classes, and the bar above the images of one."""

from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui

from pixelproof.explorer import frame
from pixelproof.explorer.backend.labelling import Screen
from pixelproof.explorer.pages.workbench.label.grid import class_colour
from pixelproof.explorer.pages.workbench.parts import ask_text, button, div, icon_button, on_click
from pixelproof.stats.wording import counted

CLASS_KEYS = "1234567890qwertyiopadfghjklzxcvbm"  # without N, S and U


class ClassList:
    def __init__(
        self,
        pick: Callable[[int], object],
        view: Callable[[str], object],
        rename: Callable[[str, str], object],
    ) -> None:
        self._pick, self._view, self._rename = pick, view, rename
        self._list = div("classes", "Classes")
        self._counts: list[ui.label] = []
        self.names: list[str] = []

    def show(self, counts: dict[str, int]) -> None:
        if list(counts) != self.names:
            self.names, self._counts = list(counts), []
            with self._list.clear():
                for number, name in enumerate(counts):
                    self._add_line(number, name)
        for label, count in zip(self._counts, counts.values(), strict=True):
            label.text = f"{count:,}"

    def _add_line(self, number: int, name: str) -> None:
        with div("class-line").style(f"--colour: {class_colour(name, self.names)}"):
            with on_click(ui.element("button"), partial(self._pick, number)):
                frame.text("kbd", CLASS_KEYS[number : number + 1].upper())
                frame.text("span", name)
                self._counts.append(frame.text("span", "").classes("quiet"))
            icon_button(f"See the images of {name}", "grid_view", partial(self._view, name))
            ask = partial(ask_text, "Rename", "New name", name, partial(self._rename, name))
            icon_button(f"Rename {name}", "edit", ask)


class ClassBar:
    """`remove` is given the class to merge into, or "" to delete."""

    def __init__(
        self,
        turn_to: Callable[[int], object],
        remove: Callable[[str], object],
        close: Callable[[], object],
    ) -> None:
        self._remove = remove
        self._others: list[str] = []
        with div("row-of-buttons viewing", "Viewing") as self._bar:
            self._title = frame.text("h3", "")
            self._pages = ui.pagination(1, 1, direction_links=True).props("max-pages=3")
            self._pages.on_value_change(lambda event: turn_to(event.value or 1))
            self._merge = ui.dropdown_button("Merge into", auto_close=True)
            self._merge.props("outline no-caps dense")
            self._delete = button("Delete the class", partial(remove, ""))
            self._delete.props["title"] = "Its images lose their label. Undo brings it back."
            icon_button("Close", "close", close)
        self._bar.visible = False

    def show(self, screen: Screen, classes: Sequence[str]) -> None:
        self._bar.visible = screen.viewing is not None
        self._title.text = f"{screen.viewing or 'Skipped'}: {counted(len(screen.rows), 'image')}"
        self._pages.max, self._pages.value = screen.pages, screen.page
        self._pages.visible = screen.pages > 1
        others = [name for name in classes if screen.viewing and name != screen.viewing]
        self._merge.visible, self._delete.visible = bool(others), bool(screen.viewing)
        if others != self._others:
            self._others = others
            with self._merge.clear():
                for name in others:
                    ui.item(name, on_click=partial(self._remove, name))
