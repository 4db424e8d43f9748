"""How a detector is trained, and given its thresholds."""

from dataclasses import replace

import numpy as np

from pixelproof.data.labels.shapes.annotations import Objects
from pixelproof.models.base import Outputs, Targets
from pixelproof.options import Options
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import GroupIds
from pixelproof.tasks.dense.learning import DenseDecoder, DenseLearning, dense_models
from pixelproof.tasks.detection.result import DetectionResult
from pixelproof.tasks.detection.task import Detection
from pixelproof.tasks.result import Observations

_LIMITS = (0.1, 0.9)
_USUAL = 0.3  # where validation has no object
_SHRINKAGE = 10  # objects: a class with as many is halfway to the threshold of all classes


class DetectionLearning(DenseLearning[Detection]):
    models = dense_models("no object")
    result_type = DetectionResult

    def constant(self, targets: Targets) -> Objects:
        return replace(targets[0].take(np.zeros(0, np.intp)), scores=np.zeros(0, np.float32))  # type: ignore[no-any-return]

    def calibrate(
        self, outputs: Outputs, targets: Targets, groups: GroupIds, options: Options
    ) -> DenseDecoder:
        """So that counts are unbiased: as many objects reach a threshold as there truly are."""
        scores = np.concatenate([each.scores for each in outputs])
        labels = np.array([name for each in outputs for name in each.labels], str)
        true = {name: sum(each.counts[name] for each in targets) for name in self.task.classes}
        common, thresholds = _admitting(scores, sum(true.values())), []
        for name, count in true.items():
            own, weight = _admitting(scores[labels == name], count), count / (count + _SHRINKAGE)
            thresholds.append(round(weight * own + (1 - weight) * common, 4))
        task = replace(self.task, thresholds=tuple(thresholds))
        return DenseDecoder(
            "objects", task, {"thresholds": thresholds, "points": bool(task.radius)}
        )

    def result(self, seen: Observations, decoder: DenseDecoder) -> DetectionResult:
        assert isinstance(decoder.task, Detection)
        task, fields = decoder.task, self._common_fields(seen, decoder)
        return DetectionResult(**fields, thresholds=task.thresholds, radius=task.radius)


def _admitting(scores: Floats, count: int) -> float:
    """The threshold that `count` of the scores reach: midway between the last and the next."""
    if not count:
        return _USUAL
    ranked = np.append(np.sort(scores)[::-1], np.zeros(count + 1))
    return float(np.clip(ranked[count - 1 : count + 1].mean(), *_LIMITS))
