"""Browsing this computer for a folder, a table or a zip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from pixelproof.data import as_source, natural_key
from pixelproof.data.storage.archives import ARCHIVE_SUFFIXES
from pixelproof.data.storage.formats import IMAGE_SUFFIXES, TABLE_SUFFIXES, VIDEO_SUFFIXES
from pixelproof.data.storage.listing import is_litter
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.previews import decoding_for, preview_urls
from pixelproof.explorer.pages.workbench.parts import button, div, image, on_click
from pixelproof.explorer.widgets import Live
from pixelproof.stats.wording import counted, listed

ZIPS = ARCHIVE_SUFFIXES
TABLES_AND_ZIPS = (*TABLE_SUFFIXES, *ZIPS)
_MOST_LISTED, _PICTURES, _SIDE = 200, 8, 160


@dataclass(frozen=True)
class _Contents:
    place: Path
    folders: list[str]
    files: list[str]
    images: int
    pictures: list[str]  # of the first few


class Picker(ui.element):
    """Calls `on_pick` with a folder, or with a file that ends in one of `suffixes`."""

    def __init__(
        self, on_pick: Callable[[Path], Any], suffixes: Sequence[str] = (), start: str | None = None
    ) -> None:
        super().__init__("div")
        self._on_pick, self._suffixes = on_pick, tuple(suffixes)
        with self.classes("stack picker"):
            with div("field-row"):
                self._path = ui.input("Location", value=str(Path(start or ".").absolute()))
                self._path.props("outlined dense spellcheck=false").on("keydown.enter", self._pick)
                button("Up", self._go_up, "arrow_upward", repeats=True)
                self._use = button("Use this folder", self._pick, "check", look="unelevated")
            self._notice = frame.Notice()
            self._listing = div("folders")
            Live(self._list, self._draw, self._path, notice=self._notice)

    def _go_up(self) -> None:
        self._path.value = str(Path(self._path.value or "").parent)

    def _pick(self) -> Any:
        try:
            return self._on_pick(self._existing(self._path.value))
        except InputError as error:
            return self._notice.complain(str(error))

    def _existing(self, text: str | None) -> Path:
        try:
            place = Path((text or "").strip().strip("\"'")).expanduser().resolve(strict=True)
        except (OSError, ValueError, RuntimeError):
            raise InputError(f"There is nothing at {text}. Check it, or press Up.") from None
        if not place.is_dir() and not place.name.lower().endswith(self._suffixes):
            raise InputError(f"{place.name} cannot be used here. Press Up to reach its folder.")
        return place

    def _list(self, text: str | None) -> _Contents:
        place = self._existing(text)
        try:
            found = {each.name: each.is_dir() for each in place.iterdir()} if place.is_dir() else {}
        except OSError as error:
            raise InputError(f"Cannot open {place}: {error.strerror}. Pick another.") from error
        names = sorted((n for n in found if n.isprintable() and not is_litter(n)), key=natural_key)
        files = [name for name in names if not found[name]]
        images = [n for n in files if n.lower().endswith((*IMAGE_SUFFIXES, *VIDEO_SUFFIXES))]
        sources = [
            as_source(place / name) for name in images[:_PICTURES] if (place / name).is_file()
        ]
        return _Contents(
            place,
            folders=[name for name in names if found[name]],
            files=[name for name in files if name.lower().endswith(self._suffixes)],
            images=len(images),
            pictures=preview_urls(sources, decoding_for(sources), _SIDE),
        )

    def _draw(self, contents: _Contents) -> None:
        place = contents.place
        with self._listing.clear():
            for name in contents.folders[:_MOST_LISTED]:
                _item(name, "folder", partial(self._path.set_value, str(place / name)))
            for name in contents.files[:_MOST_LISTED]:
                icon = "folder_zip" if name.lower().endswith(ZIPS) else "table_chart"
                _item(name, icon, partial(self._on_pick, place / name))
            with div("glimpse"):
                for picture in contents.pictures:
                    image(picture, "")
        self._use.text = "Use this folder" if place.is_dir() else "Use this file"
        self._notice.say(_remark(contents))


def pick_in_dialog(title: str, on_pick: Callable[[Path], Any], suffixes: Sequence[str]) -> None:
    def pick(place: Path) -> Any:
        dialog.close()
        return on_pick(place)

    with ui.context.client.content:
        dialog = ui.dialog(value=True)
    with dialog, ui.card().classes("dialog wide"):
        frame.text("h2", title)
        Picker(pick, suffixes)
        button("Cancel", dialog.close, look="flat")


def _item(name: str, icon: str, act: Callable[[], Any]) -> None:
    item = on_click(ui.button(name, icon=icon, color=None), act)
    item.props("flat no-caps dense").props["title"] = name


def _remark(contents: _Contents) -> str:
    name = contents.place.name or contents.place
    if contents.place.is_file():
        return f"{name} is a file."
    zips = sum(each.lower().endswith(ZIPS) for each in contents.files)
    counts = {"folder": len(contents.folders), "image": contents.images}
    counts |= {"table": len(contents.files) - zips, "zip": zips}
    held = [counted(count, noun) for noun, count in counts.items() if count]
    return f"{name} holds {listed(held) if held else 'no folders and no images'}."
