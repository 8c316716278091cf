import pytest

from voxprep.models import kernels


@pytest.fixture(params=["this machine's kernels", "plain torch"])
def either_kernels(request, monkeypatch):
    if request.param == "plain torch":
        monkeypatch.setattr(kernels, "onednn_works", lambda: False)
