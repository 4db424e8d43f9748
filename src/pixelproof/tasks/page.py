"""What a task adds to a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pixelproof.charts import Chart


@dataclass(frozen=True, kw_only=True)
class Section:
    id: str
    name: str  # in the list of contents
    title: str
    template: str  # its path within `tasks/`


@dataclass(frozen=True, kw_only=True)
class Figure:
    title: str
    chart: Chart
    finding: str  # the key of the finding that is its caption


@dataclass(frozen=True, kw_only=True)
class TaskPage:
    sections: Sequence[Section] = ()
    values: Mapping[str, Any] = field(default_factory=dict)  # for the sections' templates
    figures: Sequence[Figure] = ()  # on how far an answer can be trusted
    # Paths and captions, which the page's script shows when the element with that key is chosen.
    galleries: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    pictures: Sequence[str] = ()  # the paths that most deserve a picture come first
