"""Writes F5-TTS's Arrow table. Its columns grow in temporary files, from which pyarrow maps them."""

from __future__ import annotations

import mmap
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import accumulate, chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from voxprep.targets.wav_list.arrow import require_pyarrow

TableRow = tuple[str, Sequence[str], float]
"""A clip's path, tokens and seconds."""
# Arrow's offsets have 32 bits, so a column that is nearly this long ends its batch.
_MOST_BYTES = 2**31 - 2**20


class _Strings:
    def __init__(self, files: ExitStack, folder: Path) -> None:
        self._ends, self._text = (files.enter_context(TemporaryFile(dir=folder)) for _ in range(2))  # noqa: SIM115
        self._ends.write(array("i", [0]))
        self.count = self.size = 0

    def extend(self, strings: Iterable[str]) -> None:
        encoded = list(map(str.encode, strings))
        ends = array("i", accumulate(map(len, encoded), initial=self.size))
        self._ends.write(ends[1:])
        self._text.write(b"".join(encoded))
        self.count, self.size = self.count + len(encoded), ends[-1]

    def column(self, pyarrow: Any) -> Any:
        buffers = []
        for file in (self._ends, self._text):
            file.flush()
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b""
            buffers.append(pyarrow.py_buffer(mapped))
        return pyarrow.StringArray.from_buffers(self.count, *buffers)


def _batch(pyarrow: Any, rows: Iterable[TableRow], folder: Path) -> list[Any]:
    """Give the columns of as many rows as a batch holds."""
    with ExitStack() as files:
        paths, tokens = _Strings(files, folder), _Strings(files, folder)
        ends, durations = array("i", [0]), array("d")
        for path, own, seconds in rows:
            paths.extend([path])
            tokens.extend(own)
            ends.append(tokens.count)
            durations.append(seconds)
            if max(paths.size, tokens.size, tokens.count) > _MOST_BYTES:
                break
        texts = pyarrow.ListArray.from_arrays(pyarrow.array(ends, pyarrow.int32()), tokens.column(pyarrow))
        return [paths.column(pyarrow), texts, pyarrow.array(durations)]


def stream_table(rows: Iterable[TableRow], folder: Path) -> Iterator[bytes]:
    """Give the table as an Arrow stream. The temporary files lie in `folder`."""
    pyarrow, rest = require_pyarrow("f5-tts"), iter(rows)
    text = pyarrow.string()
    schema = pyarrow.schema({"audio_path": text, "text": pyarrow.list_(text), "duration": pyarrow.float64()})
    with TemporaryFile(dir=folder) as file:
        with pyarrow.ipc.new_stream(file, schema) as writer:
            for first in rest:
                columns = _batch(pyarrow, chain([first], rest), folder)
                writer.write(pyarrow.record_batch(columns, schema=schema))
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
