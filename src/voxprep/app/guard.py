"""Admits requests that have the token and come to the server's own address, and refuses the others."""

from __future__ import annotations

import json
import re
import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from voxprep.reports.wording import translated


class Refusal(Exception):
    """`code` is stable, so that the page can put the cause into its own language."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


_LARGEST_BODY = 1 << 20
_LARGER_BODIES = {re.compile(r"/api/many/\w+$"): 64 << 20, re.compile(r"^/[^/]+/api/dropped/."): 1 << 40}
"""For the ids of many clips, and for a recording that is dropped on the page."""
_OLD_ADDRESS = """<!doctype html><html lang="en"><meta charset="utf-8"><title>voxprep</title>
<main><h1>voxprep</h1>
<p>This address is old or incomplete. Open the whole address that voxprep printed when it last started.
<p lang="zh-Hans">此地址已失效或不完整。请打开 voxprep 最近一次启动时输出的完整地址。
<p lang="ja">このアドレスは古いか、不完全です。voxprep が最後の起動時に表示したアドレス全体を開いてください。
</main></html>"""
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def as_json(content: object, status: int = 200) -> Response:
    """In ASCII, which also carries a file name that is not valid Unicode."""
    return Response(json.dumps(content, separators=(",", ":")), status, media_type="application/json")


def refused(refusal: Refusal) -> Response:
    words = translated(str(refusal))
    return as_json({"error": str(refusal), "words": words, "code": refusal.code}, refusal.status)


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({name: value for name, value in _HEADERS.items() if name not in headers})
            await send(message)

        if scope["type"] == "http":
            request, answer = HTTPConnection(scope), self.app
            if refusal := self._refusal(request):
                is_opened = refusal.code == "token" and "text/html" in request.headers.get("accept", "")
                answer = (
                    Response(_OLD_ADDRESS, 403, media_type="text/html") if is_opened else refused(refusal)
                )
            await answer(scope, receive, with_headers)

    def _refusal(self, request: HTTPConnection) -> Refusal | None:
        headers, path = request.headers, request.scope["path"]
        port = "" if self.port == 80 else f":{self.port}"
        if (host := headers.get("host")) not in (f"127.0.0.1{port}", f"localhost{port}"):
            return Refusal(403, "forbidden", f"This server answers only as 127.0.0.1{port}.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return Refusal(403, "forbidden", "This server answers only its own page.")
        token = request.query_params.get("token", "") if path == "/" else path[1:].partition("/")[0]
        if not secrets.compare_digest(token.encode(errors="replace"), self.token.encode()):
            return Refusal(403, "token", "Open the whole address that voxprep printed, with its token.")
        length = headers.get("content-length", "0")
        most = next((most for route, most in _LARGER_BODIES.items() if route.search(path)), _LARGEST_BODY)
        if "transfer-encoding" in headers or not length.isdecimal() or int(length) > most:
            return Refusal(
                413, "bad-request", f"The request must give its length, of at most {most >> 20} MB."
            )
        return None
