"""The pages, in order from light to label. Each is a module or package with `show(launch)`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    module: str
    path: str
    title: str
    question: str


HOME = Page("home", "/", "From light to label", "")
PAGES = (
    Page("colour", "/colour", "Colour", "What do a pixel's three numbers mean?"),
    Page("light", "/light", "Light", "Why is this pixel dark: paint, slope or shadow?"),
    Page("filters", "/filters", "Filters", "What can a few weights find in a picture?"),
    Page("network", "/network", "Network", "What happens between the pixels and the answer?"),
    Page("learning", "/learning", "Learning", "Where do the weights come from?"),
    Page("your_run", "/your-run", "Your run", "What does your own model see, and get wrong?"),
)
