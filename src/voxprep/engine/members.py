"""Remembers which recordings a set was made from, so that a mistaken or unplugged input cannot cost it."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

from voxprep.blocks.index import KeyIndex
from voxprep.blocks.sequence import Blocks, facts
from voxprep.blocks.store import Memo
from voxprep.clip import Clip, Corpus, Skip
from voxprep.clips import kinds
from voxprep.engine.items import Item
from voxprep.engine.long_table import LongTable
from voxprep.engine.state import State

if TYPE_CHECKING:
    from voxprep.engine.run import Run

UNREADABLE = "unreadable-audio"
_UNREACHABLE = ("missing-audio", UNREADABLE)
Span = Sequence[float | None]


class Member(NamedTuple):
    """A clip of the set. `names` are those that its results are stored under."""

    source: str
    digest: str
    span: Span
    names: Sequence[str]


def by_recording(members: Iterable[Member]) -> dict[str, list[Any]]:
    """Give each recording's digest, spans and names, as the state holds them."""
    table: dict[str, list[Any]] = {}
    for source, digest, span, names in members:
        _, spans, known = table.setdefault(source, [digest, [], []])
        spans.append(list(span))
        known += [name for name in names if name not in known[:1]]
    return table


def _spans(clips: Iterable[Clip]) -> dict[str, list[Span]]:
    given: dict[str, list[Span]] = {}
    for clip in clips:
        given.setdefault(str(clip.source), []).append((clip.start, clip.end))
    return given


def _recordings(items: list[Item]) -> dict[str, list[Any]]:
    return by_recording(
        Member(
            str(clip.source),
            item.recording,
            (clip.start, clip.end),
            [c.name for c in (item.whole, clip) if c],
        )
        for item in items
        for clip in [item.clip]
    )


class Members:
    """The recordings of the last finished set that the input no longer gives in full.

    `recall` gives the set's clips if the state has no record of them.
    """

    def __init__(self, state: State, corpus: Corpus, recall: Callable[[], Iterable[Member]]) -> None:
        self._corpus, self._table = corpus, LongTable(state, "members")
        if not self._table:
            self._table.recall(by_recording(recall()))
        self._rejected = _spans(rejected.clip for rejected in corpus.rejected)
        self._absent: dict[str, list[Any]] = {}
        self._given: dict[str, list[Span]] = {}
        """The spans that the input still gives of those."""
        self._named: set[str] = set()
        self._emptied: dict[str, int] = {}
        skips = [(skip.source, skip.reason) for skip in corpus.skipped]
        given = corpus.blocks.digests(_spans)
        self._all_given: Memo[int] = Memo(
            corpus.store, "members", lambda: [given, self._rejected, skips, self._table]
        )
        (self.count,) = self._all_given.get() or (self._compare(),)

    def _given_spans(self) -> Iterator[dict[str, list[Span]]]:
        rejected = dict(self._rejected)
        for spans in facts(self._corpus.clips, _spans):
            yield spans | {
                source: spans[source] + rejected.pop(source) for source in spans.keys() & rejected.keys()
            }
        yield rejected

    def _compare(self) -> int:
        """Find what the input lacks, and count the set's clips."""
        table, skipped, given, count = self._table, self._corpus.skipped, KeyIndex(), 0
        if not table:
            return 0
        self._absent, self._given = {}, {}
        for spans in self._given_spans():
            given.add(spans)
            for source, entry in table.lookup([s for s in spans if (None, None) not in spans[s]]).items():
                if _uncovered(entry[1], spans[source]):
                    self._absent[source], self._given[source] = entry, spans[source]
        for batch in table.batches():
            count += sum(len(spans) for _, spans, _ in batch.values())
            self._absent |= {source: batch[source] for source in given.absent(batch)}
        not_given = set(given.absent([skip.source for skip in skipped]))
        is_named = _matcher([skip for skip in skipped if skip.source in not_given])
        self._named = {source for source in self._absent if source not in self._given and is_named(source)}
        # One skip, such as for lost subtitles, may stand for all the clips that were cut from a recording.
        skips = Counter(skip.source for skip in skipped if skip.reason not in _UNREACHABLE)
        lone = table.lookup([source for source in skips if skips[source] == 1])
        self._emptied = {source: len(entry[1]) for source, entry in lone.items() if len(entry[1]) > 1}
        for spans in facts(self._corpus.clips, _spans) if self._emptied else ():
            self._emptied = {source: n for source, n in self._emptied.items() if source not in spans}
        return count if self._absent or self._emptied else self._all_given.put(count)

    def count_left(self, run: Run) -> int:
        """Count the clips that have left the input. A recording that has only moved has not."""
        gone = {source: entry for source, entry in self._absent.items() if source not in self._named}
        moved: dict[str, list[Span]] = {digest: [] for digest, _, _ in gone.values()}
        if gone:
            rejected = {
                str(p): d for p, d in run.digests(map(Path, self._rejected)).items() if isinstance(d, str)
            }
            digests = chain(run.recordings(self._corpus.blocks), [rejected])
            for own, spans in zip(digests, self._given_spans(), strict=True):
                for source in (source for source in spans if own.get(source) in moved):
                    moved[own[source]] += spans[source]
        left = sum(count for source, count in self._emptied.items() if source not in gone)
        have_cues = bool(gone) and any(clip.cue for clip in kinds(self._corpus.clips))
        for source, (digest, spans, _) in gone.items():
            given = self._given.get(source) or moved[digest]
            count = _uncovered(spans, given)
            # Cues may have been shifted far to fit the speech, so their length counts too.
            if have_cues and count and 0 < (seconds := _seconds(spans)) < math.inf:
                count = min(count, round(len(spans) * (1 - min(_seconds(given) / seconds, 1))))
            left += count
        return left

    def reserved_names(self) -> list[str]:
        """Give the names of the clips that the input names and does not give, which no other may take."""
        return sorted(name for source in self._named for name in self._absent[source][2])

    def update(self, kept: Blocks[Item], skips: Sequence[Skip]) -> set[str]:
        """Record the set's clips, and return the names of its earlier ones that cannot be reached."""
        table, unreachable = self._table, [skip for skip in skips if skip.reason in _UNREACHABLE]
        digests = kept.digests(_recordings)
        memo: Memo[list[str]] = Memo(kept.store, "kept members", lambda: [digests, table, unreachable])
        if known := memo.get():
            return set(known[0])
        now = KeyIndex()
        for batch in facts(kept, _recordings):
            # An edit may have put a recording's clips into two blocks.
            for source, (_, spans, names) in table.lookup(now.present(batch)).items():
                batch[source] = [batch[source][0], spans + batch[source][1], names + batch[source][2]]
            table.update(batch)
            now.add(batch)
        is_named = _matcher(unreachable)
        gone = {source: batch[source][2] for batch in table.batches() for source in now.absent(batch)}
        spared = {source for source in gone if is_named(source)}
        table.remove(gone.keys() - spared)
        if kept.store.is_large:
            self._compare()  # For the next run.
        return set(memo.put(sorted(name for source in spared for name in gone[source])))


def _matcher(skips: Sequence[Skip]) -> Callable[[str], bool]:
    """Give a test of whether one of the skips names a recording, or a folder above it.

    A list may name a recording by its id alone, or by a path from another machine.
    """
    paths = {skip.source for skip in skips}
    missing = [PurePath(skip.source) for skip in skips if skip.reason in _UNREACHABLE]
    folders = set(missing)
    ids = {name.casefold() for path in missing for name in (path.name, path.stem)}

    def is_named(source: str) -> bool:
        path = PurePath(source)
        is_missing = path.stem.casefold() in ids and not os.path.exists(source)  # noqa: PTH110 (Path's raises)
        return is_missing or source in paths or not folders.isdisjoint(path.parents)

    return is_named if skips else lambda _: False


def _uncovered(spans: Sequence[Span], given: Sequence[Span]) -> int:
    """Count the spans that none of the given ones overlaps."""
    if (None, None) in given:
        return 0
    ahead, count = sorted(map(_bounds, given), reverse=True), 0
    for start, end in sorted(map(_bounds, spans)):
        while ahead and ahead[-1][1] <= start:
            ahead.pop()
        count += not ahead or ahead[-1][0] >= end
    return count


def _seconds(spans: Sequence[Span]) -> float:
    return sum(end - start for start, end in map(_bounds, spans))


def _bounds(span: Span) -> tuple[float, float]:
    return span[0] or 0, math.inf if span[1] is None else span[1]
