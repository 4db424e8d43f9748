"""What each preset spends on resolution, views and steps."""

from dataclasses import dataclass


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
        usual_patches=3200,
        most_enlarged=4.0,
        most_views=8,
        view_patches=4_000_000,
        most_patches=8_000_000,
        steps=2.5,
        flips=4,
    ),
}
