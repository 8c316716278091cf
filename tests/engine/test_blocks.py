import os
import random
from functools import partial

import numpy as np

from voxprep.blocks.index import KeyIndex, repeated
from voxprep.blocks.signature import signature
from voxprep.blocks.store import Memo, Store
from voxprep.engine.long_table import LongTable
from voxprep.engine.report import Progress
from voxprep.engine.rounds import rounds
from voxprep.engine.state import State, Table
from voxprep.readers.names import path_key
from voxprep.stages.select import Required, Requirement


def test_an_index_agrees_with_a_dict():
    chance, index, known = random.Random(0), KeyIndex(), {}
    for _ in range(60):
        batch = [(f"k{chance.randrange(500)}", chance.randrange(9)) for _ in range(chance.randrange(40))]
        index.add([key for key, _ in batch], [number for _, number in batch])
        known.update(batch)
        keys = [f"k{number}" for number in range(500)]
        assert index.find(keys).tolist() == [known.get(key, -1) for key in keys]
    assert len(index) == len(known)
    assert repeated([["a", "b"], [], ["c", "a"]]) == {hash("a")}


def test_a_long_table_agrees_with_a_table_and_survives_a_torn_line(tmp_path, monkeypatch):
    monkeypatch.setattr("voxprep.engine.long_table._BATCH_BYTES", 50)
    chance, state, known = random.Random(0), State(tmp_path, "toy", read_only=False), {}
    for number in range(30):
        table, entries = LongTable(state, "t"), {f"名{chance.randrange(20)}": [number] for _ in range(4)}
        table.update(entries)
        table.remove(gone := [f"名{chance.randrange(60)}"])
        known = {key: value for key, value in (known | entries).items() if key not in gone}
        assert (
            table.lookup([f"名{n}" for n in range(20)]) == known == dict(Table(tmp_path, "t", read_only=True))
        )
        assert {key: value for batch in table.batches() for key, value in batch.items()} == known
        with (tmp_path / ".voxprep-state/t.jsonl").open("ab") as file:
            file.write(b'["cut')


def test_a_signature_covers_what_a_function_holds_and_is_none_for_what_it_cannot_see():
    limits = [Required([Requirement("snr", ">", limit)], path_key) for limit in (10, 10, 20)]
    first, same, other = (signature(partial(stage.rewrite)) for stage in limits)
    assert first and first == same != other
    assert [signature(value) for value in (object(), os.path.join, lambda: 0, [Progress()])] == [None] * 4


def test_a_value_that_would_come_back_changed_is_not_remembered():
    store = Store()
    store.is_large = True
    memos = [Memo(store, name, tuple) for name in "ab"]
    for memo, value in zip(memos, ([1.5], [np.float64(1.5)]), strict=True):
        memo.put(value)
    assert [memo.get() for memo in memos] == [([1.5],), None]


def test_the_time_left_is_told_within_a_tenth_and_leaves_the_start_out(monkeypatch):
    clock, notes, progress = [0.0], [], Progress()
    progress.note = notes.append
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    blocks = []
    for places in rounds([1000] * 100, progress, lambda: 2):
        clock[0] += 20 * len(places) + (0 if blocks else 60)
        blocks += places
    assert blocks == list(range(100))
    assert notes[0] == "4% of the clips are through these steps; the rest should take 0:32:00."
