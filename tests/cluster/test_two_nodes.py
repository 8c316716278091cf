"""A real cluster of two nodes on this machine, each with one CPU and a working directory of its own."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from pathlib import Path

import psutil
import pytest

from tests.cluster import steps
from tests.cluster.steps import Accelerated, Obey, results_of, tasks_in, wait_for
from tests.engine.toy import put
from tests.gpt_sovits.folders import LINES, assert_equal_sets, prepare, small_corpus
from tests.sets import record, write_list
from voxprep.engine.cluster import ClusterRunner, nodes, runner
from voxprep.engine.cluster.private import STARTS, confined
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import Ledger
from voxprep.errors import OutputError, VoxprepError

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters are for Linux")
HERE = Path("/proc/self/cwd")


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    return tmp_path_factory.mktemp("head"), tmp_path_factory.mktemp("second")


def add_node(cluster, home, **options):
    for left in reversed(range(STARTS)):
        try:
            with chdir(home):
                return cluster.add_node(memory=4 << 30, **options)
        except Exception as error:
            if not left or "timed out during startup" not in str(error):
                raise
    return None


@pytest.fixture(scope="module")
def cluster(ray_folder, homes):
    from ray.cluster_utils import Cluster

    with confined():
        cluster = Cluster()
        try:
            add_node(
                cluster, homes[0], include_dashboard=False, _system_config={"health_check_period_ms": 500}
            )
            add_node(cluster, homes[1], num_gpus=1)
            yield cluster
        finally:
            cluster.shutdown()


def second(cluster):
    (node,) = cluster.worker_nodes
    return node


def test_each_node_is_checked_before_any_work(cluster, homes, tmp_path, monkeypatch):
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
            monkeypatch.setattr(nodes, "version", lambda _: "0.0.1")
            assert "and the driver has 0.0.1" in refusal(tmp_path)
        assert ray.is_initialized()
    finally:
        ray.shutdown()


def test_a_gpu_is_requested_and_relative_paths_work(cluster, tmp_path, monkeypatch):
    # The GPU is only declared, so the node's torch is taken to suit it.
    monkeypatch.setattr(nodes.Node, "has_cuda", property(lambda _: True, lambda *_: None))
    monkeypatch.chdir(tmp_path)
    tasks = tasks_in(put(Path("in"), a="x", b="x", c="x"))
    with ClusterRunner(Hardware(), "auto", Path("out"), [task.clip.source for task in tasks]) as on:
        results = results_of(on, Accelerated(seconds=300), tasks, Path("out"))
    assert not ray.is_initialized()
    values = [results[name].value for name in "abc"]
    assert values[0] == values[1] == values[2], "one actor, which loads its model once"
    assert values[0]["asked"] == {"CPU": 1, "GPU": 1, "memory": Accelerated().memory_bytes()}
    assert (values[0]["device"], results["a"].made_on) == ("cuda:0", "cuda:0 float16")
    assert (tmp_path / "out/done/a").read_text() == "x"


def test_a_clip_that_kills_actors_is_skipped_and_the_others_are_kept(cluster, tmp_path, capfd):
    tasks = tasks_in(put(tmp_path / "in", a="x", b="die", c="x", d="x"))
    with ClusterRunner(Hardware(workers=1), cluster.address, tmp_path, []) as on:
        results = results_of(on, Obey(seconds=0.01), tasks, tmp_path)
    assert {name: r.skip.reason for name, r in results.items() if r.skip} == {"b": "kills-workers"}
    assert {name for name, r in results.items() if r.files} == {"a", "c", "d"}
    assert results["a"].value["asked"] == {"CPU": 1, "memory": Obey().memory_bytes()}
    assert tuple(capfd.readouterr()) == ("", "")


def test_a_hung_actor_is_replaced_and_a_workers_error_stops_the_run(cluster, tmp_path, monkeypatch):
    tasks = tasks_in(put(tmp_path / "in", a="hang", b="x"))
    (tmp_path / "done/b").mkdir(parents=True)
    # Patience runs out as soon as the actor hangs, however slow this machine is.
    start = runner.Round.__init__

    def impatient(self, *arguments):
        start(self, *arguments)
        if not (hung := tmp_path / "in/hung").exists():
            check = self._is_hopeless
            self._is_hopeless = lambda silence: check(silence + 1e6 * hung.exists())

    monkeypatch.setattr(runner.Round, "__init__", impatient)
    with ClusterRunner(Hardware(workers=1), cluster.address, tmp_path, []) as on:
        batches = on.run(Obey(), tasks, tmp_path)
        assert next(batches)["a"].files
        with pytest.raises(OutputError, match="done/b cannot be written"):
            next(batches)


def test_a_killed_driver_leaves_no_actor_and_the_next_reuses_its_work(cluster, tmp_path):
    source, out = put(tmp_path / "in", a="x", b="x", c="hold"), tmp_path / "out"

    def stored():
        with closing(Ledger(out, read_only=True)) as ledger:
            return len(ledger.results["obey"])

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


def test_they_give_it_too_when_one_is_killed_midway(cluster, local_set, models, tmp_path, monkeypatch):
    """The last test, since the node stays dead."""
    listed, expected = local_set
    node, flag, out = second(cluster), tmp_path / "flag", tmp_path / "out"
    doomed = type("Doomed", (steps.Doomed,), {"victim": node.node_id, "flag": flag})
    monkeypatch.setattr("voxprep.engine.cluster.round.Actor", doomed)
    # Tiny models would earn neither a second batch nor a second actor.
    monkeypatch.setattr(runner.batching, "BATCH_SECONDS", 0)
    lay_out = runner.lay_out
    monkeypatch.setattr(
        runner,
        "lay_out",
        lambda step, cost, *rest: lay_out(step, 1e3 if step.name == "hubert" else cost, *rest),
    )

    def kill():
        wait_for(flag.exists)
        node.kill_raylet(check_alive=False)

    with ThreadPoolExecutor(1) as threads:
        killed = threads.submit(kill)
        report = prepare(listed, out, models, version="v2", workers=None, ray=cluster.address)
        killed.result()
    assert not report.skipped
    assert_equal_sets(out, expected)
