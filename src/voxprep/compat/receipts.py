"""What made each result, in one small file per clip and step.

A ledger has one writer. These need no lock, and serve whichever part gets the clip next time.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from voxprep.engine.atomic import WORK_FOLDER, Stamp, write_file
from voxprep.engine.fingerprints import digest
from voxprep.engine.ownership import are_intact
from voxprep.engine.result import Result


@dataclass(frozen=True)
class Receipts:
    out: Path
    step: str

    def _name(self, key: object) -> str:
        return f"{WORK_FOLDER}/compat/{self.step}/{digest(key)}.json"

    def find(self, key: object) -> Result | None:
        """The stored result, if its files still hold what was written."""
        try:
            fingerprint, value, stamps = json.loads((self.out / self._name(key)).read_bytes())
            files = {name: Stamp(*stamp) for name, stamp in dict(stamps).items()}
        except (OSError, ValueError, TypeError):
            return None
        # One at a time, since a name may be an absolute path.
        paths = ((self.out / name, stamp) for name, stamp in files.items())
        intact = all(are_intact(path.parent, {path.name: stamp})[0] for path, stamp in paths)
        return Result(fingerprint, value, files) if intact else None

    def store(self, key: object, result: Result) -> None:
        content = json.dumps([result.fingerprint, result.value, result.files])
        write_file(self.out, self._name(key), content.encode())
