from dataclasses import dataclass, field

import numpy as np
import pytest
from drawings import save, texture
from needs import posix_only

from pixelproof import InputError, matrices
from pixelproof.data import DecodeOptions, as_source, survey
from pixelproof.data.storage.sources import ChannelFiles
from pixelproof.features.image_set import ImageSet


@dataclass
class MeanColour:
    """An extractor that counts the images it is given."""

    size: int = 16
    key: str = "mean colour"
    row = np.dtype((np.float32, (3,)))
    batch = 4
    is_cached = True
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
    options.setdefault("decoding", DecodeOptions())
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


@pytest.mark.parametrize("as_channel", [False, True])
def test_a_file_that_changes_after_hashing_is_set_aside_and_not_cached(paths, as_channel):
    grey = [save(np.full((8, 8), 10 * n, np.uint8), path) for n, path in enumerate(paths)]
    sources = [as_source(path) for path in grey]
    if as_channel:
        sources = [ChannelFiles(each.name, {"1": each}) for each in sources]
    found = survey(sources, DecodeOptions())
    given = {"digests": [each.digest for each in found.facts], "decoding": found.decoding}
    original = grey[2].read_bytes()
    grey[2].write_bytes(grey[5].read_bytes())

    failures = ImageSet(sources=sources, **given).embed([MeanColour()])

    assert {at: each.reason for at, each in failures.items()} == {
        2: "changed while it was being read"
    }
    grey[2].write_bytes(original)
    later = ImageSet(sources=sources, **given).features(MeanColour())
    assert later[:, 0].tolist() == [0, 10, 20, 30, 40, 50]


@posix_only
@pytest.mark.parametrize("exists", [False, True])
def test_only_its_owner_can_read_the_cache(paths, tmp_path, exists):
    (tmp_path / "cache").mkdir(0o755)
    if exists:
        (tmp_path / "cache/features.sqlite").touch(0o644)
    embed(paths, MeanColour())
    assert (tmp_path / "cache/features.sqlite").stat().st_mode & 0o077 == 0


@dataclass
class Patches(MeanColour):
    key: str = "patches"
    row = np.dtype((np.float16, (16, 16, 3)))

    def __call__(self, pixels):
        return pixels.astype(np.float16)


def test_large_features_stay_on_disk_and_come_in_blocks(paths, monkeypatch):
    sources = [as_source(path) for path in paths]
    in_memory = ImageSet(sources=sources, digests=None, decoding=DecodeOptions())
    expected = in_memory.features(Patches())[[4, 0, 5]]
    monkeypatch.setattr(matrices, "MOST_IN_MEMORY", 0)
    monkeypatch.setattr(matrices, "BLOCK_BYTES", 2 * Patches.row.itemsize)
    images = ImageSet(sources=sources, digests=None, decoding=DecodeOptions())

    blocks = [values for _, values in images.take(np.array([4, 0, 5])).blocks(Patches())]

    assert [len(each) for each in blocks] == [2, 1]
    np.testing.assert_array_equal(np.concatenate(blocks), expected)
    assert isinstance(images.store._array(Patches()), matrices.DiskArray)
