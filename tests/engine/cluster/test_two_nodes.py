"""A real cluster of two nodes on this machine, each with one CPU and a working directory of its own."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from pathlib import Path

import psutil
import pytest

from benchmarks.kills_sets import Raw, differences
from tests.engine.cluster import steps
from tests.engine.cluster.steps import Accelerated, Obey, results_of, tasks_in, wait_for
from tests.engine.test_workers import HOMES, check_own_step
from tests.engine.toy import put
from tests.real_models import real
from tests.sets import cli_json, record, write_list
from tests.stages.cut.support import small_whisper
from tests.targets.gpt_sovits.folders import LINES, assert_equal_sets, prepare, small_corpus
from voxprep.engine.atomic import clear_scratch
from voxprep.engine.cluster import ClusterRunner, actors
from voxprep.engine.cluster.connection import private_environment
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import Ledger
from voxprep.errors import OutputError, VoxprepError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters are for Linux")
slow = pytest.mark.skipif(not os.environ.get("VOXPREP_TEST_SLOW"), reason="VOXPREP_TEST_SLOW is not set")
HERE = Path("/proc/self/cwd")


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("head"), tmp_path_factory.mktemp("second")


def add_node(cluster, home, **options):
    for left in reversed(range(3)):
        try:
            with chdir(home):
                return cluster.add_node(memory=4 << 30, resources={"TPU": 0}, **options)
        except Exception as error:
            if not left or "timed out during startup" not in str(error):
                raise
    return None


@pytest.fixture(scope="module")
def ray():
    """Ray reads its environment as it is imported."""
    assert "ray" not in sys.modules
    with pytest.MonkeyPatch.context() as patch:
        for name, value in private_environment().items():
            patch.setenv(name, value)
        yield pytest.importorskip("ray")


@pytest.fixture(scope="module")
def cluster(ray, ray_folder, homes):
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        add_node(cluster, homes[0], include_dashboard=False, _system_config={"health_check_period_ms": 500})
        add_node(cluster, homes[1], num_gpus=1)
        yield cluster
    finally:
        cluster.shutdown()


def second(cluster):
    (node,) = cluster.worker_nodes
    return node


def test_each_node_is_checked_before_any_work(ray, cluster, homes, tmp_path, monkeypatch):
    tasks = tasks_in(put(tmp_path / "in", a="x"))
    put(homes[0], only="x", other="x")
    put(homes[1], other="y")
    ray.init(cluster.address, log_to_driver=False)

    def refusal(out, *inputs):
        with ClusterRunner(Hardware(), "auto", out, inputs) as on, pytest.raises(VoxprepError) as caught:
            results_of(on, Obey(), tasks, out)
        assert not (out / "done").exists()
        return str(caught.value)

    try:
        with chdir(homes[0]):
            node = f"({second(cluster).node_id[:8]})"
            assert f"{node} does not see the driver's {HERE / 'out'}" in refusal(HERE / "out")
            assert f"{node} cannot read {HERE / 'only.wav'}" in refusal(tmp_path, HERE / "only.wav")
            assert f"{node} has another {HERE / 'other.wav'}" in refusal(tmp_path, HERE / "other.wav")
            monkeypatch.setattr(actors, "version", lambda _: "0.0.1")
            assert "and the driver has 0.0.1" in refusal(tmp_path)
        assert ray.is_initialized()
    finally:
        ray.shutdown()


def test_a_gpu_is_requested_and_relative_paths_work(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", cluster.address)
    # The GPU is only declared, so the node's torch is taken to suit it.
    nodes = actors.Cluster.nodes
    monkeypatch.setattr(actors.Cluster, "nodes", lambda on: [n._replace(has_cuda=True) for n in nodes(on)])
    monkeypatch.chdir(tmp_path)
    tasks = tasks_in(put(Path("in"), a="x", b="x", c="x"))
    with ClusterRunner(Hardware(), "auto", Path("out"), [task.clip.source for task in tasks]) as on:
        results = results_of(on, Accelerated(seconds=300), tasks, Path("out"))
    values = [results[name].value for name in "abc"]
    assert values[0] == values[1] == values[2], "one actor, which loads its model once"
    assert values[0]["gpus"] == "0"
    assert (values[0]["device"], results["a"].made_on) == ("cuda:0", "cuda:0 float16")
    assert (tmp_path / "out/done/a").read_text() == "x"


def test_steps_that_take_turns_load_their_models_once(cluster, tmp_path):
    tasks = tasks_in(put(tmp_path / "in", a="x"))
    with ClusterRunner(Hardware(workers=1), cluster.address, tmp_path, []) as on:
        seen = [results_of(on, step, tasks, tmp_path)["a"].value for step in [Obey(), Obey(seconds=5)] * 3]
    assert seen == seen[:2] * 3
    assert seen[0]["pid"] == seen[1]["pid"]
    assert seen[0]["load"] != seen[1]["load"]


def test_a_clip_that_kills_actors_is_skipped_and_the_others_are_kept(cluster, tmp_path, capfd):
    tasks = tasks_in(put(tmp_path / "in", a="x", b="die", c="x", d="x"))
    with ClusterRunner(Hardware(workers=1), cluster.address, tmp_path, []) as on:
        results = results_of(on, Obey(seconds=0.01), tasks, tmp_path)
    assert {name: r.skip.reason for name, r in results.items() if r.skip} == {"b": "kills-workers"}
    assert {name for name, r in results.items() if r.files} == {"a", "c", "d"}
    assert "exit status 9" in results["b"].skip.message
    assert tuple(capfd.readouterr()) == ("", "")


def test_a_hung_actor_is_replaced_and_a_workers_error_stops_the_run(cluster, tmp_path, monkeypatch):
    tasks = tasks_in(put(tmp_path / "in", a="hang", b="x"))
    (tmp_path / "done/b").mkdir(parents=True)
    monkeypatch.setenv("VOXPREP_HANG_SECONDS", "0.5")
    with ClusterRunner(Hardware(workers=1), cluster.address, tmp_path, []) as on:
        assert results_of(on, Obey(), tasks[:1], tmp_path)["a"].files
        with pytest.raises(OutputError, match="done/b cannot be written"):
            results_of(on, Obey(), tasks[1:], tmp_path)


def test_a_worker_writes_nothing_once_another_run_has_the_folder(cluster, tmp_path):
    source, out = put(tmp_path / "in", a="hold"), tmp_path / "out"
    with subprocess.Popen(steps.command(source, out, cluster.address)) as driver:
        try:
            wait_for(lambda: list(source.glob("*.pid")) or driver.poll() is not None)
            (held,) = source.glob("*.pid")
            # To Ray, a driver whose machine has crashed looks like this at first.
            driver.send_signal(signal.SIGSTOP)
            clear_scratch(out)
            (source / "go").touch()
            wait_for(lambda: not psutil.pid_exists(int(held.stem)), 100)
        finally:
            driver.kill()
    assert not (out / "done").exists()


def test_an_actor_that_is_killed_is_replaced(cluster, tmp_path):
    source = put(tmp_path / "in", a="hold")

    def kill():
        (held,) = wait_for(lambda: list(source.glob("*.pid")))
        psutil.Process(int(held.stem)).parent().kill()
        wait_for(lambda: len(list(source.glob("*.pid"))) == 2)
        (source / "go").touch()

    with (
        ThreadPoolExecutor(1) as threads,
        ClusterRunner(Hardware(workers=1), cluster.address, tmp_path, []) as on,
    ):
        threads.submit(kill)
        assert results_of(on, Obey(), tasks_in(source), tmp_path)["a"].files


@pytest.mark.parametrize("home", HOMES)
def test_a_users_own_step_runs_on_nodes_that_lack_its_file(cluster, tmp_path, home):
    check_own_step(tmp_path, home, cluster.address)


def test_a_killed_driver_leaves_no_actor_and_the_next_reuses_its_work(cluster, tmp_path):
    source, out = put(tmp_path / "in", a="x", b="x", c="hold"), tmp_path / "out"

    def stored():
        with closing(Ledger(out, read_only=True)) as ledger:
            return ledger.counts().get("obey", 0)

    with subprocess.Popen(steps.command(source, out, cluster.address)) as driver:
        try:
            wait_for(lambda: list(source.glob("*.pid")) or driver.poll() is not None)
            (held,) = source.glob("*.pid")
            wait_for(lambda: stored() == 2)
        finally:
            driver.kill()
    wait_for(lambda: not psutil.pid_exists(int(held.stem)))
    assert not (out / "done/c.wav").exists()
    (source / "go").touch()
    report = steps.build(source, out, cluster.address)
    assert (report.reused, report.computed) == ({"obey": 2}, {"obey": 1})


@pytest.fixture(scope="module")
def local_set(tmp_path_factory, models):
    folder = tmp_path_factory.mktemp("set")
    listed = small_corpus(folder / "in")
    more = [record(folder / "in" / f"{i}.wav", 4, seed=10 + i).name for i in range(5)]
    write_list(
        listed, [*LINES, *(f"{name}|s|en|The boat left the harbour long before noon." for name in more)]
    )
    assert prepare(listed, folder / "out", models, version="v2").kept == 8
    return listed, folder / "out"


def test_two_nodes_give_the_local_result(cluster, local_set, models, tmp_path):
    listed, expected = local_set
    report = prepare(listed, tmp_path, models, version="v2", workers=None, ray=cluster.address)
    assert not report.skipped
    assert_equal_sets(tmp_path, expected)


@slow
def test_a_raw_job_with_voices_and_cleaning_gives_the_local_result(cluster, tmp_path):
    models = real("turns", "voice", "denoise") | {"asr": small_whisper("tiny")}
    scene = Raw(tmp_path, [f"{role}={path}" for role, path in models.items()])
    scene.write_input(changed=False)
    scene.check(cli_json(*scene.arguments, "--workers", 1))
    local = scene.out.rename(tmp_path / "local")
    scene.check(cli_json(*scene.arguments, "--workers", 1, "--ray", cluster.address))
    assert not list(differences(scene.out, local))


@slow
def test_a_new_node_takes_the_place_of_a_lost_one_within_a_step(cluster, homes, tmp_path):
    source = put(tmp_path / "in", a="hold", b="hold")

    with ThreadPoolExecutor(1) as threads, ClusterRunner(Hardware(), cluster.address, tmp_path, []) as on:
        running = threads.submit(results_of, on, Obey(), tasks_in(source), tmp_path)
        try:
            wait_for(lambda: len(list(source.glob("*.pid"))) == 2)
            cluster.remove_node(second(cluster), allow_graceful=False)
            # By now another actor waits for a place on the node that is left.
            time.sleep(10)
            add_node(cluster, homes[1], num_gpus=1)
            wait_for(lambda: len(list(source.glob("*.pid"))) == 3, 120)
        finally:
            (source / "go").touch()
        assert len({result.value["pid"] for result in running.result().values()}) == 2


def test_work_on_a_lost_node_goes_to_the_other(cluster, tmp_path, monkeypatch):
    """The last test, since the node stays dead. It has the only GPU, so the step must be planned anew."""
    nodes = actors.Cluster.nodes
    monkeypatch.setattr(actors.Cluster, "nodes", lambda on: [n._replace(has_cuda=True) for n in nodes(on)])
    source = put(tmp_path / "in", a="x", b="hold", c="x")

    def kill():
        (held,) = wait_for(lambda: list(source.glob("*.pid")))
        second(cluster).kill_raylet(check_alive=False)
        wait_for(lambda: list(source.glob("*.pid")) != [held], 120)
        (source / "go").touch()

    with ThreadPoolExecutor(1) as threads, ClusterRunner(Hardware(), cluster.address, tmp_path, []) as on:
        threads.submit(kill)
        results = results_of(on, Accelerated(seconds=300), tasks_in(source), tmp_path)
    assert {name: result.value["device"] for name, result in results.items()} == {
        "a": "cuda:0",
        "b": "cpu",
        "c": "cpu",
    }
    assert [path.read_text() for path in sorted((tmp_path / "done").iterdir())] == ["x", "hold", "x"]
