import zlib

import pytest

from tests.text.references import agreement
from voxprep.text.english import guesser
from voxprep.text.english.dictionary import unstressed


def test_accuracy_on_words_it_has_not_seen():
    words = guesser.training_words()
    held_out = {word: phones for word, phones in words if zlib.crc32(word.encode()) % 200 == 0}
    model = guesser.Guesser.train([entry for entry in words if entry[0] not in held_out])
    pairs = [(model.guess(word), phones) for word, phones in held_out.items()]
    assert agreement((unstressed(ours), unstressed(right)) for ours, right in pairs) >= 0.92
    assert agreement(pairs) >= 0.88
    assert all("".join(ours).count("1") == 1 for ours, _ in pairs if ours != unstressed(ours))


@pytest.fixture
def trainings(monkeypatch):
    """Train on a small part of the dictionary, and note each time."""
    words, calls = guesser.training_words()[::50], []
    monkeypatch.setattr(guesser, "training_words", lambda: calls.append(1) or words)
    return calls


def test_the_model_is_trained_once_and_again_when_damaged(tmp_path, trainings):
    path = tmp_path / "缓存" / "model.npz"
    first = guesser.load_or_train(path).guess("blenkor")
    assert guesser.load_or_train(path).guess("blenkor") == first
    assert len(trainings) == 1
    whole = path.read_bytes()
    for damaged in (b"", whole[:1000], whole[:-5000] + b"\xff" * 100 + whole[-4900:]):
        path.write_bytes(damaged)
        assert guesser.load_or_train(path).guess("blenkor") == first
    assert len(trainings) == 4
    assert list(path.parent.iterdir()) == [path]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, trainings):
    (tmp_path / "file").touch()
    uncached = guesser.load_or_train(tmp_path / "file" / "model.npz")
    assert uncached.guess("blenkor") == guesser.load_or_train(tmp_path / "model.npz").guess("blenkor")
