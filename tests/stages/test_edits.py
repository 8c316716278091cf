import json
import shutil

import numpy as np
import pytest
import soundfile

import voxprep
from tests.sets import cli, record, set_files
from tests.stages.cut import support as intake
from tests.stages.cut.conftest import asr, scripted  # noqa: F401
from tests.stages.support import TEXTS, catalog, edit, reasons, sheet
from tests.targets.rvc.conftest import project, speech  # noqa: F401
from voxprep import Clip, TooManySkippedError
from voxprep.app.listing import Query
from voxprep.app.review import Review
from voxprep.errors import InputError, OutputError, UsageError
from voxprep.stages.edit.log import Anchor, Edit, add_edit, read_edits, undo_step


def test_labels_change_in_the_set_and_never_in_the_list(voice):
    voice.prepare()
    before = (voice.folder / "my.list").read_bytes()
    voice.edit("a.wav", text="你好，世界。", language="zh")
    voice.edit("b.wav", speaker="bob")
    report = voice.prepare()
    assert voice.listed()["a.wav"] == ("ann", "zh", "你好，世界。")
    assert voice.listed()["b.wav"] == ("bob", "en", TEXTS["b.wav"])
    assert (report.computed, report.edited, report.stale_edits) == ({}, 2, [])
    assert (voice.folder / "my.list").read_bytes() == before
    assert catalog(voice.out)[1]["a.wav"]["unedited"] == {"text": TEXTS["a.wav"], "language": "en"}


def test_a_trim_keeps_the_name_and_computes_that_clip_alone(voice):
    voice.prepare()
    whole = voice.samples("b.wav")
    voice.edit("b.wav", trim=[0.25, 1.5])
    assert voice.prepare().computed == {"measures": 1, "audio": 1}
    assert np.array_equal(voice.samples("b.wav"), whole[8000:48000])
    voice.edit("b.wav", text="A dog ran.")
    voice.prepare()
    assert len(voice.samples("b.wav")) == 40000 and voice.texts()["b.wav"] == "A dog ran."
    voice.edit("b.wav", trim=None)
    voice.prepare()
    assert np.array_equal(voice.samples("b.wav"), whole)


def test_excluding_restoring_and_undoing(voice):
    voice.prepare()
    voice.edit("a.wav", keep=False)
    voice.edit("b.wav", keep=False)
    report = voice.prepare(max_skipped=0)
    assert (list(voice.listed()), reasons(report), report.computed) == (["c.wav"], ["excluded"] * 2, {})
    assert not list(voice.out.rglob("a.wav"))
    assert catalog(voice.out)[1]["a.wav"]["measures"]["duration"] == 1.5
    assert undo_step(voice.out)[0].anchor.source == "b.wav"
    voice.edit("a.wav", keep=None)
    assert voice.prepare().computed == {"audio": 2}
    assert voice.texts() == TEXTS


def test_an_excluded_clip_keeps_what_the_audit_found(voice):
    voice.prepare(require="mos>0")
    before = catalog(voice.out)[1]["a.wav"]
    voice.edit("a.wav", keep=False)
    voice.prepare()
    after = catalog(voice.out)[1]["a.wav"]
    assert "mos" in after["measures"] and after["flags"] == before["flags"] != []


def test_edits_outlive_the_ledger_and_give_a_fresh_run_the_same_files(voice, tmp_path):
    voice.prepare()
    voice.edit("a.wav", text="Other words.", trim=[0.1, 1.0])
    voice.edit("c.wav", keep=False)
    voice.prepare()
    before = {name: path.read_bytes() for name, path in set_files(voice.out).items()}
    edits = (voice.out / "edits.jsonl").read_bytes()
    shutil.rmtree(voice.out)
    voice.out.mkdir()
    (voice.out / "edits.jsonl").write_bytes(edits)
    voice.prepare()
    assert {name: path.read_bytes() for name, path in set_files(voice.out).items()} == before


@pytest.mark.parametrize("line", ["b.wav|ann|en|", "b.wav|ann|en|it?s lost", "b.wav|ann|xx|Hello there."])
def test_a_clip_skipped_for_its_text_is_mended_in_its_place(voice, line):
    voice.lines["b.wav"] = line
    assert len(voice.prepare().skipped) == 1
    voice.edit("b.wav", text="Mended now.", language="en")
    assert not voice.prepare().skipped
    assert list(voice.texts().items()) == list((TEXTS | {"b.wav": "Mended now."}).items())


def test_an_unusable_correction_skips_the_clip_with_its_cause(voice):
    voice.prepare()
    voice.edit("a.wav", text="one|two")
    assert reasons(voice.prepare()) == ["malformed-line"]
    voice.edit("a.wav", text=None)
    assert not voice.prepare().skipped


def test_an_edit_whose_audio_changed_is_reported_and_waits(voice):
    voice.prepare()
    voice.edit("a.wav", text="Said in the old take.")
    old = (voice.folder / "a.wav").read_bytes()
    shutil.copy(voice.folder / "b.wav", voice.folder / "a.wav")
    (voice.folder / "b.wav").write_bytes(old)
    (stale,) = voice.prepare().stale_edits
    assert (stale.source, stale.cause, voice.texts()) == ("a.wav", "changed", TEXTS)
    shown = cli("prepare", "list", voice.folder / "my.list", voice.out).stdout
    assert "a.wav (text): Its recording has changed" in shown
    (voice.folder / "a.wav").write_bytes(old)
    assert not voice.prepare().stale_edits and voice.texts()["a.wav"] == "Said in the old take."


def test_an_edit_follows_a_renamed_recording(voice):
    voice.prepare()
    voice.edit("a.wav", text="Corrected.")
    (voice.folder / "a.wav").rename(voice.folder / "z.wav")
    voice.lines["a.wav"] = "z.wav|ann|en|Wrong."
    assert not voice.prepare().stale_edits and voice.texts()["z.wav"] == "Corrected."
    voice.edit("z.wav", speaker="zoe")
    voice.prepare()
    assert voice.listed()["z.wav"] == ("zoe", "en", "Corrected.")
    record(voice.folder / "a.wav", seed=9)
    voice.lines["new"] = "a.wav|ann|en|A new take."
    assert not voice.prepare().stale_edits
    assert (voice.texts()["z.wav"], voice.texts()["a.wav"]) == ("Corrected.", "A new take.")


def test_an_edit_never_passes_to_a_copy_that_was_listed_beside_it(voice):
    voice.prepare()
    voice.edit("a.wav", keep=False)
    shutil.copy(voice.folder / "a.wav", voice.folder / "z.wav")
    voice.lines["z.wav"] = "z.wav|ann|en|Its own text."
    voice.prepare()
    del voice.lines["a.wav"]
    assert len(voice.prepare().stale_edits) == 1 and "z.wav" in voice.listed()


def test_the_catalog_follows_the_input_under_an_edit(voice):
    voice.prepare()
    voice.edit("a.wav", text="Corrected.")
    voice.prepare()
    voice.lines["a.wav"] = "a.wav|ann|en|Changed in the list."
    voice.prepare()
    assert catalog(voice.out)[1]["a.wav"]["unedited"] == {"text": "Changed in the list."}


def test_a_trim_may_leave_the_end_open(voice):
    voice.prepare()
    whole = voice.samples("b.wav")
    voice.edit("b.wav", trim=[0.5, None])
    voice.prepare()
    assert np.array_equal(voice.samples("b.wav"), whole[16000:])


def test_an_unplugged_disk_changes_nothing_even_where_edits_could_mend_rows(voice):
    record(voice.folder / "d.wav", seed=7)
    voice.lines["d.wav"] = "d.wav|ann|en|"
    voice.prepare()
    voice.edit("a.wav", speaker="bob")
    for name in ("b.wav", "c.wav"):
        (voice.folder / name).unlink()
    with pytest.raises(TooManySkippedError, match="Nothing was changed"):
        voice.prepare()
    assert voice.texts() == TEXTS


def test_a_limit_does_not_overrule_an_exclusion(voice):
    (voice.folder / "a.wav").write_bytes(b"not sound" * 99)
    voice.prepare()
    voice.edit("a.wav", keep=False)
    assert reasons(voice.prepare(require="duration>1,duplicate==0", max_skipped=0)) == ["excluded"]


def test_apply_refuses_a_set_that_was_copied_with_its_input(voice, tmp_path):
    voice.prepare()
    for folder in (voice.folder, voice.out):
        shutil.copytree(folder, tmp_path / "copy" / folder.name)
    with pytest.raises(InputError, match="moved or copied"):
        Review(tmp_path / "copy" / voice.out.name).start_apply()


def test_a_row_that_conflicts_leads_to_the_one_that_is_used(voice):
    voice.lines["again"] = "b.wav|ann|en|Other words."
    voice.prepare()
    review = Review(voice.out)
    ids = {review.row(id)["reason"]: id for id in (f"{id:016x}" for id in review.order(Query()))}
    assert review.row(review.original(ids["conflict"]))["text"] == TEXTS["b.wav"]


def test_excluding_a_copy_never_excludes_its_original(voice):
    shutil.copy(voice.folder / "a.wav", voice.folder / "copy.wav")
    voice.lines["copy.wav"] = f"copy.wav|ann|en|{TEXTS['a.wav']}"
    voice.prepare()
    voice.edit("copy.wav", keep=False)
    voice.prepare()
    assert voice.texts() == TEXTS
    del voice.lines["copy.wav"]
    assert [stale.cause for stale in voice.prepare().stale_edits] == ["gone"]
    assert voice.texts() == TEXTS


def test_an_edit_stays_off_a_new_clip_that_takes_its_name_and_line(voice):
    voice.prepare()
    voice.edit("a.wav", keep=False)
    record(voice.folder / "new" / "a.wav", seed=9)
    voice.lines["a.wav"] = "new/a.wav|ann|en|A new clip."
    report = voice.prepare()
    assert (report.kept, [stale.cause for stale in report.stale_edits]) == (3, ["gone"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{not json", "not JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"text": "x"}', "source and audio"),
        (b'{"source": "a", "audio": "b", "txet": "x"}', "txet"),
        (b'{"source": "a", "audio": "b", "trim": [2, 1]}', "trim"),
        (b'{"source": "a", "audio": "b", "trim": [0, NaN]}', "trim"),
        (b'{"source": "a", "audio": "b", "language": "xx"}', "xx"),
        ('{"source": "a", "audio": "b", "text": "你"}'.encode("gbk"), "UTF-8"),
    ],
)
def test_a_bad_line_stops_the_run_and_is_named(voice, line, cause):
    voice.out.mkdir()
    (voice.out / "edits.jsonl").write_bytes(b"\n" + line)
    with pytest.raises(OutputError, match=f"line 2: .*{cause}"):
        voice.prepare()
    assert (voice.out / "edits.jsonl").read_bytes() == b"\n" + line


def test_the_log_survives_notepad_and_refuses_nonsense(voice):
    voice.prepare()
    voice.edit("a.wav", text="更正\u2028了")
    path = voice.out / "edits.jsonl"
    assert json.loads(path.read_bytes())["text"] == "更正 了"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    voice.edit("b.wav", keep=False)
    with pytest.raises(UsageError):
        voice.edit("b.wav", speaker="a|b")
    assert [edit.anchor.source for edit in read_edits(voice.out)] == ["a.wav", "b.wav"]


def test_a_doubted_transcript_is_corrected_and_keeps_its_span_under_other_limits(tmp_path, asr, scripted):  # noqa: F811
    raw, out = (
        intake.write(tmp_path / "in" / "talk.flac", intake.joined(range(4))[0]).parent,
        tmp_path / "out",
    )
    scripted.texts[1] = "and so on " * 9
    assert reasons(intake.prepare(raw, out, asr)) == ["looping-transcript"]
    (doubted,) = (name for name, row in catalog(out)[1].items() if row["reason"])
    edit(out, doubted, text="What was really said.")
    assert intake.prepare(raw, out, asr).computed == {"background": 1, "measures": 1, "audio": 1}
    expected = [intake.SENTENCES[0], "What was really said.", *intake.SENTENCES[2:4]]
    assert [row[2] for row in intake.rows(out)] == expected
    scripted.texts[1] = intake.SENTENCES[1]
    corrected = intake.rows(out)[1]
    report = intake.prepare(raw, out, asr, min_seconds=3, max_seconds=25, max_skipped=1)
    assert not report.stale_edits and corrected in intake.rows(out)
    said = " ".join(row[2] for row in intake.rows(out))
    assert said == " ".join(expected)


def test_rvc_pieces_are_edited_one_by_one_and_speakers_by_recording(project):  # noqa: F811
    project.add("long.wav", 3, 3, 3, 3, 3, 3)
    project.add("other.wav", seed=1)
    project.prepare()
    pieces = [name for name in project.stems() if name.startswith("long")]
    row = catalog(project.out)[1][pieces[1]]
    edit(project.out, pieces[0], keep=False)
    edit(project.out, pieces[1], trim=[row["start"] + 0.25, row["start"] + 1.75])
    edit(project.out, pieces[1], speaker="second")
    report = project.prepare()
    assert not report.stale_edits
    assert project.stems() == [*pieces[1:], "other_0"]
    assert soundfile.info(project.out / "0_gt_wavs" / f"{pieces[1]}.wav").duration == pytest.approx(1.5)
    ids = {row[0].rpartition("/")[2]: row[-1] for row in project.rows()}
    assert {ids[f"{name}.wav"] for name in pieces[1:]} == {"1"} and ids["other_0.wav"] == "0"
    assert catalog(project.out)[1][pieces[-1]]["edit"] == {"speaker": "second"}


def test_rvc_edits_outlast_another_rate_and_those_of_whole_clips_hold_for_their_pieces(project):  # noqa: F811
    project.add("a.wav", 1.23456)
    project.add("b.wav", seed=1)
    project.add("c.wav", seed=2)
    project.prepare()
    edit(project.out, "a_0", keep=False)
    row = catalog(project.out)[1]["b_0"]
    add_edit(project.out, Edit(Anchor(row["key"], row["audio"], None, None), {"keep": False}))
    report = project.prepare(sample_rate=32000)
    assert (project.stems(), report.stale_edits) == (["c_0"], [])


def spans(out):
    """The kept clips' start, end and text."""
    rows = [row for row in sheet(out).values() if row["status"] == "kept"]
    return [(float(row["start"]), float(row["end"]), row["text"]) for row in rows]


def test_excluded_time_is_in_no_rvc_piece_of_any_length(project):  # noqa: F811
    project.add("long.wav", 14)
    project.prepare()
    start, end, _ = spans(project.out)[1]
    edit(project.out, "long_1", keep=False)
    for seconds in (None, 2.5):
        project.prepare(piece_seconds=seconds, max_skipped=1)
        kept = spans(project.out)
        assert all(b <= start + 1e-3 or a >= end - 1e-3 for a, b, _ in kept)
        assert sum(b - a for a, b, _ in kept) > 9


@pytest.fixture
def cut(tmp_path):
    """Prepares spans of one recording, and gives the report."""
    source = record(tmp_path / "in" / "talk.wav", 12, rate=16000)

    def prepare(*rows):
        clips = [Clip(source, start=a, end=b, text=text, language="en", speaker="ann") for a, b, text in rows]
        return voxprep.prepare("list", clips, tmp_path / "out", workers=1)

    prepare((1, 3, "One."), (3, 6, "Two."), (7, 9, "Three."), (10, 12, "Four."))
    return prepare


def test_edits_hold_when_their_spans_move_a_little(cut, tmp_path):
    out = tmp_path / "out"
    edit(out, "talk_00003000.wav", keep=False)
    edit(out, "talk_00007000.wav", text="Free.")
    edit(out, "talk_00010000.wav", speaker="bob", trim=[10.5, 11.5])
    report = cut((1.01, 3.01, "One."), (3.01, 6.01, "Two."), (7.01, 9.2, "Three."), (9.9, 11.9, "Four."))
    assert spans(out) == [(1.01, 3, "One."), (7, 9, "Free."), (10.5, 11.5, "Four.")]
    assert (reasons(report), report.stale_edits, report.edited) == (["excluded"], [], 3)
    assert catalog(out)[1]["talk_00009900.wav"]["speaker"] == "bob"
    edit(out, "talk_00003000.wav", keep=None)
    cut((1.01, 3.01, "One."), (3.01, 6.01, "Two."), (7.01, 9.2, "Three."), (9.9, 11.9, "Four."))
    assert spans(out)[:2] == [(1.01, 3.01, "One."), (3.01, 6.01, "Two.")]


def test_edits_hold_when_their_spans_are_joined_or_split(cut, tmp_path):
    out = tmp_path / "out"
    edit(out, "talk_00003000.wav", keep=False)
    edit(out, "talk_00007000.wav", text="Free.")
    edit(out, "talk_00010000.wav", speaker="bob")
    rows = [(1, 6, "One. Two."), (7, 8, "Th"), (8, 9, "ree."), (10, 11, "Fo"), (11, 12, "ur.")]
    report = cut(*rows)
    assert spans(out) == [(7, 9, "Free."), *rows[3:]]
    assert (sorted(reasons(report)), report.stale_edits) == (["excluded", "overlaps-edit"], [])
    assert [row["speaker"] for row in sheet(out).values()][:3] == ["ann", "bob", "bob"]
    edit(out, "talk_00001000.wav", keep=True)
    cut(*rows)
    assert spans(out)[0] == rows[0]


def test_a_trim_takes_nothing_from_the_clip_that_it_overlapped(cut, tmp_path):
    rows = [(1, 4, "One."), (3, 6, "Two."), (7, 9, "Three.")]
    cut(*rows)
    edit(tmp_path / "out", "talk_00001000.wav", trim=[1, 3])
    cut(*rows)
    assert spans(tmp_path / "out") == [(1, 3, "One."), *rows[1:]]
