import pytest

from tests.stages.cut.support import Counting, tiny_whisper
from tests.stages.voices.support import Found
from voxprep.stages.transcribe.hear import HearStep


@pytest.fixture(scope="package")
def asr(tmp_path_factory):
    return tiny_whisper(tmp_path_factory.mktemp("models") / "whisper")


@pytest.fixture
def found(tmp_path, asr, monkeypatch):
    monkeypatch.setattr(HearStep, "load", lambda *_: Counting())
    return Found(tmp_path, asr)
