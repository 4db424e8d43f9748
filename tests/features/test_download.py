"""The first download of weights, by the hub's real client from a server of our own."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

WEIGHTS, REVISION = bytes(range(256)) * 40, "a" * 40
# The client reads its address when it is imported. Its pauses and retries are cut short.
DOWNLOAD = f"""
import sys, time
time.sleep = lambda seconds: None
from huggingface_hub import file_download
file_download._ETAG_RETRY_TIMEOUT = 0.3
from pixelproof.errors import InputError
from pixelproof.features.weights import _download
try:
    print(_download("tiny", "timm/tiny", "{REVISION}"))
except InputError as error:
    sys.exit(str(error))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        if self.server.manner == "silent":
            self.server.over.wait()
            return
        self.send_response(403 if self.server.manner == "refusing" else 200)
        headers = {"X-Repo-Commit": REVISION, "ETag": '"1234"', "Content-Length": len(WEIGHTS)}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.server.manner == "stalling":
            self.server.over.wait()
        elif self.server.manner == "working":
            self.wfile.write(WEIGHTS)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.manner, server.requests, server.over = "working", [], threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


def download(hub, home):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(("HF_", "HUGGING")) and "PROXY" not in name.upper()
    }
    own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(home)}
    own |= {"HF_HUB_ETAG_TIMEOUT": "1", "HF_HUB_DOWNLOAD_TIMEOUT": "1"}
    own |= {"HF_HUB_DISABLE_TELEMETRY": "1"}  # as `load_pretrained` sets it
    command = [sys.executable, "-c", DOWNLOAD]
    return subprocess.run(command, env=inherited | own, capture_output=True, text=True, timeout=90)


def test_weights_are_fetched_once(hub, tmp_path):
    first = download(hub, tmp_path)
    assert Path(first.stdout.strip()).read_bytes() == WEIGHTS
    assert f"/timm/tiny/resolve/{REVISION}/model.safetensors" in hub.requests
    hub.requests.clear()
    assert download(hub, tmp_path).stdout == first.stdout
    assert not hub.requests


@pytest.mark.parametrize("manner", ["refusing", "silent", "stalling"])
def test_a_failure_ends_with_the_remedy_and_leaves_no_false_file(hub, tmp_path, manner):
    hub.manner = manner
    failed = download(hub, tmp_path)
    assert "The weights of tiny could not be downloaded" in failed.stderr
    assert "--weights" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert not list(tmp_path.rglob("model.safetensors"))
