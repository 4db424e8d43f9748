"""What a label means. Each task is one folder, behind the interface in `base.py`."""

from dataclasses import replace
from typing import Any

from pixelproof.data import Catalogue
from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.tasks.anomaly.task import Anomaly
from pixelproof.tasks.base import Task, learnable_labels
from pixelproof.tasks.classification.task import Classification
from pixelproof.tasks.multilabel.task import Multilabel
from pixelproof.tasks.regression.task import Regression

# Where several suit the labels, the later one is taken.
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


def task_for(catalogue: Catalogue, options: Options) -> tuple[type[Task[Any]], Catalogue]:
    """The task, named or inferred, and the catalogue as that task reads and describes it."""
    reason, hints = "", []
    if not (task := named_task(options)):
        found = {each: why for each in TASKS.values() if (why := each.suits(catalogue))}
        task = [each for each, why in found.items() if why.is_clear][-1]
        reason = found[task].reason and f", as {found[task].reason}"
        hints = [
            f"As {why.reason}, you may want --task {each.name} instead."
            for each, why in found.items()
            if not why.is_clear and not reason
        ]
    catalogue = task.read(catalogue)
    labels = learnable_labels(catalogue)
    return task, replace(
        catalogue,
        contents=task.from_labels(labels, options).contents if labels else "",
        task=f"the task is {task.name}{reason}",
        notes=(*catalogue.notes, *hints),
    )
