import json

import numpy as np
import pytest
import torch

from pixelproof.nets.backprop import dense_network
from pixelproof.nets.build import Network


@pytest.mark.parametrize(
    ("biases", "sums", "cost", "gradients", "after"),
    [
        ("0.5,1.5", [3, 0.5], 2, [4, -2, 0, 0, 2, 0], [1.1, 0.7, -1, 2, 0.3, 1.5]),
        ("0.5,5", [3, 4], 4.5, [0, 0, 9, 3, 0, 3], [1.5, 0.5, -1.9, 1.7, 0.5, 4.7]),
    ],
)
def test_max_of_two_sums(cli, biases, sums, cost, gradients, after):
    numbers = ("--inputs", "2,-1,3,1", "--weights", "1.5,0.5,-1,2", "--biases", biases)
    result = json.loads(cli("backprop", *numbers, "--format", "json").stdout)

    values = {node["name"]: node["value"] for node in result["nodes"]}
    assert [values["c1"], values["c2"], result["cost"]] == [*sums, cost]
    assert [update["gradient"] for update in result["updates"]] == gradients
    assert [update["after"] for update in result["updates"]] == pytest.approx(after)


@pytest.mark.parametrize(
    ("spec", "target"),
    [
        ("dense(4) relu dense(2)", [0.5, -2]),
        ("dense(3,bias=false) sigmoid relu dense(2) dense(1) sigmoid", [1]),
        ("dense(4) relu dense(3) softmax", [2]),
    ],
)
def test_dense_networks_agree_with_autograd(spec, target):
    inputs, network = [0.7, -1.3, 2.0], Network(spec, (3,), seed=1).double()
    parts = sorted(network.parameters(), key=lambda part: -part.ndim)  # weights, then biases
    weights, biases = (
        [v for part in parts if part.ndim == ndim for v in part.flatten().tolist()]
        for ndim in (2, 1)
    )

    def cost():
        output = network(torch.tensor([inputs], dtype=torch.float64))
        if spec.endswith("softmax"):
            return torch.nn.functional.cross_entropy(output, torch.tensor(target))
        return (output - torch.tensor(target)).square().sum() / 2

    result = dense_network(spec, inputs, target, weights=weights, biases=biases, rate=0.3)

    assert result.cost == pytest.approx(cost().item())
    cost().backward()
    expected = torch.cat([part.grad.flatten() for part in parts])
    np.testing.assert_allclose([u.gradient for u in result.updates], expected, atol=1e-12)
    torch.optim.SGD(parts, lr=0.3).step()
    assert result.cost_after == pytest.approx(cost().item())


@pytest.mark.parametrize(
    ("scale", "chances"),
    [(1, "0.2479, 0.0500, 0.5517, 0.1504"), (2, "0.1572, 0.0064, 0.7786, 0.0578")],
)
def test_softmax_and_cross_entropy(scale, chances):
    scores = {"weights": [1.2, -0.4, 2.0, 0.7], "biases": [0] * 4}
    result = dense_network("dense(4) softmax", [scale], [2], **scores)
    assert result.nodes[-1].formula.endswith(chances)
    assert result.cost == pytest.approx({1: 0.5948, 2: -np.log(0.7786)}[scale], abs=1e-4)


def test_from_zero_weights_only_the_output_bias_learns():
    result = dense_network("dense(2) relu dense(1)", [1, 2], weights=[0] * 6, biases=[0] * 3)
    assert [update.name for update in result.updates if update.gradient] == ["b2[1]"]


def test_the_table_says_when_a_step_overshoots(cli):
    assert "overshot" not in cli("backprop").stdout
    assert "overshot" in cli("backprop", "dense(1)", "--rate", 5).stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--weights", "1,2"], "must be 4, not 2"),
        (["--inputs", "1,two"], "--inputs: 'two' is not a number"),
        (["--inputs", "1,2,3,nan"], "'nan' is not a number"),
        (["--inputs", "1e300,1,1,1"], "overflows"),
        (["--rate", "0"], "above zero"),
        (["conv(2,3)"], "starts with dense"),
        (["dense(500)"], "too many"),
        (["dense(2)"], "must be 2, not 1"),
        (["dense(2) softmax", "--target", "2"], "from 0 to 1"),
    ],
)
def test_bad_numbers_get_a_message(cli, arguments, expected):
    result = cli("backprop", *arguments)
    assert result.returncode == 2
    assert expected in result.stderr


def test_a_tie_is_called_one_and_fractions_are_read(cli):
    assert "a tie" not in cli("backprop").stdout
    assert "a tie" in cli("backprop", "--biases", "1/2,8/2", "--target", "0,5").stdout
