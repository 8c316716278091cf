"""Being connected to Ray, quietly."""

from __future__ import annotations

import logging
import signal
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from voxprep.engine.cluster.address import AUTO, LOCAL, host_and_port
from voxprep.engine.cluster.overrides import attribute, environment
from voxprep.engine.cluster.private import private_ray
from voxprep.errors import MissingExtraError, VoxprepError

_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that the caller has already made is used, and left as it is."""
    try:
        import ray
        import ray.data
    except ImportError:
        raise MissingExtraError.needed_for("--ray", "ray") from None

    with ExitStack() as stack:
        stack.enter_context(environment(RAY_DATA_USAGE_DISABLED="1"))
        stack.enter_context(_quiet())
        if not ray.is_initialized():
            handler = signal.getsignal(signal.SIGTERM)
            try:
                stack.enter_context(private_ray() if address == LOCAL else _joined(address))
            finally:
                # Ray puts in one of its own, for good.
                if handler is not None and threading.current_thread() is threading.main_thread():
                    signal.signal(signal.SIGTERM, handler)
        yield


@contextmanager
def _quiet() -> Iterator[None]:
    """Ray's log files are still written."""
    from ray._private import worker

    def refuse(_: logging.LogRecord) -> bool:
        return False

    with ExitStack() as stack:
        # Whatever `log_to_driver` says, Ray prints each worker's death on stdout.
        stack.enter_context(attribute(worker, "_worker_logs_enabled", False))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"(ray|voxprep\.engine\.cluster)(\.|$)")
        for name in ("ray", "ray.data"):
            for handler in logging.getLogger(name).handlers:
                if isinstance(handler, logging.StreamHandler) and not isinstance(
                    handler, logging.FileHandler
                ):
                    handler.addFilter(refuse)
                    stack.callback(handler.removeFilter, refuse)
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

    head = _reachable_head(address)
    try:
        try:
            # One attempt instead of twenty: the port is known to be open.
            with environment(RAY_gcs_server_port_wait_time_s="1"):
                ray.init(head, log_to_driver=False)
        except Exception as error:
            cause = " ".join(str(error).split())[:400].rstrip(".")
            raise VoxprepError(
                f"The Ray cluster at {head} cannot be joined: {cause}. "
                "Run voxprep on one of its nodes, and give the address that `ray start --head` printed."
            ) from error
        yield
    finally:
        ray.shutdown()


def _reachable_head(address: str) -> str:
    """Ray itself would wait many minutes for a head that is not there."""
    from ray._private import services

    remedy = "Start one with `ray start --head`, give its HOST:PORT, or use --ray local."
    try:
        head = services.canonicalize_bootstrap_address(address)
    except (ConnectionError, ValueError):
        head = None
    if head is None:
        cause = "no Ray cluster runs on this machine" if address == AUTO else "that is no cluster's address"
        raise VoxprepError(f"--ray {address}: {cause}. {remedy}")
    try:
        socket.create_connection(host_and_port(head), _CONNECT_SECONDS).close()
    except OSError as error:
        raise VoxprepError(f"No Ray cluster answers at {head}: {error.strerror or error}. {remedy}") from None
    return str(head)
