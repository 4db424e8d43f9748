"""From model names to candidates. Each is imported only when built, as torch takes seconds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pixelproof.errors import InputError
from pixelproof.features.extractor import Extractor
from pixelproof.features.registry import BACKBONES, GENERAL, SMALL, TIMM_PREFIX
from pixelproof.models.base import Baseline, Candidate, Context
from pixelproof.models.baselines import DUMMY
from pixelproof.nets.designs import DESIGN_NAMES, design
from pixelproof.nets.spec import parse
from pixelproof.options import Options

Builder = Callable[[str, Context], Candidate]  # takes the name that the user gave

OWN_NETWORK = "net"  # the name that the user's SPEC goes by
ANY_TIMM_MODEL = f"{TIMM_PREFIX}NAME"


def _pixels(name: str, context: Context) -> Candidate:
    from pixelproof.models.linear import LinearCandidate
    from pixelproof.models.views import PixelView

    return LinearCandidate([PixelView()])


def _frozen(name: str, context: Context) -> Candidate:
    from pixelproof.models.linear import LinearCandidate
    from pixelproof.models.views import backbone_views

    return LinearCandidate(backbone_views(context.backbone(name)))


def _from_scratch(name: str, context: Context) -> Candidate:
    from pixelproof.models.networks import network_candidate

    spec = design(name) if name in DESIGN_NAMES else str(context.options.net)
    return network_candidate(name, spec, context)


def _finetune(name: str, context: Context) -> Candidate:
    from pixelproof.models.finetune import finetune_candidate

    return finetune_candidate(context)


HEADS: dict[str, Builder] = {
    "pixels": _pixels,
    **dict.fromkeys((*BACKBONES, ANY_TIMM_MODEL), _frozen),
}
NETWORKS: dict[str, Builder] = {
    **dict.fromkeys((*DESIGN_NAMES, OWN_NETWORK), _from_scratch),
    "finetune": _finetune,
}
DEFAULTS = ("pixels", SMALL, GENERAL)


@dataclass(frozen=True, kw_only=True)
class Lineup:
    """The models of one run, by name."""

    names: Sequence[str]  # in the order that they are shown in
    baselines: Mapping[str, Baseline]
    candidates: Mapping[str, Candidate]

    @property
    def extractors(self) -> list[Extractor]:
        return [each for candidate in self.candidates.values() for each in candidate.extractors]


@dataclass(frozen=True, kw_only=True)
class ModelRegistry:
    """The models that a task supports."""

    baselines: Mapping[str, Baseline]
    builders: Mapping[str, Builder]
    defaults: Sequence[str]

    def names(self, options: Options) -> list[str]:
        """The names to compare, checked before any work starts. `dummy` is always the first."""
        own = [] if options.net is None else [OWN_NETWORK]
        names = list(dict.fromkeys([DUMMY, *(options.models or self.defaults), *own]))
        if options.net is not None:
            parse(options.net)
        elif OWN_NETWORK in names:
            raise InputError(
                f"The model {OWN_NETWORK!r} is your own network. Give its SPEC with --net."
            )
        known = [*self.baselines, *self.builders]
        for name in names:
            if _key(name) not in known:
                offered = ", ".join(each for each in known if each != OWN_NETWORK)
                raise InputError(f"There is no model named {name!r}. Choose from {offered}.")
        # A run must save something, and the baselines are never saved.
        return [*names, self.defaults[0]] if self.baselines.keys() >= set(names) else names

    def lineup(self, context: Context) -> Lineup:
        names = self.names(context.options)
        return Lineup(
            names=names,
            baselines={name: self.baselines[name] for name in names if name in self.baselines},
            candidates={
                name: self.builders[_key(name)](name, context)
                for name in names
                if name not in self.baselines
            },
        )


def _key(name: str) -> str:
    return ANY_TIMM_MODEL if name.startswith(TIMM_PREFIX) else name
