"""What the benchmarks share: the photo sets, scratch folders, whole processes and the verdict."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pixelproof
from pixelproof.progress import listen

HERE = Path(__file__).resolve().parent
PIXELPROOF = Path(sys.executable).with_name("pixelproof")


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("data", type=Path, help="the folder that holds photos/ and mnist/")
    return options


@contextmanager
def scratch():
    """A temporary folder, which also keeps these runs out of the user's count of looks."""
    with tempfile.TemporaryDirectory() as folder, listen(lambda *progress: None):
        os.environ["PIXELPROOF_STATE"] = str(Path(folder) / "state")
        yield Path(folder)


def train(data, folder, **options):
    return pixelproof.train(data, tempfile.mkdtemp(dir=folder), **options)


def chosen(run):
    return run.evidence["models"][run.evidence["chosen"]]


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float  # peak resident memory of its largest process
    output: str
    errors: str


def run_process(*command, environment=None):
    timed = (sys.executable, HERE / "stopwatch.py", *command)
    done = subprocess.run(timed, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    output, _, figures = done.stdout.rpartition("\n")
    return Finished(*map(float, figures.split()), output, done.stderr)


class Verdicts:
    """Prints one line for each target, and exits with 1 if any was missed."""

    def __init__(self):
        self.missed = 0

    def report(self, case, measured, target, held):
        self.missed += not held
        print(f"| {case} | {measured} | {target} | {'held' if held else 'MISSED'} |", flush=True)

    def exit(self):
        sys.exit(1 if self.missed else 0)
