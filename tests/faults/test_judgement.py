"""The rules for hangs and retries, on made-up histories."""

import math
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.faults.mishaps import Risky, Total
from voxprep.engine.backlog import Backlog, Job, WorkersKeepDyingError
from voxprep.engine.execute import Batch
from voxprep.engine.stages import Task
from voxprep.engine.watchdog import Look, Patience, Watch, chosen_limit, look_at


def seconds_until_verdict(share, expected=6, setbacks=0, gap=1, limit=None, **state):
    """For a worker that gets `share` of a core and never answers."""
    watch, patience = Watch(0), Patience.of(expected, setbacks, limit)
    for look in range(1, 20_000):
        if watch.judge(Look(look * gap * share, **state), gap, patience):
            return look * gap
    return math.inf


def test_each_kind_of_hang_is_found():
    assert seconds_until_verdict(0, stopped=True) == 11
    assert seconds_until_verdict(0) == seconds_until_verdict(0.005) == 61
    assert seconds_until_verdict(1, held_up=True) == seconds_until_verdict(8, held_up=True) == 242
    assert seconds_until_verdict(0.02) < 2500


def test_slowness_earns_time():
    assert seconds_until_verdict(0.05, held_up=True) > 4800
    assert seconds_until_verdict(0, held_up=True) == math.inf
    assert seconds_until_verdict(0, expected=None) > 600
    assert seconds_until_verdict(1, expected=600) > 12_000
    assert seconds_until_verdict(0, setbacks=2) > 240


def test_a_night_of_suspension_is_no_hang():
    assert Watch(0).judge(Look(0, stopped=True), 8 * 3600, Patience()) is None


def test_the_limit_can_be_lifted(monkeypatch):
    monkeypatch.setenv("VOXPREP_HANG_SECONDS", "0")
    assert seconds_until_verdict(0, stopped=True, limit=chosen_limit()) == math.inf


def test_the_work_of_a_child_process_counts():
    child = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True); input()"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    with subprocess.Popen([sys.executable, "-c", parent], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        alone, together = (look_at(process.pid, family=family).cpu_seconds for family in (False, True))
        process.communicate(b"\n")
    assert together - alone > 0.25


def batch(*names, source=Path("missing"), stage=None):
    tasks = [Task(SimpleNamespace(name=name, source=source), {}) for name in names]
    return Batch(stage or Risky("", 1), tasks, Path())


def test_more_is_allowed_for_a_large_recording_a_large_set_and_a_slow_machine(tmp_path):
    with (tmp_path / "long").open("wb") as file:
        file.truncate(100 << 20)
    backlog, small = Backlog([], ()), Job(batch("a"))
    assert backlog.expected_seconds(small) == 1
    assert backlog.expected_seconds(Job(batch("a", source=tmp_path / "long"))) > 50
    assert backlog.expected_seconds(Job(batch(*"a" * 10_000, stage=Total("")))) > 3600
    for _ in range(100):
        backlog.done(small, 10)
    assert backlog.expected_seconds(small) > 9


def work_off(names, known=()):
    """The clips that were done and those given up, when those named "bad" kill their worker."""
    backlog = Backlog((batch(*names[i : i + 16]) for i in range(0, len(names), 16)), known)
    done = []
    while job := backlog.take(others_idle=True):
        clips = [task.clip.name for task in job.batch.tasks]
        if any(name.startswith("bad") for name in clips):
            backlog.lost(job, "died")
        else:
            backlog.done(job, 1)
            done += clips
    return sorted(done), backlog.killers


BAD, GOOD = [f"bad{i}" for i in range(40)], [f"good{i:03}" for i in range(100)]


def test_a_row_of_killers_at_the_start_does_not_end_the_step():
    assert work_off(BAD + GOOD) == (GOOD, set(BAD))


def test_killers_alone_end_the_step_unless_they_are_few_or_known():
    assert work_off(BAD[:8]) == ([], set(BAD[:8]))
    assert work_off(BAD, known=BAD) == ([], set(BAD))
    with pytest.raises(WorkersKeepDyingError, match="12 clips in a row"):
        work_off(BAD)


def test_a_last_try_has_the_machine_to_itself():
    backlog = Backlog([batch("a")], ())
    for _ in range(2):
        assert backlog.lost(backlog.take(others_idle=False), "died") is None
    assert backlog.take(others_idle=False) is None
    assert backlog.lost(backlog.take(others_idle=True), "died").skip.reason == "kills-workers"
