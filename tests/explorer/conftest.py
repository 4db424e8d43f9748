"""The real `pixelproof explore`, and real Chromium to look at it."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


@dataclass
class Explorer:
    process: subprocess.Popen
    address: str  # as printed
    folder: Path  # its working folder
    log: Path  # its standard error

    @property
    def port(self):
        return urlsplit(self.address).port

    @property
    def token(self):
        return parse_qs(urlsplit(self.address).query)["token"][0]

    def url(self, path="", topic=None):
        query = f"?{urlencode({'topic': topic})}" if topic else ""
        return f"http://127.0.0.1:{self.port}/{self.token}/{path.lstrip('/')}{query}"

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()


@contextmanager
def running(*args, cwd=None, env=None, browser=False):
    command = [Path(sys.executable).with_name("pixelproof"), "explore", *map(str, args)]
    with tempfile.TemporaryDirectory() as scratch:
        folder, log = Path(cwd or Path(scratch, "work")), Path(scratch, "log")
        folder.mkdir(exist_ok=True)
        # NiceGUI behaves differently where it sees pytest's variable.
        inherited = {k: v for k, v in os.environ.items() if k != "PYTEST_CURRENT_TEST"}
        with (
            log.open("w") as errors,
            subprocess.Popen(
                command if browser else [*command, "--no-browser"],
                cwd=folder,
                env=inherited | (env or {}),
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            ) as process,
        ):
            explorer = Explorer(process, process.stdout.readline().strip(), folder, log)
            try:
                assert explorer.address.startswith("http://"), log.read_text()
                yield explorer
            finally:
                explorer.stop()
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture(scope="session")
def explorer():
    """One server without a run, shared by all tests."""
    with running() as server:
        yield server


@pytest.fixture
def start_explorer():
    """`start_explorer(*arguments, cwd=None, env=None)`; stopped after the test."""
    with ExitStack() as servers:
        yield lambda *args, **options: servers.enter_context(running(*args, **options))


@pytest.fixture
def page(browser):
    """A laptop's window. A console error or outside request, in any tab, fails the test."""
    problems = []

    def check_request(request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob", "file") and address.hostname != "127.0.0.1":
            problems.append(f"outside request: {request.url}")

    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", check_request)
        context.on("weberror", lambda event: problems.append(str(event.error)))
        context.on("console", lambda note: note.type == "error" and problems.append(note.text))
        yield context.new_page()
        assert not problems


@pytest.fixture
def visit(page, explorer):
    """`visit("colour", topic=None, server=None)` opens a page and waits until it is live."""

    def go(path, topic=None, server=None):
        page.goto((server or explorer).url(path, topic))
        page.wait_for_function("() => window.did_handshake")
        return page

    return go
