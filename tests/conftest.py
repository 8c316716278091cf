import gc
import json
import os
from pathlib import Path

import pytest

# The tests' models are tiny, and threads would spend longer waiting for each other than working.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# No test may come to depend on a download, or on what this machine has cached. `tests.real_models` asks.
_HUB = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("HF_")}
os.environ.setdefault("VOXPREP_TEST_HUB", json.dumps(_HUB))
os.environ |= {"HF_HOME": str(Path(__file__).parents[1] / ".pytest_cache/empty"), "HF_HUB_OFFLINE": "1"}

FAST = (
    "audio/*",
    "engine/test_build.py",
    "readers/*",
    "reports/*",
    "stages/measure/*",
    "targets/check/test_[bcgr]*",
    "targets/plain/*",
    "test_settings.py",
    "text/test_[cejklms]*",
)


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="run only the tests that take a minute together")
    parser.addoption("--block-size", type=int, help="treat sets of more clips than this as large ones")


@pytest.fixture(autouse=True)
def block_size(request, monkeypatch):
    if size := request.config.getoption("--block-size"):
        monkeypatch.setattr("voxprep.blocks.sequence.SIZE", size)
        monkeypatch.setattr("voxprep.blocks.store._MOST_HELD", 3)


def pytest_ignore_collect(collection_path, config):
    """Leave the other files out before they are imported, since many import torch."""
    if config.getoption("--fast") and collection_path.match("test_*.py"):
        name = collection_path.relative_to(Path(__file__).parent)
        return not any(map(name.match, FAST)) or None
    return None


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Every run collects garbage, which is slow once the collector has to walk torch and transformers."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Under xdist, a file's tests stay together for their fixtures' sake.

    So do all the cluster tests, since `--ray auto` finds any Ray that runs on the machine.
    """
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            folder = item.path.parent.name
            group = folder if folder == "cluster" else f"{folder}.{item.path.stem}"
            item.add_marker(pytest.mark.xdist_group(group))
