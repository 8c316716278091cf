import errno
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from tests.engine.toy import Toy, build, put
from tests.sets import set_files, write_list
from voxprep import TooManySkippedError
from voxprep.errors import OutputError


@pytest.fixture
def source(tmp_path):
    return put(tmp_path / "in", a="one", b="two words", c="three")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "输出"


def contents(out):
    return {name: path.read_text(encoding="utf-8") for name, path in set_files(out).items()}


def stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.rglob("*") if path.is_file()}


def test_a_second_run_touches_no_file(source, out):
    assert build(source, out).computed == {"copy": 3, "shout": 3, "index": 1}
    before = {path: path.stat().st_mtime_ns for path in set_files(out).values()}
    again = build(source, out)
    assert (again.computed, again.reused) == ({}, {"copy": 3, "shout": 3, "index": 1})
    assert before == {path: path.stat().st_mtime_ns for path in set_files(out).values()}


def test_a_dry_run_says_what_and_why_and_changes_nothing(source, out):
    assert build(source, out, dry_run=True).computed == {"copy": 3, "shout": 3, "index": 1}
    assert not out.exists()
    build(source, out)
    put(source, a="ONE", d="new")
    (source / "c.wav").unlink()
    (out / "shouts" / "b.wav").write_bytes(b"TW")
    before = stamps(out)
    plan = build(source, out, dry_run=True)
    assert stamps(out) == before
    assert plan.why["copy"] == {"audio changed": 1, "new": 1}
    assert plan.why["shout"] == {"audio changed": 1, "file missing or changed": 1, "new": 1}
    done = build(source, out)
    assert (plan.computed, plan.removed) == (done.computed, done.removed)


def test_a_replacement_with_the_same_size_and_time_is_noticed(source, out):
    build(source, out)
    status = (source / "a.wav").stat()
    put(source, a="uno")
    os.utime(source / "a.wav", ns=(status.st_atime_ns, status.st_mtime_ns))
    if (source / "a.wav").stat().st_ctime_ns == status.st_ctime_ns:
        pytest.skip("this file system has no change time")
    build(source, out)
    assert contents(out)["shouts/a.wav"] == "UNO!"


def test_moved_and_copied_folders_are_not_recomputed(source, out, tmp_path):
    build(source, out)
    shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copyfile)
    assert build(source.rename(tmp_path / "moved"), tmp_path / "copy").computed == {}


def test_a_limit_removes_files_and_recomputes_nothing_until_it_is_lifted(source, out):
    build(source, out)
    (out / "copies" / "b.wav.cache").touch()
    (out / "copies" / "mine.txt").touch()
    assert build(source, out, Toy(letters=5)).computed == {"index": 1}
    assert not [name for name in set_files(out) if "b.wav" in name or name == "index-3"]
    assert "copies/mine.txt" in set_files(out)
    again = build(source, out, Toy(letters=5))
    assert (again.computed, [skip.reason for skip in again.skipped]) == ({}, ["too-long"])
    assert build(source, out).computed == {"copy": 1, "shout": 1, "index": 1}


def test_a_trainers_cache_goes_with_the_file_that_it_was_made_from(source, out):
    build(source, out)
    for name in "ab":
        (out / "copies" / f"{name}.wav.cache").touch()
    build(put(source, a="other"), out)
    assert [path.name for path in out.glob("copies/*.cache")] == ["b.wav.cache"]


def test_a_list_that_was_changed_is_saved_before_it_is_replaced(source, out):
    build(source, out)
    build(put(source, d="four"), out)
    assert not list(out.glob(".voxprep-state/changed/*"))
    write_list(out / "list.txt", ["my correction"])
    notes = build(source, out).notes
    (saved,) = out.glob(".voxprep-state/changed/*")
    assert saved.read_bytes() == b"my correction\n"
    assert any(str(saved) in note for note in notes)
    assert len(contents(out)["list.txt"].split()) == 4


def test_pieces_are_clips_of_their_own(source, out):
    assert build(source, out, Toy(split=True)).kept == 4
    assert contents(out)["index-4"] == "ONE!TWO!WORDS!THREE!"
    assert build(put(source, b="one"), out, Toy(split=True)).computed == {"copy": 1, "shout": 1, "index": 1}
    assert contents(out)["list.txt"].split() == ["a.wav-0", "b.wav-0", "c.wav-0"]
    assert "shouts/b.wav-1" not in set_files(out)


def test_a_bad_clip_is_remembered_and_a_failure_is_tried_again(source, out):
    put(source, d="bad", e="bug")
    first = build(source, out)
    assert (first.kept, [skip.reason for skip in first.skipped]) == (3, ["bad", "failed"])
    assert "ZeroDivisionError: a bug" in first.skipped[1].message
    again = build(source, out)
    assert (again.computed, again.skipped) == ({"shout": 1}, first.skipped)


def test_a_newcomer_never_takes_a_name_in_use(source, out):
    put(source / "z", a="last")
    build(source, out)
    before = contents(out)
    assert build(put(source / "A", a="first").parent, out).computed == {"copy": 1, "shout": 1, "index": 1}
    assert {n: c for n, c in before.items() if "/" in n}.items() < contents(out).items()
    (source / "a.wav").unlink()
    assert build(source, out).computed == {"index": 1}


def test_a_file_in_the_way_stops_the_run_before_any_work(source, out):
    put(out / "shouts", c="mine")
    with pytest.raises(OutputError, match=r"c\.wav is in the way.*overwrite=True"):
        build(source, out)
    assert contents(out) == {"shouts/c.wav": "mine"}
    build(source, out, overwrite=True)
    assert contents(out)["shouts/c.wav"] == "THREE!"


def test_an_input_is_never_replaced_or_removed(source, out, tmp_path):
    put(tmp_path / "set" / "copies", a="original")
    with pytest.raises(OutputError, match="both an input and"):
        build(tmp_path / "set" / "copies", tmp_path / "set", overwrite=True)
    build(source, out)
    with pytest.raises(OutputError, match="both an input and"):
        build(out / "shouts", out)
    assert contents(out)["shouts/a.wav"] == "ONE!"


def test_an_output_folder_inside_the_input_is_not_read_back(source):
    build(source, source / "out")
    assert build(source, source / "out").kept == 3


def test_an_output_folder_that_is_the_input_folder_is_refused(source):
    with pytest.raises(OutputError, match="input folder"):
        build(source, source)


def test_the_table_of_our_files_cannot_reach_outside(source, out):
    build(source, out)
    with (out / ".voxprep-state" / "files.jsonl").open("a", encoding="utf-8") as table:
        table.write('["../precious", true]\n["cut off by a ki')
    (out.parent / "precious").touch()
    build(source, out)
    assert (out.parent / "precious").exists()
    assert build(source, out).computed == {}


@pytest.mark.parametrize("loss", ["deleted", "garbled"])
def test_ownership_survives_the_loss_of_the_ledger(source, out, tmp_path, loss):
    build(source, out)
    if loss == "deleted":
        shutil.rmtree(out / ".voxprep")
    else:
        (out / ".voxprep" / "ledger.sqlite").write_bytes(b"not a database" * 99)
    (source / "a.wav").unlink()
    build(source, out)
    build(source, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_later_format_and_another_target_are_refused(source, out):
    build(source, out)
    before = contents(out)
    with pytest.raises(OutputError, match="holds a toy set"):
        build(source, out, Toy(name="other"))
    with closing(sqlite3.connect(out / ".voxprep" / "ledger.sqlite")) as ledger:
        ledger.execute("PRAGMA user_version = 99")
    with pytest.raises(OutputError, match="later voxprep"):
        build(source, out)
    assert contents(out) == before


def test_two_runs_cannot_share_a_folder(source, out):
    build(source, out)
    with FileLock(out / ".voxprep" / "lock"), pytest.raises(OutputError, match="Another voxprep"):
        build(source, out)


def test_a_finished_run_removes_the_marker_of_a_step_that_had_nothing_left_to_do(source, out):
    build(source, out)
    (marker := out / ".voxprep/copy.unfinished").touch()
    assert not build(source, out).computed and not marker.exists()


def test_a_full_disk_stops_the_run_and_blames_no_clip(source, out, monkeypatch):
    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        with pytest.raises(OutputError, match="No space left"):
            build(source, out)
    assert build(source, out).kept == 3


def test_too_many_skips_fail_the_run_with_its_report(source, out):
    with pytest.raises(TooManySkippedError, match=r"2 of 3 clips were skipped \(2 too-long\)") as caught:
        build(source, out, Toy(letters=3))
    assert caught.value.report.kept == 1
    assert build(source, out, Toy(letters=3), max_skipped=0.7).kept == 1
    with pytest.raises(TooManySkippedError, match=r"No clip can be used \(3 too-long\)"):
        build(source, out / "new", Toy(letters=1), max_skipped=1)
    assert not set_files(out / "new")


@pytest.mark.parametrize("letters", [1, 3])
def test_a_run_that_fails_removes_nothing_from_a_finished_set(source, out, letters):
    build(source, out)
    with pytest.raises(TooManySkippedError, match="not removed"):
        build(source, out, Toy(letters=letters))
    assert set(build(source, out).computed) <= {"index"}


def test_a_file_that_was_to_be_overwritten_stays_if_its_clip_is_skipped(source, out):
    put(out / "copies", a="mine")
    assert build(put(source, a="bad"), out, overwrite=True).removed == 0
    assert contents(out)["copies/a.wav"] == "mine"


def test_the_ledger_makes_up_for_lost_state(source, out):
    build(source, out)
    shutil.rmtree(out / ".voxprep-state")
    (source / "a.wav").unlink()
    assert build(source, out, overwrite=True).computed == {"index": 1}
    assert "copies/a.wav" not in contents(out)
    assert build(put(source, b="new"), out).kept == 2


def test_a_list_may_move_without_its_recordings(source, out, tmp_path):
    lines = [f"{put(source / folder, a=folder)}/a.wav|s|en|Text" for folder in "xy"]
    build(write_list(source / "a.list", lines), out)
    assert build(write_list(tmp_path / "elsewhere" / "a.list", lines), out).computed == {}


def test_recordings_that_have_gone_missing_do_not_cost_the_set(source, out):
    listed = write_list(source / "a.list", [f"{name}.wav|s|en|Text" for name in "abc"])
    build(listed, out)
    before = contents(out)
    for name in "ab":
        (source / f"{name}.wav").unlink()
    with pytest.raises(TooManySkippedError, match="Nothing was changed"):
        build(listed, out)
    assert contents(out) == before
