"""`pixelproof train` and `pixelproof demo`."""

from enum import StrEnum
from typing import Annotated

import typer

import pixelproof
from pixelproof.cli import options
from pixelproof.cli.options import COMPUTING, MODELS, SCORE, option
from pixelproof.cli.output import note, say
from pixelproof.cli.results import show_predictions, show_run, suggest_predict

commands = typer.Typer()

_MODELS_HELP = (
    "Any of dummy, pixels, knn, forest, mlp, cnn, tiny, mobilenet, dinov2, finetune and timm:NAME."
)


class Split(StrEnum):
    RELATED = "related"
    RANDOM = "random"


@commands.command()
def demo(out: options.Out = None) -> None:
    """Train and predict on handwritten digits. Needs no data and no download."""
    import platformdirs

    from pixelproof.pipeline.demo import write_digits

    labelled, new = write_digits(platformdirs.user_cache_path("pixelproof") / "demo")
    note(f"Wrote handwritten digits as class folders in {labelled}")
    run = pixelproof.train(labelled, out, models="pixels,knn,forest", announce=note)
    show_run(run)
    say("\nPredictions for ten new digits:")
    show_predictions(run.predict(new), "table", flags=False)
    say("\nNext, with one folder for each class of your own images: pixelproof train FOLDER")


@commands.command()
def train(
    data: options.Data,
    out: options.Out = None,
    models: Annotated[
        str | None,
        option(_MODELS_HELP, MODELS, "A,B", show_default="dummy,pixels,mobilenet,dinov2"),
    ] = None,
    net: Annotated[str | None, option("A network of your own to train.", MODELS, "SPEC")] = None,
    size: Annotated[
        int | None, option("Working resolution; also tries max-pooled features.", MODELS, "N")
    ] = None,
    epochs: Annotated[int | None, option("The most that a network trains.", MODELS, "N")] = None,
    weights: options.Weights = None,
    groups: options.Groups = None,
    split: Annotated[
        Split, option("random ignores relatedness, to compare with published figures.", SCORE)
    ] = Split.RELATED,
    catch: Annotated[
        str | None, option("Flag this share of one of two classes.", SCORE, "CLASS=0.95")
    ] = None,
    stress: Annotated[
        bool,
        typer.Option(
            "--stress", help="Try other light, blur and JPEG loss.", rich_help_panel=SCORE
        ),
    ] = False,
    no_test: Annotated[
        bool, typer.Option("--no-test", help="Leave the test part unscored.", rich_help_panel=SCORE)
    ] = False,
    seed: Annotated[int, option("Changes folds and networks, not the test part.", SCORE, "N")] = 0,
    device: options.Device = None,
    ray: options.Ray = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Recompute features.", rich_help_panel=COMPUTING)
    ] = False,
    no_pictures: options.NoPictures = False,
    corrections: options.Corrections = None,
    channels: options.Channels = None,
    channel_pattern: options.ChannelPattern = None,
    class_level: options.ClassLevel = None,
    path_column: options.PathColumn = None,
    label_column: options.LabelColumn = None,
    split_column: options.SplitColumn = None,
) -> None:
    """Turn labelled images into a tested classifier."""
    run = pixelproof.train(
        data,
        out,
        models=models,
        net=net,
        groups=groups,
        split=split.value,
        size=size,
        channels=channels,
        corrections=corrections,
        catch=catch,
        stress=stress,
        epochs=epochs,
        seed=seed,
        test=not no_test,
        cache=not no_cache,
        pictures=not no_pictures,
        weights=weights,
        device=device,
        ray=ray,
        layout=pixelproof.Layout(
            class_level=class_level,
            path_column=path_column,
            label_column=label_column,
            split_column=split_column,
            channel_pattern=channel_pattern,
        ),
        announce=note,
    )
    show_run(run)
    suggest_predict(run)
