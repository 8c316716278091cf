"""Each kind of edit in a browser, and the slips that must cost nothing."""

import re

import pytest
from playwright.sync_api import expect

from tests.app.support import accessibility_faults, catalog, flag, heard, logged, press, watch_playing
from tests.sets import record
from voxprep.engine.lists import UNFINISHED
from voxprep.stages.edit.log import Anchor, Edit, add_edit

DOUBTS = [
    {"start": 4, "end": 8, "word": "boat", "heard": "goat", "at": 0.75},
    {"start": 14, "end": 18, "word": "very", "heard": "", "at": 1.25},
    {"start": 24, "end": 24, "word": "", "heard": "today", "at": None},
]


@pytest.fixture
def clips(tmp_path):
    talk = record(tmp_path / "talk.wav", 9, 16000)

    def part(name, start, end, **fields):
        return heard(talk, start=start, end=end, span=[start, end], **fields) | {"name": name}

    return [
        part("a", 1.0, 3.0, text="The boat left very early.", doubts=DOUBTS, flags=[flag("transcript", 2)]),
        part("b", 3.5, 5.0, text="One two, three four.", flags=[flag()]),
        part("c", 6.0, 8.0, text="", reason="empty-text", message="The text is empty."),
    ]


@pytest.fixture
def page(visit, clips, tmp_path):
    return visit(catalog(tmp_path, clips))


def changes(tmp_path):
    return [own for _, own in logged(tmp_path)]


def applying(page, count):
    expect(page.locator("#apply")).to_have_text(re.compile(f"Apply to {count} clip" if count else "Apply$"))


def test_a_sentence_typed_at_the_list_and_a_double_click_cost_nothing(page, tmp_path):
    press(page, "Enter", *" Yes.", "Enter", "j", "Delete")
    applying(page, 2)
    press(page, "Control+z")
    applying(page, 1)
    page.keyboard.type("but the rest; Sixty lazy Kings queue And roam.")
    press(page, "Escape", "Control+Shift+z")
    applying(page, 2)
    assert changes(tmp_path) == [{"text": "The boat left very early. Yes."}, {"keep": False}]
    expect(page.locator(".row", has_text="One two")).to_contain_text("ExcludedNoise")
    assert accessibility_faults(page) == []
    page.locator("#exclude").dblclick()
    applying(page, 1)
    assert changes(tmp_path)[2:] == [{"keep": None}]


def test_doubtful_words_are_marked_played_and_accepted(page, tmp_path):
    expect(page.locator("#marks mark")).to_have_text(["boat", "very", ""])
    expect(page.locator("#trim-end")).to_be_visible()
    body = watch_playing(page)
    press(page, "n")
    expect(body).to_have_attribute("data-played", "0.5 2.0")
    for text in ("The goat left very early.", "The goat left early.", "The goat left early today."):
        press(page, "=")
        expect(page.locator("#text")).to_have_value(text)
    expect(page.locator("#findings li, #marks mark")).to_have_count(0)


def test_splitting_merging_extending_and_reverting_by_keyboard(page, tmp_path):
    press(page, "j")
    expect(page.locator("#time")).to_have_text("3.50 / 5.00 s")
    press(page, *["ArrowRight"] * 7, "Alt+c")
    expect(page.get_by_label("Text of the second part")).to_have_value("three four.")
    assert accessibility_faults(page) == []
    press(page, "Shift+Tab", "Enter")
    texts = page.locator(".row .text")
    expect(texts).to_have_text(["The boat left very early.", "One two,", "three four.", "c"])
    expect(page.locator("#time")).to_have_text("3.50 / 4.20 s")
    press(page, "Alt+ArrowUp")
    expect(texts).to_have_text(["The boat left very early. One two,", "three four.", "c"])
    expect(page.locator("#time")).to_have_text("1.00 / 4.20 s")
    press(page, "w")
    expect(page.locator("#trim-start")).to_have_attribute("aria-valuemin", "0")
    press(page, "[", "Shift+ArrowLeft", "Enter")
    expect(page.locator("#clip-place")).to_contain_text("Trim")
    assert changes(tmp_path)[-1] == {"trim": [0.8, 4.2]}
    press(page, "Alt+r")
    expect(texts).to_have_text(["The boat left very early.", "One two, three four.", "c"])
    applying(page, 0)
    press(page, "Control+z")
    expect(texts).to_have_count(3)
    expect(texts.nth(1)).to_have_text("three four.")


def test_many_clips_are_selected_relabelled_and_replaced_in(page, tmp_path):
    press(page, "Shift+ArrowDown", "Alt+s", *"bo", "Enter")
    applying(page, 2)
    press(page, "Control+a", "Delete")
    expect(page.locator(".row.excluded")).to_have_count(3)
    page.locator(".row .tick").first.click()
    page.locator("#selection").get_by_role("button", name="Restore").click()
    expect(page.locator(".row.excluded")).to_have_count(1)
    assert accessibility_faults(page) == []
    press(page, "Control+z", "Control+z", "Escape", "Alt+g", "e", "Tab", "E")
    expect(page.locator(".preview li")).to_have_count(2)
    expect(page.locator(".preview li").last).to_contain_text("OneE two, threEeE")
    assert accessibility_faults(page) == []
    expect(page.get_by_role("button", name="Replace all")).to_be_enabled()
    press(page, "Enter")
    expect(page.locator("#text")).to_have_value("ThE boat lEft vEry Early.")
    press(page, "Control+z")
    expect(page.locator("#text")).to_have_value("The boat left very early.")
    assert changes(tmp_path) == [{"speaker": "bo"}] * 2


def test_two_tabs_do_not_overwrite_each_other(page, tmp_path):
    other = page.context.new_page()
    other.goto(page.url)
    other.locator("#text").fill("Second.")
    page.locator("#text").fill("First.")
    press(page, "Enter")
    applying(page, 1)
    other.locator("#text").press("Enter")
    expect(other.locator("#field-errors")).to_contain_text("Another tab has changed it to “First.”")
    assert changes(tmp_path) == [{"text": "First."}]
    other.locator("#text").press("Enter")
    expect(page.locator("#text")).to_have_value("Second.")


def test_what_is_pending_is_named_and_is_what_the_files_lack(visit, clips, tmp_path):
    clips[1] |= {"reason": "excluded", "edit": {"keep": False}}
    page = visit(catalog(tmp_path, clips), locale="zh-CN")
    page.locator(".row.skipped").click()
    expect(page.locator("#findings")).to_contain_text("请写下所说的内容")
    page.locator("#switch-language").select_option("en")
    page.locator("#text").fill("Mended.")
    page.locator(".row", has_text="One two").click()
    expect(page.locator("#clip-place")).to_contain_text("To apply: Restoring")
    expect(page.locator(".row", has_text="Mended.")).to_contain_text("Mended● to apply")
    press(page, "Delete", "Control+z", "Control+z", "Delete")

    # A stopped run has left files of an edit that was then undone.
    catalog(tmp_path, [clips[0]])
    (tmp_path / UNFINISHED).parent.mkdir()
    (tmp_path / UNFINISHED).touch()
    expect(page.locator("#apply")).to_have_text("Apply to finish the set")


def test_an_edit_that_fits_no_clip_is_followed_and_dismissed(visit, clips, tmp_path):
    add_edit(tmp_path, Edit(Anchor("talk.wav", clips[0]["audio"], 3.0, 4.0), {"text": "Lost."}))
    page = visit(catalog(tmp_path, clips, stale_edits=[{"source": "talk.wav", "start": 3.0, "end": 4.0}]))
    page.get_by_role("button", name="1 edit fits no clip").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("cut otherwise now")
    page.get_by_role("button", name="Go to the clip").press("Enter")
    expect(page.locator("#clip-name")).to_have_text("b")
    page.get_by_role("button", name="1 edit fits no clip").click()
    page.get_by_role("button", name="Dismiss").press("Enter")
    expect(page.locator("#show-stale")).to_be_hidden()
    assert changes(tmp_path) == [{"text": "Lost."}, {"text": None}]


def test_the_banner_leaves_room_and_goes_after_a_run_in_the_terminal(page, clips, tmp_path):
    page.locator("#apply").click()
    expect(page.locator("#run")).to_contain_text("Apply failed.", timeout=60_000)
    assert page.locator("#run").bounding_box()["height"] < 40
    for part in ("#play", "#text"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    catalog(tmp_path, clips[:2])
    expect(page.locator("#run")).to_be_hidden()
