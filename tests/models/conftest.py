import pytest
import torch

from voxprep.models import kernels


@pytest.fixture(autouse=True)
def one_thread():
    """Tiny models gain nothing from threads, and lose much on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(params=["this machine's kernels", "plain torch"])
def either_kernels(request, monkeypatch):
    if request.param == "plain torch":
        monkeypatch.setattr(kernels, "onednn_works", lambda: False)
