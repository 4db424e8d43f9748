from urllib.parse import urlencode

import pytest
from explorer.conftest import running
from explorer.shapes import write_patches

import pixelproof


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patches")
    return pixelproof.train(write_patches(folder / "data"), folder / "run", models="pixels")


@pytest.fixture(scope="session")
def bench():
    """One server for these tests. Each keeps to its own names in the server's folder."""
    with running() as server:
        yield server


@pytest.fixture
def go(page, bench):
    """`go(path, server=None, **query)` opens a page and waits until it is live."""

    def open_page(path, server=None, **query):
        page.goto(f"{(server or bench).url(path)}?{urlencode(query)}")
        page.wait_for_function("() => window.did_handshake")
        return page

    return open_page
