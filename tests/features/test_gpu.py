"""The GPU's code path runs on the CPU everywhere, and on a GPU where there is one."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from drawings import marked, write_classes

import pixelproof
from pixelproof import devices
from pixelproof.features import conversion
from pixelproof.features.backbones import open_backbone
from pixelproof.features.conversion import pooled_module
from pixelproof.features.gpu import CudaForward
from pixelproof.nets.device import memory_layout

needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
PIXELS = np.stack([marked(np.random.default_rng(n), n % 4, 224) for n in range(9)])


@pytest.fixture(autouse=True)
def forget_devices():
    devices._first_working.cache_clear()
    yield
    devices._first_working.cache_clear()


class SmallGpu(torch.nn.Module):
    """Gives each image's mean, if the batch fits."""

    def __init__(self, fits, error=torch.OutOfMemoryError):
        super().__init__()
        self.fits, self.error, self.batches = fits, error, []

    def forward(self, pixels):
        self.batches.append(len(pixels))
        if len(pixels) > self.fits:
            raise self.error
        return (pixels.float().mean((1, 2)),)


@pytest.mark.parametrize(
    ("driver", "cuda", "asked", "expected"),
    [
        (True, True, None, "cuda"),
        (True, True, "cpu", "cpu"),
        (True, False, None, "cpu"),  # the CPU build of torch
        (False, False, None, "cpu"),
        (False, False, "mps", "cpu"),
    ],
)
def test_backbones_use_cuda_unasked(monkeypatch, driver, cuda, asked, expected):
    monkeypatch.delenv("PIXELPROOF_DEVICE", raising=False)
    monkeypatch.setattr(devices, "has_nvidia_driver", lambda: driver)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_fault", lambda device: None)
    assert devices.embedding_device(asked) == expected


def test_a_missing_device_is_refused_before_any_work(cli, tmp_path):
    done = cli("train", tmp_path, "--device", "cuda:99", "--out", tmp_path / "run")
    assert (done.returncode, 'no device "cuda:99"' in done.stderr) == (2, True)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a GPU that does not work")
def test_a_gpu_that_is_listed_but_does_not_work_gives_way_to_the_cpu(monkeypatch, capsys):
    monkeypatch.delenv("PIXELPROOF_DEVICE", raising=False)
    monkeypatch.setattr(devices, "_present", lambda: ["cuda", "cpu"])

    assert devices.training_device() == "cpu"
    assert "Using the CPU, because cuda does not work" in capsys.readouterr().err
    with pytest.raises(pixelproof.InputError, match="--device cpu"):
        devices.training_device("cuda")


def test_a_gpu_keeps_channels_first():
    assert memory_layout(torch.device("mps")) == torch.contiguous_format
    assert memory_layout(torch.device("cuda")) == torch.contiguous_format


def test_backbones_in_two_threads_leave_cudnn_as_it_was():
    class Slow(SmallGpu):
        def forward(self, pixels):
            time.sleep(0.002)
            return super().forward(pixels)

    forwards = [CudaForward(lambda: Slow(9), "cpu", half=False) for _ in range(2)] * 20
    assert torch.backends.cudnn.enabled
    with ThreadPoolExecutor(2) as pool:
        for _ in pool.map(lambda forward: forward(PIXELS[:1], ["pooled"])[0], forwards):
            pass
    assert torch.backends.cudnn.enabled


def test_both_precisions_of_a_backbone_load_it_once():
    gpus = []

    def load():
        gpus.append(SmallGpu(9))
        return gpus[-1]

    cases = [(False, "a"), (True, "a"), (False, "b")]
    for forward in [CudaForward(load, "cpu", half=half, key=key) for half, key in cases]:
        forward(PIXELS, ["pooled"])
    assert [gpu.batches for gpu in gpus] == [[9, 9], [9]]


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"),
    ],
    ids=["allocator", "driver", "cuBLAS"],
)
def test_running_out_of_memory_halves_the_batch_for_good(error):
    gpu = SmallGpu(3, error)
    forward = CudaForward(lambda: gpu, "cpu", half=False)

    np.testing.assert_allclose(forward(PIXELS, ["pooled"])[0], PIXELS.mean((1, 2)), rtol=1e-5)
    forward(PIXELS[:4], ["pooled"])[0]

    assert gpu.batches == [9, 4, 2, 2, 2, 2, 1, 2, 2]
    with pytest.raises(pixelproof.InputError, match="--device cpu"):
        CudaForward(lambda: SmallGpu(fits=0), "cpu", half=False)(PIXELS, ["pooled"])[0]


def test_a_batch_that_overflows_half_precision_is_repeated_in_full():
    class Large(torch.nn.Module):
        def forward(self, pixels):
            return (pixels.float().flatten(1)[:, :1000] @ torch.full((1000, 1), 100.0),)

    values = CudaForward(Large, "cpu", half=True)(PIXELS, ["pooled"])[0]
    np.testing.assert_allclose(values[:, 0], 100 * PIXELS.reshape(9, -1)[:, :1000].sum(1), 1e-5)


@pytest.mark.parametrize("output", ["pooled", "patches"])
def test_the_gpus_module_is_the_saved_graph(output):
    backbone = open_backbone("mobilenet")
    forward = CudaForward(lambda: pooled_module(backbone.about, None), "cpu", half=False)
    expected = backbone(PIXELS[:2]) if output == "pooled" else backbone.patches(PIXELS[:2])
    np.testing.assert_allclose(forward(PIXELS[:2], [output])[0], expected, atol=5e-3)


@pytest.mark.parametrize("model", ["mobilenet", "dinov2"])
def test_a_gpus_backbone_reaches_a_worker_that_has_no_weights(model, monkeypatch):
    on_cpu = open_backbone(model)
    pixels = np.ascontiguousarray(PIXELS[:2, : on_cpu.size, : on_cpu.size])
    sent = pickle.dumps(replace(on_cpu, device="cuda"))
    monkeypatch.setattr(conversion, "load_pretrained", None)

    np.testing.assert_allclose(pickle.loads(sent)(pixels), on_cpu(pixels), atol=5e-3)


@needs_a_gpu
@pytest.mark.parametrize("model", ["mobilenet", "dinov2"])
@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.99999), ("fp16", 0.999)])
def test_a_gpu_gives_the_cpus_features(model, precision, least):
    on_cpu = open_backbone(model, size=224)
    on_gpu = replace(on_cpu, device="cuda", precision=precision)
    assert np.corrcoef(on_cpu(PIXELS).ravel(), on_gpu(PIXELS).ravel())[0, 1] > least


@needs_a_gpu
def test_a_gpu_that_is_nearly_full_gives_the_same_features():
    backbone, pixels = (
        open_backbone("dinov2", size=224, device="cuda"),
        np.tile(PIXELS, (7, 1, 1, 1)),
    )
    torch.cuda.reset_peak_memory_stats()
    expected = backbone(pixels)
    peak = torch.cuda.max_memory_allocated()
    torch.cuda.empty_cache()
    room = (peak + torch.cuda.memory_reserved()) / 2
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        np.testing.assert_allclose(backbone(pixels), expected, atol=1e-3)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > 0


@needs_a_gpu
@pytest.mark.parametrize("ray", [None, "local"])
def test_a_gpu_trains_to_the_cpus_answers(ray, tmp_path):
    photos = write_classes(tmp_path / "photos", {"a": 60, "b": 60})
    runs = [
        pixelproof.train(photos, tmp_path / device, models="mobilenet,cnn", device=device, ray=on)
        for device, on in (("cpu", None), ("cuda", ray))
    ]
    cpu, gpu = ([each.label for each in run.predict(photos, ray=ray)] for run in runs)
    assert np.mean(np.array(cpu) == gpu) >= 0.98
