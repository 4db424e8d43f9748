"""The main job: read, embed, group, split, fit, check, save, test, report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Unpack

import numpy as np

from pixelproof.data import with_groups
from pixelproof.devices import prediction_device
from pixelproof.features.cluster import ray_workers
from pixelproof.features.sharpness import sharpness_beside
from pixelproof.grouping.find import find_groups, plan_grouping
from pixelproof.models.budget import Budget
from pixelproof.options import Options
from pixelproof.pipeline import saving
from pixelproof.pipeline.checking import Attempts, run_checks
from pixelproof.pipeline.dataset import Data, read_dataset
from pixelproof.pipeline.fitting import fit
from pixelproof.pipeline.keywords import Keywords, documenting_options
from pixelproof.pipeline.labelling import label, learnable_task
from pixelproof.pipeline.nested import cross_validate_nested
from pixelproof.pipeline.recording import record
from pixelproof.pipeline.reporting import run_report, write_page
from pixelproof.pipeline.reuse import split_like
from pixelproof.pipeline.splitting import split_dataset
from pixelproof.pipeline.testing import score_test_part
from pixelproof.progress import one_step
from pixelproof.run.folder import REPORT, Destination
from pixelproof.run.saved import Run, load
from pixelproof.tasks import learning_for
from pixelproof.workers import Workers


@documenting_options
def train(
    data: Data,
    out: str | Path | None = None,
    *,
    announce: Callable[[str], None] = lambda sentence: None,
    **options: Unpack[Keywords],
) -> Run:
    """Compare models, choose one, save and test it, and give the saved `Run`.

    >>> run = train("photos", "runs/first", stress=True)  # doctest: +SKIP

    data: a folder, table or archive of labelled images; a pair (images, labels); a data frame; or
        a sequence of records or of (image, label) pairs. With these, `groups` may be an array.
    out: a new folder for the run. By default it is the first free one of runs/NAME, runs/NAME-2...
    announce: is told how the data was read and how long a search will take, a sentence at a time.
    layout: a `Layout`, which holds the options for reading DATA in one object.
    """
    data, options["groups"] = with_groups(data, options.get("groups"))
    parsed = Options.parse(**options)
    name = Path(data).absolute().stem if isinstance(data, str | Path) else "images"
    destination = Destination(out, name)
    with ray_workers(parsed.ray) as cluster:
        _run_stages(data, parsed, cluster, destination, announce)
    return load(destination.path)


def _run_stages(
    data: Data,
    options: Options,
    cluster: Workers | None,
    destination: Destination,
    announce: Callable[[str], None],
) -> None:
    stage, budget = _Stopwatch(), Budget.from_now(options, announce)
    with stage("read"):
        earlier = load(options.split_like) if options.split_like else None
        dataset = read_dataset(data, options, cluster=cluster)
        for sentence in (dataset.catalogue.description, *dataset.notes):
            announce(sentence)
        task = learnable_task(dataset, options)  # refuses hopeless labels before the long work
    with stage("embed"):
        if earlier:
            dataset, plan = split_like(earlier, dataset, options)
        else:
            plan = plan_grouping(dataset, options)
        learning = learning_for(task)
        context = replace(dataset.context(options), width=learning.width, budget=budget)
        lineup = learning.models.lineup(context)
        extractors = [*plan.extractors, *lineup.extractors]
        sharpness = sharpness_beside(extractors, dataset.image_side)
        dataset = dataset.embedded([*extractors, sharpness])
    with stage("group"):
        task = learnable_task(dataset, options)  # again, without the damaged files
        labelled = label(dataset, task)
        dataset = labelled.dataset
        grouping = find_groups(dataset, plan, labelled.strata)
        relations = grouping.relations
        if grouping.names.announcement:
            announce(grouping.names.announcement)
    with stage("split"):
        like = earlier.record.split if earlier and plan.earlier_groups else None
        split = split_dataset(labelled, grouping, options.seed, like)
        parts = split.parts
    with stage("fit"):
        fitted = fit(lineup, split, options)
        if options.time_limit:  # another machine would find time for other models
            options = replace(options, models=tuple(fitted.selection.models))
    with stage("check"):
        checked = run_checks(labelled, grouping, parts.train, fitted, with_stress=options.stress)

    with destination.draft() as folder:
        with stage("save"):
            device = prediction_device(options.device)
            saved = saving.save_model(folder, dataset, split, fitted, device)
            saving.save_relations(folder, dataset, split, grouping)
            saving.save_sharpness(folder, split, sharpness)
        attempt = Attempts(checked.checks.failed_checks)
        tested, rows = None, np.flatnonzero(parts.test)
        if options.test and len(rows):
            with stage("test"):
                tested = score_test_part(saved, labelled, rows, relations.groups, fitted, options)
                given = labelled, relations, parts, fitted, tested.tables, options
                nested = attempt("nested cross-validation", lambda: cross_validate_nested(*given))
                tested = replace(tested, nested=nested)
        with stage("report"), one_step("Writing the report"):
            evidence = record(folder, labelled, grouping, split, fitted, checked, tested, options)
            evidence = replace(evidence, seconds=stage.seconds)
            page = attempt(
                "the report",
                lambda: run_report(folder, evidence, dataset, grouping, parts, fitted, tested),
            )
            if page:
                write_page(folder / REPORT, page)
        saving.save_evidence(folder, evidence)


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        started = perf_counter()
        yield
        self.seconds[stage] = perf_counter() - started
