"""Another tool's classes and probabilities."""

from collections.abc import Callable, Sequence

import numpy as np

from pixelproof.errors import InputError
from pixelproof.stats.estimates import Floats
from pixelproof.stats.ids import ClassIds
from pixelproof.stats.wording import quoted
from pixelproof.tasks.given import PREDICTED, Given
from pixelproof.tasks.table import UNRANKED, Answers


def given_answers(
    table: Given, classes: Sequence[str], parse: Callable[[str], int], truth: ClassIds
) -> Answers:
    decided = table.answers([PREDICTED, "label|class"], parse, truth)
    chances = table.probabilities(classes)
    if len(classes) == 2 and not chances and decided is not None:
        chances = _of_one_class(table, classes, decided)
    if len(classes) == 2 and len(chances) == 1:
        (given,) = chances.values()
        chances = {name: chances.get(name, 1 - given) for name in classes}
    if missing := [name for name in classes if chances and name not in chances]:
        raise InputError(
            f"{table.name} has no probability for {quoted(missing, most=5)}. Add a column for each "
            f"class, such as p_{missing[0]}."
        )
    if chances:
        probabilities = np.column_stack([chances[name] for name in classes])
        decided = probabilities.argmax(axis=1) if decided is None else decided
        return {"probabilities": probabilities, "decided": decided}
    if decided is None:
        raise table.lacking(f"a column 'predicted', or one for each class, like p_{classes[0]}")
    one_hot = np.eye(len(classes), dtype=np.float32)[decided]
    return {"probabilities": one_hot, UNRANKED: np.ones(len(decided), bool)}


def _of_one_class(table: Given, classes: Sequence[str], decided: ClassIds) -> dict[str, Floats]:
    """A lone probability is the answer's own, unless it is low for one of the two answers."""
    if not (column := table.column("probability|confidence")):
        return {}
    chances = table.chances(column)
    if chances.min() >= 0.5:
        return {classes[1]: np.where(decided == 1, chances, 1 - chances)}
    subject = decided[chances.argmax()]
    own, other = chances[decided == subject], chances[decided != subject]
    return {classes[subject]: chances} if len(other) and other.max() <= own.min() else {}
