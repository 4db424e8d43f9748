import gzip
import hashlib
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from catalogues import classes

from pixelproof.data import DecodeOptions, decode, load_idx, read_catalogue
from pixelproof.data.labels import named
from pixelproof.errors import InputError

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 5, 7), np.uint8)
FILES = {
    "train-images-idx3-ubyte": struct.pack(">4I", 2051, 2, 5, 7) + IMAGES[:2].tobytes(),
    "train-labels-idx1-ubyte": struct.pack(">2I", 2049, 2) + bytes([10, 2]),
    "t10k-images-idx3-ubyte": struct.pack(">4I", 2051, 1, 5, 7) + IMAGES[2:].tobytes(),
    "t10k-labels-idx1-ubyte": struct.pack(">2I", 2049, 1) + bytes([2]),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "idx").mkdir()
    for name, content in FILES.items():
        (tmp_path / "idx" / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))
    return tmp_path / "idx"


@pytest.fixture
def requests(folder, tmp_path, monkeypatch):
    """Serve `folder` as MNIST's mirror; gives the list of paths that were asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(named, "MNIST_FILES", hashes)
        monkeypatch.setenv("PIXELPROOF_MNIST_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("PIXELPROOF_DATASETS", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        yield asked
        server.shutdown()


def test_idx_files_gzipped_or_not_in_a_folder_or_zip(folder, zipped):
    (folder / "train-images-idx3-ubyte.gz").unlink()
    (folder / "train-images.idx3-ubyte").write_bytes(FILES["train-images-idx3-ubyte"])

    for data in (folder, zipped(folder)):
        entries = read_catalogue(data).entries
        assert [(e.label, e.part) for e in entries] == [
            ("10", "train"),
            ("2", "train"),
            ("2", "test"),
        ]
        np.testing.assert_array_equal(decode(entries[2].source, DecodeOptions())[..., 0], IMAGES[2])
        np.testing.assert_array_equal(load_idx(data)["train"][0], IMAGES[:2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILES["train-images-idx3-ubyte"][:-1], "cut short"),
        (gzip.compress(FILES["train-images-idx3-ubyte"], mtime=0)[:-9], "cut short"),
        (FILES["t10k-images-idx3-ubyte"], "1 images, but .* 2 labels"),
        (struct.pack(">4I", 2051, 10**9, 28, 28), "limit is 2 GB"),
    ],
    ids=["cut", "cut gzip", "too few images", "too large"],
)
def test_a_faulty_idx_file_is_refused(content, message, folder):
    (folder / "train-images-idx3-ubyte.gz").write_bytes(content)

    with pytest.raises(InputError, match=message):
        load_idx(folder)


def test_mnist_is_downloaded_once(requests):
    np.testing.assert_array_equal(load_idx("mnist")["test"][0], IMAGES[2:])
    assert classes(read_catalogue("mnist")) == ("2", "10")
    assert len(requests) == 4


def test_a_wrong_or_failed_download_is_not_kept(requests, folder, tmp_path):
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"something else", mtime=0))
    with pytest.raises(InputError, match="not the published MNIST file"):
        load_idx("mnist")

    (folder / "train-images-idx3-ubyte.gz").unlink()
    with pytest.raises(InputError, match=r"Cannot download.*Give a folder"):
        load_idx("mnist")
    assert list((tmp_path / "cache/mnist").iterdir()) == []


def test_a_local_folder_wins_over_the_name(requests, folder):
    folder.rename("mnist")

    assert len(read_catalogue("mnist").entries) == 3
    assert requests == []


def test_the_real_files_have_the_pinned_hashes_and_published_counts(shared_data):
    for name, digest in named.MNIST_FILES.items():
        content = gzip.decompress((shared_data / "mnist" / f"{name}.gz").read_bytes())
        assert hashlib.sha256(content).hexdigest() == digest

    images, labels = load_idx(shared_data / "mnist")["test"]

    assert images.shape == (10_000, 28, 28)
    assert np.bincount(labels).tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
