"""Set voxprep up in a virtual environment of its own, then run its app, its demo or its tests.

    python run.py app [OUT]
    python run.py demo [OUT]
    python run.py test [PYTEST OPTIONS]

The environment is .venv beside this file, or the folder that VOXPREP_VENV names. It is made if it is missing.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# The app's users add no extras by hand, so it gets Japanese from the start.
EXTRAS = {"app": "[ja]", "demo": "", "test": "[dev]"}


def run(*command: object, folder: Path = ROOT) -> None:
    if status := subprocess.call([str(part) for part in command], cwd=folder):
        sys.exit(status)


def main() -> None:
    task, *arguments = sys.argv[1:] or [""]
    if task not in EXTRAS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before pip has checked the version)
        sys.exit(f"voxprep needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    environment = Path(os.environ.get("VOXPREP_VENV", ROOT / ".venv")).resolve()
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    python = programs / "python"
    if not any(programs.glob("pip*")):
        run(sys.executable, "-m", "venv", environment)
    # With nothing new to install, it starts at once and without the network.
    wanted = f"{ROOT} {EXTRAS[task]}\n".encode() + (ROOT / "pyproject.toml").read_bytes()
    if not (installed := environment / "voxprep-installed").exists() or installed.read_bytes() != wanted:
        print(f"Installing voxprep into {environment}", flush=True)
        run(python, "-m", "pip", "install", "--prefer-binary", "--editable", f".{EXTRAS[task]}")
        installed.write_bytes(wanted)
    if task == "test":
        run(python, "-m", "pytest", "-n", "2", "--dist", "loadgroup", *arguments)
    else:
        run(python, "-m", "voxprep", task, *arguments, folder=Path.cwd())
        print(f"\nThe voxprep command is {programs / 'voxprep'}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(1)
