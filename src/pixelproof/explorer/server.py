"""The pages, behind the guard, on the door's port."""

import asyncio
import importlib
from contextlib import suppress
from types import ModuleType

import uvicorn
from fastapi import Depends, FastAPI
from nicegui import app, ui

from pixelproof import pixels
from pixelproof.explorer import frame
from pixelproof.explorer.door import Door
from pixelproof.explorer.guard import TokenGuard
from pixelproof.explorer.launch import Launch
from pixelproof.explorer.pages import HOME, PAGES, Page
from pixelproof.explorer.pages.workbench.status import TrainingStatus
from pixelproof.explorer.uploads import ROUTE, UPLOADS


def serve(launch: Launch, door: Door) -> None:
    """Answer until interrupted."""
    for page in (HOME, *PAGES):
        _add_page(page, launch)
    app.add_static_files("/static", frame.STATIC)
    app.post(ROUTE)(UPLOADS.receive)
    app.on_shutdown(UPLOADS.close_all)
    app.on_startup(_warm_up)
    app.on_shutdown(door.close)  # after SIGTERM, uvicorn ends the process without unwinding
    site = FastAPI(openapi_url=None)
    ui.run_with(
        site,
        mount_path=f"/{door.token}",
        favicon=(frame.STATIC / "logo.svg").read_text(),
        language="en-GB",
        reconnect_timeout=30,
        message_history_length=100,
        gzip_middleware_factory=None,  # on loopback, compressing only costs time
        tailwind=False,  # it recompiles in the browser on every change
        show_welcome_message=False,
    )
    config = uvicorn.Config(
        TokenGuard(site, port=door.port, token=door.token),
        log_level="warning",
        ws="wsproto",
        ws_per_message_deflate=False,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([door.socket])


def _add_page(page: Page, launch: Launch) -> None:
    def load() -> ModuleType:
        return importlib.import_module(f"pixelproof.explorer.pages.{page.module}")

    # Some pages load torch. As a dependency, the import runs in a thread and before NiceGUI makes
    # the page's client, which it deletes if the browser has not connected within a minute.
    @ui.page(page.path, title=f"{page.title} · pixelproof", dependencies=[Depends(load)])
    def build() -> None:
        with frame.around(page):
            load().show(launch)
            TrainingStatus()


async def _warm_up() -> None:
    await asyncio.to_thread(pixels.observer)
