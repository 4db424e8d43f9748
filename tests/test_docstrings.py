import importlib
import inspect
import re

import pytest

from pixelproof import pixels
from pixelproof.nets.build import Network

NETS = ("backprop", "build", "count", "logic", "recipes", "storage", "training")
PUBLIC = [getattr(pixels, name) for name in pixels.__all__] + [
    member
    for module in (importlib.import_module(f"pixelproof.nets.{name}") for name in NETS)
    for name, member in vars(module).items()
    if not name.startswith("_") and getattr(member, "__module__", "") == module.__name__
]


@pytest.mark.parametrize("kind", ["pixels", "nets"])
def test_the_lessons_public_functions_document_every_parameter(kind):
    functions = [f for f in (*filter(inspect.isfunction, PUBLIC), Network) if kind in f.__module__]
    assert len(functions) > 20
    missing = [
        f"{function.__name__}({name})"
        for function in functions
        for name in inspect.signature(function).parameters
        if not re.search(rf"^(\w+, )*{name}(, \w+)*: ", inspect.getdoc(function) or "", re.M)
    ]
    assert not missing
