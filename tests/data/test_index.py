import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_all_start_methods
from pathlib import Path

import pytest
from torch.utils.data import DataLoader

from tests.data.folders import clips, content, load, write
from voxprep.data import DatasetError, TokenBudgetSampler, text2semantic
from voxprep.data.text2semantic import INDEX_FOLDER

ROWS = clips(400)


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path, ROWS)


@pytest.fixture
def builds(monkeypatch):
    calls, write_index = [], text2semantic._write_index
    monkeypatch.setattr(text2semantic, "_write_index", lambda *given: calls.append(write_index(*given)))
    return calls


def indexes(folder):
    return sorted((folder / INDEX_FOLDER).glob("*-*"))


def test_one_build_serves_any_settings(folder, builds):
    assert content(load(folder)) == ROWS
    assert len(load(folder, max_sec=2, hz=30, max_sample=200)) < 200
    assert (len(builds), len(indexes(folder))) == (1, 1)


@pytest.mark.parametrize("restore_mtime", [False, True])
def test_an_edit_of_the_same_size_just_after_a_build_is_seen(tmp_path, restore_mtime):
    if restore_mtime and sys.platform == "win32":
        pytest.skip("Windows does not give a file's change time")
    path = write(tmp_path, {}) / "6-name2semantic.tsv"
    for token in range(5):
        rows, before = {"a": ([1], [token, 1, 2])}, path.stat()
        write(tmp_path, rows)
        if restore_mtime:
            for written in (path, tmp_path / "2-name2text.txt"):
                os.utime(written, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert content(load(tmp_path)) == rows
    assert len(indexes(tmp_path)) == 1


def test_an_open_dataset_and_its_later_workers_outlive_an_edit(folder):
    old = load(folder)
    write(folder, clips(5, seed=9))
    assert content(load(folder)) == clips(5, seed=9)
    assert content(pickle.loads(pickle.dumps(old))) == content(old) == ROWS


def test_a_worker_rebuilds_a_lost_index_only_from_the_same_lists(folder):
    sent = pickle.dumps(load(folder))
    indexes(folder)[0].unlink()
    assert content(pickle.loads(sent)) == ROWS
    indexes(folder)[0].unlink()
    write(folder, clips(5))
    with pytest.raises(DatasetError, match="changed while they were in use"):
        pickle.loads(sent)


def flip(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: data[: 2 * (text2semantic._PAGE + 4)],
        lambda data: bytes(len(data)),
        lambda data: flip(data, 10),
        lambda data: flip(data, 30_000),
        lambda data: flip(data, len(data) - 1000),
        lambda data: flip(data, len(data) - 1),
    ],
)
def test_a_damaged_index_is_rebuilt_once(folder, builds, damage):
    load(folder)
    (path,) = indexes(folder)
    path.write_bytes(damage(path.read_bytes()))
    assert content(load(folder)) == content(load(folder)) == ROWS
    assert len(builds) == 2


@pytest.mark.parametrize("refused", ["mkdir", "rename"])
def test_a_folder_that_cannot_be_written_is_indexed_in_memory(folder, monkeypatch, refused):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(Path, refused, refuse)
    dataset = load(folder)
    assert indexes(folder) == []
    (folder / "6-name2semantic.tsv").unlink()
    assert content(dataset) == content(pickle.loads(pickle.dumps(dataset))) == ROWS


@pytest.mark.parametrize("locks", [True, False])
def test_ranks_may_open_at_once(folder, monkeypatch, builds, locks):
    if not locks:
        monkeypatch.setattr(text2semantic, "_lock", lambda *_: False)
    with ThreadPoolExecutor(4) as pool:
        datasets = list(pool.map(load, [folder] * 4))
    assert [content(dataset) for dataset in datasets] == [ROWS] * 4
    assert {path.suffix for path in indexes(folder)} == {".index"}
    if locks and sys.platform != "win32":
        assert len(builds) == 1


def test_what_a_killed_build_left_is_removed(folder):
    load(folder)
    (path,) = indexes(folder)
    path.rename(path.with_suffix(".partial"))
    assert content(load(folder)) == ROWS
    assert [path.suffix for path in indexes(folder)] == [".index"]


def test_workers_are_not_sent_the_items(folder):
    dataset = load(folder)
    assert (len(dataset.item_names), dataset.dropped) == (400, [])
    assert len(pickle.dumps(dataset)) < 1500


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(get_all_start_methods())))
def test_a_loader_with_a_worker_resumes(folder, method):
    dataset = load(folder)
    sampler = TokenBudgetSampler(dataset, 4000)
    batches, rows = list(sampler), list(ROWS.values())
    sampler.load_state_dict(sampler.state_dict(batches_done=2))
    loader = DataLoader(
        dataset,
        batch_sampler=sampler,
        collate_fn=dataset.collate,
        num_workers=1,
        multiprocessing_context=method,
    )
    for batch, ids in zip(loader, batches[2:], strict=True):
        assert batch["ids"] == ids
        assert batch["semantic_ids"][0, : batch["semantic_ids_len"][0]].tolist() == rows[ids[0]][1]
