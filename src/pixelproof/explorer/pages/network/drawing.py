"""Draw a digit, and watch the network that ships with pixelproof read it."""

from collections.abc import Callable
from functools import cache, partial

from nicegui import ui

from pixelproof.data import DecodeOptions, decode
from pixelproof.data.storage.sources import MemorySource
from pixelproof.explorer import frame
from pixelproof.explorer.pages.network.inside import Inside, Seen, see
from pixelproof.explorer.widgets import Figure, Live, upload_button
from pixelproof.lessons import digits
from pixelproof.nets.storage import load_network
from pixelproof.pixels.arrays import Array

_digit_network = cache(partial(load_network, digits.WEIGHTS))


class _Pad(ui.element, component="pad.js"):
    pass


def drawing_topic() -> None:
    ink: Callable[[], Array] = partial(digits.draw, digits.EXAMPLE)

    def compute() -> Seen:
        return see(_digit_network(), digits.like_mnist(ink()), list("0123456789"))

    def use(new: Callable[[], Array]) -> None:
        nonlocal ink
        ink = new
        live.refresh()

    def use_upload(uploaded: Array, _name: str) -> None:
        pad.run_method("wipe")
        use(lambda: uploaded)

    intro = "Draw with the pointer, or with Shift and the arrow keys. It is scaled like MNIST."
    with frame.section("A small network reads your digit", intro) as card:
        with card.controls:
            with Figure("Draw here"):
                pad = _Pad()
            with ui.element("div").classes("pad-buttons"):
                clear = ui.button("Clear", icon="backspace").props("outline no-caps dense")
                upload_button(_read_ink, use_upload, "Upload")
        live = Live(compute, Inside(card).show, notice=card.notice)
    pad.props.update(example=digits.EXAMPLE, pen=digits.PEN)
    pad.on("ink", lambda event: use(partial(digits.draw, event.args["strokes"])), throttle=0.03)
    clear.on("click", js_handler=f"() => runMethod({pad.id}, 'clear', [])")


def _read_ink(content: bytes, name: str) -> Array:
    return digits.ink_of(
        decode(MemorySource(content, name), DecodeOptions(), at_least=digits.PHOTO_SIDE)
    )
