"""What a picture loses on its way through another space's bytes."""

import numpy as np

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.stats.wording import percent

_CAUSES = {
    "lab": "Most byte triples of Lab are off the screen, so its colours must share the rest.",
    "hsv": "Hue is stored in steps of 2°, which is coarse for vivid colours.",
    "xyz": "Highlights lose most, by clipping: white needs Z = 278.",
    "ycbcr": "That is rounding alone, and too small to see.",
}
_ROUNDING = 3  # the most that XYZ's bytes move a colour that is not clipped
_TITLES = {space: pixels.SPACES[space].title for space in _CAUSES}


def show() -> None:
    intro = "To OpenCV's 8-bit form of a space, and straight back."
    with frame.section("Bytes do not come back unchanged", intro) as card:
        with card.controls:
            picture = widgets.PictureChoice("coffee")
            space = widgets.toggle("By way of", _TITLES)
        with frame.figures(3, tallest=15):
            original, result = widgets.Picture("Original"), widgets.Picture("After the trip")
            errors = widgets.ValueMap("Error in bytes")
        with frame.figures("1fr 2fr"):
            losses = widgets.Table("Losses", ["Space", "Pixels changed", "Largest error"])
            counts = widgets.Chart("How large the errors are", x="error", y="pixels", height=12)

    def draw(changes: dict[str, pixels.Change]) -> None:
        change = changes[space.value]
        original.show(change.original)
        result.show(change.result)
        top = max(change.largest_error, 1)
        errors.show_values(change.byte_error, "magma", (0, top))
        histogram = pixels.histogram(change.byte_error, top + 1)
        counts.show([widgets.bars("", np.arange(top + 1), histogram)])
        losses.show(
            (
                [_TITLES[name], percent(each.share_changed), each.largest_error]
                for name, each in changes.items()
            ),
            bold_row=list(changes).index(space.value),
        )
        card.notice.say(_remark(space.value, change))

    widgets.Live(_travel, draw, picture, notice=card.notice).follow(space)


def _travel(picture: widgets.Source) -> dict[str, pixels.Change]:
    image = picture()
    return {
        space: pixels.measure_change(image, pixels.byte_round_trip(image, space))
        for space in _CAUSES
    }


def _remark(space: str, change: pixels.Change) -> str:
    if not change.largest_error:
        return f"Every pixel of this picture survives {_TITLES[space]}. Try a more colourful one."
    cause = _CAUSES[space]
    if space == "xyz" and change.largest_error <= _ROUNDING:
        cause = "That is rounding alone."
    return (
        f"Through {_TITLES[space]}, {percent(change.share_changed)} of the pixels come back "
        f"changed, by up to {change.largest_error} of 255. {cause} In floats, none change."
    )
