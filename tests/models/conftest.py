import pytest

from voxprep.models import kernels


@pytest.fixture(params=["oneDNN where it works", "plain torch"])
def either_kernels(request, monkeypatch):
    monkeypatch.setattr(kernels, "has_avx512", lambda: request.param != "plain torch")
