"""Reaching Ray: through the program's own connection, or else through a child process.

Ray reads its settings from the environment once for each process, prints to stdout and takes over SIGTERM.
In a child process, none of that touches the caller's program.
"""

from __future__ import annotations

import os
import re
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import psutil

from voxprep.engine.child import ChildProcess, Environment
from voxprep.engine.pool import Inbox, next_message
from voxprep.errors import MissingExtraError, UsageError, VoxprepError, setting

LOCAL = "local"
_HOST_AND_PORT = re.compile(r"(?:\w[\w.-]{0,252}|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})", re.ASCII)
# A node gives its own parts a fixed time to start, which a busy machine can miss.
_LOCAL_STARTS = 3
# Ray's defaults would wait many minutes for a head that is not there.
_ONE_TRY = {"RAY_NUM_REDIS_GET_RETRIES": "1", "RAY_py_gcs_connect_timeout_s": "10"}

Command = Callable[..., None]
"""Takes the name of a `Gateway` method and its arguments."""


def check_address(address: str) -> None:
    """Refuse what cannot name a cluster, and any address if Ray is not installed."""
    if address.startswith("ray://"):
        raise UsageError(
            f"{setting('ray', address)}: voxprep does not work through Ray Client. Run it on a node of the "
            f"cluster, with {setting('ray', 'auto')}."
        )
    match = _HOST_AND_PORT.fullmatch(address)
    if address not in ("auto", LOCAL) and not (match and 0 < int(match[1]) < 65536):
        raise UsageError(f"{setting('ray')} takes auto, local or the head node's HOST:PORT, not {address!r}.")
    if find_spec("ray") is None:
        raise MissingExtraError.needed_for(setting("ray"), "ray")


def private_environment() -> dict[str, str]:
    """Return the variables under which Ray keeps to the loopback address and serves only this run."""
    # Ray asks cloud metadata services where it runs, even with usage statistics off, and has no setting
    # against that. Through a proxy with no host, each request fails before a socket is opened.
    proxies = {"http_proxy": "http://", "https_proxy": "http://", "no_proxy": "localhost,127.0.0.1,::1"}
    return {
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        # On every system, 0 also stops Ray from finding its address by the route to a public DNS server.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        # Otherwise any other program on the machine would starve the actors.
        "RAY_worker_niceness": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


class Router:
    """Sorts the gateway's messages. Number 0 is for its answers, and any other is a worker's."""

    def __init__(self) -> None:
        self.inboxes: dict[int, Inbox] = {}
        self._answers = Inbox()

    def put(self, entry: tuple[int, Any]) -> None:
        number, message = entry
        if not number:
            self._answers.put(entry)
            for inbox in set(self.inboxes.copy().values()) if isinstance(message, VoxprepError) else ():
                inbox.put(entry)
        elif own := self.inboxes.get(number):
            own.put(entry)

    def answer(self) -> Any:
        _, message = next_message(self._answers)
        if isinstance(message, VoxprepError):
            raise message
        return message


def connect(address: str, stack: ExitStack) -> tuple[Command, Router, Environment]:
    """Connect until `stack` closes. The last value undoes, for workers, what was set for Ray's sake."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        from voxprep.engine.cluster.gateway import Gateway

        router = Router()
        gateway = Gateway(router.put)
        return lambda command, *arguments: getattr(gateway, command)(*arguments), router, {}
    if address != LOCAL:
        try:
            return *stack.enter_context(_gateway_process(address, _ONE_TRY)), {}
        except VoxprepError as error:
            raise VoxprepError(
                f"{setting('ray', address)}: no Ray cluster could be joined. {error} Start one with `ray "
                f"start --head` and run voxprep on one of its nodes, or use {setting('ray', 'local')}."
            ) from None
    private = private_environment()
    for _ in range(_LOCAL_STARTS):
        try:
            command, router = stack.enter_context(_gateway_process(address, private))
        except VoxprepError as error:
            cause = str(error)
        else:
            return command, router, {name: os.environ.get(name) for name in private}
    raise VoxprepError(f"Ray did not start. {cause} Run without {setting('ray')}.")


@contextmanager
def _gateway_process(address: str, changes: Environment) -> Iterator[tuple[Command, Router]]:
    router = Router()
    lost = VoxprepError(
        "The connection to Ray ended. Check the head node and run again; finished work is kept."
    )
    child = ChildProcess(
        "voxprep.engine.cluster.gateway", lambda got: router.put(got or (0, lost)), changes, quiet=True
    )
    try:
        child.send(address)
        router.answer()
        yield lambda command, *arguments: child.send((command, arguments)), router
    finally:
        # Ray's processes have groups of their own.
        started = []
        with suppress(psutil.Error):
            started = psutil.Process(child.pid).children(recursive=True)
        child.kill()
        for process in started:
            with suppress(psutil.Error):
                process.kill()
        child.wait()
