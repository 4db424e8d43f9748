"""What each preset tries, and when a further search is worth its time."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pixelproof.data import sides
from pixelproof.features.registry import CONVOLUTIONAL, GENERAL, LARGE
from pixelproof.models import tuning_plan
from pixelproof.models.base import Candidate, Context
from pixelproof.nets.designs import DEEP

Work = Callable[[Context, int], float]  # about how many gigaflops, for so many training images

KERNEL, PATCHES, GRID, ENSEMBLE = "kernel", "patches", "grid", "ensemble"
FINETUNE = "finetune"
SMALL_EVIDENCE = "small evidence"  # a recipe of the patch head

SIDE, HIGHER = 224, 392  # pixels
SIDES = {"fast": None, "balanced": SIDE, "best": SIDE}  # None for each backbone's usual square
# From so many images on, nearly all of the wait is the backbone's, and `balanced` saves an eighth.
MANY_IMAGES, SIDE_FOR_MANY = 1500, 210
BALANCED = (KERNEL, PATCHES)  # beside a task's defaults

_GENERAL_PARAMETERS = 22_000_000
_MOST_BYTES = 4 * 2**30  # of one kind of features
_MOST_PATCH_OUTPUTS = {"balanced": 32, "best": 256}  # the patch head's time grows with them


def is_affordable(kind: str, candidate: Candidate, context: Context) -> bool:
    """Whether a preset may add this candidate, which the user did not name."""
    if kind == PATCHES and context.width > _MOST_PATCH_OUTPUTS[context.options.preset]:
        return False
    largest = max((each.row.itemsize for each in candidate.extractors), default=0)
    return len(context.images) * largest <= _MOST_BYTES


@dataclass(frozen=True, kw_only=True)
class SearchStep:
    """Candidates that `best` goes on to, while validation still shows errors."""

    names: tuple[str, ...]
    gigaflops: Work
    least_share: float = 1.0  # of that work, with which it is still worth starting
    # Cheap models of the same kind. The step is taken only if one of them is close to the best:
    proxies: tuple[str, ...] = ()
    most_regret: float = 0.0  # as a share of the way from the best model to a constant
    recipe: str | None = None  # that the proxy must have chosen
    least_image_side: int = 0  # of a step that raises the resolution
    most_images: int = 20_000

    def suits(self, context: Context) -> bool:
        if self.least_image_side and context.options.size:
            return False
        is_detailed = context.image_side >= self.least_image_side
        return is_detailed and len(context.images) <= self.most_images


def _embedding(gigaflops: float) -> Work:
    """From the work for one image of `SIDE` pixels."""

    def work(context: Context, training: int) -> float:
        area = math.prod(sides(context.size_for(GENERAL) or SIDE))
        return gigaflops * len(context.images) * area / SIDE**2

    return work


def _tuning(context: Context, training: int) -> float:
    size = tuning_plan.tuning_size(context.size_for(GENERAL) or SIDE, context.image_side)
    return tuning_plan.gigaflops(training, size, _GENERAL_PARAMETERS)


# In the order of their gain for the time.
BEST = (
    SearchStep(
        names=(DEEP,),
        gigaflops=lambda context, training: max(5_000, 0.5 * training),
        proxies=("pixels", GRID),
        most_regret=0.25,
        most_images=100_000,
    ),
    SearchStep(names=(LARGE, f"{KERNEL}:{LARGE}", f"{PATCHES}:{LARGE}"), gigaflops=_embedding(30)),
    SearchStep(names=(f"{FINETUNE}:{GENERAL}",), gigaflops=_tuning, least_share=0.35),
    # A second kind of backbone makes other mistakes, which helps most where images are few.
    SearchStep(
        names=(CONVOLUTIONAL, f"{KERNEL}:{CONVOLUTIONAL}"),
        gigaflops=_embedding(9),
        most_images=MANY_IMAGES,
    ),
    SearchStep(
        names=tuple(f"{name}@{HIGHER}" for name in (GENERAL, KERNEL, PATCHES)),
        gigaflops=_embedding(35),
        proxies=(PATCHES, f"{PATCHES}:{LARGE}"),
        most_regret=0.02,
        recipe=SMALL_EVIDENCE,
        least_image_side=160,
        most_images=6_000,
    ),
)
