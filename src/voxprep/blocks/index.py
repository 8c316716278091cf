"""An index of millions of keys, at 16 bytes each."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from itertools import compress
from typing import TYPE_CHECKING, TypeVar

# NumPy is imported where it is used, so that `import voxprep` and `--help` do without it.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    _Numbers = NDArray[np.int64]

Key = TypeVar("Key", bound=Hashable)


def hashes(keys: Iterable[Hashable]) -> _Numbers:
    import numpy as np

    return np.fromiter(map(hash, keys), np.int64)


class KeyIndex:
    """Gives a number for each key, and is asked about many keys at once.

    It holds only the keys' hashes. Python salts those anew in each run, and among five million keys two
    agree in under one run of a million.
    """

    def __init__(self, batches: Iterable[Collection[Hashable]] = ()) -> None:
        self._runs: list[tuple[_Numbers, _Numbers]] = []
        """Sorted hashes and their numbers, the oldest first."""
        for keys in batches:
            self.add(keys)

    def add(self, keys: Collection[Hashable], numbers: ArrayLike = 0) -> None:
        """Give the keys these numbers, which are not negative. A key's last number counts."""
        import numpy as np

        if not keys:
            return
        new = [(hashes(keys), np.broadcast_to(np.asarray(numbers, np.int64), len(keys)))]
        while self._runs and len(self._runs[-1][0]) <= 2 * sum(len(run) for run, _ in new):
            new.insert(0, self._runs.pop())
        self._runs.append(_merged(new))

    def find(self, keys: Iterable[Hashable]) -> _Numbers:
        """Give each key's number, or -1."""
        import numpy as np

        wanted = hashes(keys)
        found = np.full(len(wanted), -1, np.int64)
        for run, numbers in self._runs:
            places = np.minimum(run.searchsorted(wanted), len(run) - 1)
            found = np.where(run[places] == wanted, numbers[places], found)
        return found

    def present(self, keys: Collection[Key]) -> list[Key]:
        return list(compress(keys, (self.find(keys) >= 0).tolist()))

    def absent(self, keys: Collection[Key]) -> list[Key]:
        return list(compress(keys, (self.find(keys) < 0).tolist()))

    def __len__(self) -> int:
        if len(self._runs) > 1:
            self._runs = [_merged(self._runs)]
        return sum(len(run) for run, _ in self._runs)


def _merged(runs: list[tuple[_Numbers, _Numbers]]) -> tuple[_Numbers, _Numbers]:
    import numpy as np

    keys, numbers = (np.concatenate(column) for column in zip(*runs, strict=True))
    order = keys.argsort(kind="stable")
    keys = keys[order]
    is_last = np.append(keys[1:] != keys[:-1], True)
    return keys[is_last], numbers[order[is_last]]


def repeated(batches: Iterable[Iterable[Hashable]]) -> set[int]:
    """Give the hashes of the keys that come more than once."""
    import numpy as np

    every = np.sort(np.concatenate([hashes(()), *map(hashes, batches)]))
    return set(every[1:][every[1:] == every[:-1]].tolist())
