import pytest
import torch
from torch import nn

from pixelproof.errors import InputError
from pixelproof.lessons.summary import summary
from pixelproof.nets.build import Network
from pixelproof.nets.count import count
from pixelproof.nets.designs import design


def figures(result):
    return [(r.shape, r.parameters, r.receptive_field, r.macs) for r in result.layers]


def test_a_module_gives_the_same_figures_as_its_spec():
    spec, shape = design("cnn"), (1, 28, 28)
    assert figures(summary(Network(spec, shape).layers, shape)) == figures(count(spec, shape))


class Awkward(nn.Module):
    """Shares a layer, skips a connection, works in place and owns a weight that it never uses."""

    def __init__(self):
        super().__init__()
        self.shared, self.norm = nn.Conv2d(2, 2, 3, padding=2, dilation=2), nn.BatchNorm2d(2)
        self.spare = nn.Linear(3, 3)

    def forward(self, x):
        y = self.shared(torch.relu_(self.norm(self.shared(x))))
        y += x
        return {"maps": y}


def test_rows_sum_to_the_module_s_parameters_and_the_module_is_untouched():
    module = Awkward().train()

    result = summary(module, "2x16x16")

    assert result.parameters == sum(part.numel() for part in module.parameters())
    assert [row.receptive_field for row in result.layers[:3]] == [5, 5, 9]
    assert result.macs == 2 * (2 * 16 * 16) * (3 * 3 * 2)
    assert module.training
    assert module.norm.num_batches_tracked == 0


def test_attention_s_own_products_are_counted():
    tokens, width = 6, 8
    layer = nn.TransformerEncoderLayer(width, 2, dim_feedforward=16, batch_first=True)
    result = summary(nn.Sequential(nn.Unflatten(1, (tokens, width)), layer), tokens * width)

    projections, mixing = 4 * tokens * width**2, 2 * tokens**2 * width
    assert result.macs == projections + mixing + 2 * tokens * width * 16
    assert result.parameters == sum(part.numel() for part in layer.parameters())


@pytest.mark.parametrize(
    ("module", "shape", "expected"),
    [
        (nn.Conv1d(6, 3, 3), (6, 10), ((3, 8), 57, 3, 432)),
        (nn.Conv3d(1, 2, 3), (1, 5, 5, 5), ((2, 3, 3, 3), 56, 3, 1458)),
    ],
)
def test_modules_on_signals_and_volumes(module, shape, expected):
    assert figures(summary(module, shape)) == [expected]


def test_a_wrong_shape_is_the_user_s_error():
    with pytest.raises(InputError, match="does not run on an input of 5"):
        summary(nn.Linear(4, 2), 5)


def test_a_backbone_by_name_has_its_published_size():
    result = summary("mobilenet")
    assert result.parameters == 2_542_856  # as torchvision lists MobileNetV3-Small
    assert result.layers[-1].shape == (1000,)
