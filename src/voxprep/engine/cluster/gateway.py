"""Every call to Ray. An actor holds a worker's resources, and runs the same worker process as a local run."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

import ray
from ray.exceptions import GetTimeoutError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from voxprep.engine import machine
from voxprep.engine.child import Environment, connect_to_parent
from voxprep.engine.cluster.nodes import Node, Resources, inspect_node
from voxprep.engine.pool import HostLost
from voxprep.engine.worker import SHARE_IT, BatchRequest, Message, WorkerProcess, is_missing
from voxprep.errors import VoxprepError

_ANSWER_SECONDS = 180
_PENDING_SECONDS = 360
_POLL_SECONDS = 3
# Only settings and small values pass through it. Audio and features go by the shared folder.
_OBJECT_STORE_BYTES = 300 << 20


class WorkerActor:
    def __init__(self, directory: Path, import_path: Sequence[str], changes: Environment) -> None:
        with suppress(OSError):
            os.chdir(directory)
        sys.path += [folder for folder in import_path if folder not in sys.path]
        self._messages: SimpleQueue[Message] = SimpleQueue()
        self._worker = WorkerProcess(self._messages.put, changes)

    def send(self, request: BatchRequest) -> None:
        self._worker.send(request)

    def receive(self) -> Message:
        return self._messages.get()


class Gateway:
    """Carries out the driver's commands, and passes numbered answers and workers' messages to `report`."""

    def __init__(self, report: Callable[[tuple[int, Any]], None]) -> None:
        self._report = report
        self._actor_class: Any = ray.remote(WorkerActor)
        self._actors: dict[int, tuple[Any, Thread]] = {}
        self._checked: dict[str, Node] = {}

    def check_nodes(self, release: str, out: Path, marker: Path, files: Mapping[Path, str]) -> None:
        """Check the nodes that are new, and report all that can take work."""
        nodes = _living_nodes()
        inspect: Any = ray.remote(inspect_node)
        answers = {
            node: inspect.options(
                num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False)
            ).remote(node, release, out, marker, files)
            for node in nodes.values()
            if node.id not in self._checked
        }
        for node, answer in answers.items():
            try:
                found = ray.get(answer, timeout=_ANSWER_SECONDS)
            except GetTimeoutError:
                ray.cancel(answer, force=True)
                found = f"did not answer in {_ANSWER_SECONDS} s. Check that it can reach {out} and the input."
            except RayError as error:
                if node.id not in _living_nodes():
                    continue
                found = f"cannot run voxprep: {_last_line(error)}. Install the same version on every node."
            if isinstance(found, Node) and is_missing(marker.with_suffix(f".{node.id}")):
                found = f"writes to another {out} than the driver reads. {SHARE_IT}"
            if isinstance(found, str):
                raise VoxprepError(f"Node {node} {found}")
            self._checked[node.id] = found
        self._report((0, [self._checked[key] for key in nodes if key in self._checked]))

    def start(self, number: int, resources: Resources, nodes: frozenset[str], *arguments: object) -> None:
        # Steps take turns, so an actor on a GPU uses the cores and memory that the others have reserved.
        actor = self._actor_class.options(
            num_cpus=0 if resources.gpus else resources.cpus,
            num_gpus=resources.gpus,
            memory=0 if resources.gpus else resources.memory,
            label_selector={"ray.io/node-id": f"in({','.join(sorted(nodes))})"},
            max_concurrency=2,
        ).remote(*arguments)
        relay = Thread(target=self._relay, args=(number, actor, nodes), daemon=True)
        self._actors[number] = actor, relay
        relay.start()

    def send(self, number: int, request: BatchRequest) -> None:
        self._actors[number][0].send.remote(request)

    def stop(self, numbers: Sequence[int]) -> None:
        stopped = [self._actors.pop(number) for number in numbers if number in self._actors]
        for actor, _ in stopped:
            ray.kill(actor)
        # A call to Ray after the program's `ray.shutdown()` would start a new one.
        for _, relay in stopped:
            relay.join(_POLL_SECONDS)

    def _relay(self, number: int, actor: Any, nodes: frozenset[str]) -> None:
        deadline, known = time.monotonic() + _PENDING_SECONDS, set[str]()
        try:
            answer = actor.receive.remote()
            while not ray.wait([answer], timeout=_POLL_SECONDS)[0] and number in self._actors:
                # The driver then starts another, on the nodes that there are now.
                living = set(_living_nodes())
                if nodes.isdisjoint(living) or not living <= (known := known or living):
                    raise TimeoutError("the cluster's nodes changed while it waited for a place")
                if time.monotonic() > deadline:
                    raise TimeoutError(f"it got no resources in {_PENDING_SECONDS} s, as on a busy cluster")
            while number in self._actors:
                self._report((number, ray.get(answer)))
                answer = actor.receive.remote()
        except Exception as error:  # noqa: BLE001 (the pool would wait for ever)
            self._report((number, HostLost(f"was lost with its Ray actor: {_last_line(error)}")))


def _living_nodes() -> dict[str, Node]:
    """A node that offers no CPU, as a head often does, is left out."""
    nodes = {}
    for node in ray.nodes():  # type: ignore[no-untyped-call]
        cpus, gpus, memory = (int(node["Resources"].get(kind, 0)) for kind in ("CPU", "GPU", "memory"))
        if node["Alive"] and cpus:
            nodes[node["NodeID"]] = Node(node["NodeID"], node["NodeManagerHostname"], cpus, gpus, memory)
    return nodes


def _last_line(error: BaseException) -> str:
    """Ray's messages hold whole tracebacks."""
    return (str(error).strip().splitlines() or [type(error).__name__])[-1][:400].rstrip(".")


def main() -> None:
    """Connect to the address in the parent's first message, then carry out its commands."""
    receive, send = connect_to_parent()
    address = receive()
    options: dict[str, Any] = {}
    if address == "local":
        # With no count given, Ray looks for TPUs and asks Google's metadata service about them.
        options = {"num_cpus": machine.cores(), "resources": {"TPU": 0}, "include_dashboard": False}
        options["object_store_memory"] = _OBJECT_STORE_BYTES
    try:
        ray.init(address, log_to_driver=False, **options)
        gateway = Gateway(send)
        send((0, "connected"))
        while True:
            command, arguments = receive()
            getattr(gateway, command)(*arguments)
    except VoxprepError as error:
        send((0, error))
    except Exception as error:  # noqa: BLE001 (this process's own output is discarded)
        send(
            (
                0,
                VoxprepError(
                    f"Ray reports: {' '.join(str(error).split())[:400].rstrip('.') or repr(error)}."
                ),
            )
        )
    # The parent ends this process, once it has listed the ones that Ray started.
    while True:
        receive()
