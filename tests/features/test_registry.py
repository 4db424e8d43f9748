from pixelproof.features.registry import BACKBONES
from pixelproof.options import INFO


def test_each_backbone_is_pinned_and_offered():
    for name, spec in BACKBONES.items():
        assert len(spec.revision) == 40
        assert name in INFO["models"].help
