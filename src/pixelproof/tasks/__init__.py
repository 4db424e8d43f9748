"""What a label means. Each task is one folder, behind the interfaces beside this file."""

from dataclasses import replace
from typing import Any

from pixelproof.data import Catalogue, Layout, read_catalogue
from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.tasks.anomaly.learning import AnomalyLearning
from pixelproof.tasks.anomaly.task import Anomaly
from pixelproof.tasks.classification.learning import ClassLearning
from pixelproof.tasks.classification.task import Classification
from pixelproof.tasks.detection.learning import DetectionLearning
from pixelproof.tasks.detection.task import Detection
from pixelproof.tasks.learning import Learning
from pixelproof.tasks.multilabel.learning import MultilabelLearning
from pixelproof.tasks.multilabel.task import Multilabel
from pixelproof.tasks.regression.learning import RegressionLearning
from pixelproof.tasks.regression.multi.learning import MultiRegressionLearning
from pixelproof.tasks.regression.multi.task import MultiRegression
from pixelproof.tasks.regression.task import Regression
from pixelproof.tasks.scoring import Task
from pixelproof.tasks.segmentation.learning import SegmentationLearning
from pixelproof.tasks.segmentation.task import Segmentation

# A kind of label calls for the first task that takes it.
_PAIRS: list[tuple[type[Task], type[Learning[Any, Any]]]] = [
    (Classification, ClassLearning),
    (Multilabel, MultilabelLearning),
    (Regression, RegressionLearning),
    (Anomaly, AnomalyLearning),
    (Segmentation, SegmentationLearning),
    (Detection, DetectionLearning),
]
TASKS = {task.name: task for task, _ in _PAIRS}
LEARNING = {task.name: learning for task, learning in _PAIRS}


def learning_for(task: Task) -> Learning[Any, Any]:
    if isinstance(task, MultiRegression):
        return MultiRegressionLearning(task)
    return LEARNING[task.name](task)


def named_task(options: Options) -> type[Task] | None:
    """The task that the user named, or implied by an option that only it has."""
    if options.task is not None and options.task not in TASKS:
        raise InputError(f"There is no task named {options.task!r}. Use {', '.join(TASKS)}.")
    task = TASKS.get(options.task or "")
    for owner in TASKS.values():
        for name in sorted(options.chosen().keys() & owner.own_options):
            task = task or owner
            if task is not owner:
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{flag} is for {owner.name}, not {task.name}. Leave it out.")
    return task


def read_for_task(
    data: Any, options: Options, task: Task | None = None
) -> tuple[type[Task], Catalogue]:
    """The task, named or inferred, and DATA as read for it. A saved run passes its `task`."""
    layout = Layout.of(options)
    if task:
        return type(task), read_catalogue(data, layout, kind=task.notation)
    named = named_task(options)
    catalogue = named.read(data, options) if named else read_catalogue(data, layout)
    task_type, reason = (named, "") if named else _inferred(catalogue)
    if catalogue.notation.columns and task_type is not Regression:
        raise InputError(
            f"DATA has several numbers an image, which {task_type.name} cannot use. Name one "
            "column of labels with --label-column."
        )
    if catalogue.notation.columns:
        task_type = MultiRegression
    labels = [entry.annotation for entry in catalogue.training]
    found = task_type.from_labels(labels, options, catalogue.notation) if labels else None
    name = "anomaly detection" if task_type is Anomaly else task_type.name
    return task_type, replace(
        catalogue,
        contents=found.contents if found else "",
        task=f"The task is {name}" + (f", because {reason}" if reason else ""),
    )


def _inferred(catalogue: Catalogue) -> tuple[type[Task], str]:
    kind = catalogue.notation.kind
    if kind == "class" and len({entry.annotation for entry in catalogue.training}) == 1:
        return Anomaly, "there is only one class to learn from"
    return next(each for each in TASKS.values() if each.kind == kind), catalogue.kind_reason
