"""What brightness and contrast do to an edge filter."""

from dataclasses import dataclass

import numpy as np

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.pixels.arrays import Array


@dataclass(frozen=True)
class Edges:
    adjusted: Array  # on the scale 0..255, and perhaps beyond it
    before: Array
    after: Array
    clipped_share: float


def show() -> None:
    intro = "new = contrast × old + brightness. Point at a row to follow it, and click to hold it."
    with frame.section("Do edges ignore the light?", intro) as card:
        EdgesView(card)


class EdgesView:
    def __init__(self, card: frame.Card) -> None:
        self.notice = card.notice
        self.edges: Edges | None = None
        with card.controls:
            picture = widgets.PictureChoice("chelsea")
            self.gain = widgets.slider("Contrast", 0, 2, 1, step=0.05, unit="×")
            self.offset = widgets.slider("Brightness", -128, 128, 40)
            self.border = widgets.toggle("Border", ["nearest", "zero"])
            clip = widgets.switch("Clip to 0–255, like a camera")
        with frame.figures(2, tallest=19):
            self.picture = widgets.Picture("Adjusted")
            self.strength = widgets.ValueMap("Edge strength")
        self.profile = widgets.Chart(
            "Along a row", x="column", x_axis={"max": "dataMax"}, height=11
        )
        self.cursor = widgets.Cursor(
            self.picture, self.strength, on_move=self.trace, start=(0.52, 0)
        )
        controls = (picture, self.gain, self.offset, self.border, clip)
        widgets.Live(_find_edges, self.draw, *controls, notice=card.notice)

    def draw(self, edges: Edges) -> None:
        self.edges = edges
        self.picture.show(edges.adjusted / 255)
        # The original's scale, so that a stronger response looks stronger.
        self.strength.show_values(edges.after, "magma", (0, pixels.response_limit(edges.before)))
        self.cursor.fit(edges.after.shape)
        self.trace()

    def trace(self) -> None:
        if self.edges is None:
            return
        row, width = self.cursor.place[0], self.edges.after.shape[1]
        for view in (self.picture, self.strength):
            view.mark([widgets.box(row + 0.5, 0, 0, width)])
        columns, wide = np.arange(width), {"width": 5, "opacity": 0.5}
        series = [
            widgets.line("original", columns, self.edges.before[row], frame.SKY, lineStyle=wide),
            widgets.line("adjusted", columns, self.edges.after[row], frame.RED),
        ]
        self.profile.show(series, f"Edge strength along row {row}.{self.cursor.remark}".rstrip("."))
        self.notice.say(self.remark(self.edges))

    def remark(self, edges: Edges) -> str:
        before, after = float(edges.before.mean()), float(edges.after.mean())
        if not before:
            return "This picture is flat, so it has no edges to change."
        remark = (
            f"Edges are {after / before:.2f} times as strong as the original's. Contrast "
            f"({self.gain.value:g}×) multiplies them; brightness ({self.offset.value:+g}) cancels, "
            "because the weights sum to zero."
        )
        if self.border.value == "zero" and self.offset.value:
            remark += " Except at the rim: the zeros beyond it stay zero."
        if edges.clipped_share:
            remark += (
                f" Clipping flattens {edges.clipped_share:.1%} of the pixels, and their edges."
            )
        return remark


def _find_edges(
    picture: widgets.Source, gain: float, offset: float, border: str, clip: bool
) -> Edges:
    grey = pixels.luma(picture())
    unclipped = 255 * pixels.adjust(grey, gain=gain, offset=offset / 255)
    adjusted = unclipped.clip(0, 255) if clip else unclipped
    before, after = (pixels.gradient_magnitude(each, border) for each in (255 * grey, adjusted))
    return Edges(adjusted, before, after, float((adjusted != unclipped).mean()))
