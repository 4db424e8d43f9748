"""`--split-like`: an earlier run's parts and groups, found again by the images' content."""

from contextlib import suppress
from dataclasses import replace

from pixelproof.errors import InputError
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Dataset
from pixelproof.pipeline.descriptor import Descriptor
from pixelproof.pipeline.grouping import GroupingPlan, Settled, plan_grouping
from pixelproof.pipeline.naming import asked_naming
from pixelproof.run.saved import Run


def split_like(run: Run, dataset: Dataset, options: Options) -> tuple[Dataset, GroupingPlan]:
    """The run's test images become a supplied test part, and all others train.

    Where there are new images, groups are found anew, so that none of them can leak into the test.
    """
    rows = {row.sha256: row for row in run.images if row.sha256 and row.part == "excluded"}
    rows |= {row.sha256: row for row in run.images if row.part != "excluded"}
    earlier = [rows.get(digest) for digest in dataset.digests]
    if not any(earlier):
        raise InputError(
            f"{run.folder} was trained on none of these images. Give --split-like a run of this "
            "data, or leave it out."
        )
    entries = [
        replace(entry, part="test" if row and row.part == "test" else "train")
        for entry, row in zip(dataset.entries, earlier, strict=True)
    ]
    excluded = {at: row.reason for at, row in enumerate(earlier) if row and row.part == "excluded"}
    groups = {path: row.group for path, row in zip(dataset.paths, earlier, strict=True) if row}
    dataset = replace(dataset, entries=entries).leaving_out(excluded)
    settings, split = run.record.settings, run.record.split
    inherited = replace(options, groups=settings.groups, split=settings.split, split_like=None)
    if not all(earlier):
        return dataset, plan_grouping(dataset, inherited)
    # The groups stand, but the new run must store what `evaluate` relates new images by.
    naming = None
    with suppress(InputError):
        naming = asked_naming(split.groups_option, dataset) if split.groups_option else None
    return dataset, GroupingPlan(
        Descriptor(dataset.context(options)),
        naming,
        by_appearance=split.descriptor is not None,
        settled=Settled(split=split, groups=groups),
    )
