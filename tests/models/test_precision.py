from pathlib import Path

import pytest
import torch

from voxprep.models.placement import Placement
from voxprep.models.precision import Guarded
from voxprep.models.weights import Weights


def squarer(half):
    """A guarded network that squares numbers, and the log of what it is asked to do."""
    log = []

    def build(weights):
        log.append(weights.dtype)

        def network(numbers):
            log.append(list(numbers))
            return [weights.place(torch.tensor([number])).square() for number in numbers]

        return network

    return Guarded(build, Weights(Path("x"), "x", {}), Placement(half=half)), log


def test_only_what_overflows_is_redone_and_float32_is_built_once_when_needed():
    network, log = squarer(half=True)
    assert torch.cat(network([2.0])).tolist() == [4]
    assert torch.cat(network([3.0, 1000.0, 4.0])).tolist() == [9, 1e6, 16]
    assert torch.cat(network([2000.0])).tolist() == [4e6]
    assert log == [torch.float16, [2], [3, 1000, 4], torch.float32, [1000], [2000], [2000]]


@pytest.mark.parametrize(("half", "tries"), [(True, 2), (False, 1)])
def test_what_overflows_float32_too_is_handed_back(half, tries):
    network, log = squarer(half)
    assert network([1e30])[0].isinf().all()
    assert log.count([1e30]) == tries


def test_cudas_settings_hold_only_while_a_network_runs():
    def settings():
        return torch.backends.cudnn.conv.fp32_precision, torch.backends.cuda.cudnn_sdp_enabled()

    before, seen = settings(), []
    Guarded(lambda _: lambda x: seen.append(settings()) or x, Weights(Path("x"), "x", {}), Placement())(
        [torch.ones(1)]
    )
    assert seen == [("ieee", False)] != [before] == [settings()]
