"""Serves the app, or the review page of one set, on this machine alone."""

from __future__ import annotations

import json
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from voxprep.app.guard import Guard, Refusal, as_json, refused
from voxprep.app.making_routes import making_routes
from voxprep.app.review import Review
from voxprep.app.review_routes import review_routes
from voxprep.app.sets import Sets
from voxprep.errors import UsageError, VoxprepError, as_option, worded_by
from voxprep.reports.wording import load_words

STATIC = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows believes the registry.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HOST = "127.0.0.1"


def make_app(served: Review | Sets, token: str, port: int) -> Guard:
    """With one set's `Review`, nothing else on the machine can be reached."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    for kind in (Refusal, VoxprepError, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    files = {path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*") if path.suffix in _TYPES}

    def page(name: str, api: str, home: str = "") -> Response:
        text = (STATIC / name / "index.html").read_text("utf-8")
        text = text.replace("{api}", f"/{token}/{api}/").replace("{home}", home).replace("{token}", token)
        return Response(text, media_type="text/html")

    @app.get(f"/{token}/static/words.json")
    def words() -> Response:
        own = (json.loads((STATIC / name).read_bytes()) for name in ("review/words.json", "home/words.json"))
        return as_json({key: texts for part in (load_words("clips"), *own) for key, texts in part.items()})

    @app.get(f"/{token}/static/{{name:path}}")
    def static(name: str) -> Response:
        if name not in files:
            raise Refusal(404, "bad-request", "There is no such file.")
        return Response(files[name].read_bytes(), media_type=_TYPES[files[name].suffix])

    if isinstance(served, Review):
        app.get("/")(lambda: page("review", "api"))
        app.include_router(review_routes(lambda: served), prefix=f"/{token}/api")
        return Guard(app, token, port)

    def find(set_id: str) -> Review:
        return served.review(set_id)

    @app.get(f"/{token}/sets/{{set_id}}/")
    def review_page(set_id: str) -> Response:
        served.job(set_id)
        return page("review", f"sets/{set_id}/api", f"/?token={token}#set={set_id}")

    app.get("/")(lambda: page("home", "api"))
    app.include_router(making_routes(served), prefix=f"/{token}/api")
    app.include_router(review_routes(find), prefix=f"/{token}/sets/{{set_id}}/api")
    return Guard(app, token, port)


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return refused(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refused(Refusal(400, "bad-request", f"{'.'.join(map(str, first['loc']))}: {first['msg']}."))
    with worded_by(as_option):
        is_usage = isinstance(error, UsageError)
        return refused(
            Refusal(422, "bad-value", str(error)) if is_usage else Refusal(409, "folder", str(error))
        )


def serve(
    served: Review | Sets, port: int, announce: Callable[[str], None], *, or_any_port: bool = False
) -> None:
    """Serve until Ctrl-C. `announce` is given the page's address once it can be opened. Port 0 is any."""
    with _listening(port, or_any_port) as listener:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        config = uvicorn.Config(
            make_app(served, token, port),
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        try:
            with suppress(KeyboardInterrupt):
                announce(f"http://{_HOST}:{port}/?token={token}")
                uvicorn.Server(config).run([listener])
        finally:
            (served.job if isinstance(served, Review) else served).stop()


def _listening(port: int, or_any: bool) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        if or_any:
            return _listening(0, or_any=False)
        raise VoxprepError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. "
            "Give another with --port, or leave it out for a free one."
        ) from None
    # Connections inherit it. Without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
