"""DATA as the three parts that an experiment uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from pixelproof.data import load_idx
from pixelproof.data.labels.idx import is_idx
from pixelproof.errors import InputError
from pixelproof.features.extractor import Thumbnail
from pixelproof.grouping.find import find_groups, plan_grouping
from pixelproof.nets.designs import working_size
from pixelproof.nets.spec import Shape
from pixelproof.nets.training import Examples, is_grey
from pixelproof.options import Options
from pixelproof.pipeline.dataset import read_dataset
from pixelproof.pipeline.labelling import label, learnable_task
from pixelproof.pipeline.splitting import split_dataset


@dataclass(frozen=True, kw_only=True)
class ExperimentData:
    training: Examples
    validation: Examples  # for the curves
    test: Examples  # for the error counts alone; nothing is chosen on it
    test_groups: NDArray[np.intp]
    classes: tuple[str, ...]

    @property
    def shape(self) -> Shape:
        return tuple(self.training.inputs.shape[1:])

    def changed(self, change: Callable[[Examples], Examples]) -> Self:
        parts = (self.training, self.validation, self.test)
        training, validation, test = map(change, parts)
        return replace(self, training=training, validation=validation, test=test)


def load_parts(data: str, most_images: int | None) -> ExperimentData:
    """`most_images` limits the training images; the other parts stay whole."""
    parts = _from_idx(data) if _is_idx_set(data) else _as_train_splits_it(data)
    order = torch.randperm(len(parts.training), generator=torch.Generator().manual_seed(0))
    return replace(parts, training=parts.training.take(order[:most_images]))


def _is_idx_set(data: str) -> bool:
    path = Path(data)
    if not path.exists():
        return data.lower() == "mnist"
    return path.is_dir() and sum(is_idx(file.name) for file in path.iterdir()) >= 4


def _from_idx(data: str) -> ExperimentData:
    """The published split, with a tenth of its training images kept for validation."""
    found = load_idx(data)
    names = np.unique(np.concatenate([labels for _, labels in found.values()]))
    whole, test = (
        Examples.from_images(images, np.searchsorted(names, labels))
        for images, labels in (found["train"], found["test"])
    )
    order = torch.randperm(len(whole), generator=torch.Generator().manual_seed(1))
    kept = max(1, len(whole) // 10)
    return ExperimentData(
        training=whole.take(order[kept:]),
        validation=whole.take(order[:kept]),
        test=test,
        test_groups=np.arange(len(test)),
        classes=tuple(map(str, names)),
    )


def _as_train_splits_it(data: str) -> ExperimentData:
    """Related images stay together. Validation is the first fold of the training part."""
    options = Options(task="classification")
    dataset = read_dataset(data, options)
    plan, thumbnail = plan_grouping(dataset, options), Thumbnail(working_size(dataset.image_side))
    dataset = dataset.embedded([thumbnail, *plan.extractors])
    labelled = label(dataset, learnable_task(dataset, options))
    grouping = find_groups(labelled.dataset, plan, labelled.strata)
    split = split_dataset(labelled, grouping, options.seed)
    if not split.parts.test.any():
        raise InputError(
            f"{data} has too few separate images to keep any for a test. Collect at least five of "
            "each class."
        )
    everything = Examples.from_images(labelled.dataset.images.features(thumbnail), labelled.targets)
    if is_grey(everything.inputs):
        everything = replace(everything, inputs=everything.inputs[:, :1])
    rows, held = np.flatnonzero(split.parts.train), split.examples.fold_masks()[0]
    return ExperimentData(
        training=everything.take(torch.tensor(rows[~held])),
        validation=everything.take(torch.tensor(rows[held])),
        test=everything.take(torch.tensor(split.parts.test)),
        test_groups=grouping.relations.groups[split.parts.test],
        classes=tuple(labelled.task.choices),
    )
