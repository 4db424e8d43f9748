"""Progress of long work: a bar on standard error, or calls to whoever listens."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]  # description, steps done, steps in all

_SECONDS_BETWEEN_LINES = 10
_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


class Terminal(Console):
    """A console that goes quiet when its reader leaves, as `head` does. The work goes on."""

    def on_broken_pipe(self) -> None:
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def note(line: str) -> None:
    """Print a line of our own on standard error."""
    Terminal(stderr=True, force_jupyter=False).out(line, highlight=False)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Send this thread's progress to `listener` instead of the terminal."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield `items`, showing how many of `total` are done."""
    # Rich would take a notebook for a terminal, since its kernel sets FORCE_COLOR.
    listener = _listener.get() or (None if sys.stderr.isatty() else _lines())
    view = _calls(listener, description, total) if listener else _bar(description, total)
    with view as show:
        for done, item in enumerate(items, start=1):
            yield item
            show(done)


@contextmanager
def one_step(description: str) -> Iterator[None]:
    """Show that a piece of work that cannot be counted is under way."""
    for _ in track([None], description, 1):
        yield


def _lines() -> Listener:
    """For logs and notebooks, which cannot redraw a bar: a line now and then, and at the end."""
    shown_at = monotonic()

    def show(description: str, done: int, total: int) -> None:
        nonlocal shown_at
        if done == total > 0 or monotonic() - shown_at > _SECONDS_BETWEEN_LINES:
            note(f"{description}: {done:,} of {total:,}")
            shown_at = monotonic()

    return show


@contextmanager
def _calls(listener: Listener, description: str, total: int) -> Iterator[Callable[[int], None]]:
    listener(description, 0, total)
    yield lambda done: listener(description, done, total)


@contextmanager
def _bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    console = Terminal(stderr=True, force_jupyter=False)
    columns = (
        TextColumn("{task.description:<28}", markup=False),
        BarColumn(bar_width=28),
        MofNCompleteColumn(),
        TimeRemainingColumn(compact=True, elapsed_when_finished=True),
    )
    with Progress(*columns, console=console, redirect_stdout=False, disable=total == 0) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
