"""Kill real runs at random moments, and hold what they leave against an undisturbed run.

    python -m benchmarks.kills [--kills 50] [--seed 0]

The kills take turns between GPT-SoVITS and RVC, the driver and a worker, a cold run and a rerun after the
input changed. The models are tiny, so most of a run's time goes on imports. A third of the moments are
therefore drawn from its time, and the rest from its changes to the folder. A kill that comes too late is
drawn again. The exit status is 1 if anything was found.
"""

from __future__ import annotations

import argparse
import itertools
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.kills_sets import TARGETS, Scene, differences, faults_in_lists
from tests.sets import cli, set_files

CASES = list(itertools.product(TARGETS, ("cold", "rerun"), ("driver", "worker")))


def start(scene: Scene) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "voxprep", *scene.arguments, "--workers", "2"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8")


def stamp(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return None


class Trials:
    """One target's kills. When `quick`, the runs that are not killed stay in this process."""

    def __init__(self, target: str, folder: Path, *, quick: bool = False) -> None:
        self.scene, self.quick = TARGETS[target](folder), quick
        self.undisturbed = {"cold": folder / "cold", "rerun": folder / "rerun"}
        self.seconds: dict[str, float] = {}
        self.changes: dict[str, list[str]] = {}
        for kind, copy in self.undisturbed.items():
            self._set_up(kind)
            before, began = self._stamps(), time.monotonic()
            if failure := self._finish():
                raise RuntimeError(failure)
            self.seconds[kind] = time.monotonic() - began
            self.changes[kind] = sorted({name for name, _ in before ^ self._stamps()})
            shutil.copytree(self.scene.out, copy)

    def kill(self, kind: str, victim: str, chance: random.Random) -> tuple[str, list[str]]:
        """The moment of the kill, and what was wrong after it."""
        for _ in range(20):
            self._set_up(kind)
            moment, has_come = self._moment(kind, chance)
            with start(self.scene) as driver:
                if (family := _strike(driver, victim, has_come, chance)) is not None:
                    return moment, list(self._faults(kind, victim, driver, family))
        raise RuntimeError("Every run ended before its kill.")

    def _faults(
        self, kind: str, victim: str, driver: subprocess.Popen[str], family: list[psutil.Process]
    ) -> Iterator[str]:
        if victim == "worker":
            log = driver.communicate()[1]
            if driver.returncode:
                yield f"the run stopped: {log[-300:]}"
            yield from differences(self.scene.out, self.undisturbed[kind])
        yield from (f"process {pid} was left" for pid in survivors(family))
        yield from faults_in_lists(self.scene, list(self.undisturbed.values()))
        if failure := self._finish():
            yield f"the rerun stopped: {failure}"
        yield from differences(self.scene.out, self.undisturbed[kind])

    def _moment(self, kind: str, chance: random.Random) -> tuple[str, Callable[[], bool]]:
        if not self.quick and chance.random() < 1 / 3:
            seconds, began = chance.uniform(0, self.seconds[kind]), time.monotonic()
            return f"{seconds:.1f} s", lambda: time.monotonic() > began + seconds
        # By folder first, so that the lists, which are few, get their share.
        folders: dict[Path, list[str]] = {}
        for name in self.changes[kind]:
            folders.setdefault(Path(name).parent, []).append(name)
        name = chance.choice(chance.choice(list(folders.values())))
        before = stamp(self.scene.out / name)
        return name, lambda: stamp(self.scene.out / name) != before

    def _set_up(self, kind: str) -> None:
        shutil.rmtree(self.scene.out, ignore_errors=True)
        self.scene.write_input(changed=kind == "rerun")
        if kind == "rerun":
            shutil.copytree(self.undisturbed["cold"], self.scene.out)

    def _stamps(self) -> set[tuple[str, int | None]]:
        return {(name, stamp(path)) for name, path in set_files(self.scene.out).items()}

    def _finish(self) -> str:
        if self.quick:
            result = cli(*self.scene.arguments, "--workers", "1")
            return result.output if result.exit_code else ""
        with start(self.scene) as driver:
            log = driver.communicate()[1]
        return log[-300:] or "no message" if driver.returncode else ""


def _strike(
    driver: subprocess.Popen[str], victim: str, has_come: Callable[[], bool], chance: random.Random
) -> list[psutil.Process] | None:
    """The driver's descendants at the kill, or None if it came too late."""
    process = psutil.Process(driver.pid)
    while driver.poll() is None:
        with suppress(psutil.NoSuchProcess):
            if has_come() and (victim == "driver" or (workers := process.children())):
                # Held still first, since listing its descendants takes longer than writing a list.
                process.suspend()
                family = process.children(recursive=True)
                if victim == "worker":
                    process.resume()
                    chance.choice(workers).kill()
                    return family
                driver.kill()
                return family if driver.wait() else None
        time.sleep(0.0005)
    return None


def survivors(processes: list[psutil.Process], seconds: float = 10) -> list[int]:
    """Those that still run after a while. They are killed."""

    def runs(process: psutil.Process) -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    deadline = time.monotonic() + seconds
    while (processes := list(filter(runs, processes))) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in processes:
        process.kill()
    return [process.pid for process in processes]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        trials = {target: Trials(target, Path(scratch, target)) for target in TARGETS}
        for number, (target, kind, victim) in zip(range(options.kills), itertools.cycle(CASES)):
            moment, faults = trials[target].kill(kind, victim, random.Random(f"{options.seed} {number}"))
            failed += bool(faults)
            print(
                f"{number + 1} {target} {kind}, {victim} at {moment}: {'; '.join(faults) or 'ok'}", flush=True
            )
    print(f"{options.kills - failed} of {options.kills} kills left nothing wrong.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
