"""Pick labelled images, see how they were read, and train on them."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs
from nicegui import ui

from pixelproof.data import Catalogue
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.previews import Example, examples_of
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.parts import (
    address,
    asked,
    button,
    complaint,
    div,
    show_examples,
)
from pixelproof.explorer.pages.workbench.picker import TABLES_AND_ZIPS, Picker
from pixelproof.explorer.pages.workbench.train.settings import Settings
from pixelproof.explorer.runs import RUNS
from pixelproof.explorer.widgets import Live, choice
from pixelproof.options import Options
from pixelproof.tasks import TASKS, read_for_task

_TASKS = {
    "classification": "Name each image's class",
    "multilabel": "Give each image its tags",
    "regression": "Estimate a number",
    "anomaly": "Spot what is not normal",
}
_GROUPS = {"": "Find them for me", "folder": "They share a subfolder"}
_MORE = (
    *("models", "groups", "good", "catch"),
    *("label_column", "path_column", "label_pattern", "class_level"),
)


@dataclass(frozen=True)
class _Preview:
    catalogue: Catalogue
    examples: list[Example]


class TrainingForm:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._data: Path | None = None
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
        self._use(Path(asked("data")) if asked("data") else None)

    def _add_controls(self) -> None:
        tasks = {"": "Decide from the labels"} | {name: _TASKS.get(name, name) for name in TASKS}
        self._task = choice("What the model should do", tasks)
        self._groups = choice("Related images", _GROUPS)
        ui.label(
            "Shots of one object or patient must stay on one side of the test, or the score "
            "flatters the model."
        ).classes("quiet")
        self._settings = Settings()
        self._train = button("Train", self._start, "play_arrow", look="unelevated")
        self._problem = complaint()
        ui.label("The first training downloads about 100 MB. Your images stay here.").classes(
            "quiet"
        )
        self._settings.add_more(_MORE, lambda: self._live.refresh())
        button("Try the demo's digits", self._use_demo, look="flat")

    def _use(self, data: Path | None) -> None:
        self._data, self._name.text, self._problem.text = data, str(data), ""
        self._picker.visible, self._train.enabled = data is None, False
        self._heading.visible = self._notice.visible = data is not None
        self._notice.say("Reading…")
        self._preview.clear()
        self._live.refresh()

    async def _use_demo(self) -> None:
        self._settings.fields["models"].value = "pixels,cnn"  # these need no download
        self._use(await asyncio.to_thread(_demo_digits))

    def _options(self) -> dict[str, Any]:
        menus = {"task": self._task.value or None, "groups": self._groups.value or None}
        return menus | self._settings.values()

    def _start(self) -> None:
        try:
            options = self._options() | {"data": self._data}
            RUNS.train(self._launch, lambda: options)
            self._problem.text = ""
        except InputError as error:
            self._problem.text = str(error)

    def _read(self, _task: str) -> _Preview | InputError | None:
        try:
            return _preview(self._data, Options.parse(**self._options())) if self._data else None
        except InputError as error:
            return error

    def _draw(self, preview: _Preview | InputError | None) -> None:
        self._train.enabled = isinstance(preview, _Preview)
        with self._preview.clear():
            if isinstance(preview, InputError):
                self._notice.complain(str(preview))
                if self._data and self._data.is_dir():
                    ui.link(
                        "No labels yet? Label this folder", address("/label", folder=self._data)
                    )
            elif preview:
                self._show(preview)

    def _show(self, preview: _Preview) -> None:
        catalogue = preview.catalogue
        self._notice.say(catalogue.description)
        for note in catalogue.notes:
            ui.label(note).classes("remark")
        show_examples(preview.examples)
        own = (*catalogue.label_columns, "path", "split", "labelled_by", "skipped")
        columns = {c: f"They share the column '{c}'" for c in catalogue.columns if c not in own}
        groups, kept = _GROUPS | columns, self._groups.value or catalogue.group_column
        self._groups.set_options(groups, value=kept if kept in groups else "")


def _preview(data: Path, options: Options) -> _Preview:
    _, catalogue = read_for_task(data, options)
    usable = (each for each in catalogue.entries if each.label is not None and not each.problem)
    labelled = ((each.label or "", each.source) for each in usable)
    return _Preview(catalogue, examples_of(labelled))


def _demo_digits() -> Path:
    from pixelproof.pipeline.demo import write_digits

    return write_digits(platformdirs.user_cache_path("pixelproof") / "demo")[0]
