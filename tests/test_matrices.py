import signal
import threading

import numpy as np
import pytest
from needs import posix_only
from task_sets import OPTIONS, WRITERS

import pixelproof
from pixelproof import matrices
from pixelproof.matrices import DiskArray, blocks, mapped
from pixelproof.workers import in_parallel


@pytest.fixture
def on_disk(monkeypatch):
    monkeypatch.setattr(matrices, "MOST_IN_MEMORY", 0)


@pytest.mark.parametrize("shape", [(), (3,), (2, 5)])
def test_a_disk_array_is_indexed_as_numpy_would(shape):
    rng, row = np.random.default_rng(0), np.dtype((np.float32, shape))
    ours, oracle = DiskArray(40, row), np.zeros(40, row)
    for _ in range(20):
        some = rng.permutation(40)[: rng.integers(0, 12)]
        written = [7, slice(5, 9), slice(30, 50, 3), some, np.sort(some), rng.random(40) < 0.5]
        for index in (*written, rng.integers(0, 40, (3, 4))):
            np.testing.assert_array_equal(ours[index], oracle[index], strict=True)
        for index in written:
            ours[index] = oracle[index] = rng.random(oracle[index].shape)


def test_a_function_of_blocks_equals_the_function_of_the_whole(on_disk, monkeypatch):
    monkeypatch.setattr(matrices, "BLOCK_BYTES", 100)
    values, rows = np.random.default_rng(0).random((23, 4)), np.array([9, 3, 4, 5, 22, 0, 3])

    result = mapped(lambda block: block.cumsum(axis=1)[:, 1:], values, rows)

    assert isinstance(result, DiskArray)
    np.testing.assert_array_equal(result[:], values[rows].cumsum(axis=1)[:, 1:])


@pytest.mark.parametrize("task", WRITERS)
def test_a_run_is_the_same_with_every_array_on_disk(task, tmp_path, request):
    data = WRITERS[task](tmp_path / "data", np.random.default_rng(0))
    in_memory = pixelproof.train(data, tmp_path / "memory", **OPTIONS[task], epochs=5)

    request.getfixturevalue("on_disk")
    run = pixelproof.train(data, tmp_path / "disk", **OPTIONS[task], epochs=5)

    assert run.images == in_memory.images
    np.testing.assert_array_equal(run.embeddings, in_memory.embeddings)


@pytest.fixture
def ctrl_c():
    """A process that a shell starts in the background ignores SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@posix_only
def test_ctrl_c_stops_fits_in_other_threads(ctrl_c):
    ended_by_themselves, pause = [], threading.Event()

    def fit(number):
        if number == 0:
            pause.wait(0.2)  # until the main thread waits for results
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        for _ in range(3000):
            list(blocks(np.zeros((1, 1))))
            pause.wait(0.01)
        ended_by_themselves.append(number)

    with pytest.raises(KeyboardInterrupt):
        in_parallel(lambda _: in_parallel(fit, range(3)), range(1))
    assert not ended_by_themselves


def test_calls_within_calls_use_every_core_and_no_more(monkeypatch):
    monkeypatch.setattr("pixelproof.workers.core_count", lambda: 8)
    all_at_work, running, counts = threading.Barrier(8, timeout=60), set(), []

    def fit(number):
        running.add(threading.get_ident())
        all_at_work.wait()  # breaks unless eight run at once
        counts.append(len(running))
        running.remove(threading.get_ident())
        return number

    results = in_parallel(lambda start: in_parallel(fit, range(start, start + 4)), range(0, 24, 4))

    assert np.ravel(results).tolist() == list(range(24))
    assert max(counts) == 8
