from pathlib import Path

import pytest

from tests.engine.cluster.steps import Accelerated, Obey
from tests.engine.toy import Index
from voxprep.engine.cluster import ClusterRunner
from voxprep.engine.cluster.nodes import Node, resources_for, sample
from voxprep.engine.hardware import Hardware
from voxprep.errors import UsageError, VoxprepError

PLAIN = Node("plain", "plain", cpus=16, gpus=0, memory=64 << 30)
WITH_GPUS = Node("gpus", "gpus", cpus=8, gpus=2, memory=32 << 30, has_cuda=True)


def asked(stage, nodes, **hardware):
    """The actors that fit on each node, and the GPUs and CPUs of one."""
    resources = resources_for(stage, nodes, Hardware(**hardware, remote=True))
    return [resources.room(node) for node in nodes], resources.gpus, resources.cpus


def test_gpus_go_to_accelerated_steps_alone():
    nodes = [PLAIN, WITH_GPUS]
    assert asked(Accelerated(), nodes) == ([0, 2], 1, 4)
    assert asked(Accelerated(), nodes, workers=4) == ([0, 4], 0.5, 2)
    assert asked(Accelerated(), nodes, workers=6) == ([0, 6], 0.333, 1)
    assert asked(Accelerated(), nodes, device="cpu") == ([16, 8], 0, 1)
    assert asked(Obey(), nodes) == ([16, 8], 0, 1)


def test_memory_bounds_the_actors():
    assert asked(Accelerated(), [PLAIN._replace(memory=6 << 30)]) == ([4], 0, 4)
    assert asked(Accelerated(), [PLAIN._replace(memory=1 << 30)])[0] == [1]
    assert asked(Index(), [PLAIN, WITH_GPUS._replace(cpus=2)]) == ([2, 0], 0, 8)


def test_gpus_that_cannot_be_used_are_reported(tmp_path):
    hardware, nodes = Hardware(), [WITH_GPUS._replace(has_cuda=False)]
    assert resources_for(Accelerated(), nodes, hardware).gpus == 0
    assert "torch has no CUDA" in hardware.notes[0]
    with pytest.raises(VoxprepError, match="the cluster has no GPU"):
        asked(Accelerated(), [PLAIN], device="cuda")
    with pytest.raises(UsageError, match="Ray chooses the GPUs"):
        ClusterRunner(Hardware("cuda:1", remote=True), "auto", tmp_path, [])


def test_the_files_checked_are_few_and_include_the_models():
    models = [Path("model/config.json"), Path("model/model.safetensors")]
    checked = sample([*(Path(f"{i}/a.wav") for i in range(20_000)), *models])
    assert len(checked) == 202
    assert {*models, Path("19900/a.wav")} < set(checked)
