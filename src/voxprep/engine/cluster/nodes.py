"""The cluster's nodes: checking that one sees the driver's files, and sizing a step's actors for them."""

from __future__ import annotations

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from voxprep.engine import machine
from voxprep.engine.hardware import Hardware
from voxprep.engine.stages import Cached, SetStep
from voxprep.engine.worker import SHARE_IT, is_missing
from voxprep.errors import VoxprepError, setting

_MAX_THREADS = 8
_FILES_OF_A_KIND = 200
_END_BYTES = 4096


class Node(NamedTuple):
    id: str
    host: str
    cpus: int
    gpus: int
    memory: int
    has_cuda: bool = False

    def __str__(self) -> str:
        return f"{self.host} ({self.id[:8]})"


class NodesLostError(VoxprepError):
    """Every node that has room for a step's actors is gone."""


def sample(inputs: Iterable[Path]) -> list[Path]:
    """Pick files evenly from each suffix, so that the few of a model are not lost among recordings."""
    kinds: defaultdict[str, list[Path]] = defaultdict(list)
    for path in inputs:
        kinds[path.suffix].append(path)
    return [path for paths in kinds.values() for path in paths[:: math.ceil(len(paths) / _FILES_OF_A_KIND)]]


def signature(path: Path) -> str | None:
    """Return the size and a digest of both ends of a file, or None if it cannot be read."""
    try:
        with path.open("rb") as file:
            head, size = file.read(_END_BYTES), file.seek(0, 2)
            file.seek(max(size - _END_BYTES, 0))
            return f"{size} {hashlib.sha256(head + file.read()).hexdigest()}"
    except OSError:
        return None


def inspect_node(node: Node, release: str, out: Path, marker: Path, files: Mapping[Path, str]) -> Node | str:
    """Run on a node: leave a file beside the driver's marker and describe the node, or say what is wrong."""
    if (own := version("voxprep")) != release:
        return f"has voxprep {own}, and the driver has {release}. Install the same on every node."
    if is_missing(marker):
        return f"does not see the driver's {out}. {SHARE_IT}"
    try:
        marker.with_suffix(f".{node.id}").touch()
    except OSError:
        return f"cannot write in {out}. Check its permissions and its free space there."
    for path, expected in files.items():
        if (seen := signature(path)) != expected:
            return f"{'has another' if seen else 'cannot read'} {path}. {SHARE_IT}"
    return node._replace(has_cuda=not machine.torch_is_cpu_build())


class Resources(NamedTuple):
    """What one actor has to itself."""

    cpus: int
    gpus: float
    memory: int

    def room(self, node: Node) -> int:
        """Count the actors that fit on a node."""
        by_gpus = int(node.gpus / self.gpus + 1e-6) * node.has_cuda if self.gpus else node.cpus
        return min(node.cpus // self.cpus, node.memory // max(self.memory, 1), by_gpus)


def memory_for(stage: Cached, nodes: Sequence[Node]) -> int:
    """The need is an estimate, so the largest node gets its chance."""
    return min(stage.memory_bytes(), max(node.memory for node in nodes))


def resources_for(stage: Cached, nodes: Sequence[Node], hardware: Hardware) -> Resources:
    """Size a step's actors. Each gets the memory that goes with its CPUs, so most steps can share them."""
    with_gpus = _with_gpus(nodes, hardware) if stage.accelerated and hardware.device != "cpu" else []
    nodes = with_gpus or nodes
    memory = memory_for(stage, nodes)
    nodes = [node for node in nodes if node.memory >= memory]
    gpus = sum(node.gpus for node in nodes) if with_gpus else 0
    share = math.floor(1000 / math.ceil((hardware.workers or gpus) / gpus)) / 1000 if gpus else 0
    cpus = 1
    if isinstance(stage, SetStep):
        cpus = max(node.cpus for node in nodes)
    elif stage.accelerated:
        cpus = min(node.cpus // Resources(1, share, memory).room(node) for node in nodes)
    cpus = min(cpus, _MAX_THREADS)
    return Resources(cpus, share, max(memory, cpus * min(node.memory // node.cpus for node in nodes)))


def _with_gpus(nodes: Sequence[Node], hardware: Hardware) -> list[Node]:
    usable = [node for node in nodes if node.gpus and node.has_cuda]
    unused = ", ".join(str(node) for node in nodes if node.gpus and not node.has_cuda)
    if hardware.device == "cuda" and not usable:
        cause = f"torch has no CUDA on {unused}" if unused else "the cluster has no GPU"
        raise VoxprepError(f"{setting('device', 'cuda')}: {cause}. Use {setting('device', 'auto')}.")
    if unused:
        hardware.notes.append(f"The GPUs of {unused} went unused, because torch has no CUDA there.")
    return usable
