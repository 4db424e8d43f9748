"""Pick labelled images, see how they were read, and train on them."""

import asyncio
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs
from nicegui import ui

from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.label_table import SavedLabels, saved_labels
from pixelproof.explorer.backend.training_data import Preview, preview, run_folder
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.option_fields import OptionFields
from pixelproof.explorer.pages.workbench.parts import (
    address,
    asked,
    button,
    complaint,
    div,
    show_examples,
)
from pixelproof.explorer.pages.workbench.picker import TABLES_AND_ZIPS, Picker
from pixelproof.explorer.runs import RUNS
from pixelproof.explorer.widgets import Live, choice
from pixelproof.explorer.wording import CHOICES
from pixelproof.options import INFO, Options
from pixelproof.stats.wording import counted
from pixelproof.tasks import TASKS

_GROUPS = {"": "Find them for me", "folder": "They share a subfolder"}
_DEMO_MODELS = "pixels,cnn"  # these need no download
_FIRST = ("models", "groups", "good", "catch")
_MORE = (*_FIRST, *(name for name in INFO if name not in (*_FIRST, "task", "preset", "ray")))


@dataclass(frozen=True)
class _Reading:
    data: Path
    found: Preview | InputError
    saved: list[SavedLabels]  # made for this folder on the Label page


class TrainingForm:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._data: Path | None = None
        self._demo: Path | None = None
        intro = "Pick a folder with one subfolder for each class, a table of labels, or a zip."
        with frame.section("Train on your own images", intro) as card:
            self._notice = card.notice
            with card.controls:
                self._add_controls()
            with div("chosen-data", "Data") as self._heading:
                self._name = frame.text("strong", "")
                button("Pick other images", lambda: self._use(None), look="flat")
            self._heading.move(target_index=0)
            self._picker = Picker(self._use, TABLES_AND_ZIPS, launch.data)
            self._preview = div("stack", "Preview")
            self._live = Live(self._read, self._draw, self._task, notice=card.notice)
            self._live.follow(self._groups)
        self._use(Path(asked("data")) if asked("data") else None)

    def _add_controls(self) -> None:
        tasks = {"": "Decide from the labels"} | {n: CHOICES["task"].get(n, n) for n in TASKS}
        self._task = choice("What the model should do", tasks)
        self._groups = choice("Related images", _GROUPS)
        ui.label(
            "Shots of one object or patient must stay on one side of the test, or the score "
            "flatters the model."
        ).classes("quiet")
        self._settings = OptionFields()
        self._settings.add_preset()
        self._train = button("Train", self._start, "play_arrow", look="unelevated")
        self._problem = complaint()
        ui.label("The first training downloads about 100 MB. Your images stay here.").classes(
            "quiet"
        )
        self._settings.add_more(_MORE, lambda: self._live.refresh())
        button("Try the demo's digits", self._use_demo, look="flat")

    def _use(self, data: Path | None) -> None:
        if self._groups.value not in _GROUPS:  # a column of the last table
            self._groups.set_options(_GROUPS, value="")
        self._data, self._name.text, self._problem.text = data, str(data), ""
        self._picker.visible, self._train.enabled = data is None, False
        self._heading.visible = self._notice.visible = data is not None
        self._notice.say("Reading…")
        self._preview.clear()
        self._live.refresh()

    async def _use_demo(self) -> None:
        self._demo = await asyncio.to_thread(_demo_digits)
        self._use(self._demo)

    def _options(self) -> dict[str, Any]:
        models = _DEMO_MODELS if self._data == self._demo else None
        menus = {"task": self._task.value or None, "groups": self._groups.value or None}
        return {"models": models} | menus | self._settings.values()

    def _start(self) -> None:
        try:
            options = self._options() | {"data": self._data, "out": run_folder(self._data)}
            RUNS.train(self._launch, lambda: options)
            self._problem.text = ""
        except InputError as error:
            self._problem.text = str(error)

    def _read(self, _task: str) -> _Reading | None:
        if (data := self._data) is None:
            return None
        saved = [each for each in saved_labels(Path.cwd()) if each.folder == data and each.labelled]
        try:
            return _Reading(data, preview(data, Options.parse(**self._options())), saved)
        except InputError as error:
            return _Reading(data, error, saved)

    def _draw(self, reading: _Reading | None) -> None:
        if reading is None or reading.data != self._data:
            return
        self._train.enabled = isinstance(reading.found, Preview)
        with self._preview.clear():
            for each in reading.saved:
                offer = f"Use the {counted(each.labelled, 'label')} in {each.file.name}"
                button(offer, partial(self._use, each.file), look="unelevated").classes("back")
            if isinstance(reading.found, Preview):
                self._show(reading.found)
                return
            self._notice.complain(str(reading.found))
            if reading.data.is_dir() and not reading.saved:
                ui.link("No labels yet? Label this folder", address("/label", folder=reading.data))

    def _show(self, found: Preview) -> None:
        catalogue = found.catalogue
        self._notice.say(catalogue.description)
        for note in found.notes:
            frame.Message(note).classes("remark")
        show_examples(found.examples)
        own = (*catalogue.label_columns, "path", "split", "labelled_by", "skipped")
        columns = {c: f"They share the column '{c}'" for c in catalogue.columns if c not in own}
        groups, kept = _GROUPS | columns, self._groups.value or catalogue.group_column
        self._groups.set_options(groups, value=kept if kept in groups else "")


def _demo_digits() -> Path:
    from pixelproof.pipeline.demo import write_digits

    return write_digits(platformdirs.user_cache_path("pixelproof") / "demo")[0]
