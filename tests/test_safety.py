"""A finished set outlasts wrong inputs, missing recordings, changes by hand and stopped runs."""

import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import voxprep
from tests.readers.test_subtitles import srt
from tests.sets import cli, record, set_files, write_list
from tests.stages.conftest import voice  # noqa: F401
from tests.stages.cut import support as raw
from tests.stages.cut.conftest import asr, scripted  # noqa: F401
from tests.stages.support import TEXTS, catalog, edit, reasons
from voxprep.app.review import Review
from voxprep.engine import atomic
from voxprep.errors import OutputError

# ruff: noqa: F811


def contents(out):
    return {name: path.read_bytes() for name, path in set_files(out).items()}


@pytest.mark.parametrize("lost", [None, ".voxprep", ".voxprep-state/members.jsonl"])
def test_a_wrong_list_removes_nothing_until_pruning_is_allowed(voice, lost):
    voice.prepare()
    before, saved = contents(voice.out), (voice.out / "voxprep.toml").read_bytes()
    if lost:
        (shutil.rmtree if lost == ".voxprep" else os.unlink)(voice.out / lost)
    wrong = write_list(voice.folder / "wrong.list", [voice.lines["b.wav"]])
    result = cli("prepare", "list", wrong, voice.out)
    assert result.exit_code and "2 of the set's 3" in result.output and "--prune" in result.output
    assert (contents(voice.out), (voice.out / "voxprep.toml").read_bytes()) == (before, saved)
    assert "--prune" in cli("prepare", "list", wrong, voice.out, "--dry-run").output
    assert voxprep.prepare("list", wrong, voice.out, prune=True).kept == 1
    assert list(contents(voice.out)) == ["clips.list", "wavs/b.wav"]


def test_recordings_that_move_or_change_have_not_left(voice):
    voice.prepare()
    for seed, name in enumerate(TEXTS):
        record(voice.folder / name, seed=seed + 5)
    assert voice.prepare().computed["audio"] == 3
    voice.folder = voice.folder.rename(voice.folder.with_name("moved"))
    assert voice.prepare().computed == {}


def test_spans_that_leave_count_though_their_recording_stays(tmp_path):
    source = record(tmp_path / "talk.wav", 9)
    clips = [voxprep.Clip(source, start=n, end=n + 2, text="Some words.", language="en") for n in (0, 3, 6)]
    voxprep.prepare("list", clips, tmp_path / "out")
    with pytest.raises(OutputError, match="prune=True"):
        voxprep.prepare("list", clips[:1], tmp_path / "out")
    assert voxprep.prepare("list", clips[:2], tmp_path / "out").kept == 2


@pytest.mark.parametrize("ledger_is_lost", [False, True])
def test_a_recording_that_cannot_be_reached_keeps_its_outputs(voice, tmp_path, ledger_is_lost):
    voice.prepare()
    before = contents(voice.out)
    (voice.folder / "a.wav").rename(tmp_path / "a.wav")
    if ledger_is_lost:
        shutil.rmtree(voice.out / ".voxprep")
    for _ in range(2):
        assert reasons(voice.prepare(prune=True)) == ["missing-audio"]
        assert "a.wav" not in voice.listed() and contents(voice.out).keys() == before.keys()
    (tmp_path / "a.wav").rename(voice.folder / "a.wav")
    assert bool(voice.prepare().computed) == ledger_is_lost and contents(voice.out) == before
    (voice.folder / "a.wav").unlink()
    del voice.lines["a.wav"]
    assert voice.prepare().removed == 1


@pytest.fixture
def speakers(tmp_path):
    """A folder of two speakers, of whom the second is a link to another disk."""
    for seed, name in enumerate(["in/ann/a", "in/ann/b", "disk/a", "disk/c"]):
        write_list(record(tmp_path / f"{name}.wav", seed=seed).with_suffix(".lab"), ["Some words."])
    try:
        (tmp_path / "in/bob").symlink_to(tmp_path / "disk", target_is_directory=True)
    except OSError:
        pytest.skip("links cannot be made here")
    return tmp_path / "in"


def test_a_speaker_on_an_unplugged_disk_keeps_files_and_names(speakers, tmp_path):
    def prepare():
        return voxprep.prepare("list", speakers, tmp_path / "out", language="en")

    prepare()
    before = contents(tmp_path / "out")
    (tmp_path / "disk").rename(tmp_path / "unplugged")
    write_list(record(speakers / "ann/c.wav", seed=9).with_suffix(".lab"), ["A newcomer."])
    assert reasons(prepare()) == ["missing-audio"]
    del before["clips.list"]
    assert before.items() < contents(tmp_path / "out").items()
    (tmp_path / "unplugged").rename(tmp_path / "disk")
    report = prepare()
    assert (report.kept, report.computed) == (5, {})


@pytest.mark.parametrize("out", ["in/ann", "in/bob", "disk"])
@pytest.mark.parametrize("given", [str, lambda folder: [folder]])
def test_an_output_folder_that_holds_input_is_refused(speakers, tmp_path, out, given):
    before = set(tmp_path.rglob("*"))
    with pytest.raises(OutputError, match="holds recordings of the input"):
        voxprep.prepare("list", given(speakers), tmp_path / out, language="en")
    assert set(tmp_path.rglob("*")) == before


def test_recordings_that_are_put_into_a_set_within_the_input_are_not_passed_over(speakers):
    voxprep.prepare("list", speakers, speakers / "out", language="en")
    record(speakers / "out/new.wav")
    with pytest.raises(OutputError, match=r"new\.wav"):
        voxprep.update(speakers / "out")


def test_cues_that_were_shifted_to_their_speech_have_not_left(tmp_path):
    samples, said = raw.joined(range(6))
    raw.write(tmp_path / "in/talk.flac", samples)
    cues = [(start + 40, end + 40, text) for (start, end), text in zip(said, raw.SENTENCES, strict=True)]
    write_list(tmp_path / "in/talk.srt", [srt(cues)])
    assert voxprep.prepare("list", tmp_path / "in", tmp_path / "out").kept == 6
    assert voxprep.update(tmp_path / "out").computed == {}
    write_list(tmp_path / "in/talk.srt", [srt(cues[:1])])
    with pytest.raises(OutputError, match="prune"):
        voxprep.update(tmp_path / "out")


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["gone", "empty"])
def test_the_cues_of_lost_subtitles_have_left(tmp_path, lose):
    for name, count in (("long", 4), ("short", 2)):
        samples, said = raw.joined(range(count))
        raw.write(tmp_path / f"in/{name}.flac", samples)
        cues = [(start, end, text) for (start, end), text in zip(said, raw.SENTENCES, strict=False)]
        write_list(tmp_path / f"in/{name}.srt", [srt(cues)])
    assert voxprep.prepare("list", tmp_path / "in", tmp_path / "out", language="en").kept == 6
    before = contents(tmp_path / "out")
    lose(tmp_path / "in/long.srt")
    with pytest.raises(OutputError, match="prune"):
        voxprep.update(tmp_path / "out")
    assert contents(tmp_path / "out") == before
    assert voxprep.update(tmp_path / "out", prune=True).removed == 4


def test_transcripts_outlive_their_clips(tmp_path, asr, scripted):
    talk = raw.write(tmp_path / "in" / "talk.flac", raw.joined(range(3))[0])
    raw.prepare(talk.parent, tmp_path / "out", asr)
    other = write_list(tmp_path / "other.list", [f"{record(tmp_path / 'a.wav')}|ann|en|Other words."])
    raw.prepare(other, tmp_path / "out", asr, prune=True)
    assert raw.prepare(talk.parent, tmp_path / "out", asr, prune=True).computed.keys() == {
        "background",
        "measures",
        "audio",
    }


@pytest.mark.parametrize("fate", ["nothing", "setting", "exclusion"])
def test_an_output_that_was_changed_by_hand_is_saved(voice, fate):
    voice.prepare()
    cleaned = record(voice.out / "wavs" / "a.wav", seed=9).read_bytes()
    if fate == "exclusion":
        voice.edit("a.wav", keep=False)
    notes = voice.prepare(**{"loudness": -30} if fate == "setting" else {}).notes
    (copy,) = voice.out.glob(".voxprep-state/changed/*")
    assert copy.read_bytes() == cleaned and any(str(copy) in note for note in notes)


class Killed(BaseException):
    pass


@pytest.fixture
def on_change(monkeypatch):
    """Holds functions that are called with each file that has just been put in place."""
    hooks, replace = [], atomic._replace

    def replacing(temporary, path):
        replace(temporary, path)
        for hook in hooks:
            hook(path)

    monkeypatch.setattr(atomic, "_replace", replacing)
    return hooks


def test_a_stopped_run_lists_no_new_audio_under_old_text_and_says_that_it_is_unfinished(voice, on_change):
    def kill(path):
        if path.suffix == ".wav":
            raise Killed

    voice.prepare()
    record(voice.folder / "a.wav", seed=9)
    voice.lines["a.wav"] = "a.wav|ann|en|New words."
    on_change.append(kill)
    with pytest.raises(Killed):
        voice.prepare()
    assert "a.wav" not in voice.listed() and Review(voice.out).state()["unfinished"]
    assert [problem.reason for problem in voxprep.check("coqui", voice.out).problems] == ["unfinished"]
    on_change.clear()
    voice.prepare()
    assert voice.texts() == TEXTS | {"a.wav": "New words."} and not Review(voice.out).state()["unfinished"]


def test_a_refused_run_that_replaced_nothing_leaves_the_list(voice):
    voice.prepare()
    before = contents(voice.out)
    for name in TEXTS:
        (voice.folder / name).write_bytes(b"not sound" * 99)
    with pytest.raises(voxprep.TooManySkippedError):
        voice.prepare()
    assert contents(voice.out) == before and not Review(voice.out).state()["unfinished"]


def test_audio_is_flushed_before_a_list_names_it(voice, on_change, monkeypatch):
    flushed, at_listing = set(), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    on_change.append(lambda path: path.name == "clips.list" and at_listing.append(set(flushed)))
    voice.prepare()
    assert {path.stat().st_ino for path in set_files(voice.out).values()} <= at_listing[0]


def test_reports_hold_no_absolute_path(voice, tmp_path):
    elsewhere = tmp_path / "other disk"
    voice.lines["far"] = f"{record(elsewhere / 'far.wav', seed=7)}|ann|en|Either and/or both."
    voice.lines["gone"] = f"{elsewhere / 'gone.wav'}|ann|en|Not there."
    voice.lines["pasted"] = r"D:\Users\secret name\lost.wav|ann|en|Not there."
    lexicon = write_list(elsewhere / "words.txt", [])
    voice.prepare(lexicon=lexicon)
    voice.edit("far.wav", speaker="bob")
    record(elsewhere / "far.wav", seed=8)
    assert voice.prepare().stale_edits
    for name in ("report.html", "clips.csv"):
        text = (voice.out / name).read_text("utf-8")
        assert "gone.wav" in text and "lost.wav" in text and "far.wav" in text
        assert not [part for part in (tmp_path.name, "other disk", "secret") if part in text]
    assert "and/or" in text


class Story:
    """A raw recording and three clips with text, and all that the user has done to their set."""

    def __init__(self, folder, asr, seed):
        self.folder, self.out, self.asr, self.random = folder / "in", folder / "out", asr, random.Random(seed)
        talk, self.said = raw.joined(range(6), pause=0.6)
        talk += np.random.default_rng(seed).normal(0, 3e-4, len(talk)).astype(np.float32)
        self.talk = soundfile.read(raw.write(self.folder / "talk.wav", talk), dtype="int16")[0].tobytes()
        self.lines, self.takes = {"talk": "talk.wav|ann|en|"}, {}
        self.excluded, self.corrected, self.away, self.longest = [], {}, set(), 8
        for name in "abc":
            self.retake(name)

    def retake(self, name=None):
        name, text = name or self.random.choice("abc"), f"This is take {len(self.takes)}."
        path = record(self.folder / f"{name}.wav", 1, raw.RATE, seed=len(self.takes))
        self.lines[name], self.takes[text] = f"{name}.wav|ann|en|{text}", self.samples(path)
        self.away.discard(name)

    def unplug_or_plug(self):
        name = self.random.choice(["talk", "a"])
        here, there = self.folder / f"{name}.wav", self.folder / f"{name}.away"
        there.replace(here) if name in self.away else here.replace(there)
        self.away ^= {name}

    def recut(self):
        self.longest = self.random.choice([3, 4.5, 8, 14, 25])

    def exclude_or_correct(self):
        rows = [row for row in catalog(self.out)[1].values() if row["start"] is not None]
        # The catalog may be older than the last edits.
        taken = [*self.excluded, *self.corrected]
        rows = [
            r for r in rows if not r["reason"] and all(r["end"] <= a or r["start"] >= b for a, b in taken)
        ]
        for row in self.random.sample(rows, min(len(rows), 1)):
            span = row["start"], row["end"]
            if self.random.random() < 0.5:
                edit(self.out, row["name"], keep=False)
                self.excluded.append(span)
            else:
                self.corrected[span] = f"Correction number {len(self.corrected)}."
                edit(self.out, row["name"], text=self.corrected[span])

    def prepare(self):
        listed = write_list(self.folder / "my.list", self.lines.values())
        options = {"transcribe": True, "min_seconds": 1, "max_seconds": self.longest, "max_skipped": 1}
        return raw.prepare(listed, self.out, self.asr, **options)

    @staticmethod
    def samples(path):
        return soundfile.read(path, dtype="int16")[0].tobytes()

    def listed(self):
        """The talk's clips by span, once it is known that every line's text is that of its audio."""
        found = {}
        for line in (self.out / "clips.list").read_text("utf-8").splitlines():
            path, _, _, text = line.split("|")
            samples = self.samples(self.out / path)
            if text in self.takes:
                assert samples == self.takes[text]
                continue
            start = self.talk.index(samples) / 2 / raw.RATE
            span = round(start, 3), round(start + len(samples) / 2 / raw.RATE, 3)
            said = [
                s for s, (a, b) in zip(raw.SENTENCES, self.said, strict=True) if a < span[1] and b > span[0]
            ]
            assert text == self.corrected.get(span) or text.rstrip(".") in " ".join(said)
            found[span] = text
        return found


@pytest.mark.parametrize("seed", range(int(os.environ.get("VOXPREP_STORIES", 3))))
def test_no_sequence_of_edits_cuts_absences_and_kills_loses_anything(
    tmp_path, asr, scripted, on_change, seed
):
    story, countdown = Story(tmp_path, asr, seed), [0]

    def watch(path):
        story.listed()
        countdown[0] -= 1
        if countdown[0] == 0:
            raise Killed

    story.prepare()
    on_change.append(watch)
    acts = [story.retake, story.unplug_or_plug, story.recut, story.recut, *[story.exclude_or_correct] * 2]
    outputs = {}
    for _ in range(10):
        for act in story.random.sample(acts, 2):
            act()
        countdown[0] = story.random.choice([0, story.random.randint(1, 9)])
        try:
            report = story.prepare()
        except Killed:
            continue
        listed = story.listed()
        assert all(b <= start or a >= end for a, b in listed for start, end in story.excluded)
        if "talk" not in story.away:
            assert story.corrected.items() <= listed.items() and not report.stale_edits
        for name in ("talk", "a"):
            files = {Path(file).name for file in set_files(story.out) if file.startswith(f"wavs/{name}")}
            assert name not in story.away or files >= outputs.get(name, set())
            outputs[name] = files
