"""Name classes, record examples with the webcam, and train on them."""

from functools import partial
from typing import Any

from nicegui import ui

from pixelproof import pixels
from pixelproof.data import read_image
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.recordings import FEWEST_RECORDINGS, Recording, Recordings
from pixelproof.explorer.pages.your_run.camera import Camera
from pixelproof.explorer.pages.your_run.training import Trainer, models_menu
from pixelproof.explorer.widgets import png_url
from pixelproof.stats.wording import counted

_FRAMES = 10  # two seconds


class RecordingTopic:
    def __init__(self, recordings: Recordings, trainer: Trainer) -> None:
        self._recordings = recordings
        self._current: Recording | None = None
        intro = "Each recording is one group: move the object, or the camera, between recordings."
        with frame.section("Teach it with the webcam", intro) as card:
            self._notice = card.notice
            with card.controls:
                self._models = models_menu()
                self._train = ui.button("Train", icon="play_arrow").props(
                    "no-caps dense unelevated"
                )
                self._train.on_click(lambda: trainer.start(self._options, recordings))
            with frame.figures("minmax(0, 2fr) minmax(0, 3fr)"):
                with frame.stack():
                    self._camera = Camera(self._keep)
                    self._camera.switch.on_value_change(self._follow_camera)
                    self._bar = ui.linear_progress(show_value=False, color="negative")
                with frame.stack():
                    with ui.element("div").classes("field-row"):
                        self._name = ui.input("Name a class").props("outlined dense")
                        self._name.on("keydown.enter", self._add_class)
                        ui.button("Add", on_click=self._add_class).props("outline no-caps")
                    self._rows = ui.element("div")
        self._draw()

    def _options(self) -> dict[str, Any]:
        return self._recordings.training_options() | {"models": self._models.value}

    def _add_class(self) -> None:
        try:
            self._recordings.add_class(self._name.value or "")
        except InputError as error:
            self._notice.complain(str(error))
            return
        self._name.value = ""
        self._draw()

    def _record(self, name: str) -> None:
        try:
            self._current = self._recordings.start(name)
        except InputError as error:
            self._notice.complain(str(error))
            return
        self._camera.switch.value = True
        self._draw()

    def _keep(self, content: bytes) -> None:
        if self._current is None:
            return
        try:
            self._current.add(content)
        except (InputError, OSError) as error:
            self._finish()
            self._notice.complain(f"The frame was not saved: {error} Check the free disk space.")
            return
        self._bar.value = len(self._current.frames) / _FRAMES
        if self._bar.value >= 1:
            self._finish()

    def _follow_camera(self) -> None:
        if not self._camera.switch.value:
            self._finish()

    def _finish(self) -> None:
        self._current, self._bar.value = None, 0
        self._draw()

    def _draw(self) -> None:
        busy, missing = self._current is not None, self._recordings.missing()
        self._camera.send(busy)
        self._camera.video.classes(replace="recording" if busy else "")
        self._train.enabled = not busy and missing is None
        with self._rows.clear():
            for name, made in self._recordings.classes.items():
                self._add_row(name, made, busy)
        self._notice.say(_remark(self._recordings, busy))

    def _add_row(self, name: str, made: list[Recording], busy: bool) -> None:
        with ui.element("div").classes("class-row"):
            with ui.element("div"):
                frame.text("h3", name)
                ui.label(counted(len(made), "recording")).classes("quiet")
            record = ui.button("Record", icon="fiber_manual_record", color="negative")
            record.props("outline no-caps dense").on_click(partial(self._record, name))
            record.enabled = not busy
            with ui.element("div").classes("takes"):
                for recording in made:
                    first = pixels.shrink(read_image(recording.frames[0]), 96)
                    ui.element("img").props.update(src=png_url(first), alt=recording.folder.name)


def _remark(recordings: Recordings, busy: bool) -> str:
    if busy:
        return "Recording for two seconds. Turn the object, and bring it nearer."
    saved = f" The frames are in {recordings.folder}." if recordings.folder else ""
    if recordings.folder is None:
        return f"Name two classes or more, and record each at least {FEWEST_RECORDINGS} times."
    ready = "Ready to train. More recordings, in other places and lights, make a surer score."
    return (recordings.missing() or ready) + saved
