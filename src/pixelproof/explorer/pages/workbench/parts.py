"""Small parts that the workbench's pages share."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from nicegui import ui

from pixelproof.data import NONE
from pixelproof.errors import InputError
from pixelproof.explorer import frame
from pixelproof.explorer.backend.previews import Example
from pixelproof.progress import listen
from pixelproof.stats.wording import counted

Result = TypeVar("Result")
Clickable = TypeVar("Clickable", bound=ui.element)


def add_style() -> None:
    frame.add_style(Path(__file__).with_name("workbench.css"))


def address(path: str, **query: object) -> str:
    return f"{path}?{urlencode(query)}"


def asked(name: str) -> str:
    """A value from the page's own address."""
    return ui.context.client.request.query_params.get(name, "")


def div(classes: str, name: str = "") -> ui.element:
    element = ui.element("div").classes(classes)
    if name:
        element.props["data-name"] = name
    return element


def on_click(element: Clickable, act: Callable[[], Any], *, repeats: bool = False) -> Clickable:
    """A double click counts once, unless the action `repeats`, as Undo does."""
    handler = "() => emit()" if repeats else "(event) => event.detail > 1 || emit()"
    return element.on("click", lambda: act(), js_handler=handler)


def button(
    text: str,
    act: Callable[[], Any],
    icon: str | None = None,
    *,
    look: str = "outline",
    repeats: bool = False,
) -> ui.button:
    """`look` is "unelevated" for the main action, "outline" or "flat"."""
    return on_click(ui.button(text, icon=icon), act, repeats=repeats).props(f"no-caps dense {look}")


def key_button(text: str, key: str, act: Callable[[], Any], look: str = "outline") -> ui.button:
    with button(text, act, look=look, repeats=key in "U←→").classes("keyed") as made:
        frame.text("kbd", key)
    return made


def icon_button(label: str, icon: str, act: Callable[[], Any]) -> ui.button:
    made = on_click(ui.button(icon=icon, color=None), act).props("flat dense round")
    made.props["aria-label"] = made.props["title"] = label
    return made.classes("small")


def complaint(name: str = "Problem") -> ui.label:
    return frame.Message().classes("complaint").props(f'role=alert data-name="{name}"')


def image(url: str, description: str) -> ui.element:
    made = ui.element("img")
    made.props.update(src=url, alt=description)
    return made


def show_examples(examples: Iterable[Example]) -> None:
    with div("examples"):
        for each in examples:
            with div("example drawn" if each.colour else "example") as example:
                example.style(f"--colour: {each.colour or 'none'}")
                with div("example-name"):
                    frame.text("h3", each.label or NONE)
                    ui.label(counted(each.images, "image")).classes("quiet")
                for picture in each.pictures:
                    image(picture, each.label)


def ask_text(action: str, title: str, current: str, use: Callable[[str], object]) -> None:
    """A dialog that stays open while `use` raises an InputError."""

    def submit() -> None:
        try:
            use((field.value or "").strip())
        except InputError as error:
            problem.text = str(error)
        else:
            dialog.close()

    with ui.context.client.content, ui.dialog(value=True) as dialog, ui.card().classes("dialog"):
        field = ui.input(title, value=current).props("outlined dense autofocus")
        field.on("keydown.enter", submit)
        problem = complaint()
        with div("row-of-buttons"):
            button(action, submit, look="unelevated")
            button("Cancel", dialog.close, look="flat")
    dialog.on("hide", dialog.delete)


class Keys(ui.element, component="keys.js"):
    """Shortcuts by the key's name in lower case. They work while this element's parent is shown."""

    def __init__(self, actions: Mapping[str, Callable[[], Any]]) -> None:
        super().__init__()
        self.props["keys"] = list(actions)
        self.on("press", lambda event: actions[event.args]())


class Work(ui.element):
    """Long work in a thread, with its progress, a way to cancel it, and its failure."""

    def __init__(self) -> None:
        super().__init__("div")
        self.is_running = self._cancelled = False
        self._progress = ("", 0, 0)
        with self.classes("work"):
            with div("progress", "Progress") as self._strip:
                self._label = ui.label()
                button("Cancel", self._cancel, look="flat")
                self._bar = progress_bar()
            self.problem = complaint()
        self._strip.visible = False

    async def run(self, title: str, work: Callable[[], Result]) -> Result | None:
        """The result; None if it failed or was cancelled, or if other work is still going on."""
        if self.is_running:
            self.problem.text = "Wait for this to end, or cancel it, and then try again."
            return None
        self.is_running, self._cancelled, self._progress = True, False, (title, 0, 0)
        self._strip.visible, self.problem.text = True, ""
        with listen(self._report):
            future = asyncio.ensure_future(asyncio.to_thread(work))
        try:
            while not future.done():
                show_progress(self._label, self._bar, *self._progress)
                await asyncio.wait([future], timeout=0.2)
            result = future.result()
            return None if self.is_deleted or self._cancelled else result
        except (InputError, OSError) as error:
            self.problem.text = str(error)
            return None
        finally:
            self.is_running = self._strip.visible = False

    def _cancel(self) -> None:
        self._cancelled = True

    def _report(self, task: str, done: int, total: int) -> None:
        if self._cancelled or self.is_deleted:
            raise InputError("That was cancelled.")
        self._progress = (task, done, total)


def progress_bar() -> ui.linear_progress:
    return ui.linear_progress(show_value=False).props(
        "rounded instant-feedback aria-label=Progress"
    )


def show_progress(
    label: ui.label, bar: ui.linear_progress, task: str, done: int, total: int
) -> None:
    counting = done < total
    label.text = f"{task}: {done:,} of {total:,}" if counting else f"{task}…"
    bar.value, bar.props["indeterminate"] = done / max(total, 1), not counting
