import pytest

import voxprep
from tests.targets.wav_list.support import SEEDS, f5_vocabulary, seed, xtts_vocabulary


@pytest.fixture(scope="session")
def vocabularies(tmp_path_factory):
    """The options that name a small vocabulary, by target."""
    folder = tmp_path_factory.mktemp("vocabularies")
    files = {"f5-tts": f5_vocabulary(folder / "vocab.txt"), "xtts": xtts_vocabulary(folder / "vocab.json")}
    return {target: {"model": {"vocabulary": file}} for target, file in files.items()}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def prepare(tmp_path, out, vocabularies):
    def run(target, seeds=SEEDS, out=out, **options):
        return voxprep.prepare(
            target, seed(tmp_path / "in", seeds), out, **vocabularies.get(target, {}) | options
        )

    return run
