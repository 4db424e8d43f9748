"""What the experiments on images share: one split, training over seeds, and the wording."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from matplotlib.figure import Figure

from pixelproof.devices import training_device
from pixelproof.lessons.comparison import Arm, Gap, error_gap
from pixelproof.lessons.experiments.parts import ExperimentData, load_parts
from pixelproof.lessons.experiments.result import Result, Settings
from pixelproof.lessons.figures.networks import learning_curves, seed_bars
from pixelproof.nets.build import Network
from pixelproof.nets.recipes import Recipe
from pixelproof.nets.spec import shape_text, with_classes
from pixelproof.nets.training import channel_statistics, fit, predict_scores


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    parts: ExperimentData
    recipe: Recipe

    @classmethod
    def set_up(cls, settings: Settings, recipe: Recipe) -> Self:
        training_device(settings.device)  # refuse a wrong name before any reading
        parts = load_parts(settings.data, settings.images)
        return cls(settings, parts, replace(recipe, epochs=settings.epochs or recipe.epochs))

    def train(self, name: str, spec: str, scaling: tuple[float, float] | None = None) -> Arm:
        """Train once for each seed. Inputs are standardised, or (x - scaling[0]) / scaling[1]."""
        parts, seeds = self.parts, self.settings.seeds
        mean, std = scaling or channel_statistics(parts.training.inputs)
        spec = with_classes(spec, len(parts.classes))
        networks = [Network(spec, parts.shape, mean=mean, std=std, seed=n) for n in range(seeds)]
        histories = [
            fit(
                network,
                parts.training,
                self.recipe,
                validation=parts.validation,
                seed=seed,
                device=self.settings.device,
                description=f"{name}, seed {seed + 1} of {seeds}",
            )
            for seed, network in enumerate(networks)
        ]
        answers = [predict_scores(network, parts.test.inputs).argmax(1) for network in networks]
        return Arm(
            name=name,
            networks=tuple(networks),
            histories=tuple(histories),
            predicted=torch.stack(answers).numpy(),
            labels=parts.test.labels.numpy(),
        )

    def gap(self, first: Arm, second: Arm) -> Gap:
        return error_gap(first.wrong, second.wrong, self.parts.test_groups)

    def compare(self, first: Arm, second: Arm) -> str:
        """One sentence, which names a winner only if the 95% interval excludes zero."""
        better, worse = sorted((first, second), key=lambda arm: arm.mean_errors)
        gap = self.gap(worse, better)
        figures = (
            f"{better.mean_errors:,.0f} errors against {worse.mean_errors:,.0f}, "
            f"a gap of {gap.errors:,.0f} ± {gap.margin:,.0f}"
        )
        if gap.is_clear:
            return f'"{better.name}" beats "{worse.name}": {figures}.'
        sentence = f'"{better.name}" and "{worse.name}" cannot be told apart: {figures}.'
        if len(better.errors) > 1 and better.errors.max() < worse.errors.min():
            sentence += " Their ranges do not overlap, so more seeds or test images may settle it."
        return sentence

    def result(
        self,
        question: str,
        arms: Sequence[Arm],
        sentences: Sequence[str],
        *,
        columns: Mapping[str, Sequence[str]] | None = None,
        measurements: Mapping[str, Any] | None = None,
        figures: Mapping[str, Figure] | None = None,
    ) -> Result:
        """The table, figures and JSON that every experiment gives, and its own additions."""
        table = _columns(arms) | dict(columns or {})
        if columns:  # keep the table narrow enough for a terminal
            del table["Loss"], table["Accuracy"]
        errors = {arm.name: arm.errors.tolist() for arm in arms}
        common = {
            "curves": learning_curves({arm.name: arm.histories for arm in arms}),
            "errors": seed_bars({f"Errors in {len(self.parts.test):,} test images": errors}),
        }
        record = {
            "settings": asdict(self.settings) | {"epochs": self.recipe.epochs},
            "classes": list(self.parts.classes),
            "test_images": len(self.parts.test),
            "torch": torch.__version__,
            "arms": [arm.as_json() for arm in arms],
        }
        return Result(
            question=question,
            method=self._method(),
            header=list(table),
            rows=list(zip(*table.values(), strict=True)),
            conclusion=" ".join([*sentences, *self._cautions(arms)]),
            measurements=record | dict(measurements or {}),
            figures=common | dict(figures or {}),
        )

    def _method(self) -> str:
        parts, recipe = self.parts, self.recipe
        descent = "Plain SGD" if recipe.optimiser == "sgd" else "One-cycle Adam"
        return (
            f"{descent}; batch {recipe.batch_size}, epochs {recipe.epochs}, "
            f"seeds {self.settings.seeds}. Images of {shape_text(parts.shape)}: "
            f"{len(parts.training):,} to train on, {len(parts.validation):,} for loss and curves, "
            f"{len(parts.test):,} for the errors. A gap has its 95% interval."
        )

    def _cautions(self, arms: Sequence[Arm]) -> list[str]:
        cautions = []
        if diverged := [a for a in arms if any(h.ending == "diverged" for h in a.histories)]:
            cautions.append(f"The loss overflowed for {_names(diverged)}.")
        improving = [a for a in arms if np.mean([h.still_improving for h in a.histories]) > 0.5]
        if improving:
            cautions.append(f"Still improving at the last epoch: {_names(improving)}.")
        if self.settings.seeds == 1:
            cautions.append("With one seed, the intervals leave out the luck of training.")
        return cautions


def loss_text(arm: Arm) -> str:
    loss = arm.final_loss
    return "overflowed" if math.isinf(loss) else f"{loss:,.0f}" if loss >= 100 else f"{loss:#.3g}"


def _names(arms: Sequence[Arm]) -> str:
    return ", ".join(f'"{arm.name}"' for arm in arms)


def _columns(arms: Sequence[Arm]) -> dict[str, Sequence[str]]:
    return {
        "Network": [arm.name for arm in arms],
        "Parameters": [f"{arm.summary.parameters:,}" for arm in arms],
        "MACs": [f"{arm.summary.macs:,}" for arm in arms],
        "Seconds": [f"{arm.seconds:.1f}" for arm in arms],
        "Loss": [loss_text(arm) for arm in arms],
        "Errors": [f"{arm.mean_errors:,.0f}" for arm in arms],
        "Range": [f"{arm.errors.min():,} to {arm.errors.max():,}" for arm in arms],
        "Accuracy": [f"{1 - arm.wrong.mean():.2%}" for arm in arms],
    }
