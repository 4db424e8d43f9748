"""Progress of long work: a bar on standard error, or calls to whoever listens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]  # description, steps done, steps in all

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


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
    listener = _listener.get()
    with (
        _bar(description, total)
        if listener is None
        else _calls(listener, description, total) as show
    ):
        for done, item in enumerate(items, start=1):
            yield item
            show(done)


@contextmanager
def _calls(listener: Listener, description: str, total: int) -> Iterator[Callable[[int], None]]:
    listener(description, 0, total)
    yield lambda done: listener(description, done, total)


@contextmanager
def _bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    columns = (
        TextColumn("{task.description:<28}", markup=False),
        BarColumn(bar_width=28),
        MofNCompleteColumn(),
        TimeRemainingColumn(compact=True, elapsed_when_finished=True),
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, redirect_stdout=False, disable=total == 0) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
