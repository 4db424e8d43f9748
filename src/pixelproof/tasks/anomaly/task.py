"""The task itself: its targets, its threshold and its score."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pixelproof.data import Catalogue, Notation
from pixelproof.data.names import GOOD_NAMES, names_defects
from pixelproof.errors import InputError
from pixelproof.features.registry import BACKBONES, GENERAL
from pixelproof.models.base import Candidate, Context, Outputs
from pixelproof.models.baselines import DUMMY, dummy
from pixelproof.models.presets import HIGHER, SIDES
from pixelproof.models.registry import ANY_TIMM_MODEL, ModelRegistry
from pixelproof.options import Options
from pixelproof.stats.estimates import Difference, Floats, balanced_weights
from pixelproof.stats.ids import GroupIds, Mask, Strata
from pixelproof.stats.ranking import Ranking
from pixelproof.stats.scores import Metric, Score
from pixelproof.stats.wording import quoted
from pixelproof.tasks.anomaly import metrics
from pixelproof.tasks.anomaly.decoder import ANOMALY, GOOD, AlarmThreshold
from pixelproof.tasks.anomaly.nearest import strangest
from pixelproof.tasks.anomaly.result import AnomalyResult
from pixelproof.tasks.base import (
    Decoded,
    Disagreement,
    Observations,
    Predicted,
    Task,
    TaskResult,
    column_of,
    unrounded,
)
from pixelproof.tasks.logistic import logistic_loss

Labels = NDArray[np.str_]

_FALSE_ALARMS = 0.05
_FEWEST = 5  # good images
_WARM = 0.5  # of the threshold: a patch below this is not drawn


def _memory(name: str, context: Context) -> Candidate:
    from pixelproof.tasks.anomaly.memory import memory_candidate  # it imports onnx

    return memory_candidate(name, context)


def with_good_images(catalogue: Catalogue, options: Options) -> Catalogue:
    """Images with no label are the good ones, where no class can be.

    That is so in a flat folder, and where they lie loose beside folders of defects.
    """
    classes = {label.casefold() for label in catalogue.labels}
    loose = [e for e in catalogue.entries if e.label is None and e.part not in ("val", "test")]
    wanted = [options.good.casefold()] if options.good else GOOD_NAMES
    are_most = len(loose) > len(catalogue.labels)
    is_by_folders = catalogue.labels_from == "folders" and classes.isdisjoint(wanted)
    if classes and not (is_by_folders and (are_most or all(map(names_defects, classes)))):
        return catalogue
    paths = {entry.path for entry in (loose if classes else catalogue.entries)}
    entries = (replace(e, annotation=GOOD) if e.path in paths else e for e in catalogue.entries)
    return replace(catalogue, entries=tuple(entries))


@dataclass(frozen=True)
class Anomaly(Task[AlarmThreshold]):
    name: ClassVar[str] = "anomaly"
    metric: ClassVar[Metric] = metrics.AUROC
    models: ClassVar[ModelRegistry] = ModelRegistry(
        baselines={DUMMY: dummy("answer 'good'")},
        builders=dict.fromkeys(("pixels", *BACKBONES, ANY_TIMM_MODEL), _memory),
        defaults=(GENERAL,),  # without defects, validation could not choose among several
        sides=SIDES | {"best": HIGHER},
    )
    result_type: ClassVar[type[TaskResult]] = AnomalyResult
    own_options: ClassVar[tuple[str, ...]] = ("good", "false_alarms")
    needs_labels: ClassVar[bool] = False
    marks_unknown: ClassVar[bool] = False  # a strange image is what it looks for
    full_heat: ClassVar[float] = 1 - _WARM
    # Only the checks on the data fit a head, to the defects that there are.
    linear_model = "logistic regression"
    width = 1
    penalty = 1.0
    stratum_names = ("good images", "defects")

    good: str  # the label of the images to learn from
    false_alarms: float = _FALSE_ALARMS
    good_images: int = _FEWEST

    @classmethod
    def from_labels(
        cls, labels: Sequence[str], options: Options, notation: Notation | None = None
    ) -> Self:
        counts = Counter(labels)
        named = {name.casefold(): name for name, _ in reversed(counts.most_common())}
        if options.good:
            found = [options.good if options.good in counts else named.get(options.good.casefold())]
        else:
            most = [name for name in counts if 2 * counts[name] > len(labels)]
            found = [*map(named.get, GOOD_NAMES), *filterfalse(names_defects, most)]
        if (good := next(filter(None, found), None)) is None:
            problem = (
                f"--good names {options.good!r}" if options.good else "Cannot tell what is good"
            )
            raise InputError(
                f"{problem}. The classes are {quoted(sorted(counts), most=8)}: "
                "name one with --good."
            )
        return cls(good, options.false_alarms or _FALSE_ALARMS, counts[good])

    @property
    def choices(self) -> Sequence[str]:
        return (self.good, ANOMALY)

    @property
    def contents(self) -> str:
        return f"with '{self.good}' as the normal class"

    def require_learnable(self, options: Options) -> None:
        if self.good_images < _FEWEST:
            raise InputError(
                f"There are too few '{self.good}' images to learn what is normal. Collect at least "
                f"{_FEWEST}, and better a hundred. For a classifier, add a folder for each class."
            )

    def rejection(self, label: str) -> str | None:
        return None

    def encode(self, labels: Sequence[str]) -> Labels:
        """New data that lacks the good label may use one of the usual names for it."""
        folded, own = [each.casefold() for each in labels], self.good.casefold()
        is_good = np.isin(folded, [own] if own in folded else GOOD_NAMES)
        return np.where(is_good, self.good, np.array(labels, str))

    def strata(self, targets: Labels) -> Strata:
        return np.asarray(targets != self.good, dtype=np.intp)

    def subsets(self, targets: Labels) -> Mapping[str, Mask]:
        return {name: targets == name for name in np.unique(targets).tolist()}

    def sample_weights(self, targets: Labels) -> Floats:
        return len(targets) * balanced_weights(self.strata(targets))

    def offset(self, targets: Labels) -> Outputs:
        return np.zeros(1, np.float32)

    def constant(self, targets: Labels) -> Outputs:
        return self.offset(targets)

    def loss(self, outputs: Outputs, targets: Labels) -> tuple[Floats, Outputs]:
        return logistic_loss(outputs, (targets != self.good)[:, np.newaxis])

    def selection_score(
        self, outputs: Outputs, targets: Labels, groups: GroupIds
    ) -> tuple[float, ...]:
        """Without defects all models tie, and the first is chosen."""
        if (defective := targets != self.good).all() or not defective.any():
            return (1.0,)
        return (1 - Ranking(defective, outputs[:, 0]).auroc().value,)

    def calibrate(
        self, outputs: Outputs, targets: Labels, groups: GroupIds, options: Options
    ) -> AlarmThreshold:
        if not (good := targets == self.good).any():
            raise InputError(
                f"The threshold needs held-out '{self.good}' images, and all of them are in one "
                "group. Collect separate ones."
            )
        return AlarmThreshold.fit(outputs[good], groups[good], self.false_alarms)

    def vote(self, voters: NDArray[Any], targets: Labels) -> Decoded:
        shares = voters @ self.strata(targets) / voters.sum(axis=1)
        return {"score": shares, "anomaly": shares > 0.5}

    def columns(self, decoded: Decoded) -> Mapping[str, Sequence[str | float]]:
        return {
            "predicted": [self.choices[each] for each in decoded["anomaly"].tolist()],
            "score": unrounded(decoded["score"]),
        }

    def from_columns(self, rows: Sequence[Mapping[str, Any]]) -> Decoded:
        flagged = np.array([row["predicted"] != self.good for row in rows])
        return {"score": column_of(rows, "score"), "anomaly": flagged}

    def agree(self, first: Decoded, second: Decoded) -> Mask:
        return np.asarray(first["anomaly"] == second["anomaly"])

    def heat_map(self, regions: Floats, answer: Decoded) -> Floats:
        """On the scale of the score, so that the map of an ordinary image stays faint."""
        patches = regions[..., 0]
        scale = answer["score"].clip(min=0) / strangest(patches.reshape(1, -1)).clip(min=1e-9)
        return np.asarray(patches * scale - _WARM)

    def score(self, predicted: Predicted, *, in_full: bool = False) -> Score:
        return metrics.score(predicted, self.good)

    def compare(self, first: Predicted, second: Predicted) -> Difference:
        return metrics.paired_difference(first, second, self.good)

    def disagreements(self, predicted: Predicted) -> list[Disagreement]:
        """By how far the score is from the threshold. Only a flagged good image is suspect."""
        scores, flagged = predicted.decoded["score"], predicted.decoded["anomaly"]
        wrong = np.flatnonzero(flagged != (predicted.targets != self.good))
        return [
            Disagreement(
                row=row,
                suggested=self.choices[int(flagged[row])],
                probability=None,
                strength=f"score {scores[row]:.2f}",
                is_suspect=bool(flagged[row]),
            )
            for row in wrong[np.argsort(-np.abs(scores[wrong] - 1), kind="stable")].tolist()
        ]

    def analyse(self, seen: Observations, decoder: AlarmThreshold) -> AnomalyResult:
        return AnomalyResult.of(seen, self.good, self.false_alarms)
