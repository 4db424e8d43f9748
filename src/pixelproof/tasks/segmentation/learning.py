"""How a segmentation is trained."""

from collections import Counter

import numpy as np

from pixelproof.data.labels.shapes.annotations import MaskRef
from pixelproof.models.base import Outputs, Targets
from pixelproof.options import Options
from pixelproof.stats.ids import GroupIds
from pixelproof.tasks.dense.learning import DenseDecoder, DenseLearning, dense_models
from pixelproof.tasks.result import Observations
from pixelproof.tasks.segmentation.result import SegmentationResult
from pixelproof.tasks.segmentation.task import Segmentation


class SegmentationLearning(DenseLearning[Segmentation]):
    models = dense_models("the commonest class")
    result_type = SegmentationResult

    def constant(self, targets: Targets) -> MaskRef:
        areas = sum((Counter(each.areas) for each in targets), Counter[str]())
        return MaskRef.of(np.zeros((1, 1), np.uint8), [max(areas, key=areas.__getitem__)])

    def calibrate(
        self, outputs: Outputs, targets: Targets, groups: GroupIds, options: Options
    ) -> DenseDecoder:
        return DenseDecoder("mask", self.task, {"pixel_size": options.pixel_size})

    def result(self, seen: Observations, decoder: DenseDecoder) -> SegmentationResult:
        fields = {**self._common_fields(seen, decoder), **decoder.about}
        return SegmentationResult(**fields)
