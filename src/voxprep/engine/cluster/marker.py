"""Empty files in OUT through which the driver and the nodes know of each other."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from voxprep.engine.atomic import SCRATCH, unwritable

_DRIVER = "driver"


@dataclass(frozen=True, slots=True)
class Marker:
    """A file of the driver's, and the signs that others leave beside it.

    They lie in the scratch folder, which every run clears, so they are gone once another run has OUT.
    """

    out: Path
    prefix: str

    def _path(self, name: str) -> Path:
        return self.out / SCRATCH / f"{self.prefix}{name}"

    def stands(self) -> bool:
        # Opened, because NFS answers `stat` from a cache.
        try:
            self._path(_DRIVER).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def sign(self, name: str) -> None:
        try:
            self._path(name).parent.mkdir(parents=True, exist_ok=True)
            self._path(name).touch()
        except OSError as error:
            raise unwritable(self.out / SCRATCH, error) from None

    def unsign(self, name: str) -> None:
        with suppress(OSError):
            self._path(name).unlink()

    def signs(self) -> set[str]:
        # A change of our own makes NFS drop its cached listing.
        self.sign("look")
        self.unsign("look")
        paths = (self.out / SCRATCH).glob(f"{self.prefix}*")
        return {path.name.removeprefix(self.prefix) for path in paths} - {_DRIVER}


@contextmanager
def marked(out: Path) -> Iterator[Marker]:
    marker = Marker(out, f"ray-{secrets.token_hex(8)}.")
    marker.sign(_DRIVER)
    try:
        yield marker
    finally:
        for path in list((out / SCRATCH).glob(f"{marker.prefix}*")):
            with suppress(OSError):
                path.unlink()
