"""Workers on Ray, which schedules the batches and repeats those of a machine that dies."""

import io
import logging
import os
import pickle
import socket
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cached_property, lru_cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from pixelproof.devices import asked_device, embedding_device
from pixelproof.errors import InputError
from pixelproof.workers import BatchFunction, Item, Result, Workers, batches

_IMAGES_A_TASK = 64  # seconds of work: scheduling costs little, and a death loses little
_TASKS_A_CORE = 4  # in flight
_GPU_SHARE = 1 / 4  # four tasks decode for one GPU, and each holds a model in its memory
_RETRIES = 2  # after a worker or its node dies
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}
_NO_TPU = {"TPU": 0}  # on finding one, Ray would ask Google's metadata address for its type


@contextmanager
def ray_workers(address: str | None) -> Iterator[Workers | None]:
    """Start Ray for "local", or join the cluster at `address`. None leaves Ray alone."""
    if address is None:
        yield None
        return
    if find_spec("ray") is None:
        raise InputError("--ray needs Ray. Install it with: pip install 'ray<3'")
    with local_ray() if address == "local" else _joined(address):
        yield RayWorkers()


class RayWorkers:
    def embedding_device(self, name: str | None) -> str:
        """Where the workers run frozen backbones."""
        return "cpu" if asked_device(name) in ("cpu", "mps") else self._best_device

    @cached_property
    def _best_device(self) -> str:
        import ray

        share = _gpu_share()
        if not share:
            return "cpu"
        # Ray counts a GPU whether or not PyTorch can use it.
        return str(ray.get(ray.remote(num_gpus=share)(embedding_device).remote("auto")))

    def map(
        self, task: BatchFunction[Item, Result], items: Sequence[Item], batch: int
    ) -> Iterator[Result]:
        import ray

        packed, wants_gpu = _pack(task)
        shared = [ray.put(packed)]  # with its backbones, so no worker downloads any
        share = _gpu_share() if wants_gpu else 0
        # Unless max_calls is 0, Ray starts a new process for each task that uses a GPU.
        remote = ray.remote(num_cpus=1, num_gpus=share, max_calls=0, max_retries=_RETRIES)(_work_on)

        def submit(some: Sequence[Item]) -> tuple[Sequence[Item], Any]:
            return some, remote.remote(pickle.dumps(some), shared, batch)

        def collect(some: Sequence[Item], reference: Any) -> list[Result]:
            try:
                results = pickle.loads(ray.get(reference))
            except ray.exceptions.WorkerCrashedError as error:
                if len(some) == 1:
                    raise InputError(_crash_message(some[0])) from error
                halves = [submit(half) for half in batches(some, -(-len(some) // 2))]
                return [result for half in halves for result in collect(*half)]
            if isinstance(results, InputError):
                raise results
            return list(results)

        running: deque[tuple[Sequence[Item], Any]] = deque()
        for some in batches(items, _IMAGES_A_TASK):
            running.append(submit(some))
            if len(running) > _TASKS_A_CORE * ray.cluster_resources().get("CPU", 1):
                yield from collect(*running.popleft())
        while running:
            yield from collect(*running.popleft())


def _pack(task: object) -> tuple[bytes, bool]:
    """Pickle a task, and say whether a part of it has `wants_gpu`. Others may run on any node."""
    from ray.cloudpickle import CloudPickler

    wishes = []

    class Pickler(CloudPickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            wishes.append(getattr(part, "wants_gpu", False) is True)
            return super().reducer_override(part)

    stream = io.BytesIO()
    Pickler(stream).dump(task)
    return stream.getvalue(), any(wishes)


def _gpu_share() -> float:
    import ray

    return _GPU_SHARE if ray.cluster_resources().get("GPU") else 0


def _crash_message(item: Any) -> str:
    name = getattr(item, "source", item).name
    return (
        f"Reading {name} crashed a worker {_RETRIES + 1} times. Take that file out, and try again."
    )


def _work_on(work: bytes, shared: list[Any], batch: int) -> bytes:
    try:
        task, items = _task(shared[0]), pickle.loads(work)
        results = [result for each in batches(items, batch) for result in task(each)]
    except InputError as error:  # raised here, it would come back buried in Ray's traceback
        return pickle.dumps(error)
    return pickle.dumps(results)


@lru_cache(maxsize=1)
def _task(shared: Any) -> Any:
    """Ray keeps a worker process for many batches, so each starts its runtimes once."""
    import ray

    return pickle.loads(ray.get(shared))


@contextmanager
def local_ray(**options: Any) -> Iterator[str]:
    """A Ray of our own that listens on loopback and contacts nobody. Gives its address."""
    from unittest.mock import patch

    with patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"), _on_loopback():
        from ray._private.node import Node

        # Ray starts this server even with include_dashboard=False, and its UsageStatsHead asks
        # three clouds' metadata addresses before it checks whether statistics are on. No setting
        # stops that. If Ray renames the method, the patch raises and nothing starts.
        with (
            patch.object(Node, "start_api_server", autospec=True),
            _connected("local", include_dashboard=False, resources=_NO_TPU, **options) as address,
        ):
            yield address


@contextmanager
def _on_loopback() -> Iterator[None]:
    """On Linux, Ray would swap 127.0.0.1 for this machine's outer address, and listen on all."""
    from unittest.mock import patch

    from ray._private import ray_constants

    # The variable reaches Ray's own processes. In this one, Ray read it when it was imported.
    with (
        patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    remedy = "Run pixelproof on one of its nodes, and give the head's HOST:PORT, or auto."
    if "://" in address:
        raise InputError(f"A client address, with ://, is not supported. {remedy}")
    with ExitStack() as stack:
        try:
            if address != "auto" and _knock(address):
                stack.enter_context(_on_loopback())
            stack.enter_context(_connected(address))
        except (OSError, RuntimeError, ValueError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f"Cannot join a Ray cluster at {address}: {cause}. {remedy}"
            ) from error
        _require_same_release()
        yield


def _knock(address: str) -> bool:
    """Whether the head listens on loopback alone. Ray would try a wrong address for minutes."""
    import ray

    head = urlsplit(f"//{address}")
    socket.create_connection((head.hostname, head.port or 0), timeout=10).close()
    if head.hostname not in ("localhost", "127.0.0.1", "::1"):
        return False
    try:
        socket.create_connection((ray.util.get_node_ip_address(), head.port), timeout=10).close()
    except OSError:
        return True
    return False


@contextmanager
def _connected(address: str, **options: Any) -> Iterator[str]:
    import ray

    if ray.is_initialized():
        raise InputError("This process is already connected to Ray. Call ray.shutdown() first.")
    with (
        redirect_stdout(sys.stderr),  # where Ray tells of a lost node, in the middle of our CSV
        ray.init(address, **_QUIET, **options) as started,
    ):
        yield started.address_info["gcs_address"]


def _require_same_release() -> None:
    """Another release could preprocess differently, and so give other features in silence."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def installed() -> str | None:  # sent whole, so that it runs where pixelproof is missing
        return version("pixelproof") if find_spec("pixelproof") else None

    nodes = [each for each in ray.nodes() if each["Alive"] and each["Resources"].get("CPU")]
    places = (NodeAffinitySchedulingStrategy(each["NodeID"], soft=True) for each in nodes)
    asked = [ray.remote(num_cpus=0, scheduling_strategy=on)(installed).remote() for on in places]
    for node, theirs in zip(nodes, ray.get(asked), strict=True):
        if theirs != installed():
            raise InputError(
                f"The node {node['NodeManagerAddress']} has {theirs or 'no'} pixelproof, and this "
                f"machine {installed()}. Install the same release on every node."
            )
