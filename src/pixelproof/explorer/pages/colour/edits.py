"""Two ways to trade colours, and what each does to lightness."""

from pixelproof import pixels
from pixelproof.explorer import frame, widgets

# The axis to invert in Lab, and the channels whose swap comes nearest to it.
_TRADES = {"Red, green": ("a", "rg"), "Yellow, blue": ("b", "rb")}


def show() -> None:
    intro = "Both edits trade the colours. Only one leaves lightness alone."
    with frame.section("Invert an axis, or swap two channels?", intro) as card:
        with card.controls:
            picture = widgets.PictureChoice("coffee")
            trade = widgets.toggle("Trade", list(_TRADES))
        with frame.figures(3, tallest=15):
            original = widgets.Picture("Original")
            results = [widgets.Picture("Inverted"), widgets.Picture("Swapped")]
            shifts = widgets.Table("Shifts", ["Change of L*", "Mean", "Most"])
            maps = [widgets.ValueMap(f"Change of L*, {way}") for way in ("inverted", "swapped")]

    def draw(changes: dict[str, pixels.Change]) -> None:
        (inverting, inverted), (swapping, swapped) = changes.items()
        original.show(inverted.original)
        top = max(1, round(float(swapped.lightness_shift.max())))
        for (name, change), result, view in zip(changes.items(), results, maps, strict=True):
            result.show(change.result, name)
            view.show_values(change.lightness_shift, "magma", (0, top), "Change of L*")
        shifts.show(
            [name, f"{change.lightness_shift.mean():.2f}", f"{change.lightness_shift.max():.1f}"]
            for name, change in changes.items()
        )
        card.notice.say(
            f"With {swapping}, lightness moves by {swapped.lightness_shift.mean():.2f} on average: "
            "the eye weighs green most and blue least. "
            f"With {inverting}, it moves by {inverted.lightness_shift.mean():.2f}, which is only "
            "rounding; a colour that leaves the screen's gamut gives up chroma instead."
        )

    widgets.Live(_edit, draw, picture, trade, notice=card.notice)


def _edit(picture: widgets.Source, trade: str) -> dict[str, pixels.Change]:
    image, (axis, pair) = picture(), _TRADES[trade]
    edits = {
        f"{axis}* inverted": pixels.invert_opponent(image, axis),
        f"{' and '.join(pair.upper())} swapped": pixels.swap_channels(image, pair),
    }
    return {name: pixels.measure_change(image, edited) for name, edited in edits.items()}
