"""A head and two worker nodes, all on loopback, with the images and the cache in S3."""

import csv
import json
import os
import pickle
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from drawings import jittered, marked, write_classes
from servers import free_port, wait_until
from task_sets import WRITERS
from videos import write_video

import pixelproof
from pixelproof.data import as_source, find_images
from pixelproof.devices import embedding_device

BIN = Path(sys.executable).parent
HEAD = """
import sys
from pixelproof.features.cluster import local_ray
with local_ray(num_cpus=0, object_store_memory=200_000_000) as address:
    print(address, file=sys.__stdout__, flush=True)
    sys.stdin.read()
"""
# `ray start` will not join a head on 127.0.0.1, and with any other address Ray listens on all.
NODE = """
import sys
from ray._private.node import Node
from ray._private.parameter import RayParams
settings = RayParams(
    gcs_address=sys.argv[1], node_ip_address="127.0.0.1", num_cpus=1, num_gpus=int(sys.argv[2]),
    object_store_memory=200_000_000, dashboard_agent_listen_port=0,
)
Node(settings, head=False)
print("joined", flush=True)
sys.stdin.read()
"""
COUNTS = {"left": 520, "right": 520}  # S3 lists a thousand objects at a time


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [*psutil.Process(process.pid).children(recursive=True), psutil.Process(process.pid)]
    return []


def kill(process):
    for member in family(process)[::-1]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def ask_each(process, question):
    answers = []
    for member in family(process):
        with suppress(psutil.NoSuchProcess):
            answers += question(member)
    return answers


def is_busy(node):
    return any("_work_on" in word for word in ask_each(node, psutil.Process.cmdline))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("cluster") / "photos", COUNTS)


@pytest.fixture(scope="module")
def local_run(photos):
    return pixelproof.train(photos, photos.with_name("run"), models="mobilenet")


@pytest.fixture(scope="class")
def cluster(s3, tmp_path_factory):
    """Gives the head's address and the worker nodes, of which the second declares a GPU."""
    monkeypatch = pytest.MonkeyPatch()
    home = tmp_path_factory.mktemp("nodes")  # they have no backbone and no weights of their own
    shared = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    shared |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "only-for-this-test"}
    shared |= {"RAY_health_check_period_ms": "300"}  # so that the head misses a node sooner
    for name, value in shared.items():
        monkeypatch.setenv(name, value)
    bare = os.environ | {"PIXELPROOF_BACKBONES": str(home), "HF_HOME": str(home)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", HEAD], env=bare, **pipes)]
    try:
        address = processes[0].stdout.readline().strip()
        for gpus in "01":
            join = [sys.executable, "-c", NODE, address, gpus]
            processes.append(subprocess.Popen(join, env=bare, **pipes))
            assert processes[-1].stdout.readline() == "joined\n"
        monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")  # pixelproof must find that out
        yield address, processes[1:]
    finally:
        monkeypatch.undo()
        for process in processes:
            kill(process)


def start(*arguments, program=BIN / "pixelproof"):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([program, *map(str, arguments)], **pipes)


def start_script(name, *arguments):
    return start(Path(__file__).with_name("scripts") / name, *arguments, program=sys.executable)


def finish(process):
    try:
        output, errors = process.communicate(timeout=240)
    finally:
        kill(process)
    assert process.returncode == 0, errors
    return output


def table(run):
    with (run / "images.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def assert_same(output, expected):
    rows = json.loads(output)
    assert [(row["label"], row["known"]) for row in rows] == [(p.label, p.known) for p in expected]
    probabilities = [each.probability for each in expected]
    assert [row["probability"] for row in rows] == pytest.approx(probabilities, abs=1e-4)


def assert_close(frame, other):
    pd.testing.assert_frame_equal(frame, other, rtol=1e-3, atol=1e-3)


class TestOneCluster:
    """Starting it takes seconds, so these share it. The last one kills a node."""

    def test_the_other_tasks_and_clips_give_the_local_results(self, cluster, tmp_path):
        rng = np.random.default_rng(0)
        tasks = ("multilabel", "regression", "anomaly")  # a decoder's features are computed locally
        sets = [WRITERS[task](tmp_path / task, rng) for task in tasks]
        for number in range(20):
            still = marked(rng, number % 2)
            frames = [jittered(rng, still) for _ in range(9)]
            write_video(tmp_path / f"clips/{'ab'[number % 2]}/{number}.mp4", frames)
        sets.append(tmp_path / "clips")

        finish(start_script("each_set.py", cluster[0], *sets))

        for data in sets:
            local = pixelproof.train(data, f"{data}-local", models="mobilenet", cache=False)
            assert_close(*(pd.read_csv(f"{data}-{on}/images.csv") for on in ("ray", "local")))
            assert_close(local.predict(data).to_pandas(), pd.read_pickle(f"{data}-ray.pickle"))

    def test_only_the_tasks_that_can_use_a_gpu_are_given_one(self, cluster):
        seen = json.loads(finish(start_script("gpu_shares.py", cluster[0])))

        assert seen["cpu"] == [{"CPU": 1}] * 3
        assert seen["gpu"] == [{"CPU": 1, "GPU": 0.25}] * 3
        assert seen["gpu processes"] < 3  # not a new one for each task
        assert seen["device"] == embedding_device("auto")  # Ray only counts that GPU

    def test_a_cluster_that_loses_a_node_gives_the_local_results(
        self, cluster, s3, bucket, photos, local_run, tmp_path, monkeypatch
    ):
        address, nodes = cluster
        s3.put(str(photos), data := f"{bucket}/photos", recursive=True, batch_size=8)
        monkeypatch.setenv("PIXELPROOF_CACHE", f"{bucket}/cache")
        run = tmp_path / "run"

        finish(start("train", data, "--models", "mobilenet", "--ray", address, "--out", run))
        predicting = start("predict", run, data, "--format", "json", "--ray", address)
        wait_until(lambda: is_busy(nodes[0]) or predicting.poll() is not None, "a node to work")
        assert predicting.poll() is None, predicting.communicate()
        kill(nodes[0])

        assert_same(finish(predicting), local_run.predict(photos))
        assert len(table(run)) == sum(COUNTS.values())
        for ours, local in zip(table(run), table(local_run.folder), strict=True):
            assert float(ours.pop("probability")) == pytest.approx(
                float(local.pop("probability")), abs=1e-3
            )
            assert ours == local
        assert s3.find(f"{bucket}/cache")


def test_local_ray_stays_on_loopback_and_gives_the_local_results(photos, local_run, monkeypatch):
    monkeypatch.chdir(photos)
    predicting = start("predict", local_run.folder, "left", "--format", "json", "--ray", "local")
    wait_until(lambda: is_busy(predicting) or predicting.poll() is not None, "Ray to work")
    sockets = ask_each(predicting, psutil.Process.net_connections)
    commands = ask_each(predicting, psutil.Process.cmdline)
    statistics = ask_each(predicting, lambda p: [p.environ().get("RAY_USAGE_STATS_ENABLED")])

    assert_same(finish(predicting), local_run.predict("left"))
    hosts = {end.ip for each in sockets for end in (each.laddr, each.raddr) if end}
    assert hosts
    assert hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert "0" in statistics
    assert not any(word.endswith("dashboard.py") for word in commands)  # it probes for clouds


def test_a_file_that_crashes_its_decoder_is_named_and_not_tried_for_ever():
    script = """
import os, sys
from pixelproof.data import as_source
from pixelproof.features.cluster import ray_workers

def read(sources):
    return [os._exit(1) if each.name.endswith("bad") else 1 for each in sources]

with ray_workers("local") as workers:
    list(workers.map(read, [as_source("good"), as_source("bad")], 1))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=240
    )
    assert "InputError: Reading bad crashed a worker 3 times" in done.stderr


def test_a_worker_that_cannot_see_a_file_does_not_call_it_damaged(tmp_path):
    (photo := tmp_path / "photo.png").write_bytes(b"on this machine only")
    sent = pickle.dumps(as_source(photo))
    photo.unlink()
    with pytest.raises(pixelproof.InputError, match="A worker cannot see"):
        pickle.loads(sent)


def test_images_in_a_zip_reach_a_worker(photos, tmp_path):
    _, source = find_images([shutil.make_archive(tmp_path / "all", "zip", photos / "left")])[0]
    assert pickle.loads(pickle.dumps(source)).content() == (photos / "left/0-000.png").read_bytes()


@pytest.mark.parametrize("address", ["ray://127.0.0.1:10001", "127.0.0.1:{free}", "127.0.0.1:x"])
def test_an_address_with_no_cluster_is_refused(local_run, photos, address):
    done = start("predict", local_run.folder, photos, "--ray", address.format(free=free_port()))
    _, errors = done.communicate(timeout=60)
    assert (done.returncode, errors.count("\n"), "HOST:PORT" in errors) == (2, 1, True)
