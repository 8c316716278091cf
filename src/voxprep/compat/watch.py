"""Ending with the stub that started this process, where the stub could not become it."""

from __future__ import annotations

import os
import threading
from contextlib import suppress

import psutil

from voxprep.compat.stub import PID_VARIABLE


def end_with_stub() -> None:
    if (pid := os.environ.pop(PID_VARIABLE, "")).isdecimal():
        threading.Thread(target=_wait, args=(int(pid),), daemon=True).start()


def _wait(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(pid).wait()
    os._exit(1)
