"""Picking a built-in picture, or bringing one."""

import asyncio
from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

from nicegui import app, events, ui
from nicegui.elements.mixins.value_element import ValueElement

from pixelproof import data, pixels
from pixelproof.errors import InputError
from pixelproof.explorer.guard import MAX_UPLOAD_BYTES
from pixelproof.explorer.widgets.controls import choice
from pixelproof.pixels.arrays import Array

Source = Callable[[], Array]  # gives (H, W, 3) bytes; loading waits until it is off the event loop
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
        problem = ui.label().classes("upload-problem").props("role=alert")


class PictureChoice(ValueElement[Source]):
    """A menu and an upload button.

    An upload goes to every choice on every page, in this browser tab only.
    """

    def __init__(self, example: str, *, longest: int = LIVE_SIDE) -> None:
        super().__init__(value=partial(_example, example, longest))
        self._longest = longest
        self._uploads: dict[str, Array] = {}
        with self.classes("stack"):
            self._menu = choice("Picture", list(pixels.EXAMPLES), example)
            upload_button(_read, self._add)
        self._menu.on_value_change(self._choose)
        if self.client.has_socket_connection:
            self._recall()
        else:  # a page learns which tab it is in only once it has connected
            ui.timer(0, self._recall, once=True)

    def _recall(self) -> None:
        self._uploads = _uploads_of_tab()
        if self._uploads:
            self._offer(list(self._uploads)[-1])

    def _value_to_model_value(self, value: object) -> None:
        """The browser needs only the menu's state."""

    def _add(self, image: Array, name: str) -> None:
        name, uploads = f"yours: {name}", _uploads_of_tab()
        uploads.pop(name, None)  # so that it becomes the latest
        uploads[name] = image
        for element in list(self.client.elements.values()):
            if isinstance(element, PictureChoice):
                element._recall()

    def _offer(self, name: str) -> None:
        self._menu.set_options([*pixels.EXAMPLES, *self._uploads], value=name)
        self._choose()  # the menu stays put when a changed file comes under the same name

    def _choose(self) -> None:
        name = self._menu.value
        if name in self._uploads:
            self.value = cache(partial(pixels.shrink, self._uploads[name], self._longest))
        else:
            self.value = partial(_example, name, self._longest)


def _uploads_of_tab() -> dict[str, Array]:
    """Kept in memory only."""
    app.storage.tab.setdefault("uploads", {})
    uploads: dict[str, Array] = app.storage.tab["uploads"]  # NiceGUI's own copy of that dict
    return uploads


def _read(content: bytes, name: str) -> Array:
    try:
        image = data.decode(data.as_source(content), data.DecodeOptions(), at_least=_KEPT_SIDE)
    except InputError:
        image = _read_slowly(content, name)
    return pixels.shrink(image, _KEPT_SIDE)


def _read_slowly(content: bytes, name: str) -> Array:
    """At full size, stretching a deep image over its own range."""
    try:
        return data.read_image(content)
    except data.UnreadableImage as error:
        raise data.UnreadableImage(error.reason, name) from error


@cache
def _example(name: str, longest: int) -> Array:
    picture = pixels.shrink(pixels.example(name), longest)
    picture.flags.writeable = False  # every tab shares it
    return picture
