import ipaddress
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from tests.cluster import steps
from tests.cluster.steps import Obey, results_of, tasks_in, wait_for
from tests.engine.toy import put
from voxprep.engine.cluster import ClusterRunner, address, check_address
from voxprep.engine.cluster.private import confined
from voxprep.engine.hardware import Hardware
from voxprep.engine.lock import locked
from voxprep.errors import MissingExtraError, UsageError, VoxprepError


@pytest.fixture
def ray():
    return pytest.importorskip("ray")


@pytest.mark.parametrize("given", ["", "head", "head:0", "head:70000", "a b:1", "::1:6379", "ray://h:10001"])
def test_nonsense_is_no_address(given):
    with pytest.raises(UsageError, match="--ray"):
        check_address(given)


@pytest.mark.parametrize("given", ["auto", "local", "head-1.lan:6379", "[::1]:6379"])
def test_an_address_needs_the_extra(given, monkeypatch):
    monkeypatch.setattr(address, "find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match="'ray' extra"):
        check_address(given)


def test_a_little_cheap_work_starts_no_ray(ray, tmp_path):
    with ClusterRunner(Hardware(), "local", tmp_path, []) as on:
        results = results_of(on, Obey(seconds=0.01), tasks_in(put(tmp_path / "in", a="x")), tmp_path)
        assert not ray.is_initialized()
    assert results["a"].value["pid"] == os.getpid()


def test_a_cluster_that_is_not_there_is_named(ray, tmp_path, monkeypatch):
    # Other Rays on this machine are not ours to find.
    monkeypatch.setattr("ray._private.services.find_gcs_addresses", frozenset)
    source = put(tmp_path / "in", a="x")
    with confined(), socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        head = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(VoxprepError, match=f"No Ray cluster answers at {head}"):
            steps.build(source, tmp_path / "out", head)
        with pytest.raises(VoxprepError, match="no Ray cluster runs on this machine"):
            steps.build(source, tmp_path / "out", "auto")


def test_an_actor_writes_nothing_once_another_run_has_the_folder(ray, tmp_path):
    source = put(tmp_path / "in", a="hold")
    code = "import sys; from tests.cluster.steps import act_alone; act_alone(*sys.argv[1:])"
    with subprocess.Popen([sys.executable, "-c", code, source, tmp_path]) as actor:
        try:
            wait_for(lambda: list(source.glob("*.pid")) or actor.poll() is not None)
            assert actor.poll() is None
            with locked(tmp_path):
                (source / "go").touch()
                assert actor.wait(200) == 1
        finally:
            actor.kill()
    assert not (tmp_path / "done").exists()


def is_loopback(ip):
    return ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals, and a view of other processes' sockets")
def test_local_is_private_and_quiet_and_ctrl_c_leaves_no_process(ray, tmp_path):
    source, out = put(tmp_path / "in", a="x", b="hold"), tmp_path / "out"
    command = steps.command(source, out, "local")
    # A shell's background job would pass on its deafness to Ctrl-C.
    command[2] = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {command[2]}"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as driver:
        try:
            wait_for(lambda: list(source.glob("*.pid")) or driver.poll() is not None)
            family = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
            pids = {process.pid for process in family}
            sockets = [found for found in psutil.net_connections() if found.pid in pids]
            programs = [" ".join(process.cmdline()[:3]) for process in family if not is_gone(process)]
            driver.send_signal(signal.SIGINT)
            printed, logged = driver.communicate(timeout=200)
        finally:
            driver.kill()
    assert sockets
    assert all(is_loopback(found.laddr.ip) for found in sockets)
    assert any("raylet" in program for program in programs)
    assert not any("dashboard.py" in program for program in programs)
    assert printed == ""
    assert logged.startswith("Traceback")
    assert logged.strip().endswith("KeyboardInterrupt")
    wait_for(lambda: all(map(is_gone, family)), 30)
    assert (out / "done/a.wav").exists()
