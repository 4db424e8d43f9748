"""The webcam, with its switch."""

from base64 import b64decode
from collections.abc import Callable

from nicegui import events, ui

from pixelproof.explorer.widgets import switch


class _Video(ui.element, component="camera.js"):
    pass


class Camera:
    """Calls `on_frame` with a JPEG file's bytes, while it is switched on and told to `send`."""

    def __init__(self, on_frame: Callable[[bytes], object]) -> None:
        self.switch = switch("Use the webcam").on_value_change(self._follow_switch)
        self._problem = ui.label().classes("complaint").props("role=alert")
        self.video = _Video()
        self.video.props.update(running=False, sending=False)
        self.video.on("frame", lambda event: on_frame(b64decode(event.args)))
        self.video.on("off", self._went_off)

    def send(self, wanted: bool) -> None:
        self.video.props["sending"] = wanted

    def _follow_switch(self) -> None:
        self.video.props["running"] = bool(self.switch.value)
        self._problem.text = ""

    def _went_off(self, event: events.GenericEventArguments) -> None:
        self.switch.value = False
        if event.args:
            self._problem.text = (
                f"The webcam is off ({event.args}). Allow it in the browser's address bar, close "
                "other programs that use it, and switch it on again."
            )
