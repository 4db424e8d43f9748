"""The folder that `score --out` writes: another tool's answers, kept for `compare`."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

import msgspec

from pixelproof.errors import InputError
from pixelproof.run.evaluation import Evaluation
from pixelproof.run.folder import IMAGES, SCORE
from pixelproof.run.image_table import ImageRow, read_rows, write_rows
from pixelproof.run.serialisation import to_json
from pixelproof.stats.scores import Score
from pixelproof.tasks import TASKS
from pixelproof.tasks.regression.multi.task import MultiRegression
from pixelproof.tasks.scoring import Task


@dataclass(frozen=True, kw_only=True)
class Scored:
    folder: Path
    model: str
    task: Task
    score: Score
    images: list[ImageRow]  # those that were scored are the test part


def save_scored(folder: Path, evaluation: Evaluation, task: Task, rows: list[ImageRow]) -> None:
    stored = {
        **evaluation.to_json(),
        "scoring": {"metric": task.metric.key, "task": to_json(task), **to_json(evaluation.score)},
    }
    (folder / SCORE).write_bytes(json.dumps(stored, indent=1).encode())
    write_rows(folder / IMAGES, rows)


def load_scored(folder: Path) -> Scored:
    try:
        stored = json.loads((folder / SCORE).read_bytes())
        scoring, usual = stored["scoring"], TASKS[stored["task"]]
        metric, labels = scoring.pop("metric"), scoring.pop("task")
        kinds: list[type[Task]] = [usual, *usual.__subclasses__(), MultiRegression]
        kind = next(
            each
            for each in kinds
            if each.metric.key == metric and {f.name for f in fields(each)} == labels.keys()  # type: ignore[arg-type]
        )
        return Scored(
            folder=folder,
            model=stored["model"],
            task=msgspec.convert(labels, kind),
            score=Score.from_json(scoring),
            images=read_rows(folder / IMAGES),
        )
    except (InputError, ValueError, KeyError, TypeError, StopIteration) as error:
        raise InputError(f"{folder} is damaged. Write it again with `pixelproof score`.") from error
