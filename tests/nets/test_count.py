import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from explorer.shapes import write_patches
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from pixelproof.errors import InputError
from pixelproof.nets.build import Network
from pixelproof.nets.count import count, unit_field
from pixelproof.nets.designs import design
from pixelproof.nets.recipes import from_scratch
from pixelproof.nets.spec import with_classes

CNN = "conv(8,5) relu maxpool(2) conv(16,5,stride=1,padding=0) relu maxpool(2) flatten dense(10)"


@pytest.mark.parametrize(
    ("size", "kernel", "padding", "stride", "expected"),
    [
        (32, 5, 0, 1, 28),
        (32, 4, 0, 1, 29),
        (28, 7, 3, 1, 28),
        (64, 5, 0, 2, 30),
        (28, 3, 1, 2, 14),
        (12, 3, 0, 1, 10),
        (28, 4, "same", 1, 28),
        (27, 3, "same", 2, 14),
    ],
)
def test_output_size(size, kernel, padding, stride, expected):
    result = count(f"conv(6, {kernel}, padding={padding}, stride={stride})", (3, size, size))
    assert result.layers[0].shape == (6, expected, expected)


def test_the_classic_cnn_layer_by_layer(cli):
    result = json.loads(cli("summary", CNN, "--input", "1x28x28", "--format", "json").stdout)

    rows = [
        (r["shape"], r["parameters"], r["receptive_field"], r["macs"]) for r in result["layers"]
    ]
    assert rows == [
        ([8, 24, 24], 208, 5, 115_200),
        ([8, 24, 24], 0, 5, 0),
        ([8, 12, 12], 0, 6, 0),
        ([16, 8, 8], 3216, 14, 204_800),
        ([16, 8, 8], 0, 14, 0),
        ([16, 4, 4], 0, 16, 0),
        ([256], 0, 16, 0),
        ([10], 2570, 28, 2560),
    ]
    assert (result["parameters"], result["macs"]) == (5994, 322_560)
    assert sum(row["share"] for row in result["layers"]) == pytest.approx(1)
    assert result["notes"] == []


def test_the_classic_cnn_on_a_larger_input():
    result = count(CNN, (1, 56, 56))
    assert [layer.shape[-1] for layer in result.layers] == [52, 52, 26, 22, 22, 11, 1936, 10]
    assert [layer.macs for layer in result.layers if layer.macs] == [540_800, 1_548_800, 19_360]
    assert (result.layers[-1].parameters, result.parameters) == (19_370, 22_794)


@pytest.mark.parametrize(
    ("spec", "shape", "parameters"),
    [
        (design("mlp"), (1, 28, 28), 12_730),
        (design("mlp"), (1, 56, 56), 50_362),
        (design("cnn"), (1, 28, 28), 5994),
        ("dense(10)", (784,), 7850),
        ("dense(64) relu dense(10)", (784,), 50_890),
        ("dense(3) sigmoid dense(1)", (4,), 19),
        ("conv(16,3)", (3, 32, 32), 448),
        ("conv(6,7)", (3, 32, 32), 888),
    ],
)
def test_parameter_counts(spec, shape, parameters):
    assert count(spec, shape).parameters == parameters


def test_the_mlp_s_work_and_the_size_of_tiny():
    assert count(design("mlp"), (1, 28, 28)).macs == 12_704
    assert count(design("tiny"), (1, 28, 28)).parameters < 6000


class Same(nn.Module):
    """Pads as Keras documents `same`, written apart from the code under test."""

    def __init__(self, kernel, stride, value):
        super().__init__()
        self.kernel, self.stride, self.value = kernel, stride, value

    def forward(self, x):
        sides = []
        for size in (x.shape[3], x.shape[2]):
            total = max(self.kernel - (size % self.stride or self.stride), 0)
            sides += [total // 2, total - total // 2]
        return nn.functional.pad(x, sides, value=self.value)


@st.composite
def windowed_words(draw):
    """A word, and the same layer in plain PyTorch."""
    word = draw(st.sampled_from(["conv", "conv", "maxpool", "avgpool"]))
    kernel, stride = draw(st.integers(1, 5)), draw(st.integers(1, 3))
    padding = draw(st.sampled_from(["same", *range(kernel // 2 + 1)]))
    pad = [Same(kernel, stride, -torch.inf if word == "maxpool" else 0)] * (padding == "same")
    window = (kernel, stride, 0 if pad else padding)
    text = f"{kernel},stride={stride},padding={padding}"
    if word == "conv":
        filters, bias = draw(st.integers(1, 4)), draw(st.booleans())
        layer = nn.LazyConv2d(filters, *window, bias=bias)
        return f"conv({filters},{text},bias={bias})", nn.Sequential(*pad, layer)
    pool = nn.MaxPool2d if word == "maxpool" else nn.AvgPool2d
    return f"{word}({text})", nn.Sequential(*pad, pool(*window))


def plain(word, make):
    return st.builds(lambda: (word, make()))


@st.composite
def networks(draw):
    either = plain("relu", nn.ReLU) | plain("sigmoid", nn.Sigmoid) | plain("dropout", nn.Dropout)
    on_maps = st.one_of(either, plain("batchnorm", nn.LazyBatchNorm2d))
    dense = st.integers(1, 5).map(lambda units: (f"dense({units})", nn.LazyLinear(units)))
    average = plain("globalavg", lambda: nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()))
    words = []
    for _ in range(draw(st.integers(1, 3))):
        words += [draw(windowed_words()), *draw(st.lists(on_maps, max_size=2))]
    words += [draw(plain("flatten", nn.Flatten) | average), draw(dense)]
    words += draw(st.lists(either | dense | plain("batchnorm", nn.LazyBatchNorm1d), max_size=2))
    words += draw(st.lists(plain("softmax", lambda: nn.Softmax(1)), max_size=1))
    texts, modules = zip(*words, strict=True)
    return " ".join(texts), nn.Sequential(*modules).eval()


@settings(max_examples=150)
@given(networks(), st.tuples(st.integers(1, 3), st.integers(4, 24), st.integers(4, 24)))
def test_random_specs_agree_with_pytorch(pair, shape):
    spec, reference = pair
    inputs = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    try:
        reference(inputs)
    except RuntimeError:
        with pytest.raises(InputError, match="does not fit"):
            count(spec, shape)
        return

    values = inputs
    for ours, theirs in zip(count(spec, shape).layers, reference, strict=True):
        with FlopCounterMode(display=False) as flops:
            values = theirs(values)
        assert ours.shape == values.shape[1:]
        assert ours.parameters == sum(part.numel() for part in theirs.parameters())
        assert ours.macs == flops.get_total_flops() // 2 // len(inputs)

    network = Network(spec, shape).eval()
    pairs = list(zip(network.parameters(), reference.parameters(), strict=True))
    for ours, theirs in pairs:
        theirs.data.copy_(ours)
    scores = network(inputs)
    output = scores.softmax(1) if spec.endswith("softmax") else scores
    for result in (output, reference(inputs)):
        result.square().sum().backward()
    for ours, theirs in pairs:
        torch.testing.assert_close(ours.grad, theirs.grad)


@given(st.lists(windowed_words(), min_size=1, max_size=3), st.booleans(), st.data())
def test_receptive_fields_agree_with_gradients(words, blur, data):
    # Average pooling has the same window as max pooling, and lets every gradient through.
    spec = " ".join(["blurpool(2)"] * blur + [text for text, _ in words])
    shape = (1, 201, 180)
    network = Network(spec.replace("maxpool", "avgpool"), shape)
    for part in network.parameters():
        nn.init.ones_(part)
    inputs = torch.ones(1, *shape, requires_grad=True)
    maps = network(inputs)[0, 0]

    def seen_by(row, column):
        (gradient,) = torch.autograd.grad(maps[row, column], inputs, retain_graph=True)
        rows, columns = np.nonzero(gradient[0, 0].numpy())
        return rows.min(), rows.max() + 1, columns.min(), columns.max() + 1

    top, bottom, _, _ = seen_by(maps.shape[0] // 2, maps.shape[1] // 2)
    assert count(spec, shape).layers[-1].receptive_field == bottom - top

    row, column = (data.draw(st.integers(0, size - 1)) for size in maps.shape)
    patch = unit_field(spec, shape, len(words) + blur - 1, row, column)
    seen = seen_by(row, column)
    assert patch.top <= seen[0] < seen[1] <= patch.bottom
    assert patch.left <= seen[2] < seen[3] <= patch.right
    if all("same" not in text and "padding=0" in text for text, _ in words):
        assert (patch.top, patch.bottom, patch.left, patch.right) == seen


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("conv(8,4)", "even kernel"),
        ("conv(8,5,stride=2)", "last 1 of 28 rows"),
        ("flatten dense(8) dropout batchnorm dense(2)", "one linear map"),
    ],
)
def test_doubtful_designs_get_one_note(spec, expected):
    (note,) = count(spec, (1, 28, 28)).notes
    assert expected in note


def test_max_pooling_is_a_non_linearity_and_padding_is_no_dropped_pixel():
    assert count("conv(8,3,stride=2,padding=1) maxpool(2) conv(8,3)", (1, 28, 28)).notes == ()


@pytest.mark.parametrize(
    ("spec", "shape", "expected"),
    [
        ("conv(4,5) maxpool(2) conv(3,7)", "3x12x12", "Layer 3, conv(3,7), is given 4x4x4"),
        ("conv(3,7)", "1x4x4", "Use padding=2"),
        ("conv(3,3) dense(2)", "1x8x8", "flatten (108 values)"),
        ("conv(3,3)", "4", "needs an image"),
        ("maxpool(2,padding=2)", "1x8x8", "padding 1 or less"),
        ("covn(3,3)", "1x8x8", 'Did you mean "conv"'),
        ("conv(3,3", "1x8x8", "closed brackets"),
        ("conv(3)", "1x8x8", "needs its kernel"),
        ("conv(0,3)", "1x8x8", "1 or more"),
        ("conv(3,3,pad=1)", "1x8x8", 'no argument "pad"'),
        ("conv(3,3,kernel=3)", "1x8x8", "twice"),
        ("relu(2)", "1x8x8", "too many"),
        ("dropout(1.5)", "4", "below 1"),
        ("", "4", "empty"),
        ("relu", "28x28", "1x28x28"),
        ("relu", "1x0x4", "1x28x28"),
        ("knn", "4", "no layers"),
        ("runs/absent", "4", "does not exist"),
    ],
)
def test_bad_input_names_cause_and_remedy(cli, spec, shape, expected):
    result = cli("summary", spec, "--input", shape)
    assert (result.returncode, result.stdout) == (2, "")
    assert expected in result.stderr


def test_explain_fills_in_the_numbers(cli):
    shown = cli("summary", "cnn", "--explain").stdout
    assert "size = floor((12 + 2 x 0 - 5) / 1) + 1 = 8" in shown
    assert "parameters = 16 x (5 x 5 x 8 + 1) = 3,216" in shown
    assert "field = 6 + (5 - 1) x 2 = 14" in shown


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("dense(16) relu dense(10)", "flatten dense(16) relu dense(3)"),
        ("conv(4,3) globalavg", "conv(4,3) globalavg dense(3)"),
        ("flatten dense(8) relu", "flatten dense(8) relu dense(3)"),
        ("flatten dense(9,bias=0) softmax", "flatten dense(3,bias=false) softmax"),
    ],
)
def test_the_last_layer_is_sized_to_the_classes(spec, expected):
    assert with_classes(spec, 3) == expected


def test_counting_a_spec_loads_no_heavy_library():
    script = f"""
import sys
from pixelproof.cli.app import app
app(["summary", "{CNN}", "--input", "1x28x28"], standalone_mode=False)
sys.exit(sorted({{"torch", "matplotlib"}} & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "5,994" in result.stdout


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("conv(20000,1) globalavg", "Layer 1, conv(20000,1), holds the most"),
        ("conv(1,1,100000,100000)", "Layer 1, conv(1,1,100000,100000), holds the most"),
        ("relu blurpool(100000)", "Layer 2, blurpool(100000), holds the most"),
        ("flatten dense(1000) relu", "too many to train"),
    ],
)
def test_a_network_too_large_for_memory_is_refused_before_training(cli, tmp_path, spec, expected):
    data = write_patches(tmp_path / "data")
    options = ("--models", "pixels", "--net", spec, "--size", 512, "--out", tmp_path / "run")
    result = cli("train", data, *options)
    assert result.returncode == 2
    assert expected in " ".join(result.stderr.split())


def test_large_activations_go_through_in_pieces_of_a_batch():
    large = Network("conv(128,3) relu globalavg dense(2)", (3, 512, 512))
    assert from_scratch(large, 1000, 1).pieces == 3  # 16 images of 266 MB, 2 GB at a time
    assert from_scratch(Network(design("cnn"), (1, 28, 28)), 60_000, 1).pieces == 1


@pytest.mark.parametrize("option", [("--input", "3x99999x99999"), ("--classes", 10**9)])
def test_a_backbone_too_large_to_run_is_refused(cli, option):
    result = cli("summary", "mobilenet", *option)
    assert result.returncode == 2
    assert "counted by running it" in result.stderr
