import re
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from praatio import textgrid
from rapidfuzz.fuzz import ratio

from tests.shared_data import shared
from tests.stages.cut.support import RATE, joined, prepare, sentence, small_whisper, write
from tests.stages.support import catalog
from voxprep.audio.load import load
from voxprep.errors import ClipError
from voxprep.models.vad import FRAME, Vad, locate_vad
from voxprep.stages.cut import slicer
from voxprep.stages.cut.cuts import Limits
from voxprep.stages.cut.phrases import find_phrases
from voxprep.stages.cut.slicer import slice_words
from voxprep.stages.transcribe.transcript import Transcript
from voxprep.stages.transcribe.windows import divide, pack, seconds_of

SOUND = {"language": "en", "finished": True, "stray": ""}


@pytest.fixture(scope="module")
def vad():
    return Vad(locate_vad().path)


def made_up(turns, seed=0):
    """What the detector would give for turns of speech and pause, in seconds."""
    random = np.random.default_rng(seed)
    for index, seconds in enumerate(turns):
        speech = index % 2 == 0
        for frames in np.diff([*range(0, total := round(seconds * RATE / FRAME), 512), total]):
            samples = random.random(frames * FRAME, np.float32) * (0.3 if speech else 0.0003)
            yield samples, np.full(frames, 0.99 * speech, np.float32)


def test_the_detector_matches_the_frame_by_frame_model_in_any_blocks(vad):
    import onnxruntime

    samples = joined(range(4))[0][:-100]
    ours = np.concatenate([speech for _, speech in vad(np.array_split(samples, 37))])
    session = onnxruntime.InferenceSession(locate_vad().path.with_name("silero_vad.onnx").read_bytes())
    padded, state, wanted = np.pad(samples, (64, -len(samples) % FRAME)), np.zeros((2, 1, 128), "f"), []
    for start in range(0, len(samples), FRAME):
        inputs = {"input": padded[None, start : start + 576], "state": state, "sr": np.array(RATE)}
        speech, state = session.run(None, inputs)
        wanted.append(speech.item())
    np.testing.assert_allclose(ours, wanted, atol=1e-3)
    assert "silero_vad" not in sys.modules


def sliced(runs, limits, word_seconds=0.4):
    """Slice with a word at even steps through each phrase, and no marks."""
    found, said = find_phrases(runs), []
    for phrase in found.phrases:
        times = np.arange(phrase.start + word_seconds, phrase.end - 0.1, word_seconds).round(3).tolist()
        words = {"words": [" word"] * (len(times) + 1), "scores": [0] * (len(times) + 1)}
        said.append({"phrase": phrase, "cuts": [(t, 6) for t in times], **words, **SOUND})
    return slice_words(Transcript("en", said), 0, found.end, limits)


def test_each_sentence_lies_whole_in_phrases_of_its_own(vad):
    samples, spans = joined(range(6))
    phrases = find_phrases(vad([samples])).phrases
    for first, last in spans:
        own = [phrase for phrase in phrases if first < (phrase.start + phrase.end) / 2 < last]
        loud = np.abs(samples[round(first * RATE) : round(last * RATE)]) > 0.02
        audible = first + np.flatnonzero(loud) / RATE
        assert first - 0.4 < own[0].start < audible[0] and audible[-1] < own[-1].end < last + 0.5


def random_turns(random):
    turns = random.exponential([random.choice([1, 8, 60]), 1.5] * 200)
    turns = np.ceil(turns * RATE / FRAME + 8) * FRAME / RATE
    return turns[: np.searchsorted(turns.cumsum(), 600)]


@pytest.mark.parametrize("seed", range(8))
def test_limits_are_firm_and_all_speech_is_kept_or_reported(seed):
    random = np.random.default_rng(seed)
    turns, shortest = random_turns(random), random.uniform(0.5, 5)
    limits = Limits(shortest, shortest * random.choice([1.05, 2, 6]))
    slicing = sliced(made_up(turns), limits)
    assert all(limits.shortest <= end - start <= limits.longest for start, end, _ in slicing.slices)
    spans = sorted([piece[:2] for piece in slicing.slices] + slicing.unfit)
    assert all(a[1] <= b[0] for a, b in pairwise(spans))
    assert spans[0][0] >= 0 and spans[-1][1] <= turns.sum() + 0.001
    for start, end in list(pairwise([0, *turns.cumsum()]))[::2]:
        assert sum(max(min(end, b) - max(start, a), 0) for a, b in spans) > end - start - 0.04


@pytest.mark.parametrize("seed", range(4))
def test_windows_hold_every_phrase_once_and_are_well_filled(seed):
    phrases = find_phrases(made_up(random_turns(np.random.default_rng(seed)))).phrases
    windows = divide(phrases)
    assert [phrase for window in windows for phrase in window] == phrases
    lengths = [seconds_of(window) for window in windows]
    assert max(lengths) <= 30 and np.mean(lengths) > 22


def test_a_new_file_changes_few_windows():
    random = np.random.default_rng(0)
    seconds = {f"{index:04}.wav": random.uniform(1, 10) for index in range(2000)}

    def windows():
        return {tuple(window) for window in pack(seconds, str, seconds.get)}

    before = windows()
    assert sorted(name for window in before for name in window) == list(seconds)
    assert max(sum(seconds[name] + 0.4 for name in window) for window in before) <= 30.4
    assert sum(seconds.values()) / len(before) > 23
    seconds["0007a.wav"] = 6
    assert len(windows() - before) < 15 < len(before) / 20


def test_speech_without_any_pause_is_all_kept():
    slicing = sliced(made_up([700]), Limits(3, 6))
    assert not slicing.unfit
    assert sum(end - start for start, end, _ in slicing.slices) == pytest.approx(700, abs=0.1)


def test_a_short_answer_takes_silence_to_reach_the_minimum_or_is_reported():
    turns = [5, 8, 0.5, 8, 5]
    _, (start, end, _), _ = sliced(made_up(turns), Limits(2, 10)).slices
    assert start < 13 < 13.5 < end == pytest.approx(start + 2, abs=0.01)
    ((start, end),) = sliced(made_up(turns), Limits(4, 6)).unfit
    assert start < 13 < 13.5 < end


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("en", [" Mr.", " Smith", " left.", " Then", " it", " rained."]),
        ("zh", ["我", "走", "了。", "下", "雨", "了。"]),
        ("hi", [" वह", " घर", " गया।", " फिर", " बारिश", " हुई।"]),
    ],
)
def test_a_sentence_end_in_a_brief_pause_wins_over_a_longer_pause(language, texts):
    edges = [(0, 1.3), (2.0, 3.3), (3.3, 4.6), (4.6, 5.9), (6.6, 7.9), (7.9, 9.2)]
    said = [
        {"phrase": (a, b, 1, 1.5), "cuts": [], "words": [text], "scores": [0], **SOUND, "language": language}
        for (a, b), text in zip(edges, texts, strict=True)
    ]
    slicing = slice_words(Transcript(language, said), 0, 9.2, Limits(1, 8))
    assert [piece[:2] for piece in slicing.slices] == [(0, 4.6), (4.6, 9.2)]


def test_loud_sound_that_is_no_speech_is_reported(vad):
    noise = np.random.default_rng(0).normal(0, 0.1, 6 * RATE).astype(np.float32)
    ((start, end),) = find_phrases(vad([sentence(0), noise, sentence(1)])).loud
    assert start < 5 and end > 9.5


def test_memory_does_not_grow_with_the_length():
    peaks = []
    for minutes in (6, 24):
        tracemalloc.start()
        find_phrases(made_up([0.6, 11.4] * 5 * minutes))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_a_recording_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(slicer, "MAX_HOURS", 0.01)
    with pytest.raises(ClipError, match="Split the file"):
        find_phrases(made_up([60]))


def test_no_cut_falls_inside_a_word_of_real_speech(tmp_path):
    asr, parts, words = small_whisper(), [], []
    for path in sorted(shared("speech", "ljspeech", "wavs").iterdir())[:8]:
        grid = textgrid.openTextgrid(str(path.parents[1] / "textgrids_mfa" / f"{path.stem}.TextGrid"), False)
        offset = sum(map(len, parts)) / RATE
        words += [
            (offset + word.start, offset + word.end, word.label) for word in grid.getTier("words").entries
        ]
        parts += [load(path, RATE).samples, np.zeros(RATE // 2, np.float32)]
    talk = write(tmp_path / "in" / "talk.wav", np.concatenate(parts))
    assert not prepare(talk, tmp_path / "out", asr, max_seconds=8, voice="any", clean="off").skipped
    clips = catalog(tmp_path / "out")[1].values()
    assert all(any(c["start"] - 0.03 <= a and b <= c["end"] + 0.03 for c in clips) for a, b, _ in words)
    for clip in clips:
        said = [label for a, b, label in words if clip["start"] < (a + b) / 2 < clip["end"]]
        written = re.findall("[a-z]+", clip["text"].lower())
        assert ratio(written[0], said[0]) > 60
        assert ratio(written[-1], said[-1]) > 60 or re.search(r"\d\W*$", clip["text"])
