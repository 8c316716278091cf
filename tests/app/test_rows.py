"""Listing and editing rows, and following what other processes do to the set."""

import math

import pytest

from tests.app.support import catalog, client, flag, id_of, listed, logged, names, row
from voxprep.reports.catalog import CATALOG, edit_of
from voxprep.stages.edit.log import add_edit, read_edits

ROWS = [
    row("take10", text="The ＦＥＲＲＹ leaves.", measures={"duration": 3.0, "snr": math.inf}),
    row("take2", flags=[flag("noise", 1.2)], speaker="bo", measures={"duration": 1.0, "snr": 18.0}),
    row("long", reason="too-long", message="Cut it.", measures={}),
    row("out", reason="excluded", edit={"keep": False}),
    row("copy", text="渡船开了。", language="zh", flags=[flag("duplicate", 2, other="take10"), flag()]),
    row("lost", audio=None, text=None, speaker=None, language=None, reason="missing-audio", measures={}),
]


@pytest.fixture
def api(tmp_path):
    add_edit(catalog(tmp_path, ROWS), edit_of(ROWS[3], {"keep": False}))
    return client(tmp_path)


def edit(api, name, **changes):
    return api.post(f"rows/{id_of(api, name)}/edit", json=changes)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, "copy take2 long lost take10 out"),
        ({"sort": "name"}, "copy long lost out take2 take10"),
        ({"sort": "duration"}, "take2 out copy take10 long lost"),
        ({"sort": "duration", "reverse": True}, "take10 out copy take2 long lost"),
        ({"sort": "speaker", "reverse": True, "status": "kept"}, "take2 take10 copy"),
        ({"status": "skipped"}, "long lost"),
        ({"cause": "noise"}, "copy take2"),
        ({"reason": "too-long"}, "long"),
        ({"speaker": "ann", "language": "zh"}, "copy"),
        ({"speaker": "nobody", "sort": "text"}, ""),
        ({"edit": "any"}, "out"),
        ({"edit": "pending"}, ""),
        ({"search": "leaves ferry"}, "take10"),
        ({"search": "渡船"}, "copy"),
        ({"search": ".*"}, ""),
    ],
)
def test_order_and_filters(api, query, expected):
    assert names(api, **query) == expected.split()


def test_filters_and_counts_see_edits_that_are_not_yet_applied(api):
    edit(api, "take2", text="A  new\nline.", speaker="cy")
    edit(api, "copy", keep=False)
    edit(api, "out", keep=None)
    assert [found["text"] for found in listed(api, search="new line", speaker="cy")] == ["A new line."]
    assert names(api, edit="pending") == ["take2", "out", "copy"]
    counts = api.get("state").json()["counts"]
    assert counts["status"] == {"flagged": 1, "fine": 2, "skipped": 2, "excluded": 1}
    assert counts["speaker"] == {"ann": 4, "cy": 1}


def test_undo_and_redo(api, tmp_path):
    edit(api, "take2", trim=[0.5, 0.9])
    undone = api.post("undo").json()
    assert (undone["id"], undone["changes"]) == (id_of(api, "take2"), {"trim": [0.5, 0.9]})
    assert names(api, edit="pending") == []
    api.post("undo")
    assert (names(api, edit="pending"), logged(tmp_path)) == (["out"], [])
    assert api.post("undo").json()["code"] == "no-undo"
    api.post("redo")
    assert logged(tmp_path) == [("out", {"keep": False})]
    # A new edit does not cost what was undone.
    edit(api, "copy", keep=False)
    api.post("redo")
    assert logged(tmp_path)[-1] == ("take2", {"trim": [0.5, 0.9]})
    assert api.post("redo").json()["code"] == "no-redo"


def test_redo_never_replaces_a_later_correction(api, tmp_path):
    edit(api, "take2", text="The first try.")
    api.post("undo")
    edit(api, "take2", text="The second try.")
    assert api.post("redo").json()["code"] == "no-redo"
    assert logged(tmp_path)[-1] == ("take2", {"text": "The second try."})


def test_writing_the_input_s_value_takes_a_correction_back(tmp_path):
    corrected = row("a", text="New.", edit={"text": "New."}, unedited={"text": "Old."})
    add_edit(catalog(tmp_path, [corrected]), edit_of(corrected, corrected["edit"]))
    api = client(tmp_path)
    edit(api, "a", text="New.")
    edit(api, "a", text="Old.")
    assert logged(tmp_path) == [("a", {"text": "New."}), ("a", {"text": None})]
    assert [(found["text"], found["pending"]) for found in listed(api)] == [("Old.", ["text"])]


def test_an_unusable_text_is_refused(api):
    faults = {"...": "empty-text", "a|b": "malformed-line", "今天天气很好。": "wrong-script"}
    assert {text: edit(api, "take2", text=text).json()["code"] for text in faults} == faults
    assert edit(api, "lost", keep=False).json()["code"] == "no-audio"
    assert edit(api, "take2", text="今天天气很好。", language="zh").status_code == 200


def test_a_piece_shares_its_speaker_and_offers_only_the_target_s_fields(tmp_path):
    pieces = [row(f"p{i}", key="a", audio="d", start=i, end=i + 1, whole=[None, None]) for i in range(2)]
    api = client(catalog(tmp_path, pieces, editable=["speaker", "trim", "keep"]))
    assert edit(api, "p1", text="Words.").status_code == 422
    edit(api, "p1", speaker="bo", keep=False)
    assert [found["edit"] for found in listed(api)] == [{"speaker": "bo"}, {"speaker": "bo", "keep": False}]
    assert [made.anchor.start for made in read_edits(tmp_path)] == [1, None]


def test_an_id_never_passes_to_another_clip(api, tmp_path):
    ids = {found["name"]: found["id"] for found in listed(api)}
    run = api.get("state").json()["run"]
    catalog(tmp_path, [row("new"), ROWS[1] | {"audio": "recorded again"}, ROWS[0] | {"name": "renamed"}])
    assert api.get("state").json()["run"] == run + 1
    assert id_of(api, "renamed") == ids["take10"]
    for name in ("take2", "copy"):
        assert api.post(f"rows/{ids[name]}/edit", json={"keep": False}).json()["code"] == "row-gone"
    # The exclusion of a clip that has gone waits for nothing.
    assert api.get("state").json()["counts"]["edit"] == {}


def test_a_duplicate_leads_to_its_original(api):
    assert api.get(f"rows/{id_of(api, 'copy')}/original").json() == {"id": id_of(api, "take10")}
    assert api.get(f"rows/{id_of(api, 'take2')}/original").status_code == 404


def test_changes_on_the_disk_are_noticed_and_damage_is_reported(api, tmp_path):
    add_edit(tmp_path, edit_of(ROWS[0], {"speaker": "bo"}))
    assert api.get("state").json()["counts"]["edit"] == {"applied": 1, "pending": 1}
    good = (tmp_path / "edits.jsonl").read_bytes()
    (tmp_path / "edits.jsonl").write_bytes(good + b"oops\n")
    assert "line 3" in api.get("state").json()["problem"]["en"]
    assert "line 3" in edit(api, "copy", keep=False).json()["error"]
    (tmp_path / "edits.jsonl").write_bytes(good)
    assert api.get("state").json()["problem"] is None
    (tmp_path / CATALOG).unlink()
    assert "holds no set" in api.get("state").json()["problem"]["en"]
    assert len(listed(api)) == len(ROWS)


def test_odd_sets(tmp_path):
    assert names(client(catalog(tmp_path, []))) == []
    api = client(catalog(tmp_path, [row("caf\udce9", text="Hello.")]))
    assert edit(api, "caf\udce9", keep=False).status_code == 200
    assert names(api, status="excluded") == ["caf\udce9"]
