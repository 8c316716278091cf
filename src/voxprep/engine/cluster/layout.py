"""How many actors a step gets, and what each asks of the cluster."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from voxprep.engine.cluster.nodes import Node
from voxprep.engine.hardware import Hardware
from voxprep.engine.stages import Computation, SetStep
from voxprep.errors import UsageError, VoxprepError
from voxprep.models.placement import Placement

# An actor costs about this much of a core before it does anything, mostly in imports.
START_SECONDS = 5.0
_MAX_THREADS = 8


@dataclass(frozen=True, slots=True)
class Layout:
    """`actors` alike, on any of `nodes`. Each asks for a CPU per thread, for `gpus` and for `memory`."""

    nodes: frozenset[str]
    actors: int
    placement: Placement
    gpus: float
    memory: int


def check_device(device: str) -> None:
    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(f"With --ray, Ray chooses the GPUs. Give --device auto, cpu or cuda, not {device}.")


def lay_out(stage: Computation, cost: float, units: int, nodes: Sequence[Node], hardware: Hardware) -> Layout:
    """For `units` of work that take `cost` core seconds."""
    with_gpus = _with_gpus(nodes, hardware) if stage.accelerated else []
    nodes = with_gpus or nodes
    # The need is an estimate, so the largest node gets its chance.
    memory = min(stage.memory_bytes(), max(node.memory for node in nodes))
    nodes = [node for node in nodes if node.memory >= memory]
    gpus = sum(node.gpus for node in with_gpus if node in nodes)
    sharing = math.ceil((hardware.workers or gpus) / gpus) if gpus else 0
    room = {
        node: min(node.cpus, node.memory // max(memory, 1), node.gpus * sharing or node.cpus)
        for node in nodes
    }
    wanted = hardware.workers or gpus or math.ceil(cost / START_SECONDS)
    actors = max(min(wanted, units, sum(room.values())), 1)
    threads = 1
    if isinstance(stage, SetStep):
        threads = max(node.cpus for node in nodes)
        nodes = [node for node in nodes if node.cpus >= min(threads, _MAX_THREADS)]
    elif stage.accelerated:
        threads = min(node.cpus // places for node, places in room.items())
    # Ray shows an actor its own GPU alone.
    placement = hardware.placement("cuda:0" if gpus else "cpu", min(threads, _MAX_THREADS), stage)
    share = math.floor(1000 / sharing) / 1000 if gpus else 0
    return Layout(frozenset(node.id for node in nodes), actors, placement, share, memory)


def _with_gpus(nodes: Sequence[Node], hardware: Hardware) -> list[Node]:
    if hardware.device == "cpu":
        return []
    usable = [node for node in nodes if node.gpus and node.has_cuda]
    unused = ", ".join(str(node) for node in nodes if node.gpus and not node.has_cuda)
    if hardware.device == "cuda" and not usable:
        cause = f"torch has no CUDA on {unused}" if unused else "the cluster has no GPU"
        raise VoxprepError(f"--device cuda: {cause}. Use --device auto.")
    if unused:
        hardware.notes.append(f"The GPUs of {unused} went unused, because torch has no CUDA there.")
    return usable
