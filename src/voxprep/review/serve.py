"""Serving the page on this machine alone."""

from __future__ import annotations

import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from voxprep.errors import VoxprepError
from voxprep.review.app import make_app
from voxprep.review.review import Review

_HOST = "127.0.0.1"


def serve(out: Path, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. `announce` is given the page's address once it can be opened. Port 0 is any free one."""
    with _listening(port) as listener:
        review, token, port = Review(out), secrets.token_urlsafe(24), listener.getsockname()[1]
        config = uvicorn.Config(
            make_app(review, token, port),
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
            review.apply.stop()


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise VoxprepError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. "
            "Give another with --port, or leave it out for a free one."
        ) from None
    # Connections inherit it. Without it, each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
