"""`gpu_shares.py ADDRESS`: print what Ray gives to tasks that want a GPU, and to others."""

import json
import os
import sys
from functools import partial
from types import SimpleNamespace

import ray

from pixelproof.features.cluster import ray_workers


def report(model, items):
    return [(ray.get_runtime_context().get_assigned_resources(), os.getpid()) for _ in items]


def ask(workers, *, wants_gpu):
    task = partial(report, SimpleNamespace(wants_gpu=wants_gpu))
    answers = list(workers.map(task, range(130), 64))  # three tasks
    return zip(*answers[::64], strict=True)


def main(address):
    with ray_workers(address) as workers:
        (cpu, _), (gpu, processes) = (ask(workers, wants_gpu=each) for each in (False, True))
        device = workers.embedding_device("auto")
    seen = {"cpu": cpu, "gpu": gpu, "gpu processes": len(set(processes)), "device": device}
    print(json.dumps(seen))


if __name__ == "__main__":
    main(*sys.argv[1:])
