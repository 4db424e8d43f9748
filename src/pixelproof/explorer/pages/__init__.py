"""The workbench's pages, then the lessons. Each is a module or package with `show(launch)`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    module: str
    path: str
    title: str
    question: str


HOME = Page("home", "/", "Home", "")
WORKBENCH = (
    Page("workbench.label", "/label", "Label", "Which images are worth labelling?"),
    Page("workbench.train", "/train", "Train", "What should your model learn from?"),
    Page("workbench.runs", "/runs", "Runs", ""),
)
LESSONS = (
    Page("colour", "/colour", "Colour", "What do a pixel's three numbers mean?"),
    Page("light", "/light", "Light", "Why is this pixel dark: paint, slope or shadow?"),
    Page("filters", "/filters", "Filters", "What can a few weights find in a picture?"),
    Page("network", "/network", "Network", "What happens between the pixels and the answer?"),
    Page("learning", "/learning", "Learning", "Where do the weights come from?"),
)
PAGES = (*WORKBENCH, *LESSONS)
