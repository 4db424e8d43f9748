"""`serve`: a saved run as an HTTP service, through the same code as `predict`."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, File, HTTPException, UploadFile
from fastapi.responses import JSONResponse

from pixelproof.data.storage.sources import held_file
from pixelproof.errors import InputError
from pixelproof.run.predictions import as_record
from pixelproof.run.saved import Run
from pixelproof.serving.guard import LOOPBACK_NAMES, RequestGuard
from pixelproof.workers import core_count

MOST_FILES = 64  # in one request
_SHUTDOWN_SECONDS = 5  # that open requests get to finish


def create_app(run: Run, token: str | None = None) -> FastAPI:
    # The pages that draw the schema would load their scripts from elsewhere.
    app = FastAPI(title="pixelproof", version=version("pixelproof"), docs_url=None, redoc_url=None)
    app.add_middleware(RequestGuard, token=token)
    model, pool = run.model, ThreadPoolExecutor(core_count())
    columns = run.prediction_columns(more=run.record.result.json_columns)

    def answer(upload: UploadFile) -> dict[str, Any]:
        name = upload.filename or "file"
        prediction = run.prediction(name, model.answer(held_file(name, upload.file.read())))
        if prediction.error:
            raise HTTPException(422, f"Cannot read {name}: {prediction.error}.")
        return as_record(prediction, columns)

    @app.post("/predict", response_model=list[dict[str, Any]])
    async def predict(file: Annotated[list[UploadFile], File()]) -> JSONResponse:
        """One answer for each file, in order. A file that cannot be read fails the request."""
        if len(file) > MOST_FILES:
            raise HTTPException(413, f"A request may hold {MOST_FILES} files. Send fewer.")
        loop = asyncio.get_running_loop()
        return JSONResponse([await loop.run_in_executor(pool, answer, each) for each in file])

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/model")
    async def describe() -> dict[str, Any]:
        """What the model answers, and how well it did."""
        record = run.record
        return {
            "task": record.task.name,
            "classes": run.classes,
            "model": record.chosen,
            "method": record.model.method,
            "created": record.created,
            "columns": columns,
            **run.answering.thresholds_metadata,
            "score": record.headline.to_json(),
            "conclusion": run.conclusion,
        }

    return app


def listen(host: str, port: int, token: str | None) -> tuple[socket.socket, str]:
    """A socket that already takes connections, and its address."""
    if host not in LOOPBACK_NAMES and not token:
        raise InputError(
            f"On {host}, other machines could use the service. Set PIXELPROOF_TOKEN to a long "
            "secret, which each request must then send, or leave --host out."
        )
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {shown}:{port}: {error.strerror}. Try another --port or --host."
        ) from error
    # Or a reply's second packet would wait 40 ms for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


def serve(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    uvicorn.Server(config).run([listener])
