"""What a request must pass before its body is read: who sent it, its size, and the load."""

import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
MOST_BYTES = 100_000_000  # in one request
MOST_WAITING = 32  # requests, beyond which the service is overloaded

_TOO_LARGE = f"A request may hold {MOST_BYTES // 10**6} MB. Send fewer or smaller files."


@dataclass
class Guard:
    """With a token, every route but the health route needs it. Without, only loopback may ask."""

    app: ASGIApp
    token: str | None
    _working: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if refusal := self._refusal(scope, Headers(scope=scope)):
            status, detail = refusal
            headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
            return await JSONResponse({"detail": detail}, status, headers)(scope, receive, send)
        self._working += 1
        try:
            await self.app(scope, _limited(receive), send)
        finally:
            self._working -= 1

    def _refusal(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        if self.token is None:
            # A web page can reach loopback through the user's browser, under its own name.
            host, origin = headers.get("host", ""), headers.get("origin")
            if not _is_loopback(host) or origin not in (None, f"http://{host}"):
                return 403, "This service answers only its own machine, under the name localhost."
        elif scope["path"] != "/health":
            given = headers.get("authorization", "").encode()
            if not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
                return 401, "Send the service's token in the header 'Authorization: Bearer TOKEN'."
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return 413, _TOO_LARGE
        if scope["method"] == "POST" and self._working >= MOST_WAITING:
            return 503, "The service is busy. Try again in a moment."
        return None


def _is_loopback(host: str) -> bool:
    try:
        return urlsplit(f"//{host}").hostname in LOOPBACK_NAMES and "@" not in host
    except ValueError:
        return False


def _limited(receive: Receive) -> Receive:
    """A body that is sent in chunks declares no length."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        if (received := received + len(message.get("body", b""))) > MOST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting
