"""Cancelling can land anywhere in `train`, even where a library catches the interrupt."""

import multiprocessing
import signal
from contextlib import suppress

import pytest

from pixelproof.explorer.backend.job import _work
from pixelproof.progress import track


@pytest.fixture
def work(monkeypatch):
    """Runs a stand-in for `train` as the job's process would, and returns its messages."""

    def run(train):
        monkeypatch.setattr("pixelproof.pipeline.train.train", train)
        receiver, sender = multiprocessing.Pipe(duplex=False)
        _work({}, sender)
        return [receiver.recv() for _ in iter(receiver.poll, False)]

    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


def test_cancelling_while_a_compiled_module_loads_is_no_error(work):
    def train(announce):
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt as error:
            raise ImportError("initialization failed") from error

    assert work(train) == []


def test_a_swallowed_cancellation_still_stops_the_training(work):
    steps = []

    def train(announce):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        for step in track(range(5), "Training", 5):
            steps.append(step)

    assert work(train) == []
    assert len(steps) < 2


def test_a_fault_without_a_cancellation_is_not_hidden(work):
    def train(announce):
        raise ImportError("initialization failed")

    with pytest.raises(ImportError):
        work(train)
