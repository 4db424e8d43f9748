"""What each preset spends on resolution, views and steps."""

import math
from dataclasses import dataclass, replace
from typing import Self

from pixelproof.dense.geometry import PATCH

CROP_SIDE, CROPS_A_STEP = 20, 6  # patches, and crops
PATCHES_A_STEP = CROPS_A_STEP * CROP_SIDE**2
TUNING_SHARE = 0.15  # the steps that fine-tune the encoder, for each that trains the decoder

# Times the square root of the patches. A mask needs fewer, since every pixel is an example.
_STEPS = {"masks": 1.3, "points": 1.6, "boxes": 2.3}
_LEAST_STEPS, _MOST_STEPS = 120, 4000  # before the preset's factor
# In gigaflops: to embed one patch, and to take one step.
_EMBEDDING, DECODER_STEP, TUNING_STEP = 0.03, 7, 260


@dataclass(frozen=True, kw_only=True)
class Effort:
    detail: float  # a factor on the pixels that the smallest structures get
    usual_patches: int  # that an image gets, unless its structures need fewer or many more
    most_enlarged: float
    most_views: int  # of each image
    view_patches: int  # further views are added while the set has fewer patches than this
    most_patches: int  # of the set; a larger one is sampled
    steps: float  # a factor on the number of training steps
    flips: int  # of an image, over which its answer is averaged

    def step_count(self, patches: int, kind: str) -> float:
        steps = _STEPS[kind] * math.sqrt(patches)
        return min(max(steps, _LEAST_STEPS), _MOST_STEPS) * self.steps

    def after_tuning(self) -> Self:
        """More views and steps. They gain more than the tuning itself does."""
        views, patches = 2 * self.most_views, 10 * self.view_patches
        return replace(self, most_views=views, view_patches=patches, steps=2 * self.steps)

    def tuning_gigaflops(self, images: int, image_side: int) -> float:
        """To fine-tune, embed again and train a decoder, as far as is known without labels."""
        later = self.after_tuning()
        tuning = TUNING_SHARE * self.step_count(self._patches(images, image_side), "boxes")
        patches = later._patches(images, image_side)
        decoding = later.step_count(patches, "boxes")
        return TUNING_STEP * tuning + _EMBEDDING * patches + DECODER_STEP * decoding

    def _patches(self, images: int, image_side: int) -> int:
        each = min(self.usual_patches, (self.most_enlarged * image_side / PATCH) ** 2)
        views = min(max(self.view_patches // (images * each), 1), self.most_views)
        return int(min(images * each * views, self.most_patches))


EFFORTS = {
    "fast": Effort(
        detail=0.7,
        usual_patches=700,
        most_enlarged=2.0,
        most_views=1,
        view_patches=0,
        most_patches=500_000,
        steps=0.5,
        flips=1,
    ),
    "balanced": Effort(
        detail=1.0,
        usual_patches=1600,
        most_enlarged=3.0,
        most_views=4,
        view_patches=80_000,
        most_patches=2_500_000,
        steps=1.0,
        flips=4,
    ),
    "best": Effort(
        detail=1.4,
        usual_patches=1600,
        most_enlarged=4.0,
        most_views=4,
        view_patches=400_000,
        most_patches=8_000_000,
        steps=1.5,
        flips=4,
    ),
}
