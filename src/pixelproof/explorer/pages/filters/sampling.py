"""Fewer pixels, and fewer values for each."""

from dataclasses import dataclass

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.explorer.pages.filters import parts
from pixelproof.pixels.arrays import Array
from pixelproof.stats.wording import counted, percent

_BANDING_BITS = 5


@dataclass(frozen=True)
class Reduced:
    original: Array  # each is (H, W) bytes
    sampled: Array
    quantised: Array
    step: int
    blur: bool
    bits: int


def show() -> None:
    intro = "A digital picture is coarse in two ways: in position and in value."
    with frame.section("Sampling and quantisation", intro) as card:
        with card.controls:
            controls = (
                widgets.PictureChoice("rings"),
                widgets.slider("Keep one pixel in", 1, 16, 3),
                widgets.switch("Blur before sampling"),
                widgets.slider("Bits a pixel", 1, 8, 2),
            )
        names = ("Original", "Sampled", "Quantised")
        with frame.figures(3, tallest=19):
            pictures = [widgets.Picture(name) for name in names]
            histograms = [parts.Histogram(f"Histogram, {name.lower()}") for name in names]

    def draw(reduced: Reduced) -> None:
        stages = {
            f"Original, {parts.size(reduced.original)}": reduced.original,
            f"Sampled, {parts.size(reduced.sampled)}": reduced.sampled,
            f"Then rounded to {2**reduced.bits} levels": reduced.quantised,
        }
        for (caption, image), view, histogram in zip(
            stages.items(), pictures, histograms, strict=True
        ):
            view.show(image, caption)
            histogram.count(image, 256)
        card.notice.say(_remark(reduced))

    widgets.Live(_reduce, draw, *controls, notice=card.notice)


def _reduce(picture: widgets.Source, step: int, blur: bool, bits: int) -> Reduced:
    grey = pixels.luma(picture())
    sampled = pixels.sample(grey, step, prefilter=blur)
    original, kept, quantised = map(
        pixels.to_bytes, (grey, sampled, pixels.quantise(sampled, 2**bits))
    )
    return Reduced(original, kept, quantised, step, blur, bits)


def _remark(reduced: Reduced) -> str:
    share = reduced.sampled.size * reduced.bits / (reduced.original.size * 8)
    remark = (
        f"{parts.size(reduced.sampled)} pixels of {counted(reduced.bits, 'bit')} take "
        f"{percent(share)} of the original's storage."
    )
    if reduced.step == 1 and reduced.bits == 8:
        return f"{remark} Nothing is lost: keep fewer pixels, or fewer bits."
    if reduced.step == 1 and reduced.bits > _BANDING_BITS:
        return f"{remark} The eye can hardly tell {2**reduced.bits} levels from 256."
    if reduced.step == 1:
        return f"{remark} With few levels, smooth shading breaks into bands."
    fate = (
        "is blurred away first, so it cannot come back as false patterns"
        if reduced.blur
        else "comes back as false, coarser patterns. That is aliasing: blur first to cure it"
    )
    return f"{remark} Detail that repeats in under {2 * reduced.step} pixels {fate}."
