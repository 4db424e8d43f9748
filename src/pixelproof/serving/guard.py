"""What a request must pass before it is answered: who sent it, its size, and the load."""

import asyncio
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
MOST_BYTES = 100_000_000  # in one request
MOST_WAITING = 32  # requests that have arrived whole, beyond which the service is overloaded
MOST_HELD_BYTES = MOST_WAITING * MOST_BYTES  # of all requests, whole or not
MOST_SILENT_SECONDS = 20.0  # in the middle of an upload

_TOO_LARGE = f"A request may hold {MOST_BYTES // 10**6} MB. Send fewer or smaller files."
_BUSY = "The service is busy. Try again in a moment."
_STALLED = "The upload stalled. Send it again."
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "1"},
}


@dataclass
class RequestGuard:
    """With a token, every route but the health route needs it. Without, only loopback may ask."""

    app: ASGIApp
    token: str | None
    _waiting: int = 0
    _held_bytes: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
        elif refusal := self._refusal(scope, Headers(scope=scope)):
            status, detail = refusal
            response = JSONResponse({"detail": detail}, status, _HEADERS.get(status))
            await response(scope, receive, send)
        else:
            await self._admit(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A request takes a place in the queue only once it is whole, so slow ones block nobody."""
        received, is_waiting = 0, False

        async def receive_within_limits() -> Message:
            nonlocal received, is_waiting
            if is_waiting:
                return await receive()
            try:
                async with asyncio.timeout(MOST_SILENT_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, _STALLED, _HEADERS[408]) from None
            length = len(message.get("body", b""))
            received += length
            self._held_bytes += length
            if received > MOST_BYTES:  # a body that is sent in chunks declares no length
                raise HTTPException(413, _TOO_LARGE)
            is_whole = not message.get("more_body")
            if self._held_bytes > MOST_HELD_BYTES or (is_whole and self._waiting >= MOST_WAITING):
                raise HTTPException(503, _BUSY, _HEADERS[503])
            if is_whole:
                is_waiting = True
                self._waiting += 1
            return message

        try:
            await self.app(scope, receive_within_limits, send)
        finally:
            self._held_bytes -= received
            if is_waiting:
                self._waiting -= 1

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
        if scope["method"] == "POST" and self._waiting >= MOST_WAITING:
            return 503, _BUSY
        return None


def _is_loopback(host: str) -> bool:
    try:
        return urlsplit(f"//{host}").hostname in LOOPBACK_NAMES and "@" not in host
    except ValueError:
        return False
