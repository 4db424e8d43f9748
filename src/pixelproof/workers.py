"""Who works through a list of images: threads here, or the processes of a cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
BatchFunction = Callable[[Sequence[Item]], Sequence[Result]]  # one result an item

_BATCHES_A_THREAD = 8  # if they can be had, so that the threads end together
_thread = threading.local()


class Workers(Protocol):
    def map(
        self, task: BatchFunction[Item, Result], items: Sequence[Item], batch: int
    ) -> Iterator[Result]:
        """The results in the order of `items`, of which `task` gets at most `batch` at a time."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Threads:
    """Decoders and runtimes release Python's lock, so no process and no main guard is needed."""

    count: int = field(default_factory=core_count)

    def map(
        self, task: BatchFunction[Item, Result], items: Sequence[Item], batch: int
    ) -> Iterator[Result]:
        share = len(items) // self.count
        least = min(batch // 4, share)  # a GPU takes as long for one image as for many
        batch = min(batch, max(least, 1 + share // _BATCHES_A_THREAD))
        pool = ThreadPoolExecutor(self.count)
        try:
            running: deque[Future[Sequence[Result]]] = deque()
            for start in range(0, len(items), batch):
                running.append(pool.submit(task, items[start : start + batch]))
                if len(running) > _BATCHES_A_THREAD * self.count:  # so results never pile up
                    yield from running.popleft().result()
            while running:
                yield from running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the rest


def in_parallel(
    fit: Callable[[Item], Result], items: Iterable[Item], done: Callable[[], object] = lambda: None
) -> list[Result]:
    """Fits side by side, one core each: these products are too thin to share out well.

    A fit may call this in turn. All such calls share the cores, so none is idle or overloaded.
    It must hold no lock meanwhile, as a `cached_property` does before Python 3.12.
    `done` is called in the caller's thread for each result, to show progress.
    """
    team: _Team | None = getattr(_thread, "team", None)
    if team is None:
        with _thread_pools().limit(limits=1):
            return _Team().map(fit, items, done)
    team.cores.release()  # this thread only waits
    try:
        return team.map(fit, items, done)
    finally:
        team.cores.acquire()


class _Team:
    """The threads of one call of `in_parallel`, and of the calls within it."""

    def __init__(self) -> None:
        self.cores = threading.Semaphore(core_count())
        self.interrupted = threading.Event()

    def map(
        self, fit: Callable[[Item], Result], items: Iterable[Item], done: Callable[[], object]
    ) -> list[Result]:
        context = copy_context()  # it holds the listener to progress

        def work(item: Item) -> Result:
            _thread.team = self
            with self.cores:
                stop_if_interrupted()
                return context.copy().run(fit, item)

        pool, results = ThreadPoolExecutor(core_count()), []
        try:
            for result in pool.map(work, items):
                results.append(result)
                done()
        except KeyboardInterrupt:
            self.interrupted.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return results


def stop_if_interrupted() -> None:
    """For the loops of a long fit, since Ctrl+C reaches only the main thread."""
    team = getattr(_thread, "team", None)
    if team and team.interrupted.is_set():
        raise KeyboardInterrupt


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
