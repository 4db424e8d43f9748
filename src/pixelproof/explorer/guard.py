"""Who may talk to the explorer, and what its pages may talk to.

The token is the first part of every path, and there is no cookie: a browser sends a cookie to
every port of a host, so another account's server on this computer could collect it.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

MAX_UPLOAD_BYTES = 50_000_000
_FORM_BYTES = 10_000  # a form's own boundaries and headers, around the file


class TokenGuard:
    """ASGI middleware around the whole app, its socket included."""

    def __init__(self, app: ASGIApp, *, port: int, token: str) -> None:
        self._app = app
        self._token = token
        suffix = "" if port == 80 else f":{port}"  # browsers leave out the default port
        self._hosts = {f"127.0.0.1{suffix}", f"localhost{suffix}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        answer = self._intercept(scope)
        if scope["type"] == "websocket":
            await (WebSocketClose() if answer else self._app)(scope, receive, send)
        else:
            await (answer or self._app)(scope, receive, _with_policy(send))

    def _intercept(self, scope: Scope) -> Response | None:
        """The guard's own answer, or None for a request that may pass."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if host not in self._hosts:
            return _refusal(403, "The explorer answers only at 127.0.0.1 or localhost.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal(403, "The explorer does not answer other sites.")
        if self._is_token(scope["path"].removeprefix("/").partition("/")[0]):
            return _refuse_large_body(headers)
        if self._is_token(QueryParams(scope["query_string"]).get("token", "")):
            return RedirectResponse(f"/{self._token}/", status_code=303)
        return _refusal(403, "Open the whole address that pixelproof explore printed.")

    def _is_token(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(errors="replace"), self._token.encode())


def _refuse_large_body(headers: Headers) -> Response | None:
    # The server holds a body to its declared length, so one without a length is the only gap.
    if "transfer-encoding" in headers:
        return _refusal(411, "An upload must state its length.")
    if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES + _FORM_BYTES:
        return _refusal(413, f"An upload may be at most {MAX_UPLOAD_BYTES / 1e6:g} MB.")
    return None


def _refusal(status: int, reason: str) -> Response:
    return PlainTextResponse(f"Refused. {reason}\n", status)


def _with_policy(send: Send) -> Send:
    """Have the browser itself keep the pages from loading or sending anything elsewhere."""
    policy = {
        # NiceGUI starts from inline scripts, and Vue compiles its templates with eval.
        "content-security-policy": (
            "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
            "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
            "font-src 'self' data:; media-src 'self' blob:; connect-src 'self' data: blob:; "
            "frame-src blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
        ),
        "referrer-policy": "same-origin",
        "x-content-type-options": "nosniff",
    }

    async def send_with_policy(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(policy)
        await send(message)

    return send_with_policy
