"""`finetune`: a pretrained backbone trained further, in rounds that validation steers.

The first round only shifts the images. Later ones add each change that the held-out answers
survived, and go on while the held-out loss falls. The final model starts from the mean of the
folds' weights, which lie close together because they began from the same ones.
"""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from time import perf_counter

import torch

from pixelproof.data import sides
from pixelproof.devices import training_device
from pixelproof.errors import InputError
from pixelproof.features.conversion import Converted
from pixelproof.features.extractor import Extractor, Thumbnail
from pixelproof.features.pooling import has_class_token
from pixelproof.features.registry import backbone_spec
from pixelproof.features.weights import load_pretrained
from pixelproof.models import tuning_plan as plan
from pixelproof.models.base import Candidate, Context, Fold, TrainingSet
from pixelproof.models.description import Description, Pretrained, resized
from pixelproof.models.head import fit_heads
from pixelproof.models.invariance import harmless_changes
from pixelproof.models.trained import merged_folds, run_recipe, tensors_of
from pixelproof.models.tunable import Tunable, TunedModel
from pixelproof.models.validation import CrossValidation, Learner
from pixelproof.nets.augment import MIRRORS, vary
from pixelproof.nets.history import Epoch, History
from pixelproof.nets.recipes import Recipe
from pixelproof.nets.tuning import choose_attention, tuning_recipe
from pixelproof.stats.ids import Mask

_HEAD_C = 0.01
_HEAD_RATE = 5e-4
_LATE_RATE = 0.5  # of the first two rounds' rate, for later ones and the refit
_LEAST_GAIN = 0.1  # of the held-out loss, for which another round is tried
_MOST_BYTES = 4 * 2**30


def finetune_candidate(name: str, backbone: str, context: Context) -> Candidate:
    training_device(context.options.device)
    about = context.open_backbone(backbone).about
    needed = len(context.images) * Thumbnail(about.size).row.itemsize
    if needed > _MOST_BYTES:
        fitting = int(max(sides(about.size)) * (_MOST_BYTES / needed) ** 0.5)
        raise InputError(
            f"{name} keeps its images in memory, and at {about.size} pixels these need "
            f"{needed / 2**30:.1f} GB. Use --size {fitting} or less, or a frozen model."
        )
    spec, size = backbone_spec(backbone), sides(about.size)
    if spec.needs_whole_patches and not context.options.size:
        size = plan.tuning_size(size, context.image_side)
    return Candidate([Thumbnail(about.size)], _Search(name, about, size, context).run)


@dataclass(frozen=True)
class _Search:
    name: str
    about: Converted
    size: tuple[int, int]  # that the backbone sees. Its input is that of the frozen one
    context: Context

    def run(self, examples: TrainingSet) -> CrossValidation[TunedModel]:
        tuner, began = FineTuner(self), perf_counter()
        folds = tuner.choose_folds(examples, examples.split())
        masks, rounds = [fold.learning for fold in folds], self._rounds(len(examples))
        models = self.starts(examples, masks)
        epochs: list[Epoch] = []
        least = math.inf
        for count, length in enumerate(rounds, start=1):
            started, tuner = perf_counter(), replace(tuner, rounds=tuple(rounds[:count]))
            models, histories = tuner.last_round(models, examples, masks)
            tried = tuner.answer(examples, folds, models)
            *earlier, last = histories[0].epochs
            epochs += [*earlier, replace(last, validation_loss=(loss := tried.score[0]))]
            if loss < least:
                kept, chosen = tried, tuner
            # For another round and the refit, each of which may be twice as long as the first.
            needed = (perf_counter() - started) / length * 2 * rounds[0] * (1 + 1 / len(masks))
            if loss >= (1 - _LEAST_GAIN) * least or needed > self.context.budget.seconds_left:
                break
            least = loss
            if count == 1 < len(rounds):
                tuner = replace(tuner, changes=harmless_changes(tried))
        history = History(
            epochs=tuple(epochs),
            kept_epoch=sum(chosen.rounds),
            ending="finished" if len(epochs) == sum(rounds) else "stopped early",
            seconds=perf_counter() - began,
            device=self.device,
        )
        return replace(kept, learner=replace(chosen, history=history))

    def starts(self, examples: TrainingSet, learning: Sequence[Mask]) -> list[TunedModel]:
        """For each mask of examples, the pretrained backbone under a head fitted to them."""
        about, options = self.about, self.context.options
        backbone = load_pretrained(about.name, options.weights_folder, self.size, about.revision)
        choose_attention(backbone, self.device, plan.patch_count(self.size))
        headless = TunedModel(
            network=Tunable(backbone, self.size),
            name=self.name,
            weights_name=about.name,
            size=about.size,
            device=self.device,
            is_rough=has_class_token(backbone),
        )
        features, starts = headless.outputs(examples.images), []
        for mask in learning:
            given = features[mask], examples.targets[mask], examples.head_objective
            (head,) = fit_heads(*given, [_HEAD_C])
            starts.append(replace(headless, network=headless.network.with_head(head, features)))
        return starts

    @cached_property
    def device(self) -> str:
        return training_device(self.context.options.device)

    def _rounds(self, images: int) -> list[int]:
        work = plan.gigaflops(images, self.size, self.about.parameters)
        first = max(1, int(plan.first_epochs(images) * self.context.budget.share_affordable(work)))
        return plan.rounds(first, self.context.options.epochs)


@dataclass(frozen=True)
class FineTuner(Learner[TunedModel]):
    search: _Search
    rounds: tuple[int, ...] = ()  # the epochs of each
    changes: tuple[str, ...] = ()  # that are made to the images, after the first round
    history: History | None = None  # of the first fold, with the held-out loss of all

    @property
    def is_slow(self) -> bool:
        return True

    @property
    def inputs(self) -> Sequence[Extractor]:
        return [Thumbnail(self.search.about.size)]

    def choose_folds(self, examples: TrainingSet, folds: Sequence[Fold]) -> Sequence[Fold]:
        return merged_folds(examples, folds, plan.fold_count(len(examples)))

    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> list[TunedModel]:
        models = self.search.starts(examples, learning)
        for count in range(1, len(self.rounds) + 1):
            so_far = replace(self, rounds=self.rounds[:count])
            models, _ = so_far.last_round(models, examples, learning)
        return models

    def last_round(
        self, starts: Sequence[TunedModel], examples: TrainingSet, learning: Sequence[Mask]
    ) -> tuple[list[TunedModel], list[History]]:
        models = [replace(each, network=deepcopy(each.network)) for each in starts]
        histories, rate = [], 1.0 if len(self.rounds) <= 2 else _LATE_RATE
        for number, (model, mask) in enumerate(zip(models, learning, strict=True), start=1):
            title = f"Fine-tuning, round {len(self.rounds)}, fold {number} of {len(models)}"
            histories.append(self._train(model, examples.take(mask), title, rate))
        return models, histories

    def refit(self, validation: CrossValidation[TunedModel]) -> TunedModel:
        first = validation.models[0]
        model = replace(first, network=deepcopy(first.network), is_rough=False)
        by_fold = zip(*(each.network.parameters() for each in validation.models), strict=True)
        for own, others in zip(model.network.parameters(), by_fold, strict=True):
            own.data.copy_(torch.stack(others).detach().mean(0))
        self._train(model, validation.examples, "Fine-tuning on all images", _LATE_RATE)
        return model

    def describe(self, validation: CrossValidation[TunedModel]) -> Description:
        about, recipe = self.search.about, self._recipe(validation.models[0].network)
        details: dict[str, object] = {"backbone": about.name, "licence": about.licence}
        details |= {"size": about.size, "tuned_size": self.search.size}
        details |= recipe.as_json() | {"epochs": sum(self.rounds), "rounds": list(self.rounds)}
        details |= {"augmentation": list(self.changes), "mirrored": MIRRORS in self.changes}
        return Description(
            kind="fine-tuned",
            summary="a pretrained network, trained further",
            method=f"{about.name}, fine-tuned on {resized(self.search.size)}",
            size=about.size,
            pretrained=(Pretrained(about.name, about.licence),),
            details=details | {"history": self.history and self.history.as_json()},
        )

    def _train(self, model: TunedModel, examples: TrainingSet, title: str, rate: float) -> History:
        recipe, learning = self._recipe(model.network), tensors_of(examples, model.size)
        recipe = replace(recipe, learning_rate=rate * recipe.learning_rate)
        examples = replace(examples, seed=examples.seed + len(self.rounds))  # for new draws
        device = self.search.context.options.device
        return run_recipe(model.network, recipe, examples, learning, device=device, title=title)

    def _recipe(self, network: Tunable) -> Recipe:
        recipe = tuning_recipe(network.backbone, prefix="backbone.", epochs=self.rounds[-1])
        head = dict.fromkeys(("head.weights", "head.bias"), _HEAD_RATE / recipe.learning_rate)
        if recipe.has_large_products and self.search.device == "cpu":
            recipe = replace(recipe, pieces=plan.pieces(recipe.batch_size, self.search.size))
        return replace(
            recipe,
            rate_factors={**recipe.rate_factors, **head},
            balanced=True,
            label_smoothing=0.1,
            augment=partial(vary, changes=self.changes if len(self.rounds) > 1 else ()),
        )
