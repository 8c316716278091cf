"""The nodes that may run work, each checked for seeing what the driver sees."""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from voxprep.engine import machine
from voxprep.engine.atomic import digest_of
from voxprep.engine.cluster.marker import Marker, marked
from voxprep.errors import VoxprepError

NODE_LABEL = "ray.io/node-id"
SHARE_IT = "Every node needs the input, the models and the output folder at the same paths."
_FILES_OF_A_KIND = 200
_ANSWER_SECONDS = 180.0
_GLIMPSE_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    host: str
    cpus: int
    gpus: int
    memory: int
    has_cuda: bool = False
    """Whether its torch could use a GPU."""

    def __str__(self) -> str:
        return f"{self.host} ({self.id[:8]})"


def living() -> list[Node]:
    """A node that offers no CPU, as a head often does, gets no work."""
    import ray

    return [
        Node(
            node["NodeID"],
            node["NodeManagerHostname"],
            cpus=int(node["Resources"]["CPU"]),
            gpus=int(node["Resources"].get("GPU", 0)),
            memory=int(node["Resources"].get("memory", 0)),
        )
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
    ]


def sample(inputs: Iterable[Path]) -> list[Path]:
    """Files spread evenly over each suffix, so that the few of a model are not lost among recordings."""
    kinds: defaultdict[str, list[Path]] = defaultdict(list)
    for path in inputs:
        kinds[path.suffix].append(path)
    return [path for paths in kinds.values() for path in paths[:: -(-len(paths) // _FILES_OF_A_KIND)]]


def glimpse(path: Path) -> str | None:
    """The size and a digest of both ends of a file, or None if it cannot be read."""
    try:
        with path.open("rb") as file:
            head, size = file.read(_GLIMPSE_BYTES), file.seek(0, 2)
            file.seek(max(size - _GLIMPSE_BYTES, 0))
            return f"{size} {digest_of(head + file.read())}"
    except OSError:
        return None


def _inspect(node: str, ours: str, marker: Marker, files: Mapping[Path, str]) -> tuple[str | None, bool]:
    """Runs on a node. Returns what is wrong with it, and whether its torch could use a GPU."""
    has_cuda = sys.platform != "darwin" and not machine.torch_is_cpu_build()
    if (theirs := version("voxprep")) != ours:
        return f"has voxprep {theirs}, and the driver has {ours}. Install the same on every node.", has_cuda
    out = marker.out
    try:
        if not marker.stands():
            return f"does not see the driver's {out}. {SHARE_IT}", has_cuda
        marker.sign(node)
    except (OSError, VoxprepError):
        return f"cannot write in {out}. Check its permissions and its free space there.", has_cuda
    for path, expected in files.items():
        if (seen := glimpse(path)) != expected:
            return f"{'has another' if seen else 'cannot read'} {path}. {SHARE_IT}", has_cuda
    return None, has_cuda


class Nodes:
    """Checks each node once, when it is first about to get work."""

    def __init__(self, out: Path, inputs: Collection[Path]) -> None:
        self._out = out
        glimpses = {path.absolute(): glimpse(path) for path in sample(inputs)}
        self._files = {path: seen for path, seen in glimpses.items() if seen}
        self._checked: dict[str, Node] = {}

    def usable(self) -> list[Node]:
        nodes = living()
        if new := [node for node in nodes if node.id not in self._checked]:
            with marked(self._out) as marker:
                self._check(new, marker)
        if usable := [self._checked[node.id] for node in nodes if node.id in self._checked]:
            return usable
        raise VoxprepError(
            "The Ray cluster has no live node with a CPU. Add one and run again; finished work is kept."
        )

    def _check(self, nodes: list[Node], marker: Marker) -> None:
        import ray

        inspect = ray.remote(_inspect)
        waiting: dict[Any, Node] = {
            inspect.options(num_cpus=0, label_selector={NODE_LABEL: node.id}).remote(
                node.id, version("voxprep"), marker, self._files
            ): node
            for node in nodes
        }
        deadline = time.monotonic() + _ANSWER_SECONDS
        try:
            while waiting:
                for answer in ray.wait(list(waiting), num_returns=len(waiting), timeout=1)[0]:
                    self._judge(waiting.pop(answer), answer, marker)
                alive = {node.id for node in living()}
                for answer in [answer for answer, node in waiting.items() if node.id not in alive]:
                    ray.cancel(answer)
                    del waiting[answer]
                if waiting and time.monotonic() > deadline:
                    raise VoxprepError(
                        f"Node {next(iter(waiting.values()))} did not answer in {_ANSWER_SECONDS:.0f} s. "
                        f"Check that it can reach {self._out} and the input."
                    )
        finally:
            for answer in waiting:
                ray.cancel(answer, force=True)

    def _judge(self, node: Node, answer: Any, marker: Marker) -> None:
        import ray

        try:
            fault, has_cuda = ray.get(answer)
        except ray.exceptions.RayError as error:
            if all(other.id != node.id for other in living()):
                return
            raise VoxprepError(
                f"Node {node} cannot run voxprep: {last_line(error)} Install the same version on every node."
            ) from None
        if fault is None and node.id not in marker.signs():
            fault = f"writes to another {self._out} than the driver reads. {SHARE_IT}"
        if fault:
            raise VoxprepError(f"Node {node} {fault}")
        self._checked[node.id] = replace(node, has_cuda=has_cuda)


def last_line(error: BaseException) -> str:
    """Ray's messages hold whole tracebacks."""
    return (str(error).strip().splitlines() or [type(error).__name__])[-1][:400].rstrip(".") + "."
