"""The direct reader of ordinary 16-bit WAV files, held against libsndfile."""

import numpy as np
import pytest
import soundfile

from voxprep.audio.decode import declared_duration, open_channels
from voxprep.audio.parts import find_parts
from voxprep.audio.selection import USUAL
from voxprep.audio.stream import BLOCK_FRAMES
from voxprep.errors import ClipError

RATE = 22050


def noise_file(path, channels=1, frames=RATE, subtype="PCM_16"):
    samples = np.random.default_rng(0).integers(-32768, 32768, (frames, channels), np.int16)
    soundfile.write(path, samples, RATE, subtype)
    return path


def decoded(path, span=None):
    with open_channels(path, span, USUAL, set()) as stream:
        assert stream.rate == RATE
        return np.concatenate(list(stream.blocks), axis=1).T


@pytest.mark.parametrize("channels", [1, 2])
def test_it_gives_the_samples_of_libsndfile(tmp_path, channels):
    path = noise_file(tmp_path / "a.wav", channels, BLOCK_FRAMES + RATE)
    expected, _ = soundfile.read(path, dtype="float32", always_2d=True)
    assert find_parts(path)[0].pcm
    assert np.array_equal(decoded(path), expected)
    assert np.array_equal(decoded(path, (0.5, 12.5)), expected[RATE // 2 : RATE * 25 // 2])
    assert declared_duration(path) == len(expected) / RATE


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24", "FLOAT", "ULAW"])
def test_other_samples_are_left_to_libsndfile(tmp_path, subtype):
    path = noise_file(tmp_path / "a.wav", subtype=subtype)
    assert np.array_equal(decoded(path), soundfile.read(path, dtype="float32", always_2d=True)[0])


def test_a_file_that_shrinks_while_it_is_read_is_cut_off(tmp_path):
    path = noise_file(tmp_path / "a.wav")
    with open_channels(path, None, USUAL, set()) as stream:
        path.write_bytes(path.read_bytes()[:1000])
        with pytest.raises(ClipError, match="cut off"):
            list(stream.blocks)
