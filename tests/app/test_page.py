"""The review page in a browser, on made-up catalogs."""

import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.app.support import BROWSER, answer_next, catalog, flag, heard, logged, press, row, watch_playing
from tests.sets import record
from voxprep.stages.edit.log import Anchor, Edit, add_edit

WORDS = [("This", 0.1, 0.5, 0.9), ("is", 1.0, 1.9, 0.8)]
needs_chromium = pytest.mark.skipif(BROWSER != "chromium", reason="only Chromium simulates an input method")


@pytest.fixture
def clips(tmp_path):
    return [
        heard(
            tmp_path / "a.wav", flags=[flag("duplicate", 2, other="d.wav", measure="signature")], words=WORDS
        ),
        heard(tmp_path / "b.wav", flags=[flag()], start=0.5, end=2.0, text="你好", language="zh"),
        heard(tmp_path / "c.wav", reason="requirement", message="Its snr is 12 dB."),
        heard(tmp_path / "d.wav"),
    ]


@pytest.fixture
def page(visit, clips, tmp_path):
    return visit(catalog(tmp_path, clips))


def chosen(page, name):
    expect(page.locator("#clip-name")).to_have_text(name)


def pending(page, count):
    expect(page.locator("#apply")).to_have_text(re.compile(f"Apply to {count} clip" if count else "Apply$"))


def test_keyboard_alone(page, tmp_path):
    press(page, "d")
    chosen(page, "d.wav")
    press(page, "b", "Delete", "j", "Alt+s", *"jx", "Enter", "Alt+l", *"yue", "Enter", "ArrowDown", "Alt+k")
    pending(page, 3)
    assert logged(tmp_path) == [
        ("a.wav", {"keep": False}),
        ("b.wav", {"speaker": "jx"}),
        ("b.wav", {"language": "yue"}),
        ("c.wav", {"keep": True}),
    ]
    # The excluded clip has not moved to the end.
    expect(page.locator(".row").first).to_contain_text("Excluded")
    press(page, "Home", "Alt+x", "End", "Control+z")
    expect(page.locator("#toast")).to_have_text("Undone: Restoring of a.wav")
    chosen(page, "a.wav")
    press(page, "Enter", *"oops", "Escape", "?")
    expect(page.get_by_role("dialog")).to_contain_text("Exclude, restore")
    press(page, "Delete", "Escape", "f", "ArrowDown", "ArrowDown", "Escape")
    expect(page.locator(".row")).to_have_text([re.compile("b.wav")])
    assert len(logged(tmp_path)) == 4


@needs_chromium
def test_an_input_method(page, tmp_path):
    session = page.context.new_cdp_session(page)

    def key(name, code):
        session.send(
            "Input.dispatchKeyEvent",
            {"type": "rawKeyDown", "key": name, "code": code, "windowsVirtualKeyCode": 229},
        )

    key("Process", "KeyJ")
    chosen(page, "b.wav")
    key("Process", "Enter")
    session.send("Input.imeSetComposition", {"text": "shijie", "selectionStart": 6, "selectionEnd": 6})
    for name, code in (("Process", "KeyX"), ("Enter", "Enter"), ("Escape", "Escape")):
        key(name, code)
    session.send("Input.insertText", {"text": "世界"})
    key("Enter", "Enter")  # Safari sends it after the composition has ended.
    expect(page.locator("#text")).to_be_focused()
    expect(page.locator("#text")).to_have_value("你好世界")
    press(page, "Enter")
    pending(page, 1)
    assert logged(tmp_path) == [("b.wav", {"text": "你好世界"})]


@needs_chromium
def test_a_click_on_another_row_in_mid_composition(page, tmp_path):
    press(page, "j", "Enter")
    composition = {"text": "世界", "selectionStart": 2, "selectionEnd": 2}
    page.context.new_cdp_session(page).send("Input.imeSetComposition", composition)
    page.locator(".row", has_text="d.wav").click()
    expect(page.locator("#text")).to_have_value("This is d.wav.")
    expect(page.locator(".row", has_text="b.wav")).to_contain_text("你好世界")
    assert logged(tmp_path) == [("b.wav", {"text": "你好世界"})]


def test_words_and_trims(page, tmp_path):
    body = watch_playing(page)
    page.locator("#words").get_by_text("is", exact=True).click()
    expect(body).to_have_attribute("data-played", "1.0 2.0")
    press(page, ".", ".")
    expect(body).to_have_attribute("data-played", "1.0 1.9")
    press(page, "j")
    expect(page.locator("#time")).to_have_text("0.50 / 2.00 s")
    press(page, "[", "Shift+ArrowRight", "ArrowRight", "Enter")
    pending(page, 1)
    assert logged(tmp_path)[-1] == ("b.wav", {"trim": [0.72, 2.0]})

    box = page.locator("#pictures").bounding_box()
    page.locator("#trim-end").hover()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 2 / 3, box["y"] + 40)
    with page.expect_response("**/edit"):
        page.mouse.up()
    assert logged(tmp_path)[-1][1]["trim"] == pytest.approx([0.72, 1.5], abs=0.01)
    press(page, "h")
    expect(body).to_have_attribute("data-played", "1.0 1.5")
    press(page, "Control+z")
    expect(page.locator("#trim-end")).to_have_attribute("aria-valuenow", "2")
    page.get_by_role("button", name="Remove trim").click()
    pending(page, 0)


def test_typed_text_is_never_lost_nor_misplaced(page, clips, tmp_path):
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Enter", "|", "Enter")
    expect(page.locator("#field-errors")).to_contain_text("The text holds a |")
    page.locator(".row", has_text="d.wav").click()
    expect(page.locator("#text")).to_have_value("This is d.wav.")
    page.reload()
    expect(page.locator("#text")).to_have_value("This is a.wav.|")

    answer_next(page, "edit", "Promise.reject(new TypeError('offline'))")
    press(page, "Enter", "Backspace", "!", "Enter")
    expect(page.locator("#field-errors")).to_contain_text("does not answer")
    press(page, "Enter")
    pending(page, 1)

    # A run from outside finds that the recording has changed, while its text is being typed.
    press(page, "Enter", *"late")
    catalog(tmp_path, [clips[0] | {"audio": "another"}, *clips[1:]])
    chosen(page, "b.wav")
    press(page, *"xe more")
    page.get_by_role("button", name="1 unsaved change").click()
    expect(page.get_by_role("dialog")).to_contain_text("This is a.wav.!late")
    page.get_by_role("button", name="Discard").click()

    page.locator("#text").fill("再见")
    other = page.context.new_page()
    other.goto(page.url)
    page.close(run_before_unload=True)
    expect(other.locator(".row", has_text="b.wav")).to_contain_text("再见")
    assert logged(tmp_path) == [("a.wav", {"text": "This is a.wav.!"}), ("b.wav", {"text": "再见"})]


def test_markup_stays_text_in_every_language(visit, tmp_path):
    markup = "<b id=made>{n}</b>&amp;"
    fields = dict.fromkeys(("name", "key", "text", "speaker", "phones", "message", "reason"), markup)
    stale = {"source": markup, "start": None, "end": None, "changes": {"text": markup}, "cause": "gone"}
    only = heard(
        tmp_path / "a.wav",
        words=[(markup, 0, 1, 1)],
        flags=[flag(), flag("duplicate", other=markup, measure="signature")],
    )
    add_edit(tmp_path, Edit(Anchor(markup, "another", None, None), stale["changes"]))
    page = visit(catalog(tmp_path, [only | fields], stale_edits=[stale]), locale="zh-CN")
    expect(page.locator("#findings")).to_contain_text("语音仅比噪声高 12.0 dB")
    expect(page.locator("#findings")).to_contain_text(f"与 {markup} 是")
    page.locator("#switch-language").select_option("en")
    expect(page.locator("#findings")).to_contain_text("It is noisy.")
    pending(page, 0)
    page.get_by_role("button", name="1 edit fits no clip").click()
    for part in (".row", "#clip-name", "#findings", "#words", "#phones", "#filter-speaker", "#dialog"):
        expect(page.locator(part)).to_contain_text(markup)
    expect(page.locator("#made")).to_have_count(0)


def test_the_spectrogram_puts_a_tone_at_its_frequency(visit, tmp_path):
    soundfile.write(tmp_path / "a.wav", 0.5 * np.sin(2 * np.pi * 3000 * np.arange(16000) / 16000), 16000)
    page = visit(catalog(tmp_path, [heard(tmp_path / "a.wav")]))
    expect(page.locator("#trim-end")).to_be_visible()
    column = "c => [...c.getContext('2d').getImageData(c.width / 2, 0, 1, c.height).data]"
    brightness = np.reshape(page.locator("#spectrogram").evaluate(column), (-1, 4)).sum(axis=1)
    assert 8000 * (1 - brightness.argmax() / len(brightness)) == pytest.approx(3000, abs=100)


def test_a_list_taller_than_a_browser_allows(visit, tmp_path):
    page = visit(catalog(tmp_path, [row(f"clip{number}", audio=None) for number in range(3)]))
    # The server's part is left out: a million rows, of which the last alone exists.
    last = page.locator(".row").last.get_attribute("id").removeprefix("row-")
    order = f"new BigUint64Array(1e6).map((_, at) => at < 1e6 - 1 ? BigInt(at + 1) : 0x{last}n)"
    answer_next(page, "order", f"new Response({order})")
    press(page, "v")
    expect(page.locator("#matches")).to_have_text("1 of 1,000,000")
    page.locator("#table").evaluate("table => table.scrollTo(0, table.scrollHeight)")
    expect(page.locator(f"#row-{last}")).to_be_in_viewport(ratio=0.95)
    assert page.locator(".row").count() < 40
    press(page, "Home", "End")
    chosen(page, "clip2")
    expect(page.locator(f"#row-{last}")).to_be_in_viewport(ratio=0.95)


def test_a_cleaned_clip_plays_both_ways_and_the_checks_not_made_are_named(visit, tmp_path):
    out = tmp_path / "out"
    record(out / ".voxprep/audio/clean.wav", 2.0, 16000)
    rows = [
        heard(tmp_path / "a.wav", cleaned=["clean.wav", 0.0, 2.0], span=[None, None]),
        heard(tmp_path / "b.wav"),
    ]
    page = visit(catalog(out, rows, unchecked=["voice", "music"]))
    expect(page.locator("#unchecked")).to_have_text("Not checked: other voices, music")
    page.locator(".row", has_text="a.wav").click()
    expect(page.locator("#trim-end")).to_be_visible()
    body, picture = watch_playing(page), page.locator("#spectrogram").evaluate("c => c.toDataURL()")
    press(page, "ArrowRight", "ArrowRight", "c")
    expect(page.get_by_role("button", name="Cleaned")).to_have_attribute("aria-pressed", "true")
    expect(body).to_have_attribute("data-played", "0.2 2.0")
    assert page.locator("#spectrogram").evaluate("c => c.toDataURL()") != picture
    page.locator(".row", has_text="b.wav").click()
    expect(page.locator("#compare")).to_be_hidden()
    expect(page.locator(".row", has_text="b.wav")).to_contain_text("Not fully checked")
