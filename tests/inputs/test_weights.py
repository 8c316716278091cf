import os
import shutil
import subprocess
import sys
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from voxprep.errors import ModelNotFoundError
from voxprep.models.locate import AUDIO_MODEL, ModelSpec, locate

FOLDER = ModelSpec("speech", "maker/models/hubert", ("assets/hubert",), AUDIO_MODEL)
FILE = ModelSpec("codebook", "maker/models/v2/s2G.pth", ("assets/s2G.pth",))
SERVED = {"hubert/config.json": b"{}", "hubert/pytorch_model.bin": b"weights", "v2/s2G.pth": b"codes"}


def put(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"{}")
    return root


def test_the_users_model_comes_before_the_trainers(tmp_path):
    put(tmp_path, "assets/hubert/config.json", "assets/hubert/pytorch_model.bin", "assets/s2G.pth")
    put(tmp_path, "mine/config.json", "mine/model.safetensors", "mine/pytorch_model.bin")
    assert locate(FOLDER, None, tmp_path).path == tmp_path / "assets" / "hubert"
    assert locate(FILE, None, tmp_path).path == tmp_path / "assets" / "s2G.pth"
    mine = locate(FOLDER, str(tmp_path / "mine"), tmp_path)
    assert [file.name for file in mine.files] == ["config.json", "model.safetensors"]
    assert locate(FOLDER, str(tmp_path / "mine" / "model.safetensors")).path == mine.path


def test_an_incomplete_or_absent_model_is_named(tmp_path):
    put(tmp_path, "config.json")
    with pytest.raises(ModelNotFoundError, match=r"no model\.safetensors or pytorch_model\.bin"):
        locate(FOLDER, str(tmp_path))
    with pytest.raises(ModelNotFoundError, match="no such file or folder"):
        locate(FOLDER, str(tmp_path / "typo"))
    with pytest.raises(ModelNotFoundError, match="one file"):
        locate(FILE, str(tmp_path))


class Mirror(BaseHTTPRequestHandler):
    """The part of the hub's protocol that a download uses."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path.split("/", 5)[-1])
        self.send_response(200 if content else 404)
        if content or self.server.always_names_commit:
            self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header(
            *(("ETag", sha1(content).hexdigest()) if content else ("X-Error-Code", "EntryNotFound"))
        )
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.files, server.always_names_commit = [], dict(SERVED), True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def locate_apart(mirror, tmp_path, given=None, **variables):
    """The hub's client reads its settings on import, so this takes a process of its own."""
    script = (
        "from voxprep.models.locate import *\n"
        f"for spec in {FOLDER!r}, {FILE!r}:\n"
        f"    print(locate(spec, {given!r}).files[-1].read_text())"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}"}
    environment |= {"NO_PROXY": "127.0.0.1", **variables}
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("always_names_commit", [True, False])
def test_a_mirror_is_asked_once_and_the_cache_then_serves_offline(mirror, tmp_path, always_names_commit):
    mirror.always_names_commit = always_names_commit
    assert locate_apart(mirror, tmp_path).stdout.split() == ["weights", "codes"]
    mirror.requests.clear()
    assert locate_apart(mirror, tmp_path).stdout.split() == ["weights", "codes"]
    assert locate_apart(mirror, tmp_path, HF_HUB_OFFLINE="1").stdout.split() == ["weights", "codes"]
    assert not [path for path in mirror.requests if "/resolve/" in path]


def test_a_model_that_another_program_cached_in_part_is_completed(mirror, tmp_path):
    locate_apart(mirror, tmp_path)
    shutil.rmtree(tmp_path / "hub" / "models--maker--models" / ".no_exist")
    mirror.files["hubert/preprocessor_config.json"] = b"settings"
    assert locate_apart(mirror, tmp_path, HF_HUB_OFFLINE="1").stdout.split() == ["weights", "codes"]
    assert locate_apart(mirror, tmp_path).stdout.split() == ["settings", "codes"]


@pytest.mark.parametrize(
    ("given", "variables", "cause"),
    [(None, {"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE"), ("maker/models/other", {}, "no other/config.json")],
)
def test_a_model_that_cannot_be_had_says_how_to_supply_it(mirror, tmp_path, given, variables, cause):
    message = locate_apart(mirror, tmp_path, given, **variables).stderr.splitlines()[-1]
    for part in ("ModelNotFoundError", cause, "--model speech=FOLDER", "--trainer", "HF_ENDPOINT"):
        assert part in message
