"""`pixelproof predict` and `pixelproof classify`."""

import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import pixelproof
from pixelproof.cli.options import Images, RunFolder, option, with_options
from pixelproof.cli.output import complain, note, show_table
from pixelproof.options import Options

if TYPE_CHECKING:
    from pixelproof.tasks.result import Prediction

commands = typer.Typer()


class PredictionFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


@commands.command()
@with_options("device", "ray")
def predict(
    run: RunFolder,
    paths: Images,
    style: Annotated[
        PredictionFormat, typer.Option("--format", help="How to print the result.")
    ] = PredictionFormat.TABLE,
    frames: Annotated[
        bool, typer.Option("--frames", help="Give a row for each sampled frame of a video.")
    ] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add every label's probability.")
    ] = False,
    heatmaps: Annotated[
        Path | None, option("Write an overlay of the evidence for each image.", None, "DIR")
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on with new files in the folders, until Ctrl+C.")
    ] = False,
    **options: Any,
) -> None:
    """Answer for new images with a saved run."""
    from pixelproof.cli.predictions import show_predictions
    from pixelproof.data.storage.remote import remote_readers
    from pixelproof.features.cluster import ray_workers
    from pixelproof.run.heatmaps import overlay_path
    from pixelproof.serving.watching import Watcher

    saved = pixelproof.load(run, device=options["device"])
    unread: list[str] = []
    found = [] if watch else saved.find(paths)
    batches = Watcher(paths, saved.model.decoding) if watch else [found]

    def counting(predictions: Iterable["Prediction"]) -> Iterator["Prediction"]:
        for each in predictions:
            if each.error:
                unread.append(f"{each.path}: {each.error}")
            yield each

    out = sys.stdout  # while Ray runs, what is printed goes to standard error
    with ray_workers(options["ray"]) as cluster:
        workers = cluster or remote_readers(paths)
        # The header comes first, and has this column only where it may be needed.
        errors = watch or workers is not None or saved.has_unreadable(found)
        more = saved.record.result.probability_columns if probabilities else ()
        columns = saved.prediction_columns(frames=frames, more=more, errors=errors)
        place = partial(overlay_path, heatmaps, given=paths) if heatmaps else None
        answers = (counting(saved.stream(each, workers, frames, place)) for each in batches)
        show_predictions(answers, style, columns, more, out)
    _exit_if_unread(unread)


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
