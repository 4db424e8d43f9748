"""`pixelproof predict` and `pixelproof classify`."""

import sys
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import pixelproof
from pixelproof.cli.options import Images, RunFolder, Threshold, option, with_options
from pixelproof.cli.output import complain, note, show_table
from pixelproof.errors import InputError
from pixelproof.options import Options

if TYPE_CHECKING:
    from pixelproof.data import ImageSource
    from pixelproof.tasks.result import Prediction
    from pixelproof.tasks.scoring import Task

commands = typer.Typer()

_STREAMS = "Video and watched folders"
_LABELLING = "Files for other tools"


class PredictionFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    COCO = "coco"


@commands.command()
@with_options("device", "ray")
def predict(
    run: RunFolder,
    paths: Images,
    style: Annotated[
        PredictionFormat, typer.Option("--format", help="How to print the result.")
    ] = PredictionFormat.TABLE,
    frames: Annotated[
        bool,
        typer.Option(
            "--frames",
            help="Give a row for each sampled frame of a video.",
            rich_help_panel=_STREAMS,
        ),
    ] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add every label's probability.")
    ] = False,
    heatmaps: Annotated[
        Path | None, option("Write a heat map of what drove each answer.", None, "DIR")
    ] = None,
    overlays: Annotated[
        Path | None, option("Write each image with its mask or objects drawn on it.", None, "DIR")
    ] = None,
    masks: Annotated[Path | None, option("Write each image's mask.", _LABELLING, "DIR")] = None,
    yolo: Annotated[
        Path | None, option("Write each image's boxes as YOLO text.", _LABELLING, "DIR")
    ] = None,
    threshold: Threshold = None,
    watch: Annotated[
        bool,
        typer.Option(
            "--watch",
            help="Keep answering for new files in the folders, until Ctrl+C.",
            rich_help_panel=_STREAMS,
        ),
    ] = False,
    **options: Any,
) -> None:
    """Answer for new images with a saved run."""
    from pixelproof.cli.predictions import show_coco, show_predictions
    from pixelproof.data.storage.remote import remote_readers
    from pixelproof.features.cluster import ray_workers
    from pixelproof.run.annotation_files import AnnotationFiles
    from pixelproof.run.output_files import output_path
    from pixelproof.serving.watching import Watcher
    from pixelproof.tasks.dense.task import DenseTask

    saved = pixelproof.load(run, device=options["device"]).with_threshold(threshold)
    task, result, decoding = saved.record.task, saved.answering, saved.model.decoding
    _require_fitting(task, masks=bool(masks), yolo=bool(yolo), coco=style == "coco")
    if watch and style == "coco":
        raise InputError("--watch never ends, so it cannot finish a COCO file. Use --format json.")
    pictures, files, place = overlays or heatmaps, None, None
    if isinstance(task, DenseTask):  # its answer says where, and so needs no heat map
        files = AnnotationFiles(
            task=task, decoding=decoding, given=paths, masks=masks, overlays=pictures, yolo=yolo
        )
    elif pictures:
        place = partial(output_path, pictures, given=paths)
    unread: list[str] = []
    found = [] if watch else saved.find(paths)

    def answer(images: Sequence[tuple[str, "ImageSource"]]) -> Iterator["Prediction"]:
        sources = dict(images)
        for each in saved.stream(images, workers, frames, place):
            if each.error:
                unread.append(f"{each.path}: {each.error}")
            elif files:
                files.write(each, sources[each.path])
            yield each

    out = sys.stdout  # while Ray runs, what is printed goes to standard error
    with ray_workers(options["ray"]) as cluster:
        workers = cluster or remote_readers(paths)
        # The header comes first, and has this column only where it may be needed.
        errors = watch or workers is not None or saved.has_unreadable(found)
        more = result.probability_columns if probabilities else ()
        wanted = [*more, *result.json_columns] if style == "json" else more
        columns = saved.prediction_columns(frames=frames, more=wanted, errors=errors)
        if style == "coco":
            show_coco(answer(found), task.choices, result.thresholds_metadata["thresholds"], out)
        else:
            batches = Watcher(paths, decoding) if watch else [found]
            show_predictions(map(answer, batches), style, columns, more, out)
    _exit_if_unread(unread)


def _require_fitting(task: "Task", *, masks: bool, yolo: bool, coco: bool) -> None:
    legend = task.notation.legend
    given = legend.kind if legend else "labels"
    asked = (
        ("--masks", masks, ["masks"]),
        ("--yolo", yolo, ["boxes"]),
        ("--format coco", coco, ["boxes", "points"]),
    )
    for name, is_asked, kinds in asked:
        if is_asked and given not in kinds:
            raise InputError(
                f"{name} needs a run that gives {kinds[0]}, and this one gives {given}. Leave it "
                "out."
            )


@commands.command()
@with_options("weights")
def classify(paths: Images, **options: Any) -> None:
    """Give a pretrained network's own top five labels, with nothing trained."""
    from pixelproof.pipeline.classify import classify
    from pixelproof.stats.wording import chance_text

    results = list(classify(paths, Options.parse(**options).weights_folder))
    rows = []
    for each in results:
        cells = [[label, chance_text(probability)] for label, probability in each.top]
        first, *others = cells or [[f"unreadable: {each.error}", ""]]
        rows += [[each.path, *first], *(["", *cell] for cell in others)]
    show_table(["path", "label", "probability"], rows, align="llr")
    note(
        "MobileNetV3-Small can only choose among ImageNet's 1,000 labels, whatever the image "
        "shows. For classes of your own, use pixelproof train."
    )
    _exit_if_unread([f"{each.path}: {each.error}" for each in results if each.error])


def _exit_if_unread(unread: list[str]) -> None:
    if unread:
        complain(f"{len(unread)} could not be read, such as {unread[0]}.")
        raise typer.Exit(2)
