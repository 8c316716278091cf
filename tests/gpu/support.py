import pytest
import torch

from tests.models.support import TOLERANCE

DEVICE = f"cuda:{max(torch.cuda.device_count() - 1, 0)}"
HALF_TOLERANCE = 2e-2
PRECISIONS = pytest.mark.parametrize(("half", "tolerance"), [(False, TOLERANCE), (True, HALF_TOLERANCE)])

needs_cuda = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"),
    # A network that fell back to the CPU would pass every comparison.
    pytest.mark.filterwarnings("error::voxprep.models.placement.DeviceWarning"),
]
