"""The content of recordings and models: hashed once, then trusted while size and times are the same."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from voxprep.engine.atomic import digest_of_file
from voxprep.engine.ledger import Ledger
from voxprep.engine.report import Progress

_READERS = 8
_CHUNK_FILES, _CHUNK_BYTES = 2048, 1 << 28


def digest_files(paths: Iterable[Path], ledger: Ledger, progress: Progress) -> dict[Path, str | OSError]:
    """Each file's digest, or the error that reading it gave."""
    digests: dict[Path, str | OSError] = {}
    unknown = []
    names = {path: os.fsencode(path) for path in paths}
    known = ledger.digests(names.values())
    for path, name in names.items():
        try:
            status = path.stat()
        except OSError as error:
            digests[path] = error
            continue
        # The change time exposes a replacement that kept the size and the modification time.
        seen = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        before, digest = known.get(name, ("", ""))
        if before == seen:
            digests[path] = digest
        else:
            unknown.append((path, seen, status.st_size))
    if unknown:
        progress.start("read", len(unknown))
    with ThreadPoolExecutor(_READERS) as pool:
        for chunk in _chunks(unknown):
            shares = [list(chunk)[first::_READERS] for first in range(_READERS)]
            read = pool.map(lambda share: [(path, digest_or_error(path)) for path in share], shares)
            found = dict(chain.from_iterable(read))
            digests.update(found)
            ledger.store_digests({names[p]: (chunk[p], d) for p, d in found.items() if isinstance(d, str)})
            progress.advance(len(chunk))
    return digests


def _chunks(files: Iterable[tuple[Path, str, int]]) -> Iterator[dict[Path, str]]:
    chunk, filled = {}, 0
    for path, seen, size in files:
        chunk[path], filled = seen, filled + size
        if len(chunk) >= _CHUNK_FILES or (filled >= _CHUNK_BYTES and len(chunk) % _READERS == 0):
            yield chunk
            chunk, filled = {}, 0
    if chunk:
        yield chunk


def digest_or_error(path: Path) -> str | OSError:
    try:
        return digest_of_file(path)
    except OSError as error:
        return error
