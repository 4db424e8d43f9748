"""`train` in a process of its own, so that its caller stays responsive and can stop it."""

import multiprocessing
import signal
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from pixelproof.errors import InputError
from pixelproof.progress import listen


class TrainingJob:
    """Starts at once, with the arguments of `train`. `refresh` brings its fields up to date."""

    def __init__(self, **options: Any) -> None:
        self.task = "Starting"
        self.done, self.total = 0, 0
        self.notes: list[str] = []  # how the data was read
        self.set_aside: list[str] = []
        self.run: Path | None = None
        self.problem: str | None = None
        context = multiprocessing.get_context("spawn")  # a fork would copy other threads' locks
        self._news, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_work, args=(options, sender), daemon=True)
        self._process.start()
        sender.close()  # so that the end of the process reads as the end of the pipe

    @property
    def ended(self) -> bool:
        return self.run is not None or self.problem is not None

    def refresh(self) -> None:
        try:
            while not self.ended and self._news.poll():
                vars(self).update(self._news.recv())
        except (EOFError, OSError):
            self.problem = (
                "Training ended without a result. Look for the cause in the terminal; if there "
                "is none, memory ran out, so close other programs or use a faster preset."
            )

    def stop(self) -> None:
        self.refresh()
        if not self.ended:
            self._process.terminate()
            self.problem = "Training was cancelled, and no run was saved."


def _work(options: dict[str, Any], news: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends us
    from pixelproof.pipeline.train import train

    notes: list[str] = []
    cancelled = threading.Event()

    def cancel(*_: object) -> None:
        cancelled.set()
        raise KeyboardInterrupt  # on which `train` stops its threads and removes its folder

    def announce(sentence: str) -> None:
        notes.append(sentence)
        news.send({"notes": notes})

    def report(task: str, done: int, total: int) -> None:
        if cancelled.is_set():  # an optional import or a finaliser swallowed the interrupt
            cancel()
        # The pipe fills up unless someone reads it, so each task sends about a hundred messages.
        if done == total or done % (1 + total // 100) == 0:
            news.send({"task": task, "done": done, "total": total})

    try:
        signal.signal(signal.SIGTERM, cancel)  # until here, there is nothing to remove
        with listen(report):
            run = train(**options, announce=announce)
        news.send({"run": run.folder.absolute(), "set_aside": run.record.split.set_aside_sentences})
    except (InputError, OSError) as error:
        news.send({"problem": str(error)})
    except BaseException:
        # A compiled module that is loading turns the interrupt into an ImportError.
        if not cancelled.is_set():
            raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
