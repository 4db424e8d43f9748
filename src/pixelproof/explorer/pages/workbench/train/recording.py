"""Name classes, record examples with the webcam, and train on them."""

from functools import partial
from pathlib import Path

from nicegui import ui

from pixelproof.data import DecodeOptions, as_source
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.previews import preview_urls
from pixelproof.explorer.backend.recordings import FEWEST_RECORDINGS, Recording, Recordings
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages.workbench.camera import Camera
from pixelproof.explorer.pages.workbench.option_fields import OptionFields
from pixelproof.explorer.pages.workbench.parts import ask_text, button, div, icon_button, image
from pixelproof.explorer.runs import RUNS
from pixelproof.explorer.widgets import choice
from pixelproof.stats.wording import counted

_FRAMES = 10  # two seconds
_SIDE = 128


class RecordingTopic:
    _open: Recordings | None = None  # the explorer's one set, so that a reload keeps it

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._recordings = RecordingTopic._open = self._open or Recordings(Path.cwd())
        self._current: Recording | None = None
        intro = "Each recording is one group: move the object, or the camera, between recordings."
        with frame.section("Teach it with the webcam", intro) as card:
            self._notice = card.notice
            with card.controls:
                self._add_sets()
                self._settings = OptionFields()
                self._settings.add_preset()
                self._train = button("Train", self._start, "play_arrow", look="unelevated")
                self._settings.add_more(["models"])
            with frame.figures("minmax(0, 2fr) minmax(0, 3fr)"):
                with frame.stack():
                    self._camera = Camera(self._keep)
                    self._camera.switch.on_value_change(self._follow_camera)
                    self._bar = ui.linear_progress(show_value=False, color="negative")
                    self._bar.props("instant-feedback aria-label=Recording")
                with frame.stack():
                    with div("field-row"):
                        self._name = ui.input("Name a class").props("outlined dense")
                        self._name.on("keydown.enter", self._add_class)
                        button("Add", self._add_class)
                    self._rows = ui.element("div")
        self._draw()

    def _add_sets(self) -> None:
        def switch_set() -> None:
            self._recordings = RecordingTopic._open = Recordings(Path.cwd(), stored.get(menu.value))
            self._finish()

        if stored := {folder.name: folder for folder in Recordings.stored(Path.cwd())}:
            name = self._recordings.folder.name if self._recordings.folder else ""
            sets = {"": "A new set"} | {each: each for each in stored}
            menu = choice("Recordings", sets, name if name in sets else "")
            menu.on_value_change(switch_set)

    def _start(self) -> None:
        try:
            options = self._recordings.training_options() | self._settings.values()
            RUNS.train(self._launch, lambda: options, topic="Predict", camera="on")
        except InputError as error:
            self._notice.complain(str(error))

    def _rename(self, old: str, new: str) -> None:
        self._recordings.rename(old, new)
        self._draw()

    def _remove_class(self, name: str) -> None:
        self._recordings.remove_class(name)
        self._draw()

    def _delete(self, recording: Recording) -> None:
        recording.delete()
        self._draw()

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
        with div("class-row"):
            with ui.element("div"):
                frame.text("h3", name)
                ui.label(counted(len(made), "recording")).classes("quiet")
            with ui.element("div"):
                ask = partial(ask_text, "Rename", "New name", name, partial(self._rename, name))
                icon_button(f"Rename {name}", "edit", ask).enabled = not busy
                remove = icon_button(f"Remove {name}", "delete", partial(self._remove_class, name))
                remove.visible = not made and not busy
            record = button("Record", partial(self._record, name), "fiber_manual_record")
            record.enabled = not busy
            firsts = [as_source(recording.frames[0]) for recording in made]
            with div("takes"):
                for take, url in zip(
                    made, preview_urls(firsts, DecodeOptions(), _SIDE), strict=True
                ):
                    with div("take"):
                        image(url, take.folder.name)
                        delete = partial(self._delete, take)
                        icon_button(
                            f"Delete {take.folder.name}", "close", delete
                        ).enabled = not busy


def _remark(recordings: Recordings, busy: bool) -> str:
    if busy:
        return "Recording for two seconds. Turn the object, and bring it nearer."
    saved = f" The frames are in {recordings.folder}." if recordings.folder else ""
    if recordings.folder is None:
        return f"Name two classes or more, and record each at least {FEWEST_RECORDINGS} times."
    ready = "Ready to train. More recordings, in other places and lights, make a surer score."
    return (recordings.missing() or ready) + saved
