import weakref

import numpy as np
import pytest

from voxprep.engine.state import State
from voxprep.stages.voices.grouping import group, group_recordings, unit
from voxprep.stages.voices.register import Register
from voxprep.stages.voices.turns import MIXED, Turn, Turns


def vectors_of(speakers, seconds=3.0, seed=0):
    """Made-up vectors, which stray from their speaker's as real ones of that length do."""
    random = np.random.default_rng(seed)
    centres = unit(random.standard_normal((max(speakers) + 1, 192)))
    noise = unit(random.standard_normal((len(speakers), 192)))
    return unit(centres[speakers] + noise / np.sqrt(seconds)), np.full(len(speakers), seconds)


@pytest.mark.parametrize("count", [1, 2, 9, 40])
def test_groups_are_the_speakers_and_the_longest_comes_first(count):
    speakers = np.random.default_rng(count).permutation(np.repeat(range(count), range(count + 3, 3, -1)))
    assert group(*vectors_of(speakers)).labels.tolist() == speakers.tolist()


def test_many_recordings_are_grouped_in_one_pass_that_holds_few_vectors():
    speakers = np.arange(2000) % 400
    vectors, seconds = vectors_of(speakers, 9.0)
    read = []

    def rows():
        for vector in vectors:
            read.append(weakref.ref(own := vector.copy()))
            assert len(read) < 600 or read[-600]() is None
            yield own

    labels, means, totals = group_recordings(rows(), seconds)
    assert labels.tolist() == speakers.tolist()
    assert totals.tolist() == [45] * 400
    np.testing.assert_allclose(means, vectors.reshape(5, 400, -1).mean(0), atol=1e-6)


def test_a_few_words_join_a_voice_that_they_are_somewhat_like():
    axes = np.eye(700)
    brief = 0.4 * axes[:300] + 0.9 * axes[300:600]
    seconds = np.array([20.0] * 300 + [2.0] * 301)
    labels = group_recordings(np.concatenate([axes[:300], brief, axes[-1:]]), seconds).labels
    assert labels.tolist() == [*range(300), *range(300), 300]


def test_voices_keep_their_numbers_and_the_more_alike_of_two_takes_one(tmp_path):
    register = Register(State(tmp_path, "list", read_only=False))
    vectors, seconds = vectors_of(np.arange(600), 99.0)
    register.enter("", vectors, seconds)
    rival = vectors[5] + 0.5 * vectors[6]
    entries = register.enter("", np.concatenate([[rival], vectors[::-1]]), np.full(601, 99.0))
    assert [number for number, _ in entries] == list(range(601, 0, -1))


def test_a_span_is_one_voices_only_if_nothing_else_lies_in_it():
    turns = Turns(0, 20, [Turn(1, 5, 0), Turn(6, 7, MIXED), Turn(8, 12, 0), Turn(13, 19, 1)])
    spans = [(0, 5.5), (4, 6.5), (7.5, 13.03), (8, 14), (12.2, 20)]
    assert [turns.is_shared(*span) for span in spans] == [False, True, False, True, False]
    assert [turns.voice_in(*span) for span in spans] == [0, 0, 0, 0, 1]
    assert turns.passages() == [(0, 5.5, 0), (5.5, 7.5, MIXED), (7.5, 12.5, 0), (12.5, 20, 1)]
