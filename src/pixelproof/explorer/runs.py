"""The runs that this explorer may open, and its one training, which outlives any tab."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nicegui import app, background_tasks

from pixelproof.errors import InputError
from pixelproof.explorer.backend.job import TrainingJob
from pixelproof.explorer.launch import Launch

if TYPE_CHECKING:
    from pixelproof.explorer.backend.recordings import Recordings


@dataclass(frozen=True)
class KnownRun:
    folder: Path
    data: str | None = None
    recordings: "Recordings | None" = None  # what it learned from, so that more can be added


class Runs:
    def __init__(self) -> None:
        self._trained: list[KnownRun] = []
        self.job: TrainingJob | None = None
        self.busy = False

    def known(self, launch: Launch) -> list[KnownRun]:
        """The command line's run, then those trained here. A run's place never changes."""
        return [*([KnownRun(launch.run, launch.data)] if launch.run else []), *self._trained]

    def train(self, options: dict[str, Any], recordings: "Recordings | None" = None) -> TrainingJob:
        if self.busy:
            raise InputError("Another training is under way. Wait for it to end, or stop it.")
        self.job, self.busy = TrainingJob(**options), True
        background_tasks.create(self._follow(self.job, recordings), name="training")
        return self.job

    def stop(self) -> None:
        if self.job:
            self.job.stop()

    async def _follow(self, job: TrainingJob, recordings: "Recordings | None") -> None:
        while not job.ended:
            await asyncio.sleep(0.1)
            job.refresh()
        if job.run:
            self._trained.append(KnownRun(job.run, recordings=recordings))
        self.busy = False


RUNS = Runs()
app.on_shutdown(RUNS.stop)
