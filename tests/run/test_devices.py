"""Where a saved model runs. The choice is tested everywhere, and CUDA itself on a GPU."""

import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from drawings import marked, write_classes
from task_sets import WRITERS

import pixelproof
from pixelproof.devices import has_nvidia_driver
from pixelproof.features import runtime
from pixelproof.features.backbones import open_backbone
from pixelproof.features.conversion import FLOAT_GRAPH, INT8_GRAPH
from pixelproof.features.graphs import GraphBuilder
from pixelproof.run.model import SavedModel

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
RUN = Path(__file__).parents[1] / "stored/format-2-classification"
IMAGE = marked(np.random.default_rng(0), 1)
HAS_CUDA = CUDA in runtime.onnx_runtime().get_available_providers()


@pytest.fixture
def gpu(monkeypatch):
    """A CUDA provider that notes its `options`, computes on the CPU, and fails at `fault`."""
    library, state = runtime.onnx_runtime(), SimpleNamespace(options=[], fault=None)

    class Session(library.InferenceSession):
        def __init__(self, model, settings, providers, **more):
            super().__init__(model, settings, [CPU], **more)
            self.on_gpu = providers != [CPU]
            if self.on_gpu:
                state.options.append(dict(providers[:1])[CUDA])

        def get_providers(self):
            return [CUDA, CPU] if self.on_gpu and state.fault != "start" else [CPU]

        def run(self, *arguments):
            if self.on_gpu and state.fault == "run":
                raise RuntimeError("no kernel image is available\nand more")
            return super().run(*arguments)

    monkeypatch.delenv("PIXELPROOF_DEVICE", raising=False)
    monkeypatch.setattr(runtime, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(library, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(library, "InferenceSession", Session)
    return state


@pytest.mark.parametrize(
    ("variable", "asked", "index"),
    [("", None, 0), ("cpu", None, None), ("cpu", "cuda:1", 1), ("mps", None, None)],
)
def test_cuda_is_used_unless_told_otherwise(gpu, monkeypatch, variable, asked, index):
    monkeypatch.setenv("PIXELPROOF_DEVICE", variable)

    assert pixelproof.load(RUN, device=asked).predict(IMAGE)[0].label == "right"

    expected = [] if index is None else [(index, 0)]
    assert [(each["device_id"], each["use_tf32"]) for each in gpu.options] == expected


@pytest.mark.parametrize("fault", ["start", "run"])
def test_a_gpu_that_does_not_work_gives_way_to_the_cpu(gpu, fault, capsys):
    gpu.fault, run = fault, pixelproof.load(RUN)

    assert (run.predict(IMAGE)[0].label, run.model.device) == ("right", "cpu")
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert "on the CPU, because cuda does not work" in printed.err


def test_an_int8_model_stays_on_the_cpu(gpu):
    model, folder = onnx.load(RUN / "model.onnx"), open_backbone("dinov2").folder
    GraphBuilder(model, "int8").add("DynamicQuantizeLinear", "distance")
    model.graph.node[-1].output.extend(["scale", "zero"])

    saved = SavedModel(model.SerializeToString(), "cuda")

    assert (saved.device, saved.wants_gpu, gpu.options) == ("cpu", False, [])
    assert "int8" in runtime.cuda_obstacle(folder / INT8_GRAPH)
    assert runtime.cuda_obstacle(folder / FLOAT_GRAPH) is None


@pytest.mark.parametrize(("asked", "expected"), [(None, "cuda"), ("cpu", "cpu")])
def test_a_worker_may_use_a_gpu_where_this_machine_has_none(gpu, monkeypatch, asked, expected):
    with monkeypatch.context() as here:
        here.setattr(runtime, "has_nvidia_driver", lambda: False)
        model = pixelproof.load(RUN, device=asked).model

    assert (model.device, pickle.loads(pickle.dumps(model)).device) == ("cpu", expected)


@pytest.mark.skipif(HAS_CUDA, reason="it needs the CPU build of ONNX Runtime")
def test_predict_says_why_it_cannot_use_the_device_that_was_named(cli, tmp_path):
    photos = write_classes(tmp_path, {"left": 1})

    done, refused = (cli("predict", RUN, photos, "--device", name) for name in ("cuda", "tpu"))

    assert (done.returncode, "Install onnxruntime-gpu" in done.stderr) == (0, True)
    assert (refused.returncode, 'no device "tpu"' in refused.stderr) == (2, True)


@pytest.mark.skipif(not (HAS_CUDA and has_nvidia_driver()), reason="there is no CUDA provider")
@pytest.mark.parametrize("task", WRITERS)
def test_a_gpu_gives_the_cpus_answers(task, tmp_path):
    data = WRITERS[task](tmp_path / "data", np.random.default_rng(0))
    run = pixelproof.train(data, tmp_path / "run", models="mobilenet", device="cpu")
    on_cpu, on_gpu = (pixelproof.load(run.folder, device=name) for name in ("cpu", "cuda"))

    expected, actual = (each.predict(data).to_pandas() for each in (on_cpu, on_gpu))

    assert on_gpu.model.device == "cuda"
    np.testing.assert_allclose(
        actual.select_dtypes("number"), expected.select_dtypes("number"), rtol=1e-3, atol=1e-3
    )
