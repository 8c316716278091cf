import numpy as np
import pytest
import soxr

from benchmarks.flags import encoded, resampled
from tests.stages.measure.sounds import demo, of, white
from voxprep.stages.measure.duplicates import LENGTH, duplicates_in, joined_signatures

COPIES = {
    "mp3": encoded,
    "aac": lambda *sound: encoded(*sound, "aac", 64),
    "opus": lambda *sound: encoded(*sound, "opus", 32),
    "8 kHz": lambda *sound: resampled(*sound, 8000),
    "96 kHz": lambda *sound: resampled(*sound, 96000),
    "quiet and inverted": lambda samples, rate: (samples / -50, rate),
    "padded": lambda samples, rate: (np.pad(samples, (rate * 101 // 100, 3 * rate)), rate),
}


def find_duplicates(measures):
    return duplicates_in(joined_signatures(measures))


@pytest.mark.parametrize("kind", COPIES)
def test_each_copy_points_to_its_own_original(kind):
    sounds = [demo(number) for number in (1, 2, 3)]
    sounds += [COPIES[kind](*sound) for sound in sounds]
    assert find_duplicates([of(*sound) for sound in sounds]) == {3: 0, 4: 1, 5: 2}


def test_another_take_of_the_same_length_is_no_copy():
    samples, rate = demo()
    parts = np.array_split(samples, 6)
    take = np.concatenate([soxr.resample(part, 100, (94, 106)[at % 2]) for at, part in enumerate(parts)])
    assert find_duplicates([of(samples, rate), of(take, rate)]) == {}


def test_long_recordings_of_one_voice_are_told_apart():
    clips = [resampled(*demo(number), 8000)[0] for number in range(1, 7)]
    orders = [np.random.default_rng(seed).integers(6, size=60) for seed in range(3)]
    recordings = [np.concatenate([clips[at] for at in order])[: 200 * 8000] for order in orders]
    assert find_duplicates([of(samples, 8000) for samples in [*recordings, recordings[1] / 3]]) == {3: 1}


def test_clips_without_a_signature_are_never_copies():
    silent, real = of(np.zeros(16000), 16000), of(*demo())
    others = [{}, {}, silent, silent, {"signature": "short"}, {"signature": "short"}]
    assert find_duplicates([*others, real, of(white(2, 16000), 16000), real]) == {8: 6}
    assert find_duplicates([]) == {}


def test_the_index_finds_what_comparing_every_pair_finds():
    random = np.random.default_rng(0)
    originals = random.normal(13, 4, (1500, LENGTH))
    sources = np.concatenate([np.arange(1500), random.integers(1500, size=500), np.full(1000, 7)])
    values = originals[random.permutation(sources)] + random.normal(0, 0.4, (len(sources), LENGTH))
    letters = np.array(list("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    steps = (values[:, 2:] + 19).astype(int).clip(0, 61)
    signatures = ["j0" + "".join(row) for row in letters[steps]]
    shapes = (steps - 31.5) / np.linalg.norm(steps - 31.5, axis=1, keepdims=True)
    firsts = (shapes @ shapes.T > 0.9).argmax(axis=1)
    expected = {index: first for index, first in enumerate(firsts) if first != index}
    assert len(expected) == 1500
    assert find_duplicates([{"signature": signature} for signature in signatures]) == expected
