"""What a label means. Each task is one folder, behind the interface in `base.py`."""

from typing import Any

from pixelproof.data import Catalogue
from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.tasks.base import Task
from pixelproof.tasks.classification.task import Classification

TASKS: dict[str, type[Task[Any]]] = {
    Classification.name: Classification,
}


def task_for(catalogue: Catalogue, options: Options) -> type[Task[Any]]:
    """The task that the user named, or else the last registered one that suits the labels."""
    if options.task is None:
        return next(each for each in reversed(TASKS.values()) if each.suits(catalogue, options))
    if options.task not in TASKS:
        raise InputError(f"There is no task named {options.task!r}. Use {', '.join(TASKS)}.")
    return TASKS[options.task]
