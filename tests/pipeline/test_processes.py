"""What only a whole process shows: imports, connections, signals and a full disk."""

import os
import signal
import sqlite3
import subprocess
import sys
import textwrap

import pytest
from drawings import write_classes
from needs import posix_only

import pixelproof
from pixelproof.features.backbones import open_backbone

COMMAND = "from pixelproof.cli.app import main; main()"


def start(script, *arguments):
    # Libraries go quiet by themselves when they see CI.
    quieting = ("CI", "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE")
    environment = {key: value for key, value in os.environ.items() if key not in quieting}
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, text=True, **pipes)


def finish(process):
    output = process.communicate(timeout=600)
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXELPROOF_CACHE", str(tmp_path / "cache"))

    def images():
        with sqlite3.connect(tmp_path / "cache/features.sqlite") as connection:
            assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            rows = connection.execute("SELECT count(*) FROM features").fetchone()[0]
            return rows / 2  # each image has its thumbnail and its sharpness

    return images


def test_help_and_predict_start_no_heavy_library(marks, marks_run):
    script = f"""
        import atexit, sys
        atexit.register(lambda: print(*{{name.split(".")[0] for name in sys.modules}}))
        {COMMAND}
    """
    heavy = {"torch", "timm", "sklearn", "scipy", "matplotlib", "cv2", "onnx", "nicegui"}
    heavy |= {"pandas", "pyarrow", "pydicom"}
    for arguments in (["--help"], ["predict", marks_run.folder, marks / "2"]):
        result = finish(start(script, *arguments))
        assert result.returncode == 0, result.stderr
        assert not heavy & set(result.stdout.splitlines()[-1].split())


def test_a_script_without_a_main_guard_opens_no_connection(tmp_path, monkeypatch):
    open_backbone("mobilenet")  # the weights are on disk from here on
    monkeypatch.setenv("PIXELPROOF_BACKBONES", str(tmp_path / "backbones"))
    script = """
        import os, sys

        def forbid(event, details):
            imports = details[0] if event == "import" else ""
            noisy_runtime = imports == "onnxruntime" and "ORT_DISABLE_TELEMETRY" not in os.environ
            connects = event in ("socket.connect", "socket.getaddrinfo", "socket.sendto")
            if connects or noisy_runtime:
                print(event, details[:2], file=sys.stderr, flush=True)
                os._exit(9)

        sys.addaudithook(forbid)
        import pixelproof

        run = pixelproof.train(sys.argv[1], sys.argv[2], models=["mobilenet"])
        print(len(pixelproof.load(run.folder).predict(sys.argv[1])))
    """
    data = write_classes(tmp_path / "data", {"a": 6, "b": 6})

    result = finish(start(script, data, tmp_path / "run"))

    assert (result.returncode, result.stdout) == (0, "12\n"), result.stderr


def test_two_runs_at_once_share_the_cache(marks, tmp_path, cache):
    arguments = ("train", marks, "--models", "pixels", "--out")
    processes = [start(COMMAND, *arguments, tmp_path / name) for name in "ab"]

    assert [finish(process).returncode for process in processes] == [0, 0]
    assert cache() == 80
    assert pixelproof.load(tmp_path / "a").images == pixelproof.load(tmp_path / "b").images


@posix_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
@pytest.mark.parametrize("task", ["Computing features", "Testing"])
def test_a_stopped_run_leaves_no_run_and_keeps_its_features(stop, task, marks, tmp_path, cache):
    script = f"""
        import os, signal, time
        from pixelproof.progress import listen

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

        def interrupt(task, done, total):
            if task == {task!r} and done == 4:
                time.sleep(1.1)  # features are saved once a second
            if task == {task!r} and done == 8:
                os.kill(os.getpid(), signal.{stop})

        with listen(interrupt):
            {COMMAND}
    """

    result = finish(
        start(script, "train", marks, "--models", "pixels", "--out", tmp_path / "out/run")
    )

    assert result.returncode in (130, -signal.SIGKILL)
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "out/run").exists()
    assert cache() >= 5
    pixelproof.train(marks, tmp_path / "out/run", models="pixels")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["run"]


@posix_only
@pytest.mark.parametrize("features_are_cached", [False, True])
def test_a_full_disk_leaves_no_run(features_are_cached, marks, tmp_path, cache, train):
    if features_are_cached:
        train(marks)
    script = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))
        {COMMAND}
    """

    result = finish(
        start(script, "train", marks, "--models", "pixels", "--out", tmp_path / "out/run")
    )

    assert result.returncode == 2
    assert "disk space" in result.stderr
    assert not list(tmp_path.glob("out/*"))
    assert cache() == (80 if features_are_cached else 0)


def test_nothing_is_written_among_the_images(marks, train):
    def state():
        return {path: path.stat().st_mtime_ns for path in [marks, *marks.rglob("*")]}

    before = state()
    train(marks).predict(marks)
    pixelproof.audit(marks)
    assert state() == before
