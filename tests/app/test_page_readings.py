"""Setting a word's reading on the review page."""

import json

from playwright.sync_api import expect

import voxprep
from tests.sets import write_list
from tests.stages.test_readings import prepare, recorded  # noqa: F401
from voxprep.reports.catalog import open_catalog
from voxprep.stages.edit.log import read_edits


def test_one_click_sets_a_reading_and_another_adds_it_to_the_lexicon(visit, prepare, tmp_path):  # noqa: F811
    prepare()
    page = visit(tmp_path / "out")
    page.locator(".row", has_text="we read the moon").click()
    expect(page.locator("#readings [aria-pressed=true]")).to_have_text("R EH1 D")
    page.get_by_role("button", name="R IY1 D").click()
    expect(page.locator("#readings [aria-pressed=true]")).to_have_text("R IY1 D")
    assert [edit.changes for edit in read_edits(tmp_path / "out")] == [{"readings": {"read#1": "R IY1 D"}}]

    page.get_by_role("button", name="Add to lexicon").click()
    expect(page.get_by_text("Added read|en|R IY1 D to")).to_be_visible()
    assert [one.word for one in voxprep.update(tmp_path / "out", workers=1).readings] == ["215"]
    assert (tmp_path / "out" / "lexicon.txt").read_text(encoding="utf-8") == "read|en|R IY1 D\n"
    with open_catalog(tmp_path / "out") as (_, rows):
        assert not next(row for row in rows if row["name"] == "present.wav").get("choices")


def test_an_edit_overrules_the_audio_and_the_catalog_offers_the_readings(prepare, tmp_path):  # noqa: F811
    prepare()
    with open_catalog(tmp_path / "out") as (_, rows):
        row = next(row for row in rows if row["name"] == "past.wav")
    assert row["choices"] == [["read#1", ["R IY1 D", "R EH1 D"], "R EH1 D"]]
    edit = {"source": row["key"], "audio": row["audio"], "readings": {"read#1": "R IY1 D"}}
    write_list(tmp_path / "out" / "edits.jsonl", [json.dumps(edit)])
    report, rows = prepare()
    assert [one.word for one in report.readings] == ["215"]
    assert "R IY1 D" in rows["past"][1]
