"""Pick a folder of labelled images, and train on it."""

import asyncio
from pathlib import Path
from typing import Any

import platformdirs
from nicegui import ui

from pixelproof.data import natural_key
from pixelproof.data.names import some_of
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.pages.your_run.training import OFFLINE_MODELS, Trainer, models_menu
from pixelproof.explorer.widgets import Live, switch
from pixelproof.stats.wording import counted

_MOST_LISTED = 200


def folder_topic(data: str | None, trainer: Trainer) -> None:
    def options() -> dict[str, Any]:
        groups = "folder" if by_folder.value else None
        return {"data": _existing(path.value), "models": models.value, "groups": groups}

    def draw(result: tuple[Path, list[str]]) -> None:
        place, names = result
        with listing.clear():
            for name in names[:_MOST_LISTED]:
                button = ui.button(name, icon="folder", color=None).props("flat no-caps dense")
                button.on_click(lambda name=name: path.set_value(str(place / name)))
        card.notice.say(_remark(place, names))

    async def use_demo() -> None:
        path.value, models.value = str(await asyncio.to_thread(_demo_digits)), OFFLINE_MODELS

    intro = "Open the folder that holds one folder of images for each class."
    with frame.section("Train on your own images", intro) as card:
        with card.controls:
            models = models_menu()
            by_folder = switch("Folders inside a class are groups")
            train = ui.button("Train", icon="play_arrow", on_click=lambda: trainer.start(options))
            train.props("no-caps dense unelevated")
            demo = ui.button("No images? Use the demo's digits", on_click=use_demo)
            demo.props("no-caps dense flat")
        with ui.element("div").classes("field-row"):
            path = ui.input("Folder, table or zip", value=str(Path(data or ".").absolute()))
            path.props("outlined dense spellcheck=false")
            up = ui.button("Up", icon="arrow_upward").props("outline no-caps")
            up.on_click(lambda: path.set_value(str(Path(path.value or "").parent)))
        listing = ui.element("div").classes("folders")
        Live(_subfolders, draw, path, notice=card.notice)


def _demo_digits() -> Path:
    from pixelproof.pipeline.demo import write_digits

    return write_digits(platformdirs.user_cache_path("pixelproof") / "demo")[0]


def _existing(text: str) -> Path:
    try:
        return Path(text.strip().strip("\"'")).expanduser().resolve(strict=True)
    except (OSError, ValueError, RuntimeError):
        raise InputError(f"There is nothing at {text}. Check the spelling, or press Up.") from None


def _subfolders(text: str) -> tuple[Path, list[str]]:
    place = _existing(text)
    try:
        names = [each.name for each in place.iterdir() if each.is_dir()] if place.is_dir() else []
    except OSError as error:
        raise InputError(f"Cannot open {place}: {error.strerror}. Pick another folder.") from error
    shown = (name for name in names if name.isprintable() and not name.startswith("."))
    return place, sorted(shown, key=natural_key)


def _remark(place: Path, names: list[str]) -> str:
    if place.is_file():
        return f"{place.name} is a file. If it is a table or a zip of labelled images, press Train."
    if not names:
        return f"{place.name} holds no folders. Go up to the folder that holds your class folders."
    return (
        f"{place.name or place} holds {counted(len(names), 'folder')}: {some_of(names)}. If these "
        "are your classes, or train and test folders that hold them, press Train."
    )
