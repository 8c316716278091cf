"""Apply, on real runs."""

import time

import pytest
import soundfile
from playwright.sync_api import expect

import voxprep
from tests import tiny_models
from tests.app.support import BROWSER, catalog, client, id_of, listed, press, row, watch_playing
from tests.sets import record, write_list
from tests.targets.gpt_sovits.folders import rows
from voxprep.engine.atomic import locked

LINES = [
    "a.wav|s|en|The boat left at noon.",
    "b.wav|s|en|We walked home slowly.",
    "c.wav|s|en|It rained all day.",
]


@pytest.fixture
def corpus(tmp_path):
    for seed, line in enumerate(LINES):
        record(tmp_path / "in" / line[:5], 2 + seed / 4, seed=seed)
    return write_list(tmp_path / "in" / "a.list", LINES)


def finished(api):
    while (state := api.get("state").json())["apply"]["phase"] == "running":
        time.sleep(0.05)
    return state


def applied(api):
    api.post("apply").raise_for_status()
    return finished(api)


def test_corrections_made_in_the_browser_reach_the_trainer(visit, corpus, tmp_path):
    out, before = tmp_path / "out", corpus.read_bytes()
    models = {"speech": tiny_models.speech_model(tmp_path / "speech")}
    models["codebook"] = tiny_models.s2g_checkpoint(tmp_path / "s2G.pth")
    voxprep.prepare("gpt-sovits", corpus, out, version="v2", model=models, workers=1, device="cpu")
    page = visit(out)

    page.locator(".row", has_text="a.wav").click()
    body = watch_playing(page)
    page.get_by_role("button", name="Play", exact=True).click()
    expect(body).to_have_attribute("data-played", "0.0 2.0")
    if BROWSER == "chromium":  # Firefox's clock stands still on a machine with no sound card.
        expect(body).to_have_attribute("data-moved", "yes")
    page.get_by_role("textbox", name="Text").fill("The goat left at noon.")
    page.locator(".row", has_text="b.wav").click()
    assert page.locator("#toast").text_content() == ""
    page.locator("#exclude").click()
    page.get_by_role("button", name="Apply to 2 clips").click()

    expect(page.locator("#run")).to_contain_text("Applied. The set has 2 clips.", timeout=120_000)
    page.get_by_role("button", name="Details").click()
    expect(page.get_by_role("dialog")).to_contain_text("Computed: Phonemes (1)Reused")
    press(page, "Escape")
    expect(page.locator("#apply")).to_have_text("Apply")
    expect(page.locator("#clip-name")).to_have_text("b.wav")
    press(page, "/", *"goat", "Enter")
    expect(page.locator("#phones")).to_contain_text("G OW1 T")
    texts = rows(out / "2-name2text.txt")
    assert list(texts) == ["a.wav", "c.wav"]
    assert "G OW1 T" in texts["a.wav"][0] and "goat" in texts["a.wav"][2]
    assert "b.wav" not in rows(out / "6-name2semantic.tsv")
    assert sorted(path.name for path in (out / "5-wav32k").iterdir()) == ["a.wav", "c.wav"]
    assert corpus.read_bytes() == before


def test_one_run_at_a_time_with_edits_meanwhile_and_stale_edits_after(corpus, tmp_path):
    out = tmp_path / "out"
    voxprep.prepare("list", corpus, out, workers=1)
    api = client(out)
    a, b, c = (id_of(api, found["name"]) for found in listed(api, sort="name"))
    api.post(f"rows/{a}/edit", json={"trim": [0.25, 1.75]})
    api.post(f"rows/{b}/edit", json={"text": "Other words."})
    record(corpus.with_name("b.wav"), 2, seed=9)
    api.post("apply").raise_for_status()
    assert api.post("apply").json()["code"] == "applying"
    assert api.post(f"rows/{c}/edit", json={"speaker": "t"}).status_code == 200

    state = finished(api)
    assert state["apply"]["phase"] == "done"
    assert [(stale["anchor"][0], stale["cause"]) for stale in api.get("stale").json()] == [
        ("b.wav", "changed")
    ]
    after = api.post("rows", json=[a, b, c]).json()["rows"]
    assert (after[a]["edit"], after[a]["pending"]) == ({"trim": [0.25, 1.75]}, [])
    assert (after[b], after[c]["speaker"]) == (None, "t")
    assert soundfile.info(next(out.rglob("a.wav"))).duration == pytest.approx(1.5, abs=0.01)


def test_a_run_that_fails_says_why(corpus, tmp_path):
    out = tmp_path / "out"
    voxprep.prepare("list", corpus, out, workers=1)
    api = client(out)
    with locked(out):
        assert "Another voxprep is working" in applied(api)["apply"]["error"]["en"]
    for name in ("a.wav", "b.wav"):
        corpus.with_name(name).unlink()
    outcome = applied(api)["apply"]
    assert (outcome["phase"], outcome["report"]["skipped"]) == ("failed", {"missing-audio": 2})


def test_apply_takes_the_saved_settings_and_stops_for_steps_that_it_lacks(corpus, tmp_path):
    out = tmp_path / "out"
    voxprep.prepare("list", corpus, out, workers=1)
    api, saved = client(out), out / "voxprep.toml"
    text = saved.read_text("utf-8")
    saved.write_text(text + "sample_rate = 16000\n", "utf-8")
    assert applied(api)["apply"]["report"]["notes"] == [
        "Changed settings: --sample-rate from unset to 16000."
    ]
    assert soundfile.info(next(out.rglob("a.wav"))).samplerate == 16000
    saved.write_text(text + 'steps = ["gain"]\n', "utf-8")
    assert "own steps (gain)" in applied(api)["apply"]["error"]["en"]


def test_stopping_and_a_catalog_that_names_no_input(tmp_path):
    api = client(catalog(tmp_path, [row("a")]))
    api.post("apply")
    assert api.post("apply/stop").json()["phase"] == "stopped"
    assert "does not say how it was made" in applied(api)["apply"]["error"]["en"]
