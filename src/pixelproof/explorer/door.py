"""The way in: a loopback port, its token, and a browser that learns both in private."""

import secrets
import socket
import tempfile
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from pixelproof.errors import InputError

LOOPBACK = "127.0.0.1"


class Door:
    def __init__(self, port: int) -> None:
        self._cleanup = ExitStack()
        self.socket = self._cleanup.enter_context(_listen(port))
        self.port: int = self.socket.getsockname()[1]
        self.token = secrets.token_hex(16)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/?token={self.token}"

    def open_in_browser(self) -> None:
        """Go through a private file: every account can read a browser's command line."""
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pixelproof-"))
        page = Path(folder) / "open.html"
        page.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0; url={self.address}">'
        )
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Port {port} is in use or not allowed. Give another, or leave out --port."
        ) from error
    # Otherwise a small message can wait 40 ms for the last one to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
