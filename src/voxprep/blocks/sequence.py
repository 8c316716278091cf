"""A block, and a sequence of blocks that reads like a list."""

from __future__ import annotations

import pickle
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate, chain, islice
from typing import Any, Generic, TypeVar, overload

from voxprep.blocks.signature import checksum, name_of, signature
from voxprep.blocks.store import Memo, Store

T = TypeVar("T")
U = TypeVar("U")

SIZE = 1000
"""The items that a block usually holds."""


class Block(Generic[T]):
    """Items that `make` gives when they are first needed. Nobody changes them.

    Blocks with the same key have the same content, in any run. One without a key is worked on in every run.
    A function that is given to a block is known by its `signature`, or by `inputs` if those are given.
    """

    def __init__(
        self, store: Store, key: str | None, make: Callable[[], list[T]], size: int | None = None
    ) -> None:
        self.store, self.key, self._make, self._size = store, key, make, size
        self.weight = 0.0
        """How many clips its recordings will be cut into, if that is more than it has items."""
        self._is_spooled = self._is_view = False
        if key:
            store.keys.add(key)

    @classmethod
    def of(cls, store: Store, items: list[T], *, beside: str | None = "") -> Block[T]:
        """Hold some items. The key covers their content and `beside`, and with None there is no key."""
        if not store.is_large:
            return cls(store, None, lambda: items, len(items))
        data = pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
        key = None if beside is None else checksum(data + beside.encode())
        block = cls(store, key, _spooled(store, data), len(items))
        block._is_spooled = True
        store.hold(block, items)
        return block

    def load(self) -> list[T]:
        if (items := self.store.recent.get(self)) is None:
            items = self._make()
            if not self.store.is_large:
                self._make = partial(list, items)
                return items
            if self._is_view:
                return items
            if not self._is_spooled:
                self._make = _spooled(self.store, pickle.dumps(items, pickle.HIGHEST_PROTOCOL))
                self._is_spooled = True
        self.store.hold(self, items)
        return items

    def __len__(self) -> int:
        if self._size is None:
            self._size = self.fact(_count)
        return self._size

    def memo(self, name: str, inputs: object) -> Memo[Any]:
        return Memo(self.store, name, lambda: inputs, self.key)

    def _memo(self, compute: Callable[[list[T]], U], inputs: object) -> Memo[U]:
        inputs = compute if inputs is None else inputs
        is_known = self.key and (digest := signature(inputs))
        return self.memo(name_of(compute), digest) if is_known else Memo(self.store, "", tuple, None)

    def fact(self, compute: Callable[[list[T]], U], inputs: object = None) -> U:
        """Give a plain value that follows from the items. They are read only if it is not remembered."""
        return self._memo(compute, inputs).value(lambda: compute(self.load()))

    def digest(self, compute: Callable[[list[T]], object], inputs: object = None) -> str:
        """Give the digest of a fact, which stays the same when other things in the block change."""
        return self._memo(compute, inputs).digest(lambda: compute(self.load()))

    def map(
        self, convert: Callable[[list[T]], list[U]], inputs: object = None, size: int | None = None
    ) -> Block[U]:
        key = self.key and signature([self.key, convert if inputs is None else [name_of(convert), inputs]])
        block = Block(self.store, key, lambda: convert(self.load()), size)
        block.weight = self.weight
        return block

    def view(self, convert: Callable[[list[T]], list[U]], size: int | None = None) -> Block[U]:
        """Map the block by a function so cheap that its result is not worth keeping."""
        block = self.map(convert, None, size)
        block._is_view = True
        return block

    def without_key(self) -> Block[T]:
        block = self.view(list, self._size)
        block.key = None
        return block


def _count(items: list[Any]) -> int:
    return len(items)


def _spooled(store: Store, data: bytes) -> Callable[[], list[Any]]:
    """Only this run's own temporary file is ever unpickled."""
    place = store.write(zlib.compress(data, 1))
    return lambda: pickle.loads(zlib.decompress(store.read(place)))


class Blocks(Sequence[T]):
    """Reads like a list, a block at a time. Going through it costs some microseconds an item."""

    def __init__(self, store: Store, blocks: Iterable[Block[T]] = ()) -> None:
        self.store, self.blocks = store, list(blocks)

    @classmethod
    def of(cls, store: Store, items: Iterable[T], *, keyed: bool = True) -> Blocks[T]:
        if isinstance(items, Blocks):
            return items
        rest = iter(items)
        groups = iter(lambda: list(islice(rest, SIZE)), [])
        return cls.grouped(store, groups, lambda _: "" if keyed else None)

    @classmethod
    def grouped(
        cls, store: Store, groups: Iterable[list[T]], beside: Callable[[list[T]], str | None]
    ) -> Blocks[T]:
        """Make a block of each group. `beside` gives what else its key covers."""
        first = list(islice(groups := iter(groups), 2))
        store.is_large |= len(first) > 1
        blocks = (
            Block.of(store, group, beside=beside(group) if store.is_large else None)
            for group in chain(first, groups)
        )
        made = cls(store, blocks)
        store.most_blocks = max(store.most_blocks, len(made.blocks))
        return made

    def map(self, convert: Callable[[list[T]], list[U]], inputs: object = None) -> Blocks[U]:
        return Blocks(self.store, (block.map(convert, inputs) for block in self.blocks))

    def view(self, convert: Callable[[list[T]], list[U]]) -> Blocks[U]:
        return Blocks(self.store, (block.view(convert) for block in self.blocks))

    def unkeyed(self) -> Iterator[T]:
        """Give the items of the blocks that have no key."""
        return chain.from_iterable(block.load() for block in self.blocks if not block.key)

    def digests(self, compute: Callable[[list[T]], object], inputs: object = None) -> list[str]:
        """Give each block's digest of a fact, as the input of a memo. A small set has neither."""
        return [block.digest(compute, inputs) for block in self.blocks if self.store.is_large]

    def memo(self, name: str, inputs: object) -> Memo[Any]:
        """Give the memo of a value that depends on every item."""
        keys = [block.key for block in self.blocks]
        return Memo(self.store, name, lambda: [keys, inputs], "" if all(keys) else None)

    def sorted(self, places: Sequence[int]) -> Iterator[T]:
        """Give the items in another order. `places` has the new place of each."""
        span, start = 16 * SIZE, 0
        parts: list[list[Block[tuple[int, T]]]] = [[] for _ in range(0, len(places), span)]
        for block in self.blocks:
            shares: dict[int, list[tuple[int, T]]] = {}
            for place, item in zip(places[start : start + len(block)], block.load(), strict=True):
                shares.setdefault(place // span, []).append((place, item))
            for part, share in shares.items():
                parts[part].append(Block.of(self.store, share, beside=None))
            start += len(block)
        for blocks in parts:
            yield from (item for _, item in sorted(Blocks(self.store, blocks), key=lambda pair: pair[0]))

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.blocks))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(block.load() for block in self.blocks if block._size != 0)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        place = range(len(self))[index]
        number = bisect_right(self._starts, place) - 1
        return self._current(number)[place - self._starts[number]]

    def _current(self, number: int) -> list[T]:
        """Keep the block that was last indexed, so that indexing a small set copies nothing."""
        if self._indexed[0] != number:
            self._indexed = number, self.blocks[number].load()
        return self._indexed[1]

    _indexed: tuple[int, list[Any]] = (-1, [])

    def __add__(self, other: Blocks[T]) -> Blocks[T]:
        return Blocks(self.store, [*self.blocks, *other.blocks])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a large sequence compressed, and keeps it in a temporary file of its own."""
        if len(self.blocks) < 2:
            return list, (list(self),)
        return _unpacked, ([zlib.compress(pickle.dumps(block.load()), 1) for block in self.blocks],)


def _unpacked(packed: list[bytes]) -> Blocks[Any]:
    return Blocks.grouped(Store(), (pickle.loads(zlib.decompress(data)) for data in packed), lambda _: None)


def facts(items: Sequence[T], compute: Callable[[list[T]], U], inputs: object = None) -> Iterator[U]:
    """Give a plain value for each block of the items, or one for them all if they are in a list."""
    if not isinstance(items, Blocks):
        return iter([compute(list(items))])
    return (block.fact(compute, inputs) for block in items.blocks)
