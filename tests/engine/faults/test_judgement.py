"""The rules for hangs and retries, on made-up histories."""

import math
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.engine.faults.mishaps import Risky, Total
from voxprep.engine.backlog import Attempt, Backlog, WorkersKeepDyingError
from voxprep.engine.execute import Batch
from voxprep.engine.stages import Task
from voxprep.engine.watchdog import ProcessState, Watchdog, state_of, timeouts

RISKY = Risky("", 1)


def seconds_until_verdict(share, expected=6, retries=0, gap=1, **state):
    """For a worker that gets `share` of a core and never answers."""
    watchdog, limits = Watchdog(), timeouts(expected, retries)
    for look in range(1, 20_000):
        if watchdog.check(ProcessState(look * gap * share, **state), gap, limits):
            return look * gap
    return math.inf


def test_each_kind_of_hang_is_found():
    assert seconds_until_verdict(0, stopped=True) == 11
    assert seconds_until_verdict(0) == seconds_until_verdict(0.005) == 61
    assert seconds_until_verdict(1, runnable=True) == seconds_until_verdict(8, runnable=True) == 242
    assert seconds_until_verdict(0.02) < 2500


def test_slowness_earns_time():
    assert seconds_until_verdict(0.05, runnable=True) > 4800
    assert seconds_until_verdict(0, runnable=True) == math.inf
    assert seconds_until_verdict(0, expected=None) > 600
    assert seconds_until_verdict(1, expected=600) > 12_000
    assert seconds_until_verdict(0, retries=2) > 240


def test_a_night_of_suspension_is_no_hang():
    assert Watchdog().check(ProcessState(0, stopped=True), 8 * 3600, timeouts(0, 0)) is None


def test_the_limit_can_be_lifted(monkeypatch):
    monkeypatch.setenv("VOXPREP_HANG_SECONDS", "0")
    assert seconds_until_verdict(0, stopped=True) == math.inf


def test_the_work_of_a_child_process_counts():
    child = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True); input()"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    with subprocess.Popen([sys.executable, "-c", parent], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        alone, together = (state_of(process.pid, descendants=flag).cpu_seconds for flag in (False, True))
        process.communicate(b"\n")
    assert together - alone > 0.25


def batch(*names, source=Path("missing"), stage=RISKY):
    tasks = [Task(SimpleNamespace(name=name, source=source), {}) for name in names]
    return Batch(stage, tasks, Path())


def test_more_is_allowed_for_a_large_recording_a_large_set_and_a_slow_machine(tmp_path):
    with (tmp_path / "long").open("wb") as file:
        file.truncate(100 << 20)
    backlog, small = Backlog(RISKY, []), Attempt(batch("a"))
    assert backlog.expected_seconds(small) == 1
    assert backlog.expected_seconds(Attempt(batch("a", source=tmp_path / "long"))) > 50
    assert backlog.expected_seconds(Attempt(batch(*"a" * 10_000, stage=Total("")))) > 3600
    for _ in range(100):
        backlog.done(small, 10)
    assert backlog.expected_seconds(small) > 9


def work_off(names, known=()):
    """The clips that were done and those given up, when those named "bad" kill their worker."""
    backlog = Backlog(RISKY, (batch(*names[i : i + 16]) for i in range(0, len(names), 16)), known)
    done = []
    while attempt := backlog.take(others_idle=True):
        clips = [task.clip.name for task in attempt.batch.tasks]
        if any(name.startswith("bad") for name in clips):
            backlog.lost(attempt, "died")
        else:
            backlog.done(attempt, 1)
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
    backlog = Backlog(RISKY, [batch("a")])
    for _ in range(2):
        assert backlog.lost(backlog.take(others_idle=False), "died") is None
    assert backlog.take(others_idle=False) is None
    assert backlog.lost(backlog.take(others_idle=True), "died").skip.reason == "kills-workers"


def test_a_clip_that_keeps_costing_its_host_is_given_up_too():
    backlog = Backlog(RISKY, [batch("a")])
    skips = [backlog.lost(backlog.take(others_idle=True), "was lost", with_host=True) for _ in range(6)]
    assert [skip and skip.skip.reason for skip in skips] == [None] * 5 + ["kills-workers"]
