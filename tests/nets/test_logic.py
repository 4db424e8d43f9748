import pytest

from pixelproof.nets.logic import GATES, learn_gate, one_line_separates


@pytest.mark.parametrize("gate", GATES)
def test_one_unit_learns_every_gate_but_xor(gate):
    assert (learn_gate(gate).errors == 0) == one_line_separates(gate) == (gate != "XOR")
