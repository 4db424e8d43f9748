import io
import pickle
import shutil
import subprocess
import tarfile
import tempfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest
from catalogues import labels
from needs import require

from pixelproof.data import find_images, read_catalogue
from pixelproof.data.storage import archives
from pixelproof.errors import InputError

PATHS = [f"{name}/{number}.png" for name in "ab" for number in range(20)]


def test_threads_read_a_zip_made_by_the_zip_command(tree, monkeypatch):
    require(shutil.which("zip"), "zip is not on the PATH")
    root = tree(*PATHS)
    subprocess.run(["zip", "-qr", "../set.zip", "."], cwd=root, check=True)

    def seek_as_python_3_12_3(self, offset, whence=0):
        threading.Event().wait(0.001)  # lets another thread move the shared position
        with self._lock:
            self._pos = self._file.seek(offset, whence)

    def read_extra_field_by_seeking(self, length=-1):
        if self._pos not in extra_fields:
            return read(self, length)
        return seek_as_python_3_12_3(self, length, 1)

    with zipfile.ZipFile(root.parent / "set.zip") as archive:
        extra_fields = {m.header_offset + 30 + len(m.filename) for m in archive.infolist()}
    entries, read = read_catalogue(root.parent / "set.zip").entries, zipfile._SharedFile.read
    monkeypatch.setattr(zipfile._SharedFile, "read", read_extra_field_by_seeking)

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda entry: entry.source.content(), entries))

    assert found == [(root / entry.path).read_bytes() for entry in entries]


@pytest.mark.parametrize("kind", ["tar", "gztar", "bztar", "xztar"])
def test_a_tar_reads_like_its_folder(kind, tree, tmp_path):
    root = tree(*PATHS)
    (root / "b/twin.png").hardlink_to(root / "b/1.png")

    catalogue = read_catalogue(packed := shutil.make_archive(tmp_path / "set", kind, root))

    assert labels(catalogue) == labels(read_catalogue(root))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda entry: entry.source.content(), catalogue.entries))
    assert found == [(root / entry.path).read_bytes() for entry in catalogue.entries]
    assert len(find_images([packed])) == 41


@pytest.mark.parametrize(("kind", "kept"), [("tar", 20_480), ("tar", 20_000), ("gztar", -30)])
def test_a_cut_tar_is_refused(kind, kept, tree, tmp_path):
    packed = tmp_path / shutil.make_archive(tmp_path / "set", kind, tree(*PATHS))
    packed.write_bytes(packed.read_bytes()[:kept])

    with pytest.raises(InputError, match="cut short"):
        read_catalogue(packed)


def test_a_tar_writes_no_file_and_follows_no_link(tmp_path, photo, encode, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    content = encode(photo)
    with tarfile.open(tmp_path / "set.tgz", "w:gz") as archive:
        for name in ("a/1.png", "b/1.png", "../up.png"):
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
        link = tarfile.TarInfo("b/link.png")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "set.tgz")
        archive.addfile(link)

    catalogue = read_catalogue(tmp_path / "set.tgz")

    assert labels(catalogue) == {
        "a/1.png": "a",
        "b/1.png": "b",
        "b/link.png": "a link inside an archive",
    }
    assert sorted(tmp_path.rglob("*")) == [scratch, tmp_path / "set.tgz"]


def test_a_tar_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "FREE_EXPANSION_BYTES", 2_000_000)
    with tarfile.open(tmp_path / "set.tar.gz", "w:gz") as archive:
        (member := tarfile.TarInfo("a/1.png")).size = 9_000_000
        archive.addfile(member, io.BytesIO(bytes(member.size)))

    with pytest.raises(InputError, match="the limit is 200 times"):
        read_catalogue(tmp_path / "set.tar.gz")


def test_a_remote_archive_reaches_a_worker_that_sees_none_of_our_files(tree, zipped):
    root = tree("a/1.png", "b/1.png")
    store = fsspec.filesystem("memory")
    store.put(str(zipped(root)), "/worker/set.zip")
    sources = [entry.source for entry in read_catalogue("memory://worker/set.zip").entries]

    sent = pickle.dumps(sources)

    store.rm("/worker", recursive=True)
    assert (root / "b/1.png").read_bytes() in sent
    assert pickle.loads(sent)[1].content() == (root / "b/1.png").read_bytes()
