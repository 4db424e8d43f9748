"""Labels that held-out predictions disagree with."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from pixelproof.tasks.scoring import Task
from pixelproof.tasks.table import ScoredTable


@dataclass(frozen=True, kw_only=True)
class Suspect:
    path: str
    label: str
    suggested: str
    probability: float | None  # of `suggested`
    part: str
    strength: str = ""  # the figure that orders the suspects, in words


def find_suspects(
    task: Task,
    table: ScoredTable,
    labels: Mapping[str, str],
    *,
    decided: Container[str],
    in_test: Container[str] = (),
) -> list[Suspect]:
    """The most suspect first, less those that the user has `decided` on. All go by path."""
    return [
        Suspect(
            path=path,
            label=labels[path],
            suggested=each.suggested,
            probability=each.probability,
            strength=each.strength,
            part="test" if path in in_test else "train",
        )
        for each in task.disagreements(table)
        if each.is_suspect and (path := table.paths[each.row]) not in decided
    ]
