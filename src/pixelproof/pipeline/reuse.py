"""`--split-like`: an earlier run's parts and groups, found again by the images' content."""

from dataclasses import replace

from pixelproof.errors import InputError
from pixelproof.grouping.find import PIXELS_ONLY, GroupingPlan, plan_grouping
from pixelproof.options import Options
from pixelproof.pipeline.dataset import Dataset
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
    settings = run.record.settings
    inherited = replace(options, groups=settings.groups, split=settings.split, split_like=None)
    if not all(earlier):
        return dataset, plan_grouping(dataset, inherited)
    try:
        plan = plan_grouping(dataset, inherited)
    except InputError:  # the run's names do not fit these files, but its groups need none
        plan = plan_grouping(dataset, replace(inherited, groups=PIXELS_ONLY))
    return dataset, replace(plan, earlier_groups=groups)
