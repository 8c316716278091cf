import pytest

from tests import tiny_models


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Random weights, as wide as the loaders expect."""
    folder = tmp_path_factory.mktemp("models")
    return {
        "speech": tiny_models.speech_model(folder / "speech", width=768, layers=1),
        "bert": tiny_models.bert_model(folder / "bert", width=1024),
        "codebook": tiny_models.s2g_checkpoint(folder / "s2G.pth", width=768),
    }
