"""Draw a digit, and watch the network that ships with pixelproof read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from nicegui import app, ui

from pixelproof import pixels
from pixelproof.data import DecodeOptions, decode
from pixelproof.data.storage.sources import MemorySource
from pixelproof.explorer import frame
from pixelproof.explorer.address import from_tab
from pixelproof.explorer.pages.network.inside import Inside, Seen, see
from pixelproof.explorer.widgets import Figure, Live, Picture, upload_button
from pixelproof.lessons import digits
from pixelproof.nets.storage import load_network
from pixelproof.pixels.arrays import Array

_SHOWN_SIDE = 320
_digit_network = cache(partial(load_network, digits.WEIGHTS))


class _Pad(ui.element, component="pad.js"):
    pass


@dataclass(frozen=True)
class _Digit:
    """A drawing, or an upload with the ink that was found in it."""

    strokes: Sequence[digits.Stroke] = ()
    photo: Array | None = None
    ink: Array | None = None


def drawing_topic() -> None:
    digit = _Digit(digits.EXAMPLE)

    def compute() -> Seen:
        ink = digits.draw(digit.strokes) if digit.ink is None else digit.ink
        return see(_digit_network(), digits.like_mnist(ink), list("0123456789"))

    def use(new: _Digit) -> None:
        nonlocal digit
        digit = app.storage.tab["digit"] = new
        drawn.visible, uploaded.visible = new.photo is None, new.photo is not None
        if new.photo is not None:
            photo.show(new.photo)
        live.refresh()

    def restore(kept: _Digit | None) -> None:
        if kept:
            pad.props["kept"] = kept.strokes
            use(kept)

    intro = "Draw with the pointer, or with Shift and the arrow keys. It is scaled like MNIST."
    with frame.section("A small network reads your digit", intro) as card:
        with card.controls:
            with Figure("Draw here") as drawn:
                pad = _Pad()
            with frame.stack() as uploaded:
                photo = Picture("Your upload", smooth=True).style("--tallest: 11rem")
                ui.label(
                    "If the input on the right is not your digit alone, crop the picture to it."
                ).classes("quiet")
            uploaded.visible = False
            with ui.element("div").classes("pad-buttons"):
                clear = ui.button("Clear", icon="backspace").props("outline no-caps dense")
                upload_button(_read_upload, lambda new, _name: use(new), "Upload")
        live = Live(compute, Inside(card).show, notice=card.notice)
    pad.props.update(example=digits.EXAMPLE, pen=digits.PEN)
    pad.on("ink", lambda event: use(_Digit(event.args["strokes"])), throttle=0.03)
    clear.on("click", js_handler=f"() => runMethod({pad.id}, 'clear', [])")
    from_tab("digit", restore)


def _read_upload(content: bytes, name: str) -> _Digit:
    photo = decode(MemorySource(content, name), DecodeOptions(), at_least=digits.PHOTO_SIDE)
    return _Digit(photo=pixels.shrink(photo, _SHOWN_SIDE), ink=digits.ink_of(photo))
