"""One layer of a network: a kernel, ReLU and pooling."""

from dataclasses import dataclass

from pixelproof import pixels
from pixelproof.explorer import frame, widgets
from pixelproof.explorer.pages.filters import parts
from pixelproof.pixels.arrays import Array
from pixelproof.stats.wording import percent

_POOLING = {
    "max": "keeps the strongest response in each block, and forgets where in the block it was",
    "average": "keeps each block's mean, so a thin line fades",
}


@dataclass(frozen=True)
class Chain:
    image: Array
    kernel: Array
    response: Array
    rectified: Array | None
    pooled: Array
    mode: str


def show() -> None:
    intro = "One layer of a convolutional network. As in a network, the kernel is not flipped."
    with frame.section("Filter, clamp, shrink", intro) as card:
        with card.controls:
            controls = (
                widgets.PictureChoice("chelsea"),
                parts.kernel_field(),
                widgets.switch("ReLU", True),
                widgets.toggle("Pooling", list(_POOLING)),
                widgets.slider("Block size", 1, 12, 4),
            )
        with frame.figures("repeat(2, minmax(0, 25rem))", tallest=14.5):
            original, filtered, rectified, pooled = (
                widgets.ValueMap(name) for name in ("Input", "Filtered", "After ReLU", "Pooled")
            )

    def draw(chain: Chain) -> None:
        original.show_values(chain.image, "gray", (0, 255), f"1. Input, {parts.size(chain.image)}")
        scale = parts.scale_for(chain.response, chain.kernel)  # one scale, so the steps compare
        filtered.show_values(chain.response, *scale, f"2. Filtered, {parts.size(chain.response)}")
        if chain.rectified is None:
            rectified.show_values(chain.response, *scale, "3. ReLU is off")
        else:
            rectified.show_values(chain.rectified, *scale, "3. After ReLU")
        pooled.show_values(chain.pooled, *scale, f"4. Pooled, {parts.size(chain.pooled)}")
        card.notice.say(_remark(chain))

    widgets.Live(_run, draw, *controls, notice=card.notice)


def _run(picture: widgets.Source, text: str, relu: bool, mode: str, block: int) -> Chain:
    image, kernel = parts.grey(picture), parts.read_kernel(text)
    response = pixels.correlate(image, kernel, "valid")
    rectified = pixels.relu(response) if relu else None
    pooled = pixels.pool(response if rectified is None else rectified, block, mode)
    return Chain(image, kernel, response, rectified, pooled, mode)


def _remark(chain: Chain) -> str:
    negative = percent(float((chain.response < 0).mean()))
    clamp = (
        f"Without ReLU, the {negative} of responses that are negative go on."
        if chain.rectified is None
        else f"ReLU sets the {negative} of responses that are negative to zero."
    )
    if chain.pooled.size == chain.response.size:
        return f"{clamp} With blocks of 1, pooling changes nothing."
    return (
        f"{clamp} Pooling turns {chain.response.size:,} numbers into {chain.pooled.size:,}: "
        f"it {_POOLING[chain.mode]}."
    )
