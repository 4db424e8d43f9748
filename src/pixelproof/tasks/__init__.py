"""What a label means. Each task is one folder, behind the interface in `base.py`."""

from dataclasses import replace
from typing import Any

from pixelproof.data import Catalogue, Layout, read_catalogue
from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.tasks.anomaly.task import Anomaly, with_good_images
from pixelproof.tasks.base import Task
from pixelproof.tasks.classification.task import Classification
from pixelproof.tasks.multilabel.task import Multilabel
from pixelproof.tasks.regression.task import Regression

# A kind of label calls for the first task that learns it.
TASKS: dict[str, type[Task[Any]]] = {
    each.name: each for each in (Classification, Multilabel, Regression, Anomaly)
}


def named_task(options: Options) -> type[Task[Any]] | None:
    """The task that the user named, or implied by an option that only it has."""
    if options.task is not None and options.task not in TASKS:
        raise InputError(f"There is no task named {options.task!r}. Use {', '.join(TASKS)}.")
    task = TASKS.get(options.task or "")
    for owner in TASKS.values():
        for name in sorted(options.chosen().keys() & owner.own_options):
            if (task := task or owner) is not owner:
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{flag} is for {owner.name}, not {task.name}. Leave it out.")
    return task


def read_for_task(
    data: Any, options: Options, task: Task[Any] | None = None
) -> tuple[type[Task[Any]], Catalogue]:
    """The task, named or inferred, and DATA as read for it. A saved run passes its `task`."""
    layout = Layout.of(options)
    if task:
        return type(task), read_catalogue(data, layout, kind=task.notation)
    named = named_task(options)
    if named and not named.needs_labels:
        catalogue = read_catalogue(data, layout, kind=named.kind, unlabelled=True)
        catalogue = with_good_images(catalogue, options)
    else:
        catalogue = read_catalogue(data, layout, kind=named.kind if named else None)
    task_type, reason = (named, "") if named else _inferred(catalogue)
    labels = [entry.annotation for entry in catalogue.training]
    return task_type, replace(
        catalogue,
        contents=task_type.from_labels(labels, options).contents if labels else "",
        task=f"the task is {task_type.name}" + (f", as {reason}" if reason else ""),
    )


def _inferred(catalogue: Catalogue) -> tuple[type[Task[Any]], str]:
    kind = catalogue.notation.kind
    if kind == "class" and len({entry.annotation for entry in catalogue.training}) == 1:
        return Anomaly, "there is only one class to learn from"
    return next(each for each in TASKS.values() if each.kind == kind), catalogue.kind_reason
