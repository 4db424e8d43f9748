import asyncio
import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import httpx2 as httpx
import pytest
from fastapi.testclient import TestClient

from pixelproof.serving import guard
from pixelproof.serving.service import MOST_FILES, create_app


def client(run, token=None):
    return TestClient(create_app(run, token), base_url="http://127.0.0.1:8000")


def uploads(*paths):
    return [("file", (str(path), path.read_bytes())) for path in paths]


def test_it_gives_the_answers_of_predict(any_run, data, cli):
    paths = sorted(data.rglob("*.png"))[::7]
    expected = json.loads(cli("predict", any_run.folder, *paths, "--format", "json").stdout)
    service = client(any_run)

    assert service.post("/predict", files=uploads(*paths)).json() == expected
    assert service.get("/health").json() == {"status": "ok"}
    assert service.get("/model").json()["classes"] == any_run.classes
    assert "/predict" in service.get("/openapi.json").json()["paths"]


def test_bad_uploads_get_their_cause(run, data, monkeypatch):
    service, good = client(run), uploads(data / "left/0-000.png")

    bad = service.post("/predict", files=[*good, ("file", ("cut.png", good[0][1][1][:200]))])

    assert (bad.status_code, "Cannot read cut.png: " in bad.json()["detail"]) == (422, True)
    assert service.post("/predict").status_code == 422
    assert service.post("/predict", files=good * (MOST_FILES + 1)).status_code == 413
    monkeypatch.setattr(guard, "MOST_BYTES", 1000)
    assert service.post("/predict", files=good).status_code == 413
    request = service.build_request("POST", "/predict", files=good)
    kind = {"content-type": request.headers["content-type"]}
    assert service.post("/predict", content=iter([request.read()]), headers=kind).status_code == 413


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.com"},
        {"host": "[::"},
        {"origin": "http://example.com"},
        {"origin": "null"},
    ],
    ids=str,
)
def test_on_loopback_a_foreign_name_is_refused(run, headers):
    assert client(run).get("/model", headers=headers).status_code == 403


def test_any_other_host_needs_a_token(run, cli, monkeypatch):
    monkeypatch.delenv("PIXELPROOF_TOKEN", raising=False)
    assert "PIXELPROOF_TOKEN" in cli("serve", run.folder, "--host", "0.0.0.0").stderr
    service = client(run, token="secret")

    def status(path, token):
        return service.get(path, headers={"authorization": f"Bearer {token}"}).status_code

    assert [status("/model", "secret"), status("/model", "guess")] == [200, 401]
    assert [status("/openapi.json", ""), status("/health", "")] == [401, 200]


def test_overload_is_refused_at_once_and_passes():
    async def scenario():
        release, statuses = asyncio.Event(), []

        async def slow(scope, receive, send):
            await receive()
            await release.wait()

        async def receive():
            return {"type": "http.request", "body": b"whole"}

        async def send(message):
            statuses.append(message.get("status"))

        scope = {
            "type": "http",
            "method": "POST",
            "path": "/",
            "headers": [(b"host", b"localhost")],
        }
        guarded = guard.RequestGuard(slow, None)
        waiting = [
            asyncio.create_task(guarded(scope, receive, send)) for _ in range(guard.MOST_WAITING)
        ]
        await asyncio.sleep(0)
        await guarded(scope, receive, send)
        release.set()
        await asyncio.gather(*waiting, guarded(scope, receive, send))
        return statuses

    with ThreadPoolExecutor(1) as pool:  # the browser's driver may hold this thread's event loop
        assert pool.submit(asyncio.run, scenario()).result() == [503, None]


@contextmanager
def serving(run, setup="pass"):
    """The command, with no torch; gives its process and a client."""
    script = f"import sys; sys.modules['torch'] = None; {setup}; "
    script += "from pixelproof.cli.app import main; main()"
    command = [sys.executable, "-c", script, "serve", run.folder, "--port", "0"]
    environment = {key: value for key, value in os.environ.items() if key != "PIXELPROOF_TOKEN"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = process.stdout.readline().strip()
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as web:
                yield process, web
        finally:
            process.kill()


def stalled_upload(web):
    address = urlsplit(str(web.base_url))
    connection = socket.create_connection((address.hostname, address.port), timeout=60)
    connection.sendall(
        b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n"
        b"Content-Type: multipart/form-data; boundary=x\r\n\r\n--x\r\n"
    )
    return connection


def test_the_command_serves_many_clients_without_torch(run, data):
    paths = sorted(data.rglob("*.png")) * 3
    with serving(run) as (_, web), ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(lambda path: web.post("/predict", files=uploads(path)), paths))

    answers = [(each["path"], each["label"]) for reply in replies for each in reply.json()]
    assert answers == [(str(path), path.parent.name) for path in paths]


def test_stalled_uploads_block_neither_others_nor_the_end(run, data):
    patient = "from pixelproof.serving import guard; guard.MOST_SILENT_SECONDS = 999"
    with serving(run, patient) as (process, web), ExitStack() as connections:
        for _ in range(guard.MOST_WAITING + 1):
            connections.enter_context(stalled_upload(web))

        assert web.post("/predict", files=uploads(data / "left/0-000.png")).status_code == 200
        process.terminate()
        process.wait(timeout=60)


def test_a_stalled_upload_is_told_so_and_dropped(run):
    hasty = "from pixelproof.serving import guard; guard.MOST_SILENT_SECONDS = 0.1"
    with serving(run, hasty) as (_, web), stalled_upload(web) as connection:
        assert connection.makefile("rb").read().startswith(b"HTTP/1.1 408")


def test_uploads_together_are_held_to_a_limit_that_frees_itself(run, data, monkeypatch):
    service, files = client(run), uploads(data / "left/0-000.png")
    monkeypatch.setattr(guard, "MOST_HELD_BYTES", len(files[0][1][1]) + 1000)

    statuses = [service.post("/predict", files=files * count).status_code for count in (1, 3, 1)]

    assert statuses == [200, 503, 200]
