"""A Ray of our own, which talks to nothing beyond this machine."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path

import psutil

from voxprep.engine import machine
from voxprep.engine.cluster.overrides import attribute, environment
from voxprep.errors import VoxprepError

# A node gives its own parts a fixed time to start, which a busy machine can miss.
STARTS = 3
# Only settings and small values pass through it. Audio and features go by the shared folder.
_OBJECT_STORE_BYTES = 300 << 20


@contextmanager
def confined() -> Iterator[None]:
    """Ray nodes that start in here keep to the loopback address, and serve none but our own processes."""
    from ray._private import ray_constants
    from ray._private.accelerators import TPUAcceleratorManager
    from ray._private.node import Node

    with ExitStack() as stack:
        stack.callback(_reread_token)
        stack.enter_context(
            environment(
                # On every system, 0 stops Ray from finding its address by the route to a public DNS server.
                RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
                RAY_USAGE_STATS_ENABLED="0",
                # Otherwise any other program on the machine would starve the actors.
                RAY_worker_niceness="0",
                RAY_AUTH_MODE="token",
                RAY_AUTH_TOKEN=secrets.token_hex(32),
            )
        )
        _reread_token()
        stack.enter_context(attribute(ray_constants, "ENABLE_RAY_CLUSTER", False))
        # Both ask cloud metadata services: the first even with the dashboard and usage statistics off.
        stack.enter_context(attribute(Node, "start_api_server", lambda *_, **__: None))
        stack.enter_context(
            attribute(TPUAcceleratorManager, "get_current_node_num_accelerators", staticmethod(lambda: 0))
        )
        yield


def _reread_token() -> None:
    core = import_module("ray._raylet")
    core.Config.initialize("")
    core.AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def private_ray() -> Iterator[None]:
    """Starts one node, and leaves none of its processes behind, even if it is interrupted as it starts."""
    earlier = set(psutil.Process().children())
    with confined():
        try:
            _start(earlier)
            yield
        finally:
            _stop(earlier)


def _start(earlier: set[psutil.Process]) -> None:
    import ray

    for left in reversed(range(STARTS)):
        try:
            ray.init(
                "local",
                num_cpus=machine.cores(),
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                log_to_driver=False,
            )
        except Exception as error:
            if not left:
                raise VoxprepError(f"Ray did not start: {error} Run without --ray.") from error
            _stop(earlier)
        else:
            return


def _stop(earlier: set[psutil.Process]) -> None:
    import ray

    processes = _processes_of(Path(ray.__file__).parent, earlier)
    try:
        ray.shutdown()
    finally:
        for process in processes:
            with suppress(psutil.Error):
                process.kill()


def _processes_of(package: Path, earlier: set[psutil.Process]) -> list[psutil.Process]:
    """Our new children that run a program of the package, and their descendants."""
    found: list[psutil.Process] = []
    for child in set(psutil.Process().children()) - earlier:
        with suppress(psutil.Error):
            if any(Path(word).is_relative_to(package) for word in child.cmdline()[:3]):
                found += [child, *child.children(recursive=True)]
    return found
