"""Batches of similar length under a token budget."""

from __future__ import annotations

import heapq
import zlib
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Protocol

import numpy as np
import torch.distributed
from numpy.typing import NDArray
from torch.utils.data import Sampler

from voxprep.errors import UsageError

# Items whose lengths are within this ratio trade places between epochs. Half of the excess is padding.
_BAND_RATIO = 1.04


class HasLengths(Protocol):
    @property
    def lengths(self) -> NDArray[np.int64]:
        """Each item's number of phones and of tokens, as an array of shape [items, 2]."""


class TokenBudgetSampler(Sampler[list[int]]):
    """A `batch_sampler` whose padded batches hold at most `max_tokens` phones and tokens together.

    Every rank gets the same number of batches, in every epoch. `num_replicas` and `rank` default to
    those of the process group, if there is one. Call `set_epoch` before each epoch.
    """

    def __init__(
        self,
        dataset: HasLengths,
        max_tokens: int,
        *,
        shuffle: bool = True,
        seed: int = 0,
        num_replicas: int | None = None,
        rank: int | None = None,
    ) -> None:
        grouped = torch.distributed.is_available() and torch.distributed.is_initialized()
        if num_replicas is None:
            num_replicas = torch.distributed.get_world_size() if grouped else 1
        if rank is None:
            if num_replicas > 1 and not grouped:
                raise UsageError("There is no process group to take the rank from. Pass rank as well.")
            rank = torch.distributed.get_rank() if num_replicas > 1 else 0
        if not 0 <= rank < num_replicas:
            raise UsageError(f"rank is {rank}. It must be from 0 to below num_replicas, {num_replicas}.")
        lengths = dataset.lengths
        longest = int(lengths.sum(axis=1).max())
        if longest > max_tokens:
            raise UsageError(
                f"max_tokens is {max_tokens}, and the longest item has {longest} phones and tokens. "
                "Raise max_tokens, or lower the dataset's max_sec."
            )
        self.shuffle, self.seed, self.num_replicas, self.rank = shuffle, seed, num_replicas, rank
        self.epoch = 0
        self.batches_done = 0
        self._resuming = False
        self._cells = _cells(lengths)
        self._spans = _even_out(_pack(lengths, self._cells, max_tokens), num_replicas)
        plan = (self._cells, self._spans, [shuffle, num_replicas])
        self._plan = zlib.crc32(b"".join(np.array(part, "<i8").tobytes() for part in plan))

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return len(self._spans) // self.num_replicas

    def __iter__(self) -> Iterator[list[int]]:
        # As a generator this does nothing until it is read: a DataLoader with workers discards one iterator.
        if not self._resuming:
            self.batches_done = 0
        self._resuming = False
        random = np.random.default_rng([self.seed, self.epoch])
        order = random.permutation if self.shuffle else np.arange
        items = order(len(self._cells))
        items = items[np.argsort(self._cells[items], kind="stable")]
        for batch in order(len(self._spans))[self.rank :: self.num_replicas][self.batches_done :]:
            start, end = self._spans[batch]
            self.batches_done += 1
            yield items[start:end].tolist()

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch. A position that was loaded for this same epoch is kept."""
        if epoch != self.epoch or not self._resuming:
            self.epoch, self.batches_done, self._resuming = epoch, 0, False

    def state_dict(self, batches_done: int | None = None) -> dict[str, int]:
        """The position, which is the same on every rank.

        A DataLoader with workers draws batches ahead of the training loop. With one, pass how many of this
        epoch's batches have been trained on.
        """
        done = self.batches_done if batches_done is None else batches_done
        if not 0 <= done <= len(self):
            raise UsageError(f"batches_done is {done}, and an epoch has {len(self)}. Count from its start.")
        return {"seed": self.seed, "epoch": self.epoch, "batches_done": done, "plan": self._plan}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Make the next pass continue from a saved position."""
        if state["plan"] != self._plan:
            raise UsageError(
                "The position was saved with other items, max_tokens, shuffle or num_replicas. "
                "Restore those, or start a new epoch with set_epoch instead."
            )
        self.seed, self.epoch, self.batches_done = state["seed"], state["epoch"], state["batches_done"]
        self._resuming = True


def _cells(lengths: NDArray[np.int64]) -> NDArray[np.intp]:
    """Number the groups of items that are alike in both lengths, so that neighbouring groups are alike too.

    Phones and tokens are padded separately, so sorting by one would leave the other ragged. The phone bands
    run up within one token band and down within the next.
    """
    phones, tokens = (np.log(np.maximum(lengths, 1)) / np.log(_BAND_RATIO)).astype(np.int64).T
    tokens = np.unique(tokens, return_inverse=True)[1]
    top = phones.max()
    return np.unique(tokens * (top + 1) + np.where(tokens % 2, top - phones, phones), return_inverse=True)[1]


def _pack(lengths: NDArray[np.int64], cells: NDArray[np.intp], max_tokens: int) -> list[tuple[int, int]]:
    """Cut the items, sorted by cell, into spans that fit however each cell is shuffled."""
    sizes = np.bincount(cells)
    longest = np.maximum.reduceat(lengths[np.argsort(cells)], sizes.cumsum() - sizes)
    cuts = [0]
    position = phones = tokens = 0
    for cell_end, (cell_phones, cell_tokens) in zip(sizes.cumsum().tolist(), longest.tolist(), strict=True):
        while position < cell_end:
            phones, tokens = max(phones, cell_phones), max(tokens, cell_tokens)
            reach = cuts[-1] + max(1, max_tokens // (phones + tokens))
            if reach > position:
                position = min(reach, cell_end)
            else:
                cuts.append(position)
                phones = tokens = 0
    return list(pairwise([*cuts, position]))


def _even_out(spans: list[tuple[int, int]], ranks: int) -> list[tuple[int, int]]:
    """Halve the largest batches until the ranks get equally many. Only single items are ever repeated."""
    heap = [(start - end, start, end) for start, end in spans]
    heapq.heapify(heap)
    while len(heap) % ranks and heap[0][0] < -1:
        _, start, end = heapq.heappop(heap)
        middle = (start + end) // 2
        heapq.heappush(heap, (start - middle, start, middle))
        heapq.heappush(heap, (middle - end, middle, end))
    spans = sorted((start, end) for _, start, end in heap)
    return spans + [spans[extra % len(spans)] for extra in range(-len(spans) % ranks)]
