"""Starts voxprep instead of the trainer's script that stood here.

That script lies beside this file, with ".voxprep-original" added to its name.
`voxprep compat --uninstall DIR` puts it back. This file needs only Python 3.9.
"""

from __future__ import annotations

import os
import subprocess
import sys

# `voxprep compat --install` fills these in.
PYTHON = ""
SCRIPT = ""

PID_VARIABLE = "VOXPREP_STUB_PID"
# These describe the trainer's Python, and would make voxprep's load the trainer's packages.
_FOREIGN = ("PYTHONPATH", "PYTHONHOME", "PYTHONEXECUTABLE", "PYTHONPLATLIBDIR", "__PYVENV_LAUNCHER__")
_START = """
import importlib.util, runpy, sys
advice = sys.argv.pop(1)
if not importlib.util.find_spec("voxprep"):
    sys.exit(advice)
runpy.run_module("voxprep", run_name="__main__")
"""


def main(*, windows: bool = os.name == "nt") -> None:
    advice = (
        f"voxprep is no longer at {PYTHON}. Run 'voxprep compat --install DIR' again from where it is now, "
        f"with the trainer's folder for DIR. To do without it, replace {__file__} by the file of that name "
        "that ends in .voxprep-original."
    )
    environment = {name: value for name, value in os.environ.items() if name not in _FOREIGN}
    # -P keeps the working directory, which is the trainer's, off the module path.
    command = [PYTHON, "-P", "-c", _START, advice, "compat", SCRIPT, *sys.argv[1:]]
    try:
        if not windows:
            os.execve(PYTHON, command, environment)
        # Windows cannot replace a process, so voxprep watches this one and ends with it.
        sys.exit(subprocess.call(command, env={**environment, PID_VARIABLE: str(os.getpid())}))
    except OSError as error:
        sys.exit(f"{advice} ({error.strerror})")


if __name__ == "__main__":
    main()
