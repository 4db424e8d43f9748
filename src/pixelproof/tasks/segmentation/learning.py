"""How a segmentation is trained."""

from collections import Counter
from typing import Any

import numpy as np

from pixelproof.data.labels.shapes.annotations import MaskRef
from pixelproof.models.base import Outputs, Targets
from pixelproof.options import Options, length_and_unit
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
        pixel_size = options.pixel_size and length_and_unit(options.pixel_size)
        return DenseDecoder("mask", self.task, {"pixel_size": pixel_size})

    def result(self, seen: Observations, decoder: DenseDecoder) -> SegmentationResult:
        pixel_size: Any = decoder.about["pixel_size"]
        text = pixel_size and "{!r}{}".format(*pixel_size)
        return SegmentationResult(**self._common_fields(seen, decoder), pixel_size=text)
