"""Sets of many blocks. The oracle is a fresh run that holds the same set in one block."""

import errno
import json
import os
import shutil
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from itertools import cycle

import pytest

import voxprep
from tests import tiny_models
from tests.sets import record, write_list
from tests.stages.support import edit
from voxprep.app.table import ClipTable
from voxprep.blocks import sequence, store
from voxprep.clip import Hints
from voxprep.engine.walk import Walk
from voxprep.readers import validate
from voxprep.readers.read import read_corpus

WORDS = ["The cat sat", "A dog ran", "We all went", "Birds fly", "It rains"]


class Corpus:
    """Twenty clips, of which one is a copy, one is quiet, one is no sound, and two have one name."""

    def __init__(self, root, monkeypatch, target="list", **options):
        self.folder, self.out, self._fresh = root / "录音", root / "out", root / "fresh"
        self._patch, self._target, self.options, self.lines = monkeypatch, target, options, []
        for number in range(16):
            self.add(f"c{number}.wav", number, peak=0.02 if number == 7 else 0.5)
        self._held = cycle([3, 50])
        self.add("copy.wav", 2)
        self.add("other/c3.wav", 30)
        self.add("bad.wav", 0).write_bytes(b"no sound" * 50)
        self.lines.insert(5, "lost.wav|ann|en|Not there.")

    def add(self, name, seed, **options):
        self.lines.append(f"{name}|ann|en|{WORDS[seed % 5]} here.")
        return record(self.folder / name, 1.0, 16000, seed=seed, **options)

    def prepare(self, out=None, size=3, **options):
        text = "".join(f"{line}\n" for line in self.lines)
        if not (listed := self.folder / "my.list").exists() or listed.read_text("utf-8") != text:
            write_list(listed, self.lines)
        with self._patch.context() as patch:
            patch.setattr(sequence, "SIZE", size)
            # Runs take turns to read their blocks from the disk and from memory.
            patch.setattr(store, "_MOST_HELD", next(self._held) if size < 1000 else 3)
            return voxprep.prepare(self._target, listed, out or self.out, workers=1, **self.options | options)

    def rerun(self):
        """Run again, and check the outcome against a fresh run with the same names and edits."""
        report = self.prepare()
        shutil.rmtree(self._fresh, ignore_errors=True)
        (self._fresh / ".voxprep-state").mkdir(parents=True)
        for name in (".voxprep-state/names.jsonl", "edits.jsonl"):
            if (self.out / name).exists():
                shutil.copy(self.out / name, self._fresh / name)
        fresh = self.prepare(self._fresh, size=1000)
        assert self._contents(self.out) == self._contents(self._fresh)
        same = (
            "kept",
            "skipped",
            "flagged",
            "missing_sounds",
            "guessed",
            "edited",
            "stale_edits",
            "unchecked",
        )
        assert {name: getattr(report, name) for name in same} == {name: getattr(fresh, name) for name in same}
        assert report.seconds == pytest.approx(fresh.seconds)
        return report

    def _contents(self, out):
        files = {path.relative_to(out).as_posix(): path for path in out.rglob("*") if path.is_file()}
        contents = {
            n: p.read_bytes() for n, p in files.items() if n.endswith((".wav", ".list", ".txt", ".csv"))
        }
        rows = [json.loads(line) for line in files[".voxprep/catalog.jsonl"].read_bytes().splitlines()[1:]]
        index = ClipTable(out).index
        shown = sorted(name for name in files if not name.startswith(".") and ".bak" not in name)
        contents = {name: data for name, data in contents.items() if not name.startswith(".")}
        return shown, contents, rows, index.columns, list(index.ends), list(index.ids)


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    corpus = Corpus(tmp_path, monkeypatch)
    assert corpus.rerun().kept == 18
    return corpus


@pytest.fixture
def touched(monkeypatch):
    """Collects the names of the clips that are validated, or taken through a stage."""
    names, clip, through = set(), validate._clip, Walk.through

    def walking(walk, moves, lots):
        names.update(item.clip.source.name for lot in lots for item in lot.items)
        through(walk, moves, lots)

    monkeypatch.setattr(validate, "_clip", lambda item, *rest: names.add(item.audio) or clip(item, *rest))
    monkeypatch.setattr(Walk, "through", walking)
    return names


def test_a_rerun_reads_only_the_blocks_that_changed(corpus, touched):
    corpus.lines.remove("lost.wav|ann|en|Not there.")
    assert {flag.reason for flag in corpus.prepare().flagged} >= {"duplicate", "level"}
    touched.clear()
    report = corpus.prepare()
    assert (touched, report.computed, report.reused) == (set(), {}, {"measures": 19, "audio": 19})
    corpus.lines[4] = "c4.wav|ann|en|It pours here."
    assert not corpus.prepare().computed and touched == {"c3.wav", "c4.wav", "c5.wav"}


def test_each_kind_of_change_gives_what_a_fresh_run_gives(corpus):
    status = (corpus.folder / "c1.wav").stat()
    record(corpus.folder / "c1.wav", 1.0, 16000, seed=99)
    os.utime(corpus.folder / "c1.wav", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert corpus.rerun().computed == {"measures": 1, "audio": 1}
    (corpus.out / "wavs/c9.wav").unlink()
    (corpus.out / "wavs/c12.wav").write_bytes(b"changed")
    assert corpus.rerun().computed == {"audio": 2}
    corpus.add("new/c0.wav", 50)
    corpus.lines.insert(0, corpus.lines.pop())
    corpus.lines.append(corpus.lines[3])
    assert corpus.rerun().computed == {"measures": 1, "audio": 1}
    record(corpus.folder / "lost.wav", 1.0, 16000, seed=51)
    del corpus.lines[10]
    assert corpus.rerun().removed == 1
    corpus.options["require"] = ["duplicate==0", "loudness>-30"]
    assert corpus.rerun().causes()["requirement"] == 2
    corpus.options |= {"require": None, "best": 0.1}
    assert corpus.rerun().causes()["not-best"] > 5


def test_edits_apply_in_their_own_blocks(corpus, touched):
    corpus.lines[8] = "c7.wav|ann|en|"
    corpus.prepare()
    edit(corpus.out, "c7.wav", text="Mended words.")
    edit(corpus.out, "c10.wav", keep=False)
    edit(corpus.out, "c13.wav", trim=[0.1, 0.8])
    assert corpus.rerun().edited == 3
    corpus.prepare()
    touched.clear()
    assert corpus.prepare().edited == 3 and not touched & {"c0.wav", "c1.wav", "c15.wav"}
    edit(corpus.out, "c10.wav", keep=True)
    assert corpus.rerun().computed == {"audio": 1}


@pytest.mark.parametrize("loss", ["memos", "damaged memos", "ledger", "a result", "state"])
def test_no_memo_outlives_what_it_rests_on(corpus, loss):
    work = corpus.out / ".voxprep"
    if loss == "a result":
        with closing(sqlite3.connect(work / "ledger.sqlite")) as db, db:
            db.execute("DELETE FROM results WHERE step = 'measures' AND clip = 'c11.wav'")
    elif loss == "damaged memos":
        (work / "memos.sqlite").write_bytes((work / "memos.sqlite").read_bytes().replace(b"cat", b"cow"))
    elif loss == "state":
        shutil.rmtree(corpus.out / ".voxprep-state")
        corpus.options["overwrite"] = True
    else:
        (work / f"{loss}.sqlite").unlink()
    expected = {"ledger": {"measures": 19, "audio": 19}, "a result": {"measures": 1}}
    corpus.lines[0] = "c0.wav|ann|en|So that the reports are written."
    assert corpus.rerun().computed == expected.get(loss, {})


def test_a_stopped_run_and_a_users_step_leave_no_memo_that_is_untrue(corpus, monkeypatch):
    class Halve(voxprep.Step):
        def process(self, task):
            sound = task.clip.audio.load()
            return sound._replace(samples=sound.samples / 2)

    corpus.prepare(steps=[Halve()])
    corpus.options["steps"] = []
    assert corpus.rerun().computed["measures"] == 19
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "voxprep.engine.lists.Lists.publish", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt)
        )
        corpus.prepare(sample_rate=8000)
    corpus.options["sample_rate"] = None
    assert corpus.rerun().computed == {"audio": 19}


def test_a_recording_that_is_unplugged_keeps_its_files_and_a_wrong_input_is_refused(corpus):
    (corpus.folder / "c14.wav").rename(corpus.folder / "away")
    assert corpus.prepare().causes()["missing-audio"] == 2 and (corpus.out / "wavs/c14.wav").exists()
    corpus.lines = corpus.lines[:7]
    with pytest.raises(voxprep.VoxprepError, match="11 of the set's 18 clips are no longer"):
        corpus.prepare()


def test_a_passing_read_error_does_not_switch_an_edit_off(corpus, monkeypatch):
    def failing(path):
        raise OSError(errno.EIO, "Input/output error")

    edit(corpus.out, "c10.wav", keep=False)
    (corpus.folder / "c10.wav").touch()
    with monkeypatch.context() as patch:
        patch.setattr("voxprep.engine.digests.digest_of_file", failing)
        assert corpus.prepare().edited == 0
    assert corpus.rerun().edited == 1


def test_rows_may_hold_what_cannot_be_stored(tmp_path, monkeypatch):
    paths = [record(tmp_path / f"{number}.wav", 0.1, 16000) for number in range(5)]
    rows = [{"audio": {"path": path}, "text": "Hi there.", "lock": threading.Lock()} for path in paths]
    monkeypatch.setattr(sequence, "SIZE", 2)
    assert [clip.source for clip in read_corpus(rows, Hints("en")).clips] == paths


def test_the_first_block_is_finished_before_the_last_is_begun(tmp_path, monkeypatch):
    started = []
    progress = voxprep.Progress()
    progress.start = lambda name, total: started.append((name, total))
    Corpus(tmp_path, monkeypatch).prepare(progress=progress)
    assert [one for one in started if one[0] in ("measures", "audio")][:2] == [("measures", 3), ("audio", 3)]


def test_spans_in_any_order_are_sorted_across_blocks(tmp_path, monkeypatch):
    for name in "ab":
        record(tmp_path / f"{name}.wav", 1.0, 16000)
    starts = [(name, second * 7 % 20) for second in range(20) for name in "ba"]
    clips = [
        voxprep.Clip(tmp_path / f"{n}.wav", start=s, end=s + 1, text="Hi.", language="en") for n, s in starts
    ]
    monkeypatch.setattr(sequence, "SIZE", 2)
    corpus = read_corpus([*clips, replace(clips[0])], Hints())
    assert [(clip.source.stem, clip.start) for clip in corpus.clips] == [
        (n, s) for n in "ba" for s in range(20)
    ]
    assert [skip.reason for skip in corpus.skipped] == ["duplicate"]


def test_a_trainers_set_with_a_fitted_codebook(tmp_path, monkeypatch, touched):
    model = {"speech": tiny_models.speech_model(tmp_path / "speech"), "codebook": "fit"}
    corpus = Corpus(tmp_path, monkeypatch, "gpt-sovits", version="v2", model=model)
    corpus.lines.remove("lost.wav|ann|en|Not there.")
    corpus.rerun()
    touched.clear()
    # The first clip is asked for the codebook's name.
    assert not corpus.prepare().computed and touched == {"c0.wav", "c1.wav", "c2.wav"}
    corpus.lines[9] = "c9.wav|ann|en|Quite other words."
    assert corpus.rerun().computed == {"phonemes": 1}
