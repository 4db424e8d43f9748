"""The runs that this explorer may open, and its one training, which outlives any tab."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nicegui import app, background_tasks, ui

from pixelproof.errors import InputError
from pixelproof.explorer.backend.job import TrainingJob
from pixelproof.explorer.launch import Launch
from pixelproof.run.folder import CORRECTIONS, EVIDENCE

_QUIET_SECONDS = 2  # after the last decision, before a training starts over


@dataclass(frozen=True)
class KnownRun:
    folder: Path
    data: str | None = None


@dataclass
class Training:
    job: TrainingJob
    client: str  # the page that began it
    query: Mapping[str, str]  # how that page opens the new run
    notes: list[str] = field(default_factory=list)


def run_key(folder: Path) -> str:
    """A run's name in a page's address. Only the keys of listed runs are ever opened."""
    folder = folder.resolve()
    return folder.name if folder.parent == Path("runs").resolve() else folder.as_posix()


class Runs:
    def __init__(self) -> None:
        self._opened: list[KnownRun] = []
        self._stopped = False
        self.training: Training | None = None  # under way, or ended and not yet dismissed
        self.busy = False

    def known(self, launch: Launch) -> list[KnownRun]:
        """The command line's run, then those that were trained or opened here."""
        given = [KnownRun(launch.run, launch.data)] if launch.run else []
        latest = {each.folder: each for each in (*given, *self._opened)}
        return [each for each in latest.values() if (each.folder / EVIDENCE).exists()]

    def listed(self, launch: Launch) -> dict[str, KnownRun]:
        """Those, and the runs in `runs/`, by their keys."""
        stored = [KnownRun(file.parent.resolve()) for file in Path("runs").glob(f"*/{EVIDENCE}")]
        return {run_key(each.folder): each for each in (*stored, *self.known(launch))}

    def open(self, run: KnownRun) -> None:
        """Its page says all that the news of its training would."""
        self._remember(run)
        if self.training and (new := self.training.job.run) and new.resolve() == run.folder:
            self.dismiss()

    def _remember(self, run: KnownRun) -> None:
        self._opened = [*(each for each in self._opened if each.folder != run.folder), run]

    def train(
        self,
        launch: Launch,
        options: Callable[[], dict[str, Any]],
        *,
        decisions: Path | None = None,
        **query: str,
    ) -> None:
        """Start with the arguments of `train` that `options` gives, or raise an InputError.

        The training starts over whenever the file of `decisions` changes, so that it misses none.
        """
        if self.busy:
            raise InputError("Another training is under way. Wait for it to end, or cancel it.")

        def start() -> TrainingJob:
            given = options()
            return TrainingJob(**given | {"weights": launch.weights or given.get("weights")})

        seen = _content(decisions)
        self.training = Training(start(), ui.context.client.id, query)
        self.busy, self._stopped = True, False
        background_tasks.create(self._follow(self.training, start, decisions, seen), name="train")

    def stop(self) -> None:
        self._stopped = True
        if self.training:
            self.training.job.stop()

    def dismiss(self) -> None:
        if not self.busy:
            self.training = None

    async def _follow(
        self,
        training: Training,
        start: Callable[[], TrainingJob],
        decisions: Path | None,
        seen: bytes,
    ) -> None:
        try:
            while not training.job.ended:
                await asyncio.sleep(0.1)
                training.job.refresh()
                if _content(decisions) != seen and not training.job.ended:
                    training.job.stop()
                    training.notes = ["It starts over, to take in your latest decisions."]
                    while (now := _content(decisions)) != seen:
                        seen = now
                        await asyncio.sleep(_QUIET_SECONDS)
                    if not self._stopped:
                        training.job = start()
            if run := training.job.run:
                self._remember(KnownRun(run.resolve()))
                if (now := _content(decisions)) != seen:  # a decision came in the last moment
                    (run / CORRECTIONS).write_bytes(now)
        except InputError as error:
            training.job.problem = str(error)
        finally:
            self.busy = False


def _content(file: Path | None) -> bytes:
    return file.read_bytes() if file and file.exists() else b""


RUNS = Runs()
app.on_shutdown(RUNS.stop)
