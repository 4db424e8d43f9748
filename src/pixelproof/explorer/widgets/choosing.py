"""Picking a built-in picture, or bringing one."""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

from nicegui import app, events, ui
from nicegui.elements.mixins.value_element import ValueElement

from pixelproof import pixels
from pixelproof.data.storage.sources import MemorySource
from pixelproof.errors import InputError
from pixelproof.explorer.address import QueryParameter, from_tab
from pixelproof.explorer.frame import Problem
from pixelproof.explorer.guard import MAX_UPLOAD_BYTES
from pixelproof.lessons.pictures import read_with_note
from pixelproof.pixels.arrays import Array

Source = Callable[[], Array]  # gives (H, W, 3) bytes; loading waits until it is off the event loop
Upload = tuple[Array, str]  # the picture, and a note if its values are not the file's
Received = TypeVar("Received")
LIVE_SIDE = 320  # pictures are shrunk to this, so that every view can follow a slider
_KEPT_SIDE = 640


def upload_button(
    receive: Callable[[bytes, str], Received],
    show: Callable[[Received, str], object],
    label: str = "Use your own picture",
) -> None:
    """A button to click or drop a file on.

    `receive(content, name)` runs in a thread, and `show(its result, name)` on the page.
    An `InputError` from either becomes a message under the button.
    """

    async def arrive(event: events.UploadEventArguments) -> None:
        upload.reset()
        try:
            name = event.file.name
            show(await asyncio.to_thread(receive, await event.file.read(), name), name)
            problem.text = ""
        except InputError as error:
            problem.text = f"{error} Try a JPEG, PNG or TIFF picture."

    def refuse() -> None:
        problem.text = f"That file is over {MAX_UPLOAD_BYTES / 1e6:g} MB. Save a smaller copy."

    with ui.element("div").classes("upload"):
        upload = ui.upload(
            auto_upload=True, max_file_size=MAX_UPLOAD_BYTES, on_upload=arrive, on_rejected=refuse
        )
        button = ui.button(label, icon="upload").props("outline no-caps dense")
        button.on("click", js_handler=f"() => runMethod({upload.id}, 'pickFiles', [])")
        button.on("dragover.prevent", js_handler="() => {}")
        add = f"(event) => runMethod({upload.id}, 'addFiles', [event.dataTransfer.files])"
        button.on("drop.prevent", js_handler=add)
        problem = Problem()


class PictureChoice(ValueElement[Source]):
    """A menu and an upload button.

    An upload goes to every choice on every page, in this browser tab only.
    """

    def __init__(self, example: str, *, longest: int = LIVE_SIDE) -> None:
        super().__init__(value=partial(_example, example, longest))
        self._longest = longest
        self._uploads: dict[str, Upload] = {}
        self._entry = QueryParameter("picture")  # empty for the latest upload, or else the default
        asked = self._entry.text if self._entry.text in pixels.EXAMPLES else example
        with self.classes("stack"):
            self._menu = ui.select(list(pixels.EXAMPLES), label="Picture", value=asked)
            self._menu.props("dense outlined options-dense").on_value_change(self._pick)
            upload_button(_read, self._add)
            self._note = ui.label().classes("quiet picture-note").props("role=note")
        self._choose()
        from_tab("uploads", lambda _: self._recall())

    def _recall(self) -> None:
        """Offer this tab's uploads, and show the picture that the address asks for."""
        self._uploads = _uploads_of_tab()
        if self._uploads:
            names = {self._key(name): name for name in (*pixels.EXAMPLES, *self._uploads)}
            asked = names.get(self._entry.text, names[""])
            self._menu.set_options(list(names.values()), value=asked)
            self._choose()  # the menu does not change when a new file has an old one's name

    def _key(self, name: str) -> str:
        """An upload goes by its age, so that a file's name stays out of the browser's history."""
        if name not in self._uploads:
            return name
        age = list(reversed(self._uploads)).index(name)
        return f"yours-{age}" if age else ""

    def _value_to_model_value(self, value: object) -> None:
        """The browser needs only the menu's state."""

    def _add(self, upload: Upload, name: str) -> None:
        name, uploads = f"yours: {name}", _uploads_of_tab()
        uploads.pop(name, None)  # so that it becomes the latest
        uploads[name] = upload
        for element in list(self.client.elements.values()):
            if isinstance(element, PictureChoice):
                element._entry.reset()
                element._recall()

    def _pick(self) -> None:
        self._entry.write(self._key(self._menu.value))
        self._choose()

    def _choose(self) -> None:
        name = self._menu.value
        if name in self._uploads:
            image, self._note.text = self._uploads[name]
            self.value = cache(partial(pixels.shrink, image, self._longest))
        else:
            self._note.text = ""
            self.value = partial(_example, name, self._longest)


def _uploads_of_tab() -> dict[str, Upload]:
    """Kept in memory only."""
    app.storage.tab.setdefault("uploads", {})
    uploads: dict[str, Upload] = app.storage.tab["uploads"]  # NiceGUI's own copy of that dict
    return uploads


def _read(content: bytes, name: str) -> Upload:
    image, note = read_with_note(MemorySource(content, name), _KEPT_SIDE)
    return pixels.shrink(image, _KEPT_SIDE), note


@cache
def _example(name: str, longest: int) -> Array:
    picture = pixels.shrink(pixels.example(name), longest)
    picture.flags.writeable = False  # every tab shares it
    return picture
