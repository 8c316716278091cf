"""Which actors a run holds, on a made-up cluster whose workers answer at once."""

import pickle
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.engine.cluster.steps import Accelerated, Obey, results_of
from voxprep.clip import Clip
from voxprep.engine.cluster import ClusterRunner, actors
from voxprep.engine.cluster.connection import Router
from voxprep.engine.cluster.nodes import Node
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import Result
from voxprep.engine.pool import HostLost
from voxprep.engine.stages import Task
from voxprep.engine.worker import BatchDone, WorkerEvent
from voxprep.errors import VoxprepError

GB = 1 << 30


@dataclass(frozen=True)
class Network(Accelerated):
    name = "network"


class MadeUp:
    """Stands in for the gateway. Workers on the node `held` begin their batches, and do not finish them."""

    def __init__(self):
        self.router, self.nodes, self.held = Router(), [], None
        self.homes, self.starts, self.batches, self.begun = {}, 0, [], set()

    def connect(self, *_):
        return lambda name, *arguments: getattr(self, name)(*arguments), self.router, {}

    def check_nodes(self, *_):
        self.router.put((0, list(self.nodes)))

    def start(self, number, resources, nodes, *_):
        self.starts += 1
        taken = Counter(node for node, own in self.homes.values() if own == resources)
        if node := next((n for n in self.nodes if n.id in nodes and taken[n] < resources.room(n)), None):
            self.homes[number] = node, resources
            self.router.put((number, WorkerEvent.READY))
        elif nodes.isdisjoint(node.id for node in self.nodes):
            self.router.put((number, HostLost("has no node")))

    def send(self, number, request):
        if number not in self.homes or number in self.begun:
            return
        tasks, (node, _) = pickle.loads(request.arguments)[0], self.homes[number]
        self.batches.append(len(tasks))
        self.router.put((number, WorkerEvent.LOADED))
        if node != self.held:
            self.router.put((number, BatchDone(pickle.dumps([Result(value=node.id)] * len(tasks)), 0)))
            return
        self.begun.add(number)
        if len(self.begun) == node.cpus:
            self.lose(node)

    def stop(self, numbers):
        self.homes = {number: home for number, home in self.homes.items() if number not in numbers}

    def lose(self, node):
        self.nodes.remove(node)
        for number in [number for number, home in self.homes.items() if home[0] == node]:
            del self.homes[number]
            self.router.put((number, HostLost("was lost")))


@pytest.fixture
def cluster(monkeypatch):
    made_up = MadeUp()
    monkeypatch.setattr(actors, "connect", made_up.connect)
    monkeypatch.setattr(actors, "_FRESH_SECONDS", -1)
    return made_up


@pytest.fixture
def run(cluster, tmp_path):
    """Run a step on that many clips, and count them by the node that did them."""

    def run(step, count):
        tasks = [Task(Clip(Path("a.wav"), name=str(n))) for n in range(count)]
        results = results_of(on, step, tasks, tmp_path)
        assert len(results) == count
        return Counter(result.value for result in results.values())

    with ClusterRunner(Hardware(), "auto", tmp_path, []) as on:
        yield run
    assert not cluster.homes


def node(name, cpus, memory, gpus=0):
    return Node(name, name, cpus, gpus, memory, has_cuda=True)


@pytest.mark.parametrize(
    ("home", "starts"),
    [(node("roomy", 8, 24 * GB), 8), (node("tight", 8, 6 * GB), 8 + 4), (node("gpus", 8, 24 * GB, 2), 8 + 2)],
)
def test_steps_that_take_turns_keep_their_actors(cluster, run, home, starts):
    cluster.nodes.append(home)
    for _ in range(6):
        run(Obey(seconds=1), 64)
        run(Network(), 64)
    assert cluster.starts == starts


def test_a_long_step_gets_actors_of_its_own_size_in_the_end(cluster, run):
    cluster.nodes.append(node("tight", 8, 6 * GB))
    run(Network(), 64)
    sizes = [run(Obey(seconds=1), 64) and len(cluster.homes) for _ in range(6)]
    assert sizes == [4, 4, 4, 8, 8, 8]


def test_actors_grow_with_the_work_and_with_the_cluster(cluster, run):
    cluster.nodes.append(node("first", 4, 16 * GB))
    run(Obey(), 2)
    assert cluster.starts == 2
    assert set(run(Obey(), 100)) == {"first"}
    cluster.nodes.append(node("second", 4, 16 * GB))
    assert set(run(Obey(), 100)) == {"first", "second"}
    assert cluster.starts == 8


@pytest.mark.parametrize(("seconds", "batch"), [(6, 1), (2, 3)])
def test_a_lost_node_of_many_workers_costs_only_their_batches(cluster, run, seconds, batch):
    cluster.held = node("lost", 128, 512 * GB)
    cluster.nodes += [cluster.held, node("other", 1, 4 * GB)]
    assert run(Obey(seconds=seconds), 1800) == {"other": 1800}
    assert sum(cluster.batches) == 1800 + 128 * batch
    assert set(cluster.batches[:300]) == {batch}, "they run again whole"
    starts = cluster.starts
    assert run(Obey(), 1) == {"other": 1}
    assert cluster.starts == starts


def test_a_node_may_be_lost_while_its_actors_are_idle(cluster, run, monkeypatch):
    monkeypatch.setattr(actors, "_FRESH_SECONDS", 999)
    cluster.nodes += [node("gpus", 2, 8 * GB, 1), node("plain", 2, 8 * GB)]
    assert set(run(Network(), 9)) == {"gpus"}
    assert set(run(Obey(), 9)) == {"gpus", "plain"}
    cluster.lose(cluster.nodes[0])
    assert run(Obey(), 9) == run(Network(), 9) == {"plain": 9}
    cluster.lose(cluster.nodes[0])
    with pytest.raises(VoxprepError, match="no live node"):
        run(Obey(), 9)
