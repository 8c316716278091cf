"""A folder in OUT through which the driver and the nodes know of each other."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from voxprep.engine.atomic import SCRATCH, unwritable

_DRIVER = "driver"


@dataclass(frozen=True, slots=True)
class Marker:
    """Holds a file of the driver's, and the signs that others leave.

    It lies in the scratch folder, which every run clears, so it is gone once another run has OUT.
    """

    folder: Path

    def stands(self) -> bool:
        # Opened, because NFS answers `stat` from a cache.
        try:
            (self.folder / _DRIVER).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def sign(self, name: str) -> None:
        try:
            (self.folder / name).touch()
        except OSError as error:
            raise unwritable(self.folder, error) from None

    def unsign(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def signs(self) -> set[str]:
        # A change of our own makes NFS drop its cached listing.
        self.sign("look")
        self.unsign("look")
        return {path.name for path in self.folder.iterdir()} - {_DRIVER}


@contextmanager
def marked(out: Path) -> Iterator[Marker]:
    marker = Marker(out / SCRATCH / f"ray-{secrets.token_hex(8)}")
    try:
        marker.folder.mkdir(parents=True)
    except OSError as error:
        raise unwritable(marker.folder, error) from None
    try:
        marker.sign(_DRIVER)
        yield marker
    finally:
        shutil.rmtree(marker.folder, ignore_errors=True)
