"""What `--ray` may say."""

from __future__ import annotations

import re
from importlib.util import find_spec

from voxprep.errors import MissingExtraError, UsageError

AUTO = "auto"
LOCAL = "local"
_HOST_AND_PORT = re.compile(r"(?:(\w[\w.-]{0,252})|\[([0-9A-Fa-f:.]+)\]):([0-9]{1,5})", re.ASCII)


def check_address(address: str) -> None:
    """Refuse what cannot name a cluster, and any address if Ray is not installed."""
    if address not in (AUTO, LOCAL):
        host_and_port(address)
    if find_spec("ray") is None:
        raise MissingExtraError.needed_for("--ray", "ray")


def host_and_port(address: str) -> tuple[str, int]:
    if address.startswith("ray://"):
        raise UsageError(
            f"--ray {address}: Ray Data does not work through Ray Client. Run voxprep on a node of the "
            "cluster, with --ray auto."
        )
    match = _HOST_AND_PORT.fullmatch(address)
    if not match or not 0 < int(match[3]) < 65536:
        raise UsageError(f"--ray takes auto, local or the head node's HOST:PORT, not {address!r}.")
    return match[1] or match[2], int(match[3])
