"""voxprep's text-to-semantic dataset for GPT-SoVITS, served from a memory-mapped index.

This file also runs as GPT_SoVITS/AR/data/dataset.py, with gpt_sovits_symbols.json beside it. So it holds
its own parser and index, imports nothing of voxprep, and must work on Python 3.9 with numpy 1.26.
"""

from __future__ import annotations

import hashlib
import io
import json
import logging
import mmap
import os
import sys
import time
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset

SYMBOLS_FILE = "gpt_sovits_symbols.json"
INDEX_FOLDER = ".voxprep-index"

_V1_SYMBOLS = 322
_CODEBOOK_SIZE = 1024
_BERT_WIDTH = 1024
_MIN_ITEMS = 100
_TOKENS_PER_PHONE = 2.5
_CACHED_ROWS = 1 << 13  # Filtering this many rows at a time stays in the processor's cache.

# In the order in which they are tried. A row's verdict is its reason's place here, from 1; 0 keeps it.
_REASONS = {
    "no-header": "the token list's first line is taken for a header; put item_name<TAB>semantic_audio above",
    "no-tokens": "a text row has no token row; make the audio features and tokens again",
    "no-text": "a token row has no text row of four tab-separated fields; make the text list again",
    "bad-tokens": "the tokens are missing, or not whole numbers from 0 to 65535; make the tokens again",
    "too-long": "the clip lasts over max_sec; cut it, or raise max_sec",
    "unknown-symbol": "no phones, or one that this version lacks; use the version that made the text list",
    "text-too-long": "over max_sec * hz / 2.5 phones; cut the clip, or raise max_sec",
    "phone-rate": "phones per second are outside min_ps_ratio to max_ps_ratio; check the text and hz",
}


class DatasetError(ValueError):
    """The folder cannot be trained on. The message names the cause and the remedy."""


class Dropped(NamedTuple):
    name: str
    reason: str


class Text2SemanticDataset(Dataset[dict[str, Any]]):
    """Phones, semantic tokens and BERT features, as GPT-SoVITS's class of this name gives them.

    `hz` and `version` default to the environment variables of those names, then to "25hz" and "v2".
    """

    def __init__(
        self,
        phoneme_path: str | os.PathLike[str],
        semantic_path: str | os.PathLike[str],
        max_sample: int | None = None,
        max_sec: float = 100,
        pad_val: int = 1024,
        min_ps_ratio: float = 3,
        max_ps_ratio: float = 25,
        *,
        hz: int | str | None = None,
        version: str | None = None,
    ) -> None:
        self.PAD = pad_val
        self.hz = _token_rate(os.environ.get("hz", "25hz") if hz is None else hz)  # noqa: SIM112
        self.version = version or os.environ.get("version", "v2")  # noqa: SIM112
        self.max_sample = max_sample
        self.max_sec = max_sec
        self.min_ps_ratio = min_ps_ratio
        self.max_ps_ratio = max_ps_ratio
        self._lists = _Lists(Path(phoneme_path).absolute(), Path(semantic_path).absolute())
        self._bert_folder = self._lists.text.with_name("3-bert")
        self._index = _Index(self._lists)

        counts = [np.count_nonzero(self._verdicts == code) for code in range(len(_REASONS) + 1)]
        causes = "".join(
            f"\n  {count} {reason}: {advice}."
            for count, (reason, advice) in zip(counts[1:], _REASONS.items())
            if count
        )
        if not counts[0]:
            nothing = " Its lists have no rows, or max_sample takes none. Prepare the folder again."
            raise DatasetError(
                f"No clip in {self._lists.tokens.parent} can be trained on.{causes or nothing}"
            )
        if causes:
            logging.getLogger(__name__).warning("%d clips are kept. Left out:%s", counts[0], causes)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, idx: int) -> dict[str, Any]:
        row = self._rows[idx]
        phones, tokens = self._index.ids(row, "phones"), self._index.ids(row, "tokens")
        return {
            "idx": idx,
            "phoneme_ids": phones,
            "phoneme_ids_len": len(phones),
            "semantic_ids": tokens,
            "semantic_ids_len": len(tokens),
            "bert_feature": _load_bert(Path(f"{self._bert_folder}/{self._index.name(row)}.pt"), len(phones)),
        }

    def get_sample_length(self, idx: int) -> float:
        """An item's length in seconds."""
        return int(self._index.table["tokens"][self._rows[idx]]) / self.hz

    def collate(self, examples: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Pad items into one batch: phones and features with zeros, tokens with `pad_val`."""
        phones = _pad([item["phoneme_ids"] for item in examples], 0)
        return {
            "ids": [item["idx"] for item in examples],
            "phoneme_ids": phones,
            "phoneme_ids_len": torch.tensor([item["phoneme_ids_len"] for item in examples]),
            "semantic_ids": _pad([item["semantic_ids"] for item in examples], self.PAD),
            "semantic_ids_len": torch.tensor([item["semantic_ids_len"] for item in examples]),
            "bert_feature": self._pad_bert(examples, phones.shape[1]),
        }

    @cached_property
    def item_names(self) -> list[str]:
        return [self._index.name(row) for row in self._rows]

    def __get_item_names__(self) -> list[str]:
        return self.item_names

    @cached_property
    def dropped(self) -> list[Dropped]:
        """The name and reason of each row that was left out, apart from those beyond `max_sample`."""
        reasons = list(_REASONS)
        rows = np.flatnonzero(self._verdicts > 0).tolist()
        return [Dropped(self._index.name(row), reasons[self._verdicts[row] - 1]) for row in rows]

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Each item's number of phones and of tokens, as an array of shape [items, 2]."""
        columns = [self._index.table[field][self._rows] for field in ("phones", "tokens")]
        return np.stack(columns, axis=1).astype(np.int64)

    @cached_property
    def bert_width(self) -> int:
        """The width of the first item's features that has any, or 1024."""
        stored = set(os.listdir(self._bert_folder)) if self._bert_folder.is_dir() else set()  # noqa: PTH208
        for idx, row in enumerate(self._rows if stored else ()):
            if f"{self._index.name(row)}.pt".partition("/")[0] in stored:
                feature = self[idx]["bert_feature"]
                if feature is not None:
                    return int(feature.shape[-2])
        return _BERT_WIDTH

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker derives these from the index, so what is sent does not grow with the set.
        derived = ("_verdicts", "_rows", "item_names", "dropped")
        return {name: value for name, value in vars(self).items() if name not in derived}

    @cached_property
    def _verdicts(self) -> NDArray[np.int8]:
        """Why each row of the index is left out: see `_REASONS`. It is -1 beyond `max_sample`."""
        table = self._index.table
        verdicts = np.empty(len(table), np.int8)
        for start in range(0, len(table), _CACHED_ROWS):
            verdicts[start : start + _CACHED_ROWS] = self._judge(table[start : start + _CACHED_ROWS])
        if self.max_sample is not None:
            listed = np.isin(table["kind"], (_PAIRED, _TOKENS_ONLY))
            verdicts[np.flatnonzero(listed)[self.max_sample :]] = -1
        return verdicts

    def _judge(self, table: NDArray[Any]) -> NDArray[Any]:
        kind, tokens, phones = (table[field].copy() for field in ("kind", "tokens", "phones"))
        rate = phones / (np.maximum(tokens, 1) / self.hz)
        limit = self.max_sec * self.hz
        faults = {
            "no-header": kind == _HEADER,
            "no-tokens": kind == _TEXT_ONLY,
            "no-text": kind == _TOKENS_ONLY,
            "bad-tokens": tokens == 0,
            "too-long": tokens > limit,
            "unknown-symbol": table["top_phone"] >= (_V1_SYMBOLS if self.version == "v1" else _UNKNOWN),
            "text-too-long": phones > limit / _TOKENS_PER_PHONE,
            "phone-rate": (rate < self.min_ps_ratio) | (rate > self.max_ps_ratio),
        }
        return np.select([faults[reason] for reason in _REASONS], list(range(1, len(_REASONS) + 1)))

    @cached_property
    def _rows(self) -> NDArray[np.intp]:
        """Each item's row in the index. A small set is repeated, as the trainer's loader repeats it."""
        rows = np.flatnonzero(self._verdicts == 0)
        return np.tile(rows, max(2, _MIN_ITEMS // len(rows))) if len(rows) < _MIN_ITEMS else rows

    def _pad_bert(self, examples: Sequence[dict[str, Any]], phones: int) -> torch.Tensor:
        features = [item["bert_feature"] for item in examples]
        widths = {f.shape[-2]: item["idx"] for f, item in zip(features, examples) if f is not None}
        if len(widths) > 1:
            found = ", ".join(f"{w} for {self._index.name(self._rows[idx])}" for w, idx in widths.items())
            raise DatasetError(
                f"The features in {self._bert_folder} differ in width: {found}. "
                "Make them all again with one BERT model."
            )
        width = next(iter(widths)) if widths else self.bert_width
        batch = torch.zeros(len(examples), width, phones, dtype=torch.float32)
        for place, feature in enumerate(features):
            if feature is not None:
                batch[place, :, : feature.shape[-1]] = feature
        return batch


def _token_rate(hz: int | str) -> int:
    digits = str(hz).lower().removesuffix("hz").strip()
    if not digits.isdecimal() or not int(digits):
        raise DatasetError(f"hz is {hz!r}. Set the argument or environment variable to a rate such as 25hz.")
    return int(digits)


def _pad(sequences: Sequence[Sequence[int]], value: int) -> torch.Tensor:
    batch = np.full((len(sequences), max(map(len, sequences))), value, np.int64)
    for row, sequence in zip(batch, sequences):
        row[: len(sequence)] = sequence
    return torch.from_numpy(batch)


def _load_bert(path: Path, phones: int) -> torch.Tensor | None:
    # Unlike Path.exists, this does not raise for a name that is too long to have a file.
    if not os.path.exists(path):  # noqa: PTH110
        return None
    remedy = "Delete it and the text list, and prepare the text again."
    # Given a path, torch fails on Chinese names on Windows.
    with path.open("rb") as file:
        try:
            feature = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise DatasetError(f"{path} is damaged, or holds more than a tensor. {remedy}") from error
    if not isinstance(feature, torch.Tensor) or feature.ndim < 2:
        raise DatasetError(f"{path} does not hold a tensor of shape [width, phones]. {remedy}")
    if feature.shape[-1] != phones:
        raise DatasetError(f"{path} is for {feature.shape[-1]} phones, and the text has {phones}. {remedy}")
    return feature


# The index is one file: names and 16-bit ids, then a table with a `_ROW` for each clip, then zeros and the
# table's start and size to end a page, then each page's CRC-32. It holds every row of the lists, so it
# serves any filter settings.

_FORMAT = 1
_PAGE = 1 << 14
_ID = np.dtype("<u2")
_UNKNOWN = 0xFFFF
_PAIRED, _TOKENS_ONLY, _TEXT_ONLY, _HEADER = range(4)
_ROW = np.dtype(
    [(f"{field}_at", "<i8") for field in ("name", "phones", "tokens")]
    + [(field, "<i4") for field in ("name", "phones", "tokens")]
    + [("top_phone", "<u2"), ("kind", "<u2")]
)


class _DamagedIndexError(OSError):
    pass


class _Lists(NamedTuple):
    text: Path
    tokens: Path

    def family(self) -> str:
        """What the file names of all indexes of these two lists start with."""
        return _digest(self.text.name, self.tokens.name)

    def stamp(self) -> str:
        """A name for the lists' present state. The change time tells of an edit that restored the mtime."""
        for path in self:
            if not path.is_file():
                raise FileNotFoundError(f"There is no file {path}. Check the path, or prepare the folder.")
        states = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in map(Path.stat, self)]
        return f"{self.family()}-{_digest(_FORMAT, _symbols(), states)}"

    def settle(self) -> None:
        """Let the file system's clock tick, so that no edit after the reading can get the same stamp."""
        recent = [stat for stat in map(Path.stat, self) if time.time() - stat.st_mtime < 60]
        if recent:
            # Times in whole seconds may be FAT's, which come in steps of two.
            time.sleep(0.02 if all(stat.st_mtime_ns % 10**9 for stat in recent) else 2)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def _symbols() -> list[str]:
    symbols: list[str] = json.loads(Path(__file__).with_name(SYMBOLS_FILE).read_bytes())
    return symbols


class _Index:
    """The lists as they were when first opened, mapped from a file, or in memory if none can be written.

    Every build gets a file name of its own, because Windows cannot replace a file that is mapped.
    """

    def __init__(self, lists: _Lists) -> None:
        self._lists = lists
        self._folder = lists.tokens.with_name(INDEX_FOLDER)
        self._stamp = lists.stamp()
        self._path: Path | None = None
        self._damaged: set[Path | None] = set()
        self._open()

    def name(self, row: int) -> str:
        return str(self._field(row, "name", 1), "utf-8")

    def ids(self, row: int, field: str) -> list[int]:
        ids: list[int] = np.frombuffer(self._field(row, field, _ID.itemsize), _ID).tolist()
        return ids

    def __getstate__(self) -> dict[str, Any]:
        state = {name: vars(self)[name] for name in ("_lists", "_folder", "_stamp", "_path", "_damaged")}
        return state if self._path else {**state, "_data": bytes(self._data)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._path:
            self._open()
        else:
            self._attach(memoryview(state["_data"]), None)

    def _field(self, row: int, field: str, unit: int) -> memoryview:
        span = int(self.table[f"{field}_at"][row]), int(self.table[field][row]) * unit
        while True:
            try:
                return self._read(*span)
            except _DamagedIndexError as error:
                # The same lists give the same bytes, so the span holds in another build of the index.
                self._damaged.add(self._path)
                if len(self._damaged) > 3 or not self._path:
                    raise DatasetError(
                        f"New indexes in {self._folder} are damaged. Check the disk."
                    ) from error
                self._open()

    def _read(self, start: int, size: int) -> memoryview:
        """Some bytes. A page is checked when it is first read, so that opening does not read them all."""
        for page in range(start // _PAGE, (start + size - 1) // _PAGE + 1):
            if not self._checked[page]:
                if zlib.crc32(self._data[page * _PAGE : (page + 1) * _PAGE]) != self._sums[page]:
                    raise _DamagedIndexError
                self._checked[page] = True
        return self._data[start : start + size]

    def _attach(self, data: memoryview, path: Path | None) -> None:
        pages, rest = divmod(len(data), _PAGE + 4)
        if rest or not pages:
            raise _DamagedIndexError
        self._data, self._path = data, path
        self._sums = np.frombuffer(data, "<u4", offset=pages * _PAGE)
        self._checked = bytearray(pages)
        start, size = np.frombuffer(self._read(pages * _PAGE - 16, 16), "<i8").tolist()
        self.table: NDArray[Any] = np.frombuffer(self._read(start, size), _ROW)

    def _open(self) -> None:
        if self._map():
            return
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            with (self._folder / "lock").open("ab") as lock:
                # Ranks take turns, and all but the first find an index. Without locks each builds its own.
                _lock(lock, "LOCK_EX")
                if self._map():
                    return
                self._publish()
        if not self._map():
            memory = io.BytesIO()
            self._build(memory)
            self._attach(memory.getbuffer().toreadonly(), None)

    def _map(self) -> bool:
        """Map the newest sound index of the lists, if there is one."""
        for path in sorted(set(self._folder.glob(f"{self._stamp}-*.index")) - self._damaged, reverse=True):
            with suppress(OSError, ValueError), path.open("rb") as file:  # An empty file is a ValueError.
                # The map inherits this lock, which keeps the file for workers that are yet to be spawned.
                _lock(file, "LOCK_SH", "LOCK_NB")
                self._attach(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)), path)
                return True
        return False

    def _publish(self) -> None:
        for old in self._folder.glob(f"{self._lists.family()}-*"):
            _remove_unused(old)
        partial = self._folder / f"{self._stamp}-{time.time_ns():x}{uuid.uuid4().hex[:8]}.partial"
        try:
            with partial.open("x+b") as file:
                _lock(file, "LOCK_SH", "LOCK_NB")
                self._build(file)
            partial.rename(partial.with_suffix(".index"))
        finally:
            partial.unlink(missing_ok=True)

    def _build(self, file: IO[bytes]) -> None:
        self._lists.settle()
        _write_index(self._lists, file)
        if self._lists.stamp() != self._stamp:
            raise DatasetError(
                f"The lists in {self._lists.tokens.parent} changed while they were in use. "
                "Wait until the folder is prepared, then open the dataset again."
            )


def _lock(file: IO[bytes], *flags: str) -> bool:
    """Take a lock, and say whether that worked. Windows needs none: it never deletes a file in use."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, sum(getattr(fcntl, flag) for flag in flags))
        except OSError:
            return False
    return True


def _remove_unused(path: Path) -> None:
    with suppress(OSError):
        with path.open("r+b") as file:
            unused = _lock(file, "LOCK_EX", "LOCK_NB")
        if unused:
            path.unlink()


def _write_index(lists: _Lists, file: IO[bytes]) -> None:
    table = _join(*_write_texts(lists.text, file), *_write_tokens(lists.tokens, file))
    file.write(bytes(-file.tell() % 8))
    footer = np.array([file.tell(), table.nbytes], "<i8").tobytes()
    file.write(table.view(np.uint8).data)
    file.write(bytes(-(file.tell() + len(footer)) % _PAGE) + footer)
    pages = file.tell() // _PAGE
    file.seek(0)
    sums = np.array([zlib.crc32(file.read(_PAGE)) for _ in range(pages)], "<u4")
    file.seek(0, os.SEEK_END)
    file.write(sums.tobytes())


def _join(
    texts: NDArray[Any], text_keys: NDArray[Any], tokens: NDArray[Any], token_keys: NDArray[Any]
) -> NDArray[Any]:
    """Give each token row the last text row of its name, and append the text rows that none took."""
    keys, which = np.unique(np.concatenate([text_keys, token_keys]), return_inverse=True)
    last = np.full(len(keys), -1)
    np.maximum.at(last, which[: len(texts)], np.arange(len(texts)))
    partner = last[which[len(texts) :]]
    paired = (partner >= 0) & (tokens["kind"] == _TOKENS_ONLY)
    tokens["kind"][paired] = _PAIRED
    for field in ("phones_at", "phones", "top_phone"):
        tokens[field][paired] = texts[field][partner[paired]]
    last[which[len(texts) :]] = -1
    return np.concatenate([tokens, texts[np.sort(last[last >= 0])]])


# The lists are parsed a block at a time, with no Python loop over phones or tokens.

_BLOCK_BYTES = 1 << 17
_Rows = tuple[NDArray[Any], NDArray[Any]]


def _write_texts(path: Path, file: IO[bytes]) -> _Rows:
    vocabulary = _Vocabulary(_symbols())
    blocks = []
    for lines in _blocks(path):
        fields = [row for line in lines if len(row := line.split(b"\t")) == 4]
        if fields:
            ids, counts, tops = vocabulary.encode([row[1] for row in fields])
            rows, keys = _write_block(file, [row[0] for row in fields], "phones", ids, counts)
            rows["kind"], rows["top_phone"] = _TEXT_ONLY, tops
            blocks.append((rows, keys))
    return _stack(blocks)


def _write_tokens(path: Path, file: IO[bytes]) -> _Rows:
    vocabulary = _Vocabulary([str(token) for token in range(_CODEBOOK_SIZE)])
    blocks = []
    for lines in _blocks(path):
        fields = [line.split(b"\t") for line in lines if line.strip(b" ")]
        if fields:
            numbers = [_unquote(row[1]) if len(row) > 1 else b"" for row in fields]
            ids, counts, tops = vocabulary.encode(numbers)
            rows, keys = _write_block(file, [_unquote(row[0]) for row in fields], "tokens", ids, counts)
            rows["kind"] = _TOKENS_ONLY
            for odd in np.flatnonzero(tops == _UNKNOWN):
                ids = _parse_odd_tokens(numbers[odd])
                rows["tokens_at"][odd], rows["tokens"][odd] = file.tell(), len(ids)
                file.write(ids.tobytes())
            blocks.append((rows, keys))
    rows, keys = _stack(blocks)
    # The trainer takes any first line for the header. One that holds tokens is a lost clip, and is reported.
    rows["kind"][:1] = _HEADER
    first = 0 if rows["tokens"][:1].any() else 1
    return rows[first:], keys[first:]


def _blocks(path: Path) -> Iterator[list[bytes]]:
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            try:
                block.decode("utf-8")
            except UnicodeDecodeError as error:
                offset = file.tell() - len(block) + error.start
                raise DatasetError(f"{path} is not UTF-8 at byte {offset}. Save it as UTF-8.") from None
            yield block.splitlines() if b"\r" in block else block.split(b"\n")


def _unquote(field: bytes) -> bytes:
    """The trainer reads the token list as CSV, so a spreadsheet's quotes are no part of a field."""
    return field[1:-1].replace(b'""', b'"') if field[:1] == b'"' == field[-1:] else field


def _parse_odd_tokens(field: bytes) -> NDArray[Any]:
    """Tokens with stray spaces, or from a larger codebook. There are none if any is not a 16-bit number."""
    with suppress(ValueError):
        tokens = list(map(int, field.split()))
        if 0 <= min(tokens) <= max(tokens) <= np.iinfo(_ID).max:
            return np.array(tokens, _ID)
    return np.empty(0, _ID)


def _write_block(
    file: IO[bytes], names: list[bytes], field: str, ids: NDArray[Any], counts: NDArray[Any]
) -> _Rows:
    """Write names and ids. Return the rows that locate them, and a 64-bit key for each name."""
    rows = np.zeros(len(names), _ROW)
    sizes = np.fromiter(map(len, names), np.int64, len(names))
    rows["name"], rows["name_at"] = sizes, file.tell() + sizes.cumsum() - sizes
    file.write(b"".join(names))
    rows[field], rows[f"{field}_at"] = counts, file.tell() + (counts.cumsum() - counts) * _ID.itemsize
    file.write(ids.data)
    # Keys spare holding the names. The odds that any two of a million share one are 1 in 37 million.
    return rows, np.fromiter(map(hash, names), np.int64, len(names))


def _stack(blocks: list[_Rows]) -> _Rows:
    rows, keys = zip((np.empty(0, _ROW), np.empty(0, np.int64)), *blocks)
    return np.concatenate(rows), np.concatenate(keys)


class _Vocabulary:
    """Finds the ids of many words at once.

    A word of up to seven bytes and the space after it are read as one 64-bit number, which a
    multiplicative hash without collisions turns into the only id that it can have.
    """

    _SLOT_BITS = 18

    def __init__(self, words: list[str]) -> None:
        self._masks = np.array([(1 << 8 * size) - 1 for size in range(9)], "<u8")
        self._keys = np.array([int.from_bytes(f"{word} ".encode(), "little") for word in words], "<u8")
        random = np.random.default_rng(0)
        while True:
            self._factor = random.integers(1 << 64, dtype=np.uint64)
            slots = self._slots(self._keys)
            if len(np.unique(slots)) == len(words):
                break
        self._ids = np.zeros(1 << self._SLOT_BITS, _ID)
        self._ids[slots] = np.arange(len(words))

    def encode(self, fields: list[bytes]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The ids of all words, with `_UNKNOWN` for strangers; and each field's count and highest id."""
        text = b" ".join([b"", *fields, bytes(7)])
        spaces = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(" "))
        eight_bytes_after: NDArray[Any] = np.ndarray(len(text) - 8, "<u8", text, offset=1, strides=(1,))
        keys = eight_bytes_after.take(spaces[:-1])
        keys &= self._masks.take(np.diff(spaces), mode="clip")
        ids = self._ids.take(self._slots(keys))
        ids[self._keys.take(ids) != keys] = _UNKNOWN
        sizes = np.fromiter(map(len, fields), np.int64, len(fields)) + 1
        firsts = np.searchsorted(spaces, sizes.cumsum() - sizes)
        return ids, np.diff(firsts, append=len(ids)), np.maximum.reduceat(ids, firsts)

    def _slots(self, keys: NDArray[Any]) -> NDArray[Any]:
        slots: NDArray[Any] = keys * self._factor
        slots >>= np.uint64(64 - self._SLOT_BITS)
        return slots.view(np.int64)
