"""A small data set and a run for each task, made of tiny drawings."""

import numpy as np
import pytest
from task_sets import OPTIONS, WRITERS

import pixelproof


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """By a task's name: its DATA, and a run whose task was inferred."""
    runs = {}

    def get(task):
        if task not in runs:
            folder = tmp_path_factory.mktemp(task)
            data = WRITERS[task](folder / "data", np.random.default_rng(0))
            runs[task] = data, pixelproof.train(data, folder / "run", **OPTIONS[task])
        return runs[task]

    return get
