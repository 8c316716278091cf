import os
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from tests import ROOT
from tests.engine.test_build import contents
from tests.engine.toy import Shout, Toy, build, put
from voxprep.clip import Clip
from voxprep.engine import machine
from voxprep.engine.hardware import Hardware
from voxprep.engine.runner import Runner
from voxprep.engine.stages import Task
from voxprep.errors import UsageError, VoxprepError
from voxprep.models.placement import Placement


def test_the_pool_gives_what_one_process_gives(tmp_path):
    source = put(tmp_path / "in", bad="bad", bug="bug", **{f"n{i}": f"w{i} x" for i in range(120)})
    alone = build(source, tmp_path / "alone", Toy(split=True))
    pooled = build(source, tmp_path / "pooled", Toy(split=True), workers=2)
    assert contents(tmp_path / "pooled") == contents(tmp_path / "alone")
    assert pooled.skipped == alone.skipped
    assert alone.notes == [str(os.getpid())]
    assert len(pooled.notes) == 2
    assert not any(psutil.pid_exists(int(pid)) for pid in pooled.notes)


NETWORK_JOB = """
import os, sys
from pathlib import Path
from tests.engine import toy
from voxprep.engine import machine, pool
machine.cores, toy.Shout.accelerated, started, start = lambda: 2, True, [], pool.LocalWorkers.start
pool.LocalWorkers.start = lambda *given: started.append(start(*given))
for _ in range(2):
    report = toy.build(Path(sys.argv[1]), Path(sys.argv[2]), workers=None)
    print(report.kept, len(started), "torch" in sys.modules, report.notes == [str(os.getpid())])
"""


def test_a_worker_gets_ready_for_a_network_unless_there_is_nothing_to_do(tmp_path):
    command = [sys.executable, "-c", NETWORK_JOB, put(tmp_path / "in", a="one", b="two"), tmp_path / "out"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["2 1 False False"] * 2


def test_a_clip_that_kills_its_worker_is_isolated(tmp_path):
    report = build(put(tmp_path / "in", a="one", b="fatal", c="three"), tmp_path / "out", workers=2)
    assert (report.kept, [Path(skip.source).name for skip in report.skipped]) == (2, ["b.wav"])
    assert report.skipped[0].reason == "kills-workers"
    assert "exit status 9" in report.skipped[0].message


def test_a_killed_run_leaves_no_worker_and_its_rerun_equals_a_fresh_one(tmp_path):
    source, out = put(tmp_path / "in", **{f"n{i}": "old" for i in range(80)}), tmp_path / "out"
    toy = Toy(pause=0.005)
    build(source, out, toy)
    # A script with no main guard, as users write them.
    script = (
        "from pathlib import Path\nfrom tests.engine.toy import *\n"
        f"build(Path({str(source)!r}), Path({str(out)!r}), {toy!r}, workers=2)"
    )
    chance = random.Random(0)
    for turn, watched in enumerate(["copies", "shouts"]):
        put(source, **{f"n{i}": f"new{turn}" for i in range(80)})
        (source / f"n{chance.randrange(80)}.wav").unlink()
        with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as driver:
            while (
                driver.poll() is None and f"new{turn}" not in (out / watched / "n1.wav").read_text().lower()
            ):
                time.sleep(0.001)
            workers = psutil.Process(driver.pid).children() if driver.returncode is None else []
            driver.kill()
        _, alive = psutil.wait_procs(workers, timeout=5)
        assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
        assert all((out / "shouts" / name).exists() for name in contents(out)["list.txt"].split())
        # Going back must not pass off the new files as the old ones.
        put(source, **{path.stem: "old" for path in source.iterdir()})
        build(source, out, toy)
        build(source, tmp_path / f"fresh{turn}", toy)
        assert contents(out) == contents(tmp_path / f"fresh{turn}")


OWN_STEP = """
import functools, os
from dataclasses import dataclass
from voxprep.engine.stages import Output, Step

@functools.cache
def factor():
    return 3

@dataclass(frozen=True)
class Length:
    letters: int

@dataclass(frozen=True)
class Own(Step):
    name = "own"
    measure: object

    @functools.cached_property
    def seconds(self):
        return 6

    def cost(self, task):
        return self.seconds

    def load(self, placement, first, out):
        return os.getpid(), os.urandom(8).hex()

    def run(self, model, tasks, out):
        return [Output((model, Length(factor() * self.measure(task.clip.name)))) for task in tasks]
"""
USE_IT = """
import os, sys
from pathlib import Path
from voxprep.clip import Clip
from voxprep.engine.cluster import ClusterRunner
from voxprep.engine.hardware import Hardware
from voxprep.engine.runner import Runner
from voxprep.engine.stages import Task

out, tasks = Path("out"), [Task(Clip(Path("x.wav"), name="x" * n), {}) for n in range(1, 7)]
hardware = Hardware("cpu", 2)
with ClusterRunner(hardware, sys.argv[1], out, []) if sys.argv[1] else Runner(hardware) as runner:
    batches = runner.run(Own(lambda name: len(name)), tasks, out)
    values = {name: result.value for batch in batches for name, result in batch.items()}
assert [values[task.clip.name][1] for task in tasks] == [Length(3 * n) for n in range(1, 7)]
loads = {model for model, _ in values.values()}
assert len(loads) == len(dict(loads)), "each worker loads its model once"
assert os.getpid() not in dict(loads)
"""
HOMES = {
    "script": OWN_STEP,
    "notebook": OWN_STEP,
    "module": "from own import Length, Own",
    "vanished file": "import os; from own import Length, Own; os.remove('own.py')",
}


def check_own_step(folder, home, ray=""):
    (folder / "own.py").write_text(OWN_STEP)
    (folder / "script.py").write_text(HOMES[home] + USE_IT)
    program = ["-c", HOMES[home] + USE_IT] if home == "notebook" else ["script.py"]
    ran = subprocess.run([sys.executable, *program, ray], cwd=folder, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")


@pytest.mark.parametrize("home", HOMES)
def test_a_users_own_step_runs_in_workers(tmp_path, home):
    check_own_step(tmp_path, home)


def test_a_step_that_cannot_be_pickled_is_named(tmp_path):
    task = Task(Clip(tmp_path / "a.wav", name="a"), {})
    with Runner(Hardware("cpu", 2)) as runner, pytest.raises(VoxprepError, match=r"shout step cannot.*lock"):
        list(runner.run(Shout(threading.Lock()), [task], tmp_path))


class Network(Shout):
    accelerated = True


@pytest.fixture
def computer(monkeypatch):
    def have(cores=8, gigabytes=64, cuda=0, nvidia=False, mps=False, gpu_gigabytes=8):
        monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
        monkeypatch.setattr(machine, "cores", lambda: cores)
        monkeypatch.setattr(machine, "free_memory", lambda: gigabytes << 30)
        monkeypatch.setattr(machine, "cuda_devices", lambda: cuda)
        monkeypatch.setattr(machine, "torch_is_cpu_build", lambda: not cuda)
        monkeypatch.setattr(machine, "has_nvidia_gpu", lambda: nvidia or bool(cuda))
        monkeypatch.setattr(machine, "gpu_memory", lambda device: gpu_gigabytes << 30)
        monkeypatch.setattr(machine, "has_mps", lambda: mps)

    return have


def place(hardware, cost=1000, units=100, stage=Network):
    return hardware.placements(stage("!"), cost, units, pool_started=False)


def test_the_pool_suits_the_job_and_the_memory(computer):
    computer()
    assert place(Hardware()) == [Placement("cpu", False, 1)] * 8
    assert place(Hardware(), cost=2) == place(Hardware(), units=1) == [Placement("cpu", False, 8)]
    computer(gigabytes=3)
    assert place(Hardware()) == [Placement("cpu", False, 4)] * 2


def test_each_gpu_gets_a_worker_in_half_precision(computer):
    computer(cuda=2)
    assert place(Hardware()) == [Placement("cuda:0", True, 4), Placement("cuda:1", True, 4)]
    assert place(Hardware("cuda:1", precision="float32")) == [Placement("cuda:1", False, 8)]
    assert {placement.device for placement in place(Hardware(), stage=Shout)} == {"cpu"}
    with pytest.raises(VoxprepError, match="sees 2 CUDA devices"):
        place(Hardware("cuda:2"))
    computer(mps=True)
    assert place(Hardware()) == [Placement("mps", False, 8)]


def test_a_large_gpu_is_shared_by_as_many_workers_as_the_job_the_cores_and_the_memory_allow(computer):
    computer(cores=16, cuda=1, gpu_gigabytes=80)
    hardware = Hardware()
    assert place(hardware, cost=10) == [Placement("cuda:0", True, 16)]
    assert place(hardware) == place(hardware, cost=10) == [Placement("cuda:0", True, 2)] * 8
    computer(cores=16, cuda=2, gpu_gigabytes=16)
    assert [placement.device for placement in place(Hardware())] == ["cuda:0", "cuda:1"] * 2
    computer(cores=16, gigabytes=7, cuda=1, gpu_gigabytes=80)
    assert len(place(Hardware())) == 2


def test_a_gpu_that_a_cpu_build_leaves_unused_is_pointed_out(computer):
    computer(nvidia=True)
    hardware = Hardware()
    assert place(hardware)[0].device == "cpu"
    (note,) = hardware.notes
    assert "CPU build" in note
    assert "pytorch.org" in note
    with pytest.raises(VoxprepError, match="CPU build"):
        Hardware("cuda")


def test_the_kind_of_torch_build_is_told_without_importing_it():
    import torch

    assert machine.torch_is_cpu_build() == (torch.version.cuda is None and torch.version.hip is None)


@pytest.mark.parametrize("options", [{"device": "gpu"}, {"workers": 0}, {"precision": "int3"}])
def test_nonsense_is_wrong_usage(options):
    with pytest.raises(UsageError):
        Hardware(**options)
