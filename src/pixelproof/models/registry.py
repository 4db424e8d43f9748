"""From model names to candidates. Each is imported only when built, as torch takes seconds.

A name is MODEL, or HEAD:BACKBONE for a head on another backbone than DINOv2-S. Either may end in
@SIZE, for a working resolution of its own.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from pixelproof.errors import InputError
from pixelproof.features.extractor import THUMBNAIL, Extractor
from pixelproof.features.registry import GENERAL, NAMED, SMALL, TIMM_PREFIX, backbone_spec
from pixelproof.models import presets
from pixelproof.models.base import Candidate, Context
from pixelproof.models.baselines import DUMMY, Baseline
from pixelproof.models.budget import Budget
from pixelproof.models.presets import ENSEMBLE, FINETUNE, GRID, KERNEL, PATCHES, SearchStep
from pixelproof.models.validation import best
from pixelproof.nets.designs import DESIGNS, Design
from pixelproof.nets.spec import parse
from pixelproof.options import Options

Builder = Callable[[str, Context], Candidate]  # takes the name that the user gave, less its @SIZE

OWN_NETWORK = "net"  # the name that the user's SPEC goes by
ANY_TIMM_MODEL = f"{TIMM_PREFIX}NAME"


def _best_of(*candidates: Candidate) -> Candidate:
    """Several candidates under one name, of which validation keeps one."""
    return Candidate(
        _extractors(candidates),
        lambda examples: best(each.cross_validate(examples) for each in candidates),
        is_head=all(each.is_head for each in candidates),
    )


def _pixels(name: str, context: Context) -> Candidate:
    from pixelproof.models.linear import linear_candidate
    from pixelproof.models.views import PixelView

    return linear_candidate([PixelView()])


def _frozen(name: str, context: Context) -> Candidate:
    from pixelproof.models.linear import linear_candidate
    from pixelproof.models.views import backbone_views

    linear = linear_candidate(backbone_views(context.backbone(name)))
    # Whoever names a backbone and a size is usually after something small.
    if context.options.size and name in (context.options.models or ()):
        return _best_of(linear, _patches(f"{PATCHES}:{name}", context))
    return linear


def _kernel(name: str, context: Context) -> Candidate:
    from pixelproof.models.kernel import kernel_candidate
    from pixelproof.models.views import backbone_views

    return kernel_candidate(backbone_views(context.backbone(_backbone_under(name))))


def _patches(name: str, context: Context) -> Candidate:
    from pixelproof.features.patches import PatchFeatures
    from pixelproof.models.patches import patch_candidate

    return patch_candidate(PatchFeatures(context.backbone(_backbone_under(name))))


def _grid(name: str, context: Context) -> Candidate:
    from pixelproof.features.patches import PatchFeatures
    from pixelproof.models.kernel import kernel_candidate
    from pixelproof.models.linear import linear_candidate
    from pixelproof.models.views import GridView

    views = [GridView(PatchFeatures(context.backbone(_backbone_under(name))))]
    return _best_of(linear_candidate(views), kernel_candidate(views))


def _from_scratch(name: str, context: Context) -> Candidate:
    from pixelproof.models.networks import network_candidate

    design = DESIGNS.get(name) or Design(str(context.options.net))
    return network_candidate(name, design, context)


def _finetune(name: str, context: Context) -> Candidate:
    from pixelproof.models.finetune import finetune_candidate

    return finetune_candidate(name, name.partition(":")[2] or SMALL, context)


_ON_ANY_BACKBONE: dict[str, Builder] = {KERNEL: _kernel, PATCHES: _patches, GRID: _grid}
HEADS: dict[str, Builder] = {
    "pixels": _pixels,
    **dict.fromkeys((*NAMED, ANY_TIMM_MODEL), _frozen),
    **_ON_ANY_BACKBONE,
}
FROM_SCRATCH: dict[str, Builder] = dict.fromkeys((*DESIGNS, OWN_NETWORK), _from_scratch)
NETWORKS: dict[str, Builder] = FROM_SCRATCH | {FINETUNE: _finetune}
DEFAULTS = ("pixels", SMALL, GENERAL)


class FurtherStep(NamedTuple):
    step: SearchStep
    gigaflops: Callable[[int], float]  # for so many training images
    build: Callable[[], Mapping[str, Candidate]]  # which also computes their features


@dataclass(frozen=True, kw_only=True)
class Lineup:
    """The models of one run, by name."""

    names: Sequence[str]  # in the order that they are shown in
    baselines: Mapping[str, Baseline]
    candidates: Mapping[str, Candidate]
    blends: bool = False
    further: Sequence[FurtherStep] = ()
    budget: Budget = field(default_factory=Budget)

    @property
    def extractors(self) -> list[Extractor]:
        return _extractors(self.candidates.values())


@dataclass(frozen=True, kw_only=True)
class ModelRegistry:
    """The models that a task supports. A preset leaves out those that have no builder here."""

    baselines: Mapping[str, Baseline]
    builders: Mapping[str, Builder]
    defaults: Sequence[str]  # in every preset
    balanced: Sequence[str] = presets.BALANCED  # in `balanced` and `best` too
    best: Sequence[SearchStep] = presets.BEST
    sides: Mapping[str, int | None] = field(default_factory=presets.SIDES.copy)

    def names(self, options: Options) -> list[str]:
        """The names to compare, checked before any work starts. `dummy` is always the first."""
        asked = [DUMMY, *(options.models or self.defaults)]
        if not options.models and options.preset != "fast":
            asked += filter(self._has, self.balanced)
        if options.net is not None:
            parse(options.net)
            asked.append(OWN_NETWORK)
        # The ensemble has no builder: it is made of the others, in a task that has heads.
        names = [name for name in dict.fromkeys(asked) if name != ENSEMBLE or not self._has(KERNEL)]
        if options.net is None and OWN_NETWORK in names:
            raise InputError(
                f"The model {OWN_NETWORK!r} is your own network. Give its SPEC with --net."
            )
        for name in names:
            if name not in self.baselines and not self._has(name):
                known = (each for each in (*self.baselines, *self.builders) if each != OWN_NETWORK)
                raise InputError(
                    f"There is no model named {name!r}. Choose from {', '.join(known)}."
                )
            if _key(name) in (*_ON_ANY_BACKBONE, FINETUNE):
                backbone_spec(_backbone_under(_without_size(name)[0]))
        # A run must save something, and the baselines are never saved.
        if all(name in self.baselines for name in names):
            names.append(self.defaults[0])
        return names

    def lineup(self, context: Context) -> Lineup:
        options, names = context.options, self.names(context.options)
        is_long = options.preset == "balanced" and len(context.images) >= presets.MANY_IMAGES
        side = presets.SIDE_FOR_MANY if is_long else self.sides[options.preset]
        context = replace(context, side=side)
        candidates = self._built([name for name in names if name not in self.baselines], context)
        is_timed = options.preset == "balanced" and options.time_limit is not None
        searching = (options.preset == "best" or is_timed) and not options.models
        return Lineup(
            names=[name for name in names if name in self.baselines or name in candidates],
            baselines={name: self.baselines[name] for name in names if name in self.baselines},
            candidates=candidates,
            blends=self._has(KERNEL) and ENSEMBLE in (options.models or [ENSEMBLE]),
            further=[
                FurtherStep(
                    step,
                    partial(step.gigaflops, context),
                    partial(self._embedded, step.names, context),
                )
                for step in self.best
                if searching and step.suits(context) and all(map(self._has, step.names))
            ],
            budget=context.budget,
        )

    def _has(self, name: str) -> bool:
        return _key(name) in self.builders

    def _built(self, names: Sequence[str], context: Context) -> dict[str, Candidate]:
        """Without those that only a preset asked for, and that would cost too much."""
        built = {}
        for name in names:
            plain, size = _without_size(name)
            options = replace(context.options, size=size) if size else context.options
            candidate = self.builders[_key(name)](plain, replace(context, options=options))
            is_asked = options.models or name in (*self.defaults, OWN_NETWORK)
            if is_asked or presets.is_affordable(_key(name), candidate, context):
                built[name] = candidate
        return built

    def _embedded(self, names: Sequence[str], context: Context) -> dict[str, Candidate]:
        images = context.images  # the run has since set aside those without a thumbnail
        images = images.take(images.store.has(THUMBNAIL)[images.rows])
        candidates = self._built(names, replace(context, images=images))
        titled = replace(images, task=f"Features for {names[0]}")
        for failure in titled.embed(_extractors(candidates.values())).values():
            raise failure
        return candidates


def is_network(name: str) -> bool:
    """Whether the model's time goes into training, and not into features that are now at hand."""
    return _key(name) in NETWORKS


def _extractors(candidates: Iterable[Candidate]) -> list[Extractor]:
    return [each for candidate in candidates for each in candidate.extractors]


def _without_size(name: str) -> tuple[str, int | None]:
    """
    >>> _without_size("patches:mobilenet@512"), _without_size("dinov2")
    (('patches:mobilenet', 512), ('dinov2', None))
    """
    sized = re.fullmatch(r"(.+)@([0-9]{1,5})", name)
    return (sized[1], int(sized[2])) if sized and sized[1] not in FROM_SCRATCH else (name, None)


def _backbone_under(head: str) -> str:
    return head.partition(":")[2] or GENERAL


def _key(name: str) -> str:
    plain = _without_size(name)[0]
    head = plain.partition(":")[0]
    if head in (*_ON_ANY_BACKBONE, FINETUNE):
        return head
    return ANY_TIMM_MODEL if plain.startswith(TIMM_PREFIX) else plain
