import sys
from types import ModuleType

import pytest

from pixelproof.errors import InputError
from pixelproof.features.runtime import open_on_device


@pytest.mark.parametrize("broken", [None, ModuleType("onnxruntime")], ids=["missing", "emptied"])
def test_a_runtime_that_cannot_start_is_named_as_the_cause(broken, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", broken)
    with pytest.raises(InputError, match=r"ONNX Runtime cannot start: .*install"):
        open_on_device(b"", "auto")
