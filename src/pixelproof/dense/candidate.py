"""The decoder as a candidate. One training gives both its held-out answers and the final model."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Protocol, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np
import onnx
from numpy.typing import NDArray

from pixelproof.data import decode
from pixelproof.data.labels.shapes.annotations import Legend, MaskRef, Objects
from pixelproof.dense.encoder import CODE_STEP, Encoder, open_encoder
from pixelproof.dense.geometry import Scale, Window
from pixelproof.dense.graph import dense_graph
from pixelproof.dense.network import Decoder
from pixelproof.dense.presets import DECODER_STEP, EFFORTS, PATCHES_A_STEP, TUNING_SHARE, Effort
from pixelproof.dense.runner import Runner
from pixelproof.dense.scaling import choose_scale
from pixelproof.dense.training import Training
from pixelproof.dense.tuning import Tuning
from pixelproof.dense.views import TrainingImages, View, ViewStore, plan_views
from pixelproof.devices import embedding_device
from pixelproof.features.image_set import ImageSet
from pixelproof.features.parts import GraphParts
from pixelproof.features.registry import DINOV2
from pixelproof.features.weights import load_pretrained
from pixelproof.models.base import (
    Candidate,
    Context,
    FittedModel,
    Fold,
    Outputs,
    Precomputed,
    TrainingSet,
)
from pixelproof.models.description import Description, Pretrained
from pixelproof.models.validation import CrossValidation, Learner
from pixelproof.options import Options
from pixelproof.progress import track
from pixelproof.stats.ids import Mask
from pixelproof.workers import Threads

Result = TypeVar("Result")

_exporting = threading.Lock()  # PyTorch exports one model at a time
_BEFORE_VALIDATION = 0.65  # of the steps. The rest learn from the held-out images too
_LEAST_SHARE = 0.1  # of the steps, however short the time
_CATCHING_UP = 2.0  # how much more often those are then drawn
# Fine-tuning starts from the frozen decoder, which a run that compares both trains only once.
_frozen: WeakValueDictionary[tuple[int, int | None], CrossValidation["DenseModel"]]
_frozen = WeakValueDictionary()


class _Task(Protocol):
    @property
    def legend(self) -> Legend: ...


class _Objective(Protocol):
    @property
    def task(self) -> _Task: ...


def dense_candidate(context: Context, *, is_tuned: bool) -> Candidate:
    """It asks nothing of the shared embedding pass, since its resolution depends on the labels."""
    options = context.options
    embedding_device(options.device)  # refuses a device that cannot work, before the long steps
    frozen_encoder, effort = open_encoder(options.weights_folder), EFFORTS[options.preset]

    def on_frozen(examples: TrainingSet) -> CrossValidation[DenseModel]:
        key = id(examples), options.size
        if (found := _frozen.get(key)) is None:
            learner = _DenseLearner(_embed(examples, frozen_encoder, effort, options), context)
            _frozen[key] = found = learner.cross_validate(examples)
        return found

    def on_tuned(examples: TrainingSet) -> CrossValidation[DenseModel]:
        start = on_frozen(examples)
        encoder, steps = cast("_DenseLearner", start.learner).tuned_encoder(start)
        embedded = _embed(examples, encoder, effort.after_tuning(), options)
        return _DenseLearner(embedded, context, tuning_steps=steps).cross_validate(examples)

    return Candidate((), on_tuned if is_tuned else on_frozen)


@dataclass(frozen=True, kw_only=True)
class _Embedded:
    """The training part, with its features."""

    images: ImageSet
    legend: Legend
    scale: Scale
    effort: Effort
    encoder: Encoder
    store: ViewStore

    def views_of(self, images: ImageSet, position: int) -> list[View]:
        """Those that show an image as `predict` sees it. Any other image than ours has none."""
        is_ours = images.sources is self.images.sources
        return self._by_row.get(int(images.rows[position]), []) if is_ours else []

    @cached_property
    def _by_row(self) -> dict[int, list[View]]:
        found: dict[int, list[View]] = {}
        for view in self.store.views:
            if view.plan.variant == 0:
                found.setdefault(int(self.images.rows[view.plan.image]), []).append(view)
        return found


def _embed(examples: TrainingSet, encoder: Encoder, effort: Effort, options: Options) -> _Embedded:
    legend = cast("_Objective", examples.objective).task.legend
    images, annotations = examples.images, list(examples.targets)
    scale = choose_scale(annotations, legend, effort, options.size)
    given = TrainingImages(lambda at: _pixels(images, at), annotations, legend)
    store = ViewStore(given, plan_views(given, scale, effort, examples.seed), encoder)
    return _Embedded(
        images=images, legend=legend, scale=scale, effort=effort, encoder=encoder, store=store
    )


def _pixels(images: ImageSet, position: int) -> NDArray[np.uint8]:
    return decode(images.source(position), images.decoding)


@dataclass(frozen=True)
class DenseModel(FittedModel):
    embedded: _Embedded
    decoder: Decoder

    @property
    def parameters(self) -> int:
        own = sum(each.numel() for each in self.decoder.parameters())
        return own + self.embedded.encoder.parameters

    @property
    def precomputed(self) -> Precomputed:
        return {}

    def outputs(self, images: ImageSet) -> Outputs:
        def answer(position: int) -> MaskRef | Objects:
            views = self.embedded.views_of(images, position)
            if not views or views[0].plan.window.grid != views[0].plan.grid:
                return self._runner(_pixels(images, position))[0]
            (view,) = views
            codes, pixels, _ = self.embedded.store.read(view, Window.whole(view.plan.grid))
            return self._runner.decode(codes * np.float32(CODE_STEP), pixels, view.plan.size)

        answers = _for_each(answer, images, images.task and "Validating")
        return np.fromiter(answers, object, len(images))

    def features(self, images: ImageSet) -> NDArray[np.float32]:
        def features(position: int) -> NDArray[np.float32]:
            views = self.embedded.views_of(images, position)
            if not views:
                return self._runner.features(_pixels(images, position))
            return np.asarray(np.mean([each.features for each in views], axis=0))

        return np.array(_for_each(features, images))

    def graph(self) -> onnx.ModelProto:
        given = self.embedded
        projection = given.store.projection
        return dense_graph(given.encoder, projection, self.decoder, given.scale, given.legend)

    @property
    def _runner(self) -> Runner:
        with _exporting:
            return self._exported

    @cached_property
    def _exported(self) -> Runner:
        graph = self.graph()
        metadata = {each.key: each.value for each in graph.metadata_props}
        return Runner(GraphParts(graph.SerializeToString()), metadata)


def _for_each(
    work: Callable[[int], Result], images: ImageSet, title: str | None = None
) -> list[Result]:
    results = Threads().map(lambda some: [work(each) for each in some], range(len(images)), 1)
    return list(track(results, title, len(images)) if title else results)


def _step_count(given: _Embedded, options: Options) -> float:
    plans = [each.plan for each in given.store.views]
    steps = given.effort.step_count(sum(each.patches for each in plans), given.legend.kind)
    if options.epochs:
        epoch = sum(each.patches for each in plans if each.variant == 0) / PATCHES_A_STEP
        steps = min(steps, options.epochs * epoch)
    return steps


class _DenseLearner(Learner[DenseModel]):
    def __init__(self, embedded: _Embedded, context: Context, tuning_steps: int = 0) -> None:
        self._embedded, self._context, self._tuning_steps = embedded, context, tuning_steps
        options = context.options
        self._device = embedding_device(options.device)  # MPS lacks grid_sample's gradient
        self._images = np.array([each.plan.image for each in embedded.store.views])
        steps = _step_count(embedded, options)
        share = context.budget.share_affordable(steps * DECODER_STEP)
        self._steps = max(round(steps * max(share, _LEAST_SHARE)), 3)  # so that each stage has one

    def tuned_encoder(self, validation: CrossValidation[DenseModel]) -> tuple[Encoder, int]:
        """And its number of steps. It never sees the held-out images."""
        given, steps = self._embedded, math.ceil(TUNING_SHARE * self._steps)
        backbone = load_pretrained(DINOV2.weights, self._context.options.weights_folder)
        about = given.store, given.legend, steps, validation.examples.seed, self._device
        tuning = Tuning(*about, backbone=backbone, start=validation.models[0].decoder)
        weights = validation.folds[0].learning.astype(float)[self._images]
        for _ in track(tuning.run(weights, steps), "Fine-tuning", steps):
            pass
        return Encoder(backbone.cpu()), steps

    def choose_folds(self, examples: TrainingSet, folds: Sequence[Fold]) -> Sequence[Fold]:
        return folds[:1]

    def fit(self, examples: TrainingSet, learning: Sequence[Mask]) -> list[DenseModel]:
        (mask,), given = learning, self._embedded
        self._training = Training(
            given.store, given.legend, self._steps, examples.seed, self._device
        )
        return [
            self._train(mask.astype(float), round(_BEFORE_VALIDATION * self._steps), "Training")
        ]

    def refit(self, validation: CrossValidation[DenseModel]) -> DenseModel:
        weights = np.where(validation.folds[0].learning, 1.0, _CATCHING_UP)
        return self._train(weights, self._steps - self._training.done, "Training on all images")

    def _train(self, weights: NDArray[np.float64], steps: int, title: str) -> DenseModel:
        for _ in track(self._training.run(weights[self._images], steps), title, steps):
            pass
        return DenseModel(self._embedded, self._training.decoder(self._embedded.effort.flips))

    def describe(self, validation: CrossValidation[DenseModel]) -> Description:
        scale, views = self._embedded.scale, self._embedded.store.views
        details: dict[str, object] = {
            "backbone": DINOV2.weights,
            "licence": self._embedded.encoder.licence,
        }
        details |= {"scale": asdict(scale), "steps": self._steps, "views": len(views)}
        details |= {"tuning_steps": self._tuning_steps}
        state = "fine-tuned" if self._tuning_steps else "frozen"
        method = (
            f"a convolutional decoder on the {state} patch features of {DINOV2.weights}, with "
            f"images at {scale.factor:.0%} of their size, trained for {self._steps:,} steps"
        )
        used = len(np.unique(self._images))
        if used < len(validation.examples):
            method += f" on a sample of {used:,} images"
        return Description(
            kind="decoder",
            summary=f"a small decoder on {state} DINOv2 features",
            method=method,
            pretrained=(Pretrained(DINOV2.weights, self._embedded.encoder.licence),),
            details=details,
        )
