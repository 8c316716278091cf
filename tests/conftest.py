import os

import pytest

# The tests' models are tiny, and threads would spend longer waiting for each other than working.
os.environ.setdefault("OMP_NUM_THREADS", "1")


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
