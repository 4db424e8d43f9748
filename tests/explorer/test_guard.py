"""Every request here goes to the server that the test itself started."""

import http.client
import signal
import socket
import stat
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from pixelproof.explorer.door import Door
from pixelproof.explorer.uploads import ROUTE, Uploads

SOCKET = "_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
# A path below the token, the headers that it needs, and its status when let in.
WAYS_IN = [
    ("", {}, 200),
    ("static/figures.js", {}, 200),
    ("runs", {}, 200),
    ("drop/any/1?name=a.png", {}, 405),
    (SOCKET.replace("websocket", "polling"), {}, 200),
    (SOCKET, UPGRADE, 101),
]


def ask(explorer, path, headers=None, method="GET"):
    with closing(http.client.HTTPConnection("127.0.0.1", explorer.port, timeout=90)) as connection:
        connection.request(method, path, headers=headers or {})
        return connection.getresponse()


@pytest.mark.parametrize(("path", "headers", "welcome"), WAYS_IN)
def test_only_the_token_with_our_host_and_origin_gets_in(explorer, path, headers, welcome):
    token, port = explorer.token, explorer.port

    def status(prefix=f"/{token}", **more):
        return ask(explorer, f"{prefix}/{path}", headers | more).status

    assert status() == welcome
    assert status(Host=f"localhost:{port}", Origin=f"http://localhost:{port}") == welcome
    for wrong in ("", f"/{token[:-1]}", f"/{token}0", "/%C3%A9", f"//{token}"):
        assert status(wrong) == 403
    for host in ("site.invalid", f"site.invalid:{port}", f"localhost.site.invalid:{port}"):
        assert status(Host=host, Origin=f"http://{host}") == 403
    for origin in ("http://site.invalid", "null", f"http://127.0.0.1:{port + 1}"):
        assert status(Origin=origin) == 403


def test_the_printed_address_leads_in_without_a_cookie(explorer):
    assert ask(explorer, "/?token=wrong").status == 403
    door = ask(explorer, f"/?{urlsplit(explorer.address).query}")
    home = ask(explorer, door.headers["location"])
    assert home.status == 200
    assert "set-cookie" not in door.headers
    assert "set-cookie" not in home.headers
    assert "default-src 'self'" in home.headers["content-security-policy"]
    assert home.headers["referrer-policy"] == "same-origin"


@pytest.mark.parametrize("route", ["_nicegui/client/any/upload/1", "drop/any/1?name=a.png"])
def test_a_large_or_unmeasured_upload_is_refused_before_it_is_read(explorer, route):
    path = f"/{explorer.token}/{route}"
    assert ask(explorer, f"/{route}", method="POST").status == 403
    assert ask(explorer, path, {"Content-Length": "51000000"}, "POST").status == 413
    assert ask(explorer, path, {"Transfer-Encoding": "chunked"}, "POST").status == 411


def test_a_dropped_file_stays_in_its_inbox_whatever_its_name():
    uploads, site = Uploads(), FastAPI()
    site.post(ROUTE)(uploads.receive)
    inbox, post = uploads.open(), TestClient(site).post
    for name, status in {"../../a": 204, "/b": 204, "C:\\c": 204, "a": 409, "..": 409}.items():
        assert post(f"/drop/{inbox}/1", params={"name": name}, content=b"x").status_code == status
    assert post("/drop/other/1?name=d", content=b"x").status_code == 404
    folder = uploads.batch(inbox, 1)
    assert sorted(each.name for each in folder.rglob("*") if each.is_file()) == ["a", "b", "c"]
    uploads.close_all()
    assert not folder.parent.exists()


def test_each_door_is_on_loopback_with_its_own_token():
    with Door(0) as one, Door(0) as other:
        assert one.socket.getsockname()[0] == "127.0.0.1"
        assert one.token != other.token
        assert len(one.token) >= 32


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script and file modes")
def test_the_browser_learns_the_token_in_private_and_ctrl_c_tidies_up(start_explorer, tmp_path):
    record, browser = tmp_path / "arguments", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {record}.part && mv {record}.part {record}\n')
    browser.chmod(0o755)
    explorer = start_explorer(browser=True, env={"BROWSER": str(browser)})
    assert ask(explorer, f"/{explorer.token}/").status == 200
    deadline = time.monotonic() + 60
    while not record.exists() and time.monotonic() < deadline:
        time.sleep(0.05)

    assert explorer.token not in record.read_text()
    opener = Path(urlsplit(record.read_text().strip()).path)
    assert explorer.address in opener.read_text()
    assert stat.S_IMODE(opener.parent.stat().st_mode) == 0o700

    explorer.process.send_signal(signal.SIGINT)
    assert explorer.process.wait(60) == 0
    assert not opener.parent.exists()
    assert not list(explorer.folder.iterdir())


def test_a_taken_port_or_a_wrong_run_is_refused_in_the_terminal(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = cli("explore", "--no-browser", "--port", taken.getsockname()[1])
    assert (busy.returncode, busy.stdout) == (2, "")
    assert "leave out --port" in busy.stderr

    missing = cli("explore", tmp_path, "--no-browser")
    assert (missing.returncode, missing.stdout) == (2, "")
    assert "is not a run folder" in missing.stderr
