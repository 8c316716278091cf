import json
from collections import Counter
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch.distributed
from hypothesis import given, settings
from hypothesis import strategies as st

from voxprep.data import TokenBudgetSampler
from voxprep.errors import UsageError


def speech(items):
    random = np.random.default_rng(1)
    tokens = random.integers(25, 500, items)
    return SimpleNamespace(
        lengths=np.stack([(tokens * random.uniform(0.3, 0.7, items)).astype(int), tokens], 1)
    )


@given(
    lengths=st.lists(st.tuples(st.integers(1, 60), st.integers(1, 140)), min_size=1, max_size=80),
    slack=st.integers(0, 900),
    ranks=st.integers(1, 5),
    epoch=st.integers(0, 9),
    shuffle=st.booleans(),
)
@settings(deadline=None)
def test_ranks_share_every_item_evenly_within_the_budget(lengths, slack, ranks, epoch, shuffle):
    dataset = SimpleNamespace(lengths=np.array(lengths))
    budget = max(map(sum, lengths)) + slack
    batches, counts = [], set()
    for rank in range(ranks):
        sampler = TokenBudgetSampler(dataset, budget, shuffle=shuffle, num_replicas=ranks, rank=rank)
        counts.add(len(sampler))
        sampler.set_epoch(epoch)
        counts.add(len(list(sampler)))
        batches += sampler
    assert len(counts) == 1
    assert all(0 < len(batch) * dataset.lengths[batch].max(axis=0).sum() <= budget for batch in batches)
    seen = Counter(item for batch in batches for item in batch)
    assert sorted(seen) == list(range(len(lengths)))
    repeats = seen.total() - len(lengths)
    assert repeats == 0 or (repeats < ranks and max(map(len, batches)) == 1)


def test_batches_are_full_and_hardly_padded():
    dataset = speech(20_000)
    batches = list(TokenBudgetSampler(dataset, 8000))
    padded = sum(len(batch) * dataset.lengths[batch].max(axis=0).sum() for batch in batches)
    assert dataset.lengths.sum() > 0.95 * padded
    assert padded > 0.9 * 8000 * len(batches)


def test_seed_and_epoch_decide_the_batches():
    def batches(epoch, **options):
        sampler = TokenBudgetSampler(speech(5000), 4000, **options)
        sampler.set_epoch(epoch)
        return list(sampler)

    assert batches(1, seed=2) == batches(1, seed=2) != batches(2, seed=1)
    first, second = (set(map(frozenset, batches(epoch))) for epoch in (0, 1))
    assert len(first & second) < len(first) / 2
    assert batches(0, shuffle=False) == batches(1, shuffle=False)


@pytest.mark.parametrize("done", [1, 7, 10_000])
def test_one_ranks_position_resumes_any_rank(done):
    def sampler(rank, epoch=3, seed=5):
        made = TokenBudgetSampler(speech(500), 4000, seed=seed, num_replicas=2, rank=rank)
        made.set_epoch(epoch)
        return made

    stopped = sampler(0)
    list(islice(stopped, done))
    state = json.loads(json.dumps(stopped.state_dict()))
    resumed = sampler(1, epoch=0, seed=0)
    resumed.load_state_dict(state)
    resumed.set_epoch(3)
    assert resumed.state_dict() == state
    assert list(resumed) == list(sampler(1))[done:]
    assert list(resumed) == list(sampler(1))
    resumed.load_state_dict(state)
    resumed.set_epoch(4)
    assert list(resumed) == list(sampler(1, epoch=4))


def test_the_process_group_gives_the_rank(monkeypatch):
    expected = list(TokenBudgetSampler(speech(200), 4000, num_replicas=3, rank=2))
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 3)
    monkeypatch.setattr(torch.distributed, "get_rank", lambda: 2)
    assert list(TokenBudgetSampler(speech(200), 4000)) == expected


def test_mistakes_are_explained():
    dataset = speech(200)
    with pytest.raises(UsageError, match="Raise max_tokens"):
        TokenBudgetSampler(dataset, 100)
    with pytest.raises(UsageError, match="Pass rank"):
        TokenBudgetSampler(dataset, 4000, num_replicas=2)
    with pytest.raises(UsageError, match="rank is 2"):
        TokenBudgetSampler(dataset, 4000, num_replicas=2, rank=2)
    with pytest.raises(UsageError, match="Count from its start"):
        TokenBudgetSampler(dataset, 4000).state_dict(batches_done=1000)
    with pytest.raises(UsageError, match="saved with other"):
        TokenBudgetSampler(dataset, 4000).load_state_dict(TokenBudgetSampler(dataset, 5000).state_dict())
