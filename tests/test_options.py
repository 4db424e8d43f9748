import inspect
import re

import pytest

import pixelproof
from pixelproof.options import INFO, Options
from pixelproof.pipeline.keywords import Keywords


@pytest.mark.parametrize(
    "name", ["train", "audit", "evaluate", "compare", "export", "load", "methods", "summary"]
)
def test_a_public_function_documents_every_parameter(name):
    function = getattr(pixelproof, name)
    documented = re.findall(r"^(\w+): ", inspect.getdoc(function), re.MULTILINE)
    assert set(documented) == set(inspect.signature(function).parameters)


def test_a_layout_and_keywords_say_the_same():
    layout = pixelproof.Layout(label_column="dx", class_level=2)
    assert Options.parse(layout) == Options.parse(label_column="dx", class_level=2)
    assert pixelproof.Layout.of(Options.parse(layout)) == layout


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="no option 'modles'"):
        pixelproof.train("photos", modles="pixels")


def test_every_option_has_a_type_that_an_editor_shows():
    assert list(Keywords.__annotations__) == ["layout", *INFO]
