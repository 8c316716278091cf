"""Made-up catalogs, a server on a free loopback port, and a browser that talks to it alone."""

import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import contextmanager

import uvicorn
from axe_playwright_python.sync_playwright import Axe
from fastapi.testclient import TestClient

from tests.sets import record
from voxprep.app.review import Review
from voxprep.app.server import make_app
from voxprep.app.sets import Sets
from voxprep.engine.atomic import digest_of_file, write_file
from voxprep.reports.catalog import CATALOG, FORMAT, encode_row
from voxprep.stages.edit.log import FIELDS

BROWSER = os.environ.get("VOXPREP_TEST_BROWSER", "chromium")
"""Or firefox."""
TOKEN = "t0ken"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def row(name, **fields):
    absent = ("start", "end", "whole", "listed_in", "line", "reason", "message", "phones", "words")
    return {
        **dict.fromkeys(absent),
        **{"name": name, "source": name, "key": name, "audio": f"digest of {name}", "twin": False},
        **{"text": f"This is {name}.", "language": "en", "speaker": "ann", "edit": {}, "unedited": {}},
        **{"measures": {"duration": 2.0, "snr": 30.0, "peak": -6.0}, "flags": [], "span": [None, None]},
        **fields,
    }


def heard(path, **fields):
    """A row with a recording, which is made if it is not there."""
    if not path.exists():
        record(path, 2.0, 16000, seed=len(path.name))
    return row(path.name, source=str(path), audio=digest_of_file(path), **fields)


def flag(cause="noise", severity=1.5, **fields):
    about = {"message": "It is noisy.", "measure": "snr", "value": 12.0, "limit": 20, "other": None}
    return {"cause": cause, "severity": severity, **about, **fields}


def catalog(out, rows, **fields):
    header = {"format": FORMAT, "command": "prepare", "arguments": {}, "target": "gpt-sovits"}
    header |= {"editable": list(FIELDS), "stale_edits": [], "out": str(out)}
    write_file(out, CATALOG, b"".join(map(encode_row, [header | fields, *rows])))
    return out


def logged(out):
    """Each line of the edit log, as its recording and its changes."""
    path = out / "edits.jsonl"
    entries = map(json.loads, path.read_bytes().splitlines()) if path.exists() else ()
    return [(entry["source"], {f: entry[f] for f in FIELDS if f in entry}) for entry in entries]


@contextmanager
def served(out):
    """The address of a set's page, or with `Sets` of the app, on a server in this process."""
    review = out if isinstance(out, Sets) else Review(out)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        server = uvicorn.Server(
            uvicorn.Config(make_app(review, TOKEN, port), log_config=None, lifespan="off")
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{port}/?token={TOKEN}"
        finally:
            server.should_exit = True
            thread.join()
            (review.job if isinstance(review, Review) else review).stop()


@contextmanager
def command(*words, **options):
    """The real command's process, and the address that it prints."""
    arguments = [sys.executable, "-m", "voxprep", *map(str, words), "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGTERM)


def launched(playwright):
    if BROWSER == "firefox":
        quiet = {"network.proxy.type": 0, "network.dns.disabled": True, "media.autoplay.default": 0}
        path = shutil.which(BROWSER)
        return playwright.firefox.launch(
            channel="moz-firefox", executable_path=path, firefox_user_prefs=quiet
        )
    return playwright.chromium.launch(executable_path=shutil.which(BROWSER), args=QUIET)


def client(out):
    """Talks to the server's API with the token, without a socket."""
    review = out if isinstance(out, Sets) else Review(out)
    return TestClient(make_app(review, TOKEN, 8123), f"http://127.0.0.1:8123/{TOKEN}/api/")


def accessibility_faults(page):
    """What axe finds to be serious or worse."""
    found = Axe().run(page).response["violations"]
    serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
    return [(fault["id"], node["html"][:150]) for fault in serious for node in fault["nodes"]]


def listed(api, **query):
    ids = [f"{id:016x}" for (id,) in struct.iter_unpack("<Q", api.post("order", json=query).content)]
    rows = api.post("rows", json=ids).json()["rows"]
    return [rows[id] | {"id": id} for id in ids]


def names(api, **query):
    return [found["name"] for found in listed(api, **query)]


def id_of(api, name):
    return next(found["id"] for found in listed(api) if found["name"] == name)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def answer_next(page, path, response):
    """Answers the page's next request for a path with a JavaScript expression.

    A route that is added to an open page takes effect a moment later, and now and then misses a request.
    """
    page.evaluate(
        f"""() => {{
            const real = fetch;
            window.fetch = async (url, options) =>
                url.endsWith("/{path}") ? ((window.fetch = real), {response}) : real(url, options);
        }}"""
    )


def watch_playing(page):
    """Notes on the page's body the last span that was played, and whether the playhead has left the start."""
    page.evaluate(
        """() => {
            const { dataset } = document.body, { start } = AudioBufferSourceNode.prototype;
            AudioBufferSourceNode.prototype.start = function (when, offset, length) {
                dataset.played = `${offset.toFixed(1)} ${(offset + length).toFixed(1)}`;
                start.call(this, when, offset, length);
            };
            const head = document.getElementById("playhead");
            const look = () => !head.hidden && parseFloat(head.style.left) > 0 && (dataset.moved = "yes");
            new MutationObserver(look).observe(head, { attributes: true });
        }"""
    )
    return page.locator("body")
