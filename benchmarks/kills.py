"""Kill real runs at random moments, and hold what they leave against an undisturbed run.

    python -m benchmarks.kills [--jobs gpt-sovits rvc] [--kills 50] [--seed 0]
    python -m benchmarks.kills --jobs raw [--model ROLE=WHERE ...]

The kills take turns between the jobs, the driver and a worker, a cold run and a rerun after the input
changed. The jobs are tiny, so most of a run's time goes on imports. Two thirds of the moments are therefore
drawn from each step in turn, and the rest from the run's changes to the folder. A kill that comes too late is
drawn again. The exit status is 1 if anything was found.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.kills_sets import TARGETS, Scene, differences, faults_in_lists, results_in
from tests.sets import cli
from voxprep.blocks import sequence

_STEP_ENDS = re.compile(r"^([\w -]+): (\d+)/\2,", re.MULTILINE)
_END = "the lists"
_POLL_SECONDS = 0.004


def start(scene: Scene, workers: int) -> subprocess.Popen[bytes]:
    code = f"import voxprep.blocks.sequence as s, voxprep.cli; s.SIZE = {sequence.SIZE}; voxprep.cli.main()"
    command = [sys.executable, "-c", code, *scene.arguments, "--workers", str(workers), "--json"]
    with scene.out.with_name("report").open("wb") as report, scene.out.with_name("log").open("wb") as log:
        return subprocess.Popen(command, stdout=report, stderr=log, env=scene.environment)


def stamp(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return None


class Trials:
    """One job's kills. When `quick`, the runs that are not killed stay in this process."""

    def __init__(self, job: str, folder: Path, models: Sequence[str] = (), *, quick: bool = False) -> None:
        self.scene, self.quick = TARGETS[job](folder, models), quick
        self.undisturbed = {"cold": folder / "cold", "rerun": folder / "rerun"}
        self.steps: dict[str, dict[str, float]] = {}
        """The seconds of each step, in order, for each kind of run."""
        self.changes: dict[str, list[str]] = {}
        self.struck: Counter[str] = Counter()
        """The kills, by the step that was under way."""
        for kind, copy in self.undisturbed.items():
            self._set_up(kind)
            before = self._stamps()
            self.steps[kind] = {} if quick else self._time_steps()
            if failure := self._finish():
                raise RuntimeError(failure)
            self.changes[kind] = sorted({name for name, _ in before ^ self._stamps()})
            shutil.copytree(self.scene.out, copy)

    def kill(self, kind: str, victim: str, chance: random.Random) -> tuple[str, list[str]]:
        """The moment of the kill, and what was wrong after it."""
        for _ in range(20):
            self._set_up(kind)
            moment, has_come = self._moment(kind, chance)
            with start(self.scene, 2 if victim == "worker" else self.scene.workers) as driver:
                if (family := _strike(driver, victim, has_come, chance)) is not None:
                    self.struck[step := self._step_under_way(kind)] += 1
                    return f"{moment}, in {step}", list(self._faults(kind, victim, driver, family))
        raise RuntimeError("Every run ended before its kill.")

    def _faults(
        self, kind: str, victim: str, driver: subprocess.Popen[bytes], family: list[psutil.Process]
    ) -> Iterator[str]:
        if victim == "worker":
            if driver.wait():
                yield f"the run stopped: {self._log()[-300:]}"
            yield from differences(self.scene.out, self.undisturbed[kind])
        yield from (f"process {pid} was left" for pid in survivors(family))
        yield from faults_in_lists(self.scene, list(self.undisturbed.values()))
        if failure := self._finish():
            yield f"the rerun stopped: {failure}"
        yield from differences(self.scene.out, self.undisturbed[kind])

    def _log(self) -> str:
        return self.scene.out.with_name("log").read_text(encoding="utf-8", errors="replace")

    def _ended(self) -> list[str]:
        return list(dict.fromkeys(step for step, _ in _STEP_ENDS.findall(self._log())))

    def _step_under_way(self, kind: str) -> str:
        ended = self._ended()
        return next((step for step in self.steps[kind] if step not in ended), _END)

    def _time_steps(self) -> dict[str, float]:
        ends = {"": time.monotonic()}
        with start(self.scene, self.scene.workers) as driver:
            while driver.poll() is None:
                ends |= {step: time.monotonic() for step in self._ended() if step not in ends}
                time.sleep(_POLL_SECONDS)
        if driver.returncode:
            raise RuntimeError(self._log())
        ends[_END] = time.monotonic()
        self.scene.check(json.loads(self.scene.out.with_name("report").read_bytes()))
        return {step: ends[step] - ends[before] for before, step in itertools.pairwise(ends)}

    def _moment(self, kind: str, chance: random.Random) -> tuple[str, Callable[[], bool]]:
        if not self.quick and chance.random() < 2 / 3:
            steps = list(self.steps[kind])
            step = min(chance.sample(steps, len(steps)), key=self.struck.__getitem__)
            seconds, earlier = chance.uniform(0, self.steps[kind][step]), set(steps[: steps.index(step)])
            began = math.inf

            def has_come() -> bool:
                nonlocal began
                if began == math.inf and earlier.issubset(self._ended()):
                    began = time.monotonic()
                return time.monotonic() > began + seconds

            return f"{seconds:.2f} s after {step} began", has_come
        # By folder first, so that the lists, which are few, get their share.
        folders: dict[Path, list[str]] = {}
        for name in self.changes[kind]:
            folders.setdefault(Path(name).parent, []).append(name)
        name = chance.choice(chance.choice(list(folders.values())))
        before = stamp(self.scene.out / name)
        return f"at {name}", lambda: stamp(self.scene.out / name) != before

    def _set_up(self, kind: str) -> None:
        for folder in (self.scene.input, self.scene.out):
            shutil.rmtree(folder, ignore_errors=True)
        self.scene.write_input(changed=kind == "rerun")
        if kind == "rerun":
            shutil.copytree(self.undisturbed["cold"], self.scene.out)

    def _stamps(self) -> set[tuple[str, int | None]]:
        return {(name, stamp(path)) for name, path in results_in(self.scene.out).items()}

    def _finish(self) -> str:
        if self.quick:
            result = cli(*self.scene.arguments, "--workers", "1")
            return result.output if result.exit_code else ""
        return self._log()[-300:] or "no message" if start(self.scene, self.scene.workers).wait() else ""


def _strike(
    driver: subprocess.Popen[bytes], victim: str, has_come: Callable[[], bool], chance: random.Random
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
        time.sleep(_POLL_SECONDS)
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
    parser.add_argument("--jobs", nargs="+", choices=TARGETS, default=["gpt-sovits", "rvc"])
    parser.add_argument("--model", action="append", default=[], metavar="ROLE=WHERE")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--block-size", type=int, default=sequence.SIZE, help="lower it to act as a large set"
    )
    options = parser.parse_args()
    sequence.SIZE = options.block_size
    failed = 0
    cases = itertools.cycle(itertools.product(options.jobs, ("cold", "rerun"), ("driver", "worker")))
    with tempfile.TemporaryDirectory() as scratch:
        trials = {job: Trials(job, Path(scratch, job), options.model) for job in options.jobs}
        for number, (job, kind, victim) in enumerate(itertools.islice(cases, options.kills)):
            moment, faults = trials[job].kill(kind, victim, random.Random(f"{options.seed} {number}"))
            failed += bool(faults)
            print(f"{number + 1} {job} {kind}, {victim} {moment}: {'; '.join(faults) or 'ok'}", flush=True)
    for job, done in trials.items():
        print(f"{job}: {', '.join(f'{done.struck[step]} in {step}' for step in done.steps['cold'])}")
    print(f"{options.kills - failed} of {options.kills} kills left nothing wrong.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
