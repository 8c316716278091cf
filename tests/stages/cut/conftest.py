import pytest

from tests.stages.cut import support
from voxprep.stages.transcribe.hear import HearStep


@pytest.fixture(scope="session")
def asr(tmp_path_factory):
    return support.tiny_whisper(tmp_path_factory.mktemp("模型") / "whisper")


@pytest.fixture
def scripted(monkeypatch):
    recogniser = support.Scripted()
    monkeypatch.setattr(HearStep, "load", lambda *_: recogniser)
    return recogniser
