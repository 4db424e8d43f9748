from pathlib import Path

import fsspec
import pytest

from pixelproof.data import find_images, read_catalogue
from pixelproof.data.storage.remote import Address
from pixelproof.errors import InputError


@pytest.fixture(autouse=True)
def no_connections(monkeypatch):
    monkeypatch.setattr(fsspec, "url_to_fs", lambda *_, **__: pytest.fail("it tried to connect"))


@pytest.mark.parametrize(
    "address",
    [
        "http://SECRET@host.invalid/photos.zip",
        "HTTPS://me:SECRET@host.invalid/photos.zip",
        "s3://KEY:SECRET/def@bucket",
        "s3://KEY:12/SECRET#x@bucket/photos",
        "https://host.invalid/photos.zip?token=SECRET",
        "simplecache::s3://KEY:SECRET@bucket/photos.zip",
        "sftp://me:SECRET@host.invalid/photos",
        Path("http://SECRET@host.invalid/photos.zip"),
    ],
    ids=str,
)
def test_credentials_are_refused_and_not_repeated(address):
    for read in (read_catalogue, lambda place: find_images([place])):
        with pytest.raises(InputError, match="holds a password") as refusal:
            read(address)
        assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize(
    "url", ["s3://bucket/icons@2x", "abfs://photos@account.invalid/a", "sftp://me@host.invalid/a"]
)
def test_an_at_sign_need_not_be_a_credential(url):
    assert str(Address(url)) == url


def test_credentials_in_a_cell_or_in_a_fault_are_cut_out(tree):
    root = tree("1.png", "2.png")
    rows = ["1.png,a", "2.png,b", "https://me:SECRET@host.invalid/3.png?sig=SECRET,b"]
    (root / "t.csv").write_text("\n".join(["path,label", *rows]))
    lost = read_catalogue(root / "t.csv").entries[2]
    assert (lost.path, lost.source.name) == ("https:/host.invalid/3.png",) * 2

    address = Address("https://host.invalid/a.zip")
    vars(address)["store"] = None, ""
    with pytest.raises(InputError, match="403") as refusal, address.reaching():
        raise OSError("403, url='https://cdn.invalid/a.zip?sig=SECRET'")
    assert "SECRET" not in str(refusal.value)
