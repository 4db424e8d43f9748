import numpy as np
import pytest
import torch

from pixelproof.lessons.tracing import Trace
from pixelproof.nets.build import Network

EVERY_WORD = (
    "conv(4,4,stride=2,padding=same) batchnorm sigmoid avgpool(3,1,1) blurpool "
    "conv(5,3,padding=1,bias=false) maxpool(3,2,1) dropout flatten relu dense(6) dense(3) softmax"
)


@pytest.mark.parametrize("spec", [EVERY_WORD, "conv(2,3) globalavg batchnorm dense(2)"])
def test_each_units_terms_give_what_pytorch_gave(spec):
    random = np.random.default_rng(0)
    network = Network(spec, (3, 17, 21), mean=100, std=50).eval()
    trace = Trace(network, random.uniform(0, 255, (3, 17, 21)).astype(np.float32))
    for layer, (step, _) in enumerate(trace.steps):
        for place in np.ndindex(trace.outputs[layer].shape):
            unit = trace.unit(layer, place)
            if step.word in ("conv", "dense"):
                biases = [p for p in network.layers[layer].parameters() if p.ndim == 1]
                expected = unit.products.sum() + sum(bias[place[0]].item() for bias in biases)
            elif step.word in ("maxpool", "avgpool", "globalavg"):
                expected = unit.inputs.max() if step.word == "maxpool" else unit.inputs.mean()
            else:
                continue
            assert unit.value == pytest.approx(expected, abs=1e-5)
    assert trace.probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize(("layer", "place"), [(0, (1, 0, 5)), (2, (0, 1, 2)), (3, (7,)), (4, (1,))])
def test_a_units_field_is_where_its_gradient_is(layer, place):
    network = Network(
        "conv(2,3,padding=1) avgpool(2) conv(2,3,stride=2) flatten dense(2)", (1, 13, 17)
    )
    pixels = torch.rand(1, 1, 13, 17, requires_grad=True)
    network.layers[: layer + 1](pixels)[0][place].backward()
    rows, columns = pixels.grad[0, 0].numpy().nonzero()

    field = Trace(network, pixels[0].detach().numpy()).unit(layer, place).field
    assert (field.top, field.bottom) == (rows.min(), rows.max() + 1)
    assert (field.left, field.right) == (columns.min(), columns.max() + 1)
