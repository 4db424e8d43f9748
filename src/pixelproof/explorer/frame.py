"""What every page shares: header, topics, section cards and the line on what to notice.

    def show(launch):
        frame.topics({"Sphere": sphere, "Shadow": shadow})

    def sphere():
        with frame.section("Light on a sphere", "Drag the light.") as card:
            with card.controls: ...  # a narrow column on the left
            with frame.figures(3): ...  # the rest
        card.notice.say("...")

Tailwind is off. Styles are in `static/explorer.css`; `add_style` adds a page's own.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from nicegui import ui

from pixelproof.explorer.address import PageAddress
from pixelproof.explorer.pages import LESSONS, PAGES, Page
from pixelproof.explorer.wording import for_browser
from pixelproof.lessons.figures import style

STATIC = Path(__file__).parent / "static"
BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY = PALETTE = style.PALETTE


@contextmanager
def around(page: Page) -> Iterator[None]:
    """The theme and header, with the page's content inside."""
    add_style(STATIC / "explorer.css")
    ui.add_head_html('<script src="static/figures.js"></script>')
    ui.colors(primary=BLUE, positive=GREEN, negative=RED, warning=ORANGE)
    with ui.element("header").classes("masthead"):
        with ui.link(target="/").classes("brand"):
            ui.element("img").props('src="static/logo.svg" alt=""')
            ui.label("pixelproof")
        with ui.element("nav"):
            for each in PAGES:
                if each == LESSONS[0]:
                    text("span", "Lessons:")
                link = ui.link(each.title, each.path)
                if each == page:
                    link.props("aria-current=page")
    with ui.element("div").classes("page"):
        if page.question:
            text("h1", page.question)
        yield


def add_style(path: Path) -> None:
    ui.add_head_html(f"<style>{path.read_text(encoding='utf-8')}</style>")


def text(tag: str, words: str) -> ui.label:
    """Plain text in an element such as `h2`; never read as markup."""
    label = ui.label(words)
    label.tag = tag
    return label


def topics(builders: Mapping[str, Callable[[], object]], *, remember: bool = False) -> None:
    """Tabs, each built when first opened and then kept. `?topic=NAME` opens one directly.

    With `remember`, the values of the topics' controls are kept in the address too.
    """
    panels: dict[str, ui.element] = {}
    address = PageAddress()

    def open_topic(name: str) -> None:
        for other, panel in panels.items():
            panel.visible = other == name
        if name not in panels:
            scope = address.topic(name) if remember else nullcontext()
            with scope, body, ui.element("div").classes("topic") as panels[name]:
                builders[name]()

    asked = address.query.get("topic", "")
    with ui.tabs().props("dense no-caps align=left").classes("topics") as tabs:
        for name in builders:
            ui.tab(name)
    body = ui.element("div")
    tabs.on_value_change(lambda event: open_topic(str(event.value)))
    tabs.value = asked if asked in builders else next(iter(builders))
    tabs.on_value_change(lambda event: address.write("topic", str(event.value)))


class Message(ui.label):
    """Words from the library, which speaks of options as the command line spells them."""

    def _text_to_model_text(self, text: str) -> None:
        super()._text_to_model_text(for_browser(text))


class Problem(Message):
    """A message beside one control. It goes when the user next changes the card's input."""

    def __init__(self) -> None:
        super().__init__()
        self.classes("upload-problem").props("role=alert")


class Notice(Message):
    """A sentence or two on the current state, or on what is wrong with the input.

    While it shows a problem, the card's results are dimmed.
    """

    def __init__(self) -> None:
        super().__init__()
        self.classes("notice").props("role=status")
        self._is_held = False

    def say(self, words: str) -> None:
        if not self._is_held:
            self.classes(remove="problem").set_text(words)

    def complain(self, words: str) -> None:
        self.classes("problem").set_text(words)

    def hold(self, words: str) -> None:
        """Complain until `release`, so that pointing at an old result cannot hide the problem."""
        self._is_held = True
        self.complain(words)

    def release(self) -> None:
        if self._is_held:
            self._is_held = False
            self.say("")

    def clear_problems(self) -> None:
        """Empty every `Problem` in this notice's card."""
        for card in (each for each in self.ancestors() if each.tag == "section"):
            for element in card.descendants():
                if isinstance(element, Problem):
                    element.text = ""


@dataclass(frozen=True)
class Card:
    controls: ui.element  # takes no room while it is empty
    notice: Notice


@contextmanager
def section(title: str, intro: str = "") -> Iterator[Card]:
    """A card: controls on the left; on the right the notice, then whatever is made inside."""
    with ui.element("section").classes("card"):
        with ui.element("div").classes("card-head"):
            text("h2", title)
            text("p", intro)
        controls = ui.element("div").classes("controls")
        with ui.element("div").classes("stage"):
            yield Card(controls, Notice())


def figures(columns: int | str, *, tallest: float = 28) -> ui.element:
    """A grid of so many equal columns, or of a CSS template such as "2fr 1fr".

    No picture in it is higher than `tallest` rem. With the class `stacks`, it becomes one column
    in a window under 1280 pixels wide, and a grid of four inside it that `unfolds` becomes one row.
    """
    template = f"repeat({columns}, minmax(0, 1fr))" if isinstance(columns, int) else columns
    grid = ui.element("div").classes("figures")
    return grid.style(f"--columns: {template}; --tallest: {tallest}rem")


def stack() -> ui.element:
    """Several things in one cell of `figures`."""
    return ui.element("div").classes("stack")
