from dataclasses import dataclass, field

import numpy as np
import pytest
from drawings import save, texture

from pixelproof import InputError
from pixelproof.data import DecodeOptions, as_source, survey
from pixelproof.features.image_set import ImageSet


@dataclass
class MeanColour:
    """An extractor that counts the images it is given."""

    size: int = 16
    key: str = "mean colour"
    row = np.dtype((np.float32, (3,)))
    batch = 4
    batches: list = field(default_factory=list)

    def __call__(self, pixels):
        self.batches.append(len(pixels))
        return pixels.mean(axis=(1, 2))


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXELPROOF_CACHE", str(tmp_path / "cache"))
    rng = np.random.default_rng(0)
    return [save(texture(rng), tmp_path / f"{number}.png") for number in range(6)]


def embed(paths, extractor, **options):
    sources = [as_source(path) for path in paths]
    digests = [facts.digest for facts in survey(sources, DecodeOptions()).facts]
    options.setdefault("reading", DecodeOptions())
    features = ImageSet(sources=sources, digests=digests, **options).features(extractor)
    return features, sum(extractor.batches)


def test_only_new_content_is_computed(paths):
    first, computed = embed(paths[:4], MeanColour())
    renamed = [path.rename(path.with_name(f"new-{path.name}")) for path in paths]

    second, recomputed = embed(renamed[::-1], MeanColour())

    assert (computed, recomputed) == (4, 2)
    assert (second[::-1][:4] == first).all()


def test_any_change_of_recipe_recomputes_all(paths):
    embed(paths, MeanColour())

    assert embed(paths, MeanColour(size=20))[1] == 6
    assert embed(paths, MeanColour(key="other weights"))[1] == 6
    assert embed(paths, MeanColour(), decoding=DecodeOptions(value_range=(0, 4095)))[1] == 6
    assert embed(paths, MeanColour(), reuse_cache=False)[1] == 6


def test_a_ruined_cache_names_the_remedy(paths, tmp_path):
    embed(paths, MeanColour())
    (tmp_path / "cache/features.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="delete that file"):
        embed(paths, MeanColour())
