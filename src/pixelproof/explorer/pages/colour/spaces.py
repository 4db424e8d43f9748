"""A picture split into the channels of a space, and one pixel read in all of them."""

import numpy as np

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.lessons.figures.colour import channel_colours
from pixelproof.pixels.arrays import Array

_LESSONS = {
    "rgb": "Each channel holds the shading too, which is why the three look alike.",
    "linear": "These values are proportional to light, so mid-grey is only 0.22.",
    "hsv": "Hue mostly ignores shading, but it is noise where the picture is grey or dark.",
    "xyz": "Y is luminance. X and Z were chosen so that no real light is negative.",
    "lab": "L* holds the detail. a* runs from green to red and b* from blue to yellow.",
    "lch": "This is Lab in polar form: C* is the distance from grey and h the angle round it.",
    "ycbcr": "Cb and Cr hold little detail, so JPEG stores them at half the size.",
}


def show() -> None:
    intro = "Point at a pixel to read it in all, and click to hold it."
    with frame.section("One picture, seven spaces", intro) as card:
        SpacesView(card)


class SpacesView:
    def __init__(self, card: frame.Card) -> None:
        self.notice = card.notice
        self.image: Array | None = None
        with card.controls:
            picture = widgets.PictureChoice("coffee")
            titles = {name: space.title for name, space in pixels.SPACES.items()}
            self.space = widgets.choice("Space", titles, "lab")
        with frame.figures("minmax(0, 6fr) minmax(0, 5fr)").classes("stacks"):
            with frame.figures(2, tallest=14).classes("unfolds"):
                self.original = widgets.Picture("Original")
                self.channels = [widgets.ValueMap(f"Channel {number}") for number in "123"]
            with frame.stack():
                self.place = frame.text("h3", "")
                header = ["Space", "", "", "", "OpenCV's bytes", "Their order"]
                self.readings = widgets.Table("Readings", header).classes("unbroken")
        self.cursor = widgets.Cursor(
            self.original, *self.channels, on_move=self.read, start=(3 / 8, 1 / 2)
        )
        widgets.Live(_split, self.draw, picture, self.space, notice=card.notice)

    def draw(self, split: tuple[Array, str, Array]) -> None:
        image, name, planes = split
        self.cursor.fit(image.shape)
        self.image = image
        self.original.show(image)
        channels = pixels.SPACES[name].channels
        for view, channel, plane in zip(self.channels, channels, planes, strict=True):
            # Photos use little of a signed axis, so half of it fills the scale.
            share = 0.5 if channel.kind == "signed" else 1
            limits = (share * channel.low, share * channel.high)
            view.show_values(plane, channel_colours(channel), limits, channel.name)
        self.read()

    def read(self) -> None:
        if self.image is None:
            return
        row, column = self.cursor.place
        colour, name = self.image[row, column], self.space.value
        for view in (self.original, *self.channels):
            view.mark([widgets.dot(row, column)])
        readings = pixels.read_pixel(colour)
        self.place.text = f"Row {row}, column {column}: RGB {_joined(colour.tolist())}"
        rows = [_row(space, reading) for space, reading in readings.items()]
        self.readings.show(rows, bold_row=list(readings).index(name))
        here = ", ".join(
            f"{channel.name} is {cell}"
            for channel, cell in zip(
                pixels.SPACES[name].channels, _row(name, readings[name])[1:4], strict=True
            )
        )
        self.notice.say(f"At the ring, {here}.{self.cursor.remark} {_LESSONS[name]}")


def _split(picture: widgets.Source, space: str) -> tuple[Array, str, Array]:
    image = picture()
    return image, space, np.moveaxis(pixels.convert(image, "rgb", space), -1, 0)


def _row(name: str, reading: pixels.PixelValues) -> list[str]:
    space = pixels.SPACES[name]
    cells = [
        f"{value:z.1f}°"
        if channel.kind == "angle"
        else f"{value:z.{2 if channel.high > 2 else 3}f}"
        for channel, value in zip(space.channels, reading.values, strict=True)
    ]
    order = pixels.ENCODINGS[name].order if reading.opencv else ()
    names = ", ".join(space.channels[index].name for index in order)
    return [space.title, *cells, _joined(reading.opencv or []), names]


def _joined(values: list[int]) -> str:
    return ", ".join(map(str, values))
