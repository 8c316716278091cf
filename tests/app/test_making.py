"""The app: choosing an input, the form, runs, voices, and the recent sets."""

import io
import json
import os
import shlex
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

import voxprep
from tests.app.support import (
    accessibility_faults,
    catalog,
    client,
    command,
    logged,
    press,
    row,
    watch_playing,
)
from tests.sets import cli, record, set_files, write_list
from tests.stages.support import TEXTS, Voice
from tests.targets.rvc.conftest import project, speech  # noqa: F401
from voxprep.app import run
from voxprep.app.sets import Sets
from voxprep.targets import TARGETS, settings_class

RUN = {"timeout": 180_000}


@pytest.fixture
def voice(tmp_path):
    voice = Voice(tmp_path)
    voice.list = write_list(voice.folder / "my.list", [*voice.lines.values(), "<b id=made>.wav|ann|en|Gone."])
    return voice


def test_a_set_is_made_stopped_resumed_and_made_again_for_another_trainer(visit, sets, voice, tmp_path):
    page = visit(sets)
    expect(page.get_by_text("will be listed here")).to_be_visible()
    assert accessibility_faults(page) == []
    page.get_by_role("button", name="Choose recordings").press("Enter")
    page.get_by_role("textbox", name="Folder").fill(str(tmp_path)[:-1])
    press(page, str(tmp_path)[-1], "Enter")
    page.get_by_role("button", name="录音").press("Enter")
    expect(page.get_by_role("button", name="a.wav")).to_be_focused()
    assert accessibility_faults(page) == []
    press(page, *["ArrowDown"] * 3, "Enter")
    expect(page.locator("#reading")).to_contain_text("3 with text")
    expect(page.locator("#reading")).to_contain_text("line 4, <b id=made>.wav")
    expect(page.locator("#plan")).to_contain_text("--audit")
    page.get_by_role("radio", name="Plain list").press("Space")
    page.get_by_text("More settings").press("Enter")
    page.get_by_label("Run every check").press("Space")
    page.get_by_label("Workers").fill("1")
    page.get_by_label("Sample rate").fill("7")
    expect(page.locator("#plan")).to_contain_text("--sample-rate is a number of Hz")
    assert accessibility_faults(page) == []
    page.get_by_label("Sample rate").fill("16000")
    page.reload()
    expect(page.locator("#plan code")).to_contain_text("--sample-rate 16000")
    shown = page.locator("#plan code").text_content()
    page.get_by_role("button", name="Make the set").press("Enter")

    page.get_by_role("button", name="Stop").press("Enter")
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    assert accessibility_faults(page) == []
    # The app is started again, and the tab with it.
    page = visit(Sets(tmp_path / "recent.json", sets.home), locale="ja")
    page.get_by_role("link", name="my-list").filter(has_text="未完成").click()
    page.get_by_role("button", name="再開").click()
    expect(page.locator(".figure.good")).to_contain_text("3採用", **RUN)
    assert accessibility_faults(page) == []

    out = sets.home / "my-list"
    made = {name: path.read_bytes() for name, path in set_files(out).items()}
    out.rename(tmp_path / "aside")
    assert cli(*shlex.split(shown)[1:]).exit_code == 0
    assert {name: path.read_bytes() for name, path in set_files(out).items()} == made

    page.locator("#switch-language").select_option("en")
    page.locator("#result").get_by_role("link").click()
    page.locator(".row", has_text="a.wav").click()
    press(page, "Enter", *" Yes.", "Enter")
    page.get_by_role("link", name="The set").click()
    expect(page.locator("#result")).to_contain_text("not yet in the trainer's files")
    page.locator("#second select").select_option("coqui")
    page.get_by_role("button", name="Make that set").click()
    expect(page.locator("#run code")).to_contain_text(f"voxprep prepare coqui {out} ")
    expect(page.locator("#made")).to_have_count(0)


def test_dropped_files_are_copied_and_read(visit, sets, voice):
    page = visit(sets)
    expect(page.locator("#drop")).to_be_visible()
    files = [
        ("甲 a.wav", list((voice.folder / "a.wav").read_bytes()[:4000])),
        ("甲 a.txt", list(b"Hello there.")),
    ]
    page.evaluate(
        """(files) => {
            const dataTransfer = new DataTransfer();
            for (const [name, data] of files) dataTransfer.items.add(new File([new Uint8Array(data)], name));
            dispatchEvent(Object.assign(new Event("drop"), { dataTransfer }));
        }""",
        files,
    )
    expect(page.locator("#reading")).to_contain_text("Hello there.")
    assert {path.name: list(path.read_bytes()) for path in (sets.home / "recordings/甲 a").iterdir()} == dict(
        files
    )


def test_voices_are_heard_merged_named_and_chosen(visit, sets, tmp_path):
    out = tmp_path / "out"
    record(out / ".voxprep/voices/voice-2.wav")
    voices = [(number, f"<i>v-{number}", 90.0 / number, number == 1) for number in (1, 2, 3)]
    notes = ["Applio stops on fewer than 3 batches.", "Speaker ids: a 0."]
    summary = {"kept": 1, "seconds": 90, "voices": voices, "notes": notes, "next": ["python train.py"]}
    catalog(out, [row("a")], summary=summary)
    job = sets.job(sets.open(out))
    job.start = (calls := []).append
    page = visit(sets)
    page.get_by_role("link", name="out").click()
    expect(page.locator("#training")).to_contain_text("Before you train: Applio stops")
    expect(page.locator("#training code")).to_have_text("python train.py")
    page.get_by_role("button", name="Hear voice 2").press("Enter")
    expect(page.get_by_role("button", name="Hear voice 2")).to_have_attribute("aria-pressed", "true")
    page.get_by_label("Voice 3", exact=True).press("Space")
    expect(page.locator("#voices")).to_contain_text("This trainer learns one voice.")
    assert accessibility_faults(page) == []
    page.get_by_label("Name of voice 3").fill("小夏")
    page.get_by_role("button", name="Merge the ticked").press("Enter")
    with page.expect_response("**/voices"):
        press(page, "Enter")
    assert calls == [{"command": "update", "voice": "1,3", "voice_name": ["1=小夏", "3=小夏"]}]


def test_a_run_shows_its_downloads_and_its_time_left(visit, sets, tmp_path):
    job = sets.job(sets.open(tmp_path / "out"))
    step = {"name": "downloading maker/model (900 MB)", "done": 300, "total": 900, "left": 150}
    remark = "The transcripts step will take about 5 min on this machine."
    job.record = {"number": 1, "phase": "running", "steps": [step], "remark": remark}
    page = visit(sets, locale="zh-CN")
    page.get_by_role("link", name="out").click()
    expect(page.locator(".current")).to_have_text("下载 maker/model300 / 900 MB · 约剩 2.5 分钟")
    expect(page.locator("#run")).to_contain_text("转写大约需要 5 min")
    assert accessibility_faults(page) == []


def test_the_time_left_does_not_count_the_loading_of_a_model(monkeypatch):
    news = run._News(pipe := io.StringIO())
    news.start("hubert", 100)
    for now in (60.0, 70.0):
        monkeypatch.setattr(run.time, "monotonic", lambda now=now: now)
        news.advance(20)
    monkeypatch.undo()
    assert [json.loads(line)["left"] for line in pipe.getvalue().splitlines()] == [None, None, 30]


def test_an_rvc_set_offers_only_what_its_pieces_can_take(visit, project):  # noqa: F811
    project.add("a.wav", 1.2, 0.8, 1.5)
    project.prepare()
    page = visit(project.out)
    expect(page.locator("#trim-end")).to_be_visible()
    for part in ("#text", "#split", "#merge-next", "#show-replace"):
        expect(page.locator(part)).to_be_hidden()
    press(page, "Control+a", "Alt+s", *"bo", "Enter")
    expect(page.locator("#speaker")).to_have_value("bo")
    press(page, "Escape", "Delete")
    expect(page.locator(".row.excluded")).to_have_count(1)
    assert "excluded" in project.prepare().causes()
    expect(page.locator("#apply")).to_have_text("Apply")


def test_an_aligned_set_plays_from_a_word_and_takes_a_correction(visit, voice):
    voxprep.align(voice.list, voice.out, workers=1)
    page = visit(voice.out)
    page.locator(".row", has_text="The cat").click()
    expect(page.locator("#words button")).to_have_count(len(TEXTS["a.wav"].split()))
    expect(page.locator("#time")).to_have_text("0.00 / 1.50 s")
    body, word = watch_playing(page), page.locator("#words").get_by_text("mat")
    word.click()
    expect(body).to_have_attribute(
        "data-played", f"{float(word.get_attribute('title').split()[0]) + 1e-9:.1f} 1.5"
    )
    page.locator("#text").fill("The hat sat.")
    press(page, "Enter")
    expect(page.locator("#apply")).to_have_text("Apply to 1 clip")
    voxprep.update(voice.out, workers=1)
    expect(page.locator("#words button").nth(1)).to_have_text("hat")
    assert logged(voice.out) == [("a.wav", {"text": "The hat sat."})]


def test_the_form_has_every_target_and_setting_and_gives_a_free_folder(sets, voice, tmp_path):
    api = client(sets)
    described = {target["name"]: target for target in api.get("targets").json()}
    for name in TARGETS:
        kind = settings_class(name)
        offered = {field["name"] for field in described[name]["fields"]}
        assert kind.model_fields.keys() - {*kind.hidden, "version"} <= offered and "ray" not in offered

    def out(**form):
        return Path(
            api.post("plan", json={"target": "rvc", "input": f'"{voice.folder}" '} | form).json()["out"]
        )

    (sets.home / "录音-rvc").mkdir(parents=True)
    assert (out(), out(out="mine")) == (sets.home / "录音-rvc-2", sets.home / "mine")
    assert out(options={"trainer": str(tmp_path), "speaker": "Mei Li"}) == tmp_path / "logs" / "Mei-Li"


def test_the_app_reads_only_inputs_and_writes_a_drop_only_in_its_folder(sets, tmp_path):
    api = client(sets)
    for name in ("notes.key", ".hidden.txt", "a.list"):
        (tmp_path / name).write_text("private words")
    listing = api.post("browse", json={"path": str(tmp_path)})
    assert [entry["name"] for entry in listing.json()["entries"]] == [
        "a.list"
    ] and "private words" not in listing.text
    for route in ("read", "sets"):
        for name in ("notes.key", ".hidden.txt"):
            assert (
                api.post(route, json={"target": "list", "input": str(tmp_path / name)}).json()["code"]
                == "not-an-input"
            )
    secret = str(tmp_path / "notes.key")
    as_lexicon = {"target": "list", "input": str(tmp_path / "a.list"), "options": {"lexicon": secret}}
    assert api.post("sets", json=as_lexicon).json()["code"] == "not-an-input"
    assert "no file or folder" in api.post("read", json={"target": "list", "input": f'/x"{secret}'}).text
    assert api.post("open", json={"path": str(tmp_path)}).json()["code"] == "not-a-set"
    for route in ("sets/0123456789ab/voices/1", "sets/0123456789ab/report", "../sets/0123456789ab/api/state"):
        assert api.get(route).json()["code"] == "set-gone"

    drop = api.post("dropped", json={"name": "../up"}).json()
    saved = api.put(f"dropped/{drop['id']}", params={"name": "../../a.wav"}, content=b"x" * (2 << 20)).json()
    assert Path(saved["path"]).resolve().is_relative_to(drop["path"])
    assert Path(drop["path"]).resolve().parent == sets.home / "recordings"
    assert api.put(f"dropped/{drop['id']}", params={"name": "../../a.wav"}, content=b"y").status_code == 409
    assert api.put("dropped/other", params={"name": "a.wav"}, content=b"y").status_code == 404


def test_a_run_that_the_app_s_end_cut_short_is_offered_again(tmp_path):
    call = {"command": "prepare", "target": "list", "input": "a.list"}
    record = {"number": 1, "phase": "running", "call": call, "steps": []}
    (tmp_path / "recent.json").write_text(json.dumps({str(tmp_path / "out"): record}))
    api = client(Sets(tmp_path / "recent.json", tmp_path))
    (found,) = api.get("sets").json()
    assert (found["status"], api.get(f"sets/{found['id']}").json()["form"]["target"]) == ("stopped", "list")
    catalog(tmp_path / "out", [row("a")])
    assert api.get("sets").json()[0]["status"] != "stopped"
    api.post(f"sets/{found['id']}/forget", json={})
    assert api.get("sets").json() == []
    (tmp_path / "recent.json").write_text("[1")
    assert api.get("sets").json() == []


@pytest.mark.skipif(sys.platform != "linux", reason="it moves the user's folders with XDG's variables")
def test_the_command_opens_the_set_that_it_is_given(tmp_path):
    out = catalog(tmp_path / "out", [row("a")])
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path)}
    with command("app", out, env=environment) as (_, address), httpx.Client(trust_env=False) as http:
        url = urlsplit(address)
        api = f"http://{url.netloc}/{url.query.removeprefix('token=')}/api"
        assert url.hostname == "127.0.0.1"
        assert http.get(f"{api}/sets/{url.fragment.removeprefix('set=')}").json()["out"] == str(out)
