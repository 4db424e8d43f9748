"""The main job: read, embed, group, split, fit, choose, save, test, report."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from pixelproof.data import Layout
from pixelproof.features.cluster import ray_workers
from pixelproof.features.extractor import THUMBNAIL
from pixelproof.models.base import Context, Model
from pixelproof.models.ladder import build_ladder, ladder_names
from pixelproof.pipeline import settings as options
from pixelproof.pipeline.dataset import Data, Dataset, read_dataset
from pixelproof.pipeline.fitting import catch_threshold, fit_and_choose, require_catchable
from pixelproof.pipeline.grouping import Descriptor, group_names
from pixelproof.pipeline.measuring import Results, measure
from pixelproof.pipeline.reporting import write_run_report
from pixelproof.pipeline.saving import save_model, save_records
from pixelproof.pipeline.settings import Settings
from pixelproof.pipeline.splitting import (
    require_classes,
    split_dataset,
    without_unlearnable_classes,
)
from pixelproof.pipeline.testing import final_models, score_test_part
from pixelproof.report.conclusion import conclude
from pixelproof.run import folder as names
from pixelproof.run.evidence import Evidence
from pixelproof.run.folder import Destination
from pixelproof.run.saved import Run, load
from pixelproof.workers import Workers


def train(
    data: Data,
    out: str | Path | None = None,
    *,
    models: str | Sequence[str] | None = None,
    net: str | None = None,
    groups: str | None = None,
    split: str = "related",
    size: int | None = None,
    channels: str | Sequence[str | int] | None = None,
    corrections: str | Path | None = None,
    catch: str | None = None,
    stress: bool = False,
    epochs: int | None = None,
    seed: int = 0,
    test: bool = True,
    cache: bool = True,
    pictures: bool = True,
    weights: str | Path | None = None,
    device: str | None = None,
    ray: str | None = None,
    layout: Layout | None = None,
    announce: Callable[[str], None] = lambda sentence: None,
) -> Run:
    """Train, choose, save and test a classifier, and give the saved run.

    `data` is a folder, table or zip of labelled images, or a pair (images, labels). The options
    are those of `pixelproof train`. `announce` is told how the data was read, as soon as it is.
    """
    settings = Settings(
        models=tuple(ladder_names(options.names(models), net)),
        net=net,
        groups=groups,
        split=split,
        size=size,
        channels=options.names(channels),
        corrections=None if corrections is None else Path(corrections),
        catch=options.parse_catch(catch),
        stress=stress,
        epochs=epochs,
        seed=seed,
        test=test,
        cache=cache,
        pictures=pictures,
        weights=None if weights is None else Path(weights),
        device=device,
        ray=ray,
        layout=layout or Layout(),
    )
    name = Path(data).absolute().stem if isinstance(data, str | Path) else "images"
    destination = Destination(out, name)
    with ray_workers(ray) as cluster:
        return _train(data, settings, cluster, destination, announce)


def _train(
    data: Data,
    settings: Settings,
    cluster: Workers | None,
    destination: Destination,
    announce: Callable[[str], None],
) -> Run:
    seconds: dict[str, float] = {}
    with _timed(seconds, "read"):
        dataset = read_dataset(data, settings, cluster=cluster)
        for sentence in (dataset.catalogue.description, *dataset.notes):
            announce(sentence)
        require_classes(dataset)
    with _timed(seconds, "embed"):
        descriptor = Descriptor(dataset, settings)
        dataset, ladder = _embed(dataset, descriptor, settings)
    with _timed(seconds, "group"):
        dataset = without_unlearnable_classes(dataset)
        require_classes(dataset)
        require_catchable(settings.catch, dataset.classes)
        split = split_dataset(dataset, settings, descriptor)
    with _timed(seconds, "fit"):
        choice = fit_and_choose(ladder, split.examples)
        catch = catch_threshold(settings.catch, dataset.classes, choice, split.examples)
        models = final_models(choice)

    with destination.draft() as folder:
        save_model(folder, split, choice, catch)
        tested = None
        if settings.test and split.parts.test.any():
            with _timed(seconds, "test"):
                tested = score_test_part(folder, split, models, choice.name, settings)
        results = Results(
            settings=settings,
            split=split,
            choice=choice,
            models=models,
            catch=catch,
            tested=tested,
            seconds=seconds,
        )
        measured = measure(results)
        evidence = Evidence(**measured, conclusion=conclude(measured))
        save_records(folder, split, choice, tested, settings)
        (folder / names.EVIDENCE).write_text(json.dumps(evidence, indent=1, allow_nan=False))
        write_run_report(folder, evidence, results)
    return load(destination.path)


def _embed(
    dataset: Dataset, descriptor: Descriptor, settings: Settings
) -> tuple[Dataset, list[Model]]:
    """One pass over the files gives every model its features, and grouping its descriptor."""
    guessing = group_names(dataset, settings).source == "pixels"
    context = Context(
        images=dataset.images,
        image_side=dataset.image_side,
        size=settings.size,
        weights=settings.weights,
        epochs=settings.epochs,
        device=settings.device,
        embedding_device=settings.embedding_device,
    )
    ladder = build_ladder(settings.models, settings.net, context)
    extractors = [THUMBNAIL, *(each for model in ladder for each in model.extractors)]
    return dataset.embedded([*extractors, descriptor.extractor] if guessing else extractors), ladder


@contextmanager
def _timed(seconds: dict[str, float], step: str) -> Iterator[None]:
    started = perf_counter()
    yield
    seconds[step] = perf_counter() - started
