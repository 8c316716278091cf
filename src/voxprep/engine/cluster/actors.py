"""The driver's view of a cluster: its checked nodes, and the actors that it holds on them."""

from __future__ import annotations

import math
import secrets
import sys
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path

from voxprep.engine.atomic import SCRATCH, write_file
from voxprep.engine.cluster.connection import connect
from voxprep.engine.cluster.nodes import Node, NodesLostError, Resources, sample, signature
from voxprep.engine.pool import Inbox
from voxprep.engine.worker import BatchRequest
from voxprep.errors import VoxprepError

_FRESH_SECONDS = 2.0


class Cluster:
    """A connection to Ray, which lasts until `stack` closes."""

    def __init__(self, address: str, out: Path, inputs: Collection[Path], stack: ExitStack) -> None:
        self.command, self.router, self.environment = connect(address, stack)
        self._files = {path.absolute(): seen for path in sample(inputs) if (seen := signature(path))}
        # Every run clears the scratch folder, so the marker is gone once another has the output folder.
        name = f"{SCRATCH}/ray-{secrets.token_hex(8)}.driver"
        self._out, self.marker = out, out / name
        self._release = version("voxprep")
        self._nodes: list[Node] = []
        self._asked = -math.inf
        write_file(out, name, b"")
        stack.callback(self._remove_markers)

    def nodes(self) -> list[Node]:
        """Return the live nodes, each checked for seeing what the driver sees."""
        if time.monotonic() > self._asked + _FRESH_SECONDS:
            self.command("check_nodes", self._release, self._out, self.marker, self._files)
            self._nodes, self._asked = self.router.answer(), time.monotonic()
        if self._nodes:
            return self._nodes
        raise VoxprepError(
            "The Ray cluster has no live node with a CPU. Add one and run again; finished work is kept."
        )

    def forget_nodes(self) -> None:
        self._asked = -math.inf

    def _remove_markers(self) -> None:
        with suppress(OSError):
            for path in list(self.marker.parent.glob(f"{self.marker.stem}.*")):
                path.unlink()


class RayWorkers:
    """Starts workers in Ray actors, on whichever live nodes have these `resources`."""

    remote = True

    def __init__(self, cluster: Cluster, resources: Resources) -> None:
        self._cluster, self.resources = cluster, resources
        self.inbox = Inbox()

    def start(self, number: int) -> None:
        cluster = self._cluster
        if not (nodes := frozenset(node.id for node in cluster.nodes() if self.resources.room(node))):
            raise NodesLostError
        cluster.router.inboxes[number] = self.inbox
        cluster.command("start", number, self.resources, nodes, Path.cwd(), sys.path, cluster.environment)

    def send(self, number: int, request: BatchRequest) -> None:
        request = request._replace(marker=self._cluster.marker, memory=self.resources.memory)
        self._cluster.command("send", number, request)

    def stop(self, numbers: Sequence[int]) -> None:
        # They may have been lost with their node.
        self._cluster.forget_nodes()
        for number in numbers:
            del self._cluster.router.inboxes[number]
        self._cluster.command("stop", numbers)
