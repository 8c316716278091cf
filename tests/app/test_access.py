"""Who is answered, what bad requests get, and the command itself."""

import signal
import socket
import sys
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.app.support import TOKEN, catalog, client, command, heard, id_of, logged, row
from tests.sets import cli, imported_by
from voxprep.reports.catalog import CATALOG

HOME = "http://127.0.0.1:8123"


@pytest.fixture
def api(tmp_path):
    return client(catalog(tmp_path, [heard(tmp_path / "a.wav")]))


def test_every_route_needs_the_token(api, tmp_path):
    id = id_of(api, "a.wav")
    read = ["static/review/main.js", "api/state", "api/terms", f"api/rows/{id}/audio"]
    written = ["api/order", "api/rows", f"api/rows/{id}/edit", "api/undo", "api/redo", "api/apply"]
    for path in read:
        assert api.get(f"{HOME}/{TOKEN}/{path}").status_code == 200
    for prefix in ("", "wrong/", f"{TOKEN}x/", "令牌/"):
        assert {api.get(f"{HOME}/{prefix}{path}").status_code for path in read} == {403}
        assert {api.post(f"{HOME}/{prefix}{p}", json={"keep": False}).status_code for p in written} == {403}
    for query in ("", "?token=", "?token=wrong", "?token=%ff"):
        response = api.get(f"{HOME}/{query}")
        assert response.status_code == 403 and TOKEN not in response.text
    assert logged(tmp_path) == []


def test_an_old_address_is_explained_in_a_page(api):
    response = api.get(f"{HOME}/?token=old", headers={"Accept": "text/html"})
    assert (response.status_code, response.headers["content-type"]) == (403, "text/html; charset=utf-8")
    assert all(words in response.text for words in ("address is old", "地址已失效", "アドレスは古い"))


def test_the_page_sets_no_cookie_and_confines_itself(api):
    headers = api.get(f"{HOME}/?token={TOKEN}").raise_for_status().headers
    assert "set-cookie" not in headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert (headers["referrer-policy"], headers["x-content-type-options"]) == ("no-referrer", "nosniff")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": HOME}, 200),
        ({"Host": "localhost:8123", "Origin": "http://localhost:8123"}, 200),
        ({"Host": "other.example:8123"}, 403),
        ({"Host": "127.0.0.1:8124"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:8124"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(api, headers, status):
    assert api.post("order", json={}, headers=headers).status_code == status


@pytest.mark.parametrize(
    "path",
    [
        "docs",
        "openapi.json",
        "static/..%2Fapp.py",
        "static/review/index.html",
        "api/sets",
        "api/rows/a.wav/audio",
    ],
)
def test_nothing_else_is_served(api, path):
    assert api.get(f"{HOME}/{TOKEN}/{path}").status_code in (400, 404)


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"{", b"[]", b"{}", b"\xff", b'{"name": "b"}', b'{"text": 1}', b'{"text": "\\ud800"}'),
        *(b'{"keep": "no"}', b'{"trim": [NaN, 1]}', b'{"trim": [1, 0.5]}', b'{"language": "xx"}'),
        *(
            b'{"speaker": " "}',
            b'{"cut": "made"}',
            b'{"text": "A.", "seen": 1}',
            pytest.param(b'{"text": "%s"}' % (b"a" * 2**20), id="long"),
        ),
    ],
)
def test_a_bad_edit_is_refused_and_not_saved(api, tmp_path, body):
    path = f"rows/{id_of(api, 'a.wav')}/edit"
    response = api.post(path, content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 413, 422)
    assert logged(tmp_path) == []


def test_bad_queries_are_refused(api):
    for query in ({"sort": "colour"}, {"status": "good"}, {"search": 1}, {"limit": 1}):
        assert api.post("order", json=query).json()["code"] == "bad-request"
    for ids in (["a.wav"], ["0" * 16] * 501, {}):
        assert api.post("rows", json=ids).json()["code"] == "bad-request"
    assert api.post("rows", json=["f" * 16]).json()["rows"] == {"f" * 16: None}


def test_a_folder_that_cannot_be_reviewed_is_explained(tmp_path):
    def error(*options):
        result = cli("review", tmp_path, "--no-browser", *options)
        assert result.exit_code == 1
        return result.output

    assert "holds no set to review" in error()
    catalog(tmp_path, [{"name": "a"}])
    assert "is damaged" in error()
    catalog(tmp_path, [row("a")])
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} cannot be used" in error("--port", port)
    (tmp_path / "edits.jsonl").write_text("{")
    assert "edits.jsonl, line 1" in error()
    (tmp_path / CATALOG).write_text("{")
    assert "is damaged" in error()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_the_command_listens_on_loopback_and_ctrl_c_ends_it_with_its_run(tmp_path):
    catalog(tmp_path, [row("a")], arguments={"target": "list", "input": str(tmp_path / "a.list")})
    with command("review", tmp_path) as (process, address), httpx.Client(trust_env=False) as http:
        url = urlsplit(address)
        assert http.get(address).status_code == 200
        server = psutil.Process(process.pid)
        assert {c.laddr for c in server.net_connections() if c.status == "LISTEN"} == {
            ("127.0.0.1", url.port)
        }
        http.post(f"http://{url.netloc}/{url.query.removeprefix('token=')}/api/apply").raise_for_status()
        (run,) = server.children()
        run.suspend()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    assert not run.is_running()


def test_other_commands_do_not_load_the_server():
    assert not imported_by("--help") & {"fastapi", "uvicorn", "pydantic"}
