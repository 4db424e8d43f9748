import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from playwright.sync_api import expect
from task_sets import WRITERS

import pixelproof


def test_the_exported_page_says_so_when_its_runtime_cannot_be_fetched(browser, tmp_path):
    data = WRITERS["classification"](tmp_path / "data", np.random.default_rng(0))
    pixelproof.export(pixelproof.train(data, tmp_path / "run", models="pixels"), tmp_path / "out")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "out")

    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.route("https://**/*", lambda route: route.abort())  # as if it were offline
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        expect(page.locator("#status")).to_contain_text("could not be loaded", timeout=60_000)
        expect(page.locator("#status")).to_contain_text("README")
        assert page.is_disabled("#file")
        assert page.is_disabled("#camera")
        server.shutdown()
