import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from needs import require
from playwright.sync_api import sync_playwright
from task_sets import OPTIONS, WRITERS

import pixelproof
from pixelproof.cli.app import main

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    require(SHARED_DATA.is_dir(), "the public test data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    require(path, "Chromium is not on the PATH")
    fake_webcam = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=fake_webcam)


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep features and counted looks out of the user's folders. Backbones stay shared."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIXELPROOF_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PIXELPROOF_STATE", str(tmp_path_factory.mktemp("state")))
        patch.setenv("PIXELPROOF_DATASETS", str(tmp_path_factory.mktemp("datasets")))
        yield


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run `pixelproof ARGS...` in this process; gives `returncode`, `stdout` and `stderr`."""

    def run(*args):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["pixelproof", *map(str, args)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return subprocess.CompletedProcess(args, stopped.value.code or 0, *capsys.readouterr())

    return run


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
