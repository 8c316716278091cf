"""Finding the clip that each edit is for, or saying why there is none."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from voxprep.corpus.names import path_key
from voxprep.curation.edit_log import Anchor, Changes, Edit, merged
from voxprep.engine.report import StaleEdit


class Matches:
    """An edit needs the same path, content and span. Only a plainly renamed recording is followed."""

    def __init__(self, edits: Sequence[Edit], digests: Mapping[Path, str], root: Path) -> None:
        self._standing, self._digests, self._root = merged(edits), digests, root
        self._paths = {path_key(path, root): path for path in digests}
        self._old_keys = self._renamed(edits)
        self._used: set[Anchor] = set()

    def _renamed(self, edits: Sequence[Edit]) -> dict[Path, str]:
        """The recordings whose content is that of one edited recording that is gone, and of no other."""
        edited = {anchor[:2] for anchor in self._standing}
        with_twins = {edit.anchor.audio for edit in edits if edit.twin}
        claims = Counter(audio for _, audio in edited)
        holders = defaultdict(list)
        for path, audio in self._digests.items():
            if audio in claims:
                holders[audio].append(path)
        return {
            holders[audio][0]: key
            for key, audio in edited
            if key not in self._paths
            and audio not in with_twins
            and claims[audio] == len(holders[audio]) == 1
        }

    def key(self, source: Path) -> str:
        """The path that a recording's edits are filed under."""
        return self._old_keys.get(source) or path_key(source, self._root)

    def changes(self, source: Path, start: float | None, end: float | None) -> Changes:
        if not self._standing:
            return {}
        anchor = Anchor(self.key(source), self._digests.get(source, ""), start, end)
        if anchor in self._standing:
            self._used.add(anchor)
        return self._standing.get(anchor, {})

    @property
    def applied(self) -> int:
        return len(self._used)

    def stale(self, *, spans_known: bool) -> Iterator[StaleEdit]:
        """The edits that no clip has asked for."""
        paths = self._paths | {key: path for path, key in self._old_keys.items()}
        for anchor, changes in self._standing.items():
            if anchor in self._used:
                continue
            if anchor.source not in paths:
                cause, message = "gone", "Its recording is no longer in the input, or cannot be read."
            elif self._digests[paths[anchor.source]] != anchor.audio:
                cause, message = "changed", "Its recording has changed since."
            elif spans_known:
                cause, message = "gone", "No clip of its recording has that span now."
            else:
                continue
            yield StaleEdit(anchor.source, anchor.start, anchor.end, changes, cause, message)
