"""Applying the user's edits: words and speakers before clips are named, and trims and exclusions after."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from voxprep.blocks.sequence import Blocks, facts
from voxprep.clip import Clip, Corpus
from voxprep.clips import sources_of
from voxprep.engine.items import Item
from voxprep.engine.report import EXCLUDED, OTHER_VOICE
from voxprep.engine.run import Run
from voxprep.engine.stages import Pieces, Rewrite, Task
from voxprep.engine.state import State
from voxprep.errors import ClipError
from voxprep.languages import ACCEPTED
from voxprep.readers import transcript
from voxprep.readers.names import path_key
from voxprep.stages.edit.log import MADE, REPLACED, Anchor, Changes, Edit, extends
from voxprep.stages.edit.matching import Matches, Place, Span, follow_renames, place_of
from voxprep.stages.edit.placing import with_recordings_replaced
from voxprep.stages.edit.recutting import recut
from voxprep.stages.edit.spans import (
    SAME_WORDS,
    SLACK,
    Interval,
    Outcome,
    clear_of,
    in_place_of,
    removed_time,
    successor,
)

LABELS = ("text", "language", "speaker")
Filed = tuple[float | None, float | None, int | None]
"""A start, an end and a channel."""


def _excluded() -> ClipError:
    return ClipError(EXCLUDED, "You excluded it. To have it back, restore it in voxprep review.")


class Corrections:
    """The edits of one run. `editable` are the fields that mean something to the target."""

    def __init__(self, edits: Sequence[Edit], editable: Collection[str], *, in_pieces: bool) -> None:
        self.edits, self._in_pieces = edits, in_pieces
        self._editable = [field for field in editable if field != "cut" or not in_pieces]
        self.signature = self._editable, in_pieces
        """The edits are left out, since no block with a key has a clip that they touch."""
        self.matches = Matches((), {}, Path(), {}, {})
        self._digests: dict[Path, str] = {}
        self._unedited: dict[Place, Clip] = {}
        self._amended: dict[tuple[str, Path, Span], Span] = {}
        """The span that each edited clip had before `trimmed`."""
        self._removed: defaultdict[Path, list[tuple[Interval, Anchor]]] = defaultdict(list)
        """The time that no clip may hold, and the edit that says so."""

    def find_recordings(self, read: Corpus, run: Run, state: State) -> None:
        """Tie the edits to the input's recordings. This comes before all else."""
        self._digests, tracks = {}, {}
        if self.edits:
            renames = set(state.table("renames").values())
            keys, contents = (
                {e.anchor.source for e in self.edits} | renames,
                {e.anchor.audio for e in self.edits},
            )
            rejected = [one.clip for one in read.rejected]
            found = run.digests(clip.source for clip in rejected)
            of_rejected = {str(path): digest for path, digest in found.items() if isinstance(digest, str)}
            every = chain([_tracks(rejected)], facts(read.clips, _tracks))
            for digests, own in zip(chain([of_rejected], run.recordings(read.blocks)), every, strict=True):
                for path, digest in digests.items():
                    if digest in contents or path_key(path, read.root) in keys:
                        self._digests[Path(path)], tracks[Path(path)] = digest, own.get(path, 1)
        present = {path_key(path, read.root): digest for path, digest in self._digests.items()}
        renamed = follow_renames(self.edits, present, state)
        self.matches = Matches(self.edits, self._digests, read.root, renamed, tracks)

    def edited_spans(self, clip: Clip) -> list[Interval]:
        """Give the spans within a clip that must stay as they are when it is cut, the latest edit's first."""
        anchors = (anchor for anchor, changes in self.matches.of(clip.source) if changes.get("cut") != MADE)
        spans = (Interval.of(anchor) for anchor in anchors if anchor.is_for(clip.channel))
        return [span for span in spans if not span.without([Interval.of(clip)])]

    def correct(self, read: Corpus, corpus: Corpus, run: Run) -> Corpus:
        """Relabel the clips, and bring back those that an edit mends or that were cut otherwise since.

        The clips of an edited recording get blocks without a key, so that every run works on them.
        """
        if not (edited := {str(path) for path in self._digests}):
            return corpus
        recordings: defaultdict[str, list[Outcome]] = defaultdict(list)
        own = [edited.intersection(sources) for sources in facts(corpus.clips, sources_of)]
        for block, sources in zip(corpus.blocks.blocks, own, strict=True):
            for clip in (clip for clip in block.load() if str(clip.source) in sources) if sources else ():
                recordings[str(clip.source)].append((clip, None))
        earlier, run.left_out = run.left_out, Blocks(run.store)
        run.leave_out(item for item in earlier if str(item.clip.source) not in edited)
        for item in (item for item in earlier if str(item.clip.source) in edited):
            recordings[str(item.clip.source)].append((item.clip, item.error))
        clips: dict[str, list[Clip]] = {}
        lost = []
        for source, cut in recordings.items():
            outcomes = [self._relabelled(*outcome) for outcome in self._fitted(Path(source), cut)]
            lost += [Item(clip, self._digests[clip.source], error=error) for clip, error in outcomes if error]
            clips[source] = sorted(
                (clip for clip, error in outcomes if not error), key=lambda c: c.start or 0
            )
        run.leave_out(lost)
        return replace(corpus, clips=with_recordings_replaced(corpus.blocks, clips, read))

    def _fitted(self, source: Path, cut: list[Outcome]) -> list[Outcome]:
        """Fit one recording's clips to the edits that were made when it was cut otherwise."""
        edits = self.matches.of(source)
        for clip, _ in cut if edits else ():
            self.matches.find(clip)
        if "cut" in self._editable and any("cut" in changes for _, changes in edits):
            cut = recut(cut, edits, self.matches)
        for anchor, changes in edits:
            if changes.get("cut") == REPLACED:
                continue
            if anchor not in self.matches.used:
                cut = self._fitted_to(anchor, changes, cut)
            # What is trimmed off a clip that is still there may well be the words of the next.
            if self._in_pieces or changes.get("keep") is False or anchor not in self.matches.used:
                self._removed[source] += [(span, anchor) for span in removed_time(anchor, changes)]
        return cut

    def _fitted_to(self, anchor: Anchor, changes: Changes, cut: list[Outcome]) -> list[Outcome]:
        span = Interval.of(anchor)
        across: list[Outcome] = []
        others: list[Outcome] = []
        for clip, error in cut:
            overlap = span.overlap(Interval.of(clip)) if anchor.is_for(clip.channel) else 0
            own = self._changes(clip) if overlap else {}
            if own.keys() - {"keep"} and overlap > min(SAME_WORDS, span.length / 2):
                return cut
            (across if overlap > SLACK and not own else others).append((clip, error))
        if not self._in_pieces:
            voices = {clip.channel for clip, _ in across if span.overlap(Interval.of(clip)) > SAME_WORDS}
            if len(voices) > 1 and "text" in changes and changes.get("keep") is not False:
                # The text is of the channels' mix, and no one channel has all its words.
                return cut
            if across and ("text" in changes or changes.get("keep") is False):
                self.matches.used.add(anchor)
                return [*others, *in_place_of(across, anchor, changes)]
            if same := successor(across, anchor):
                self.matches.move(anchor, same)
                return cut
        labels = {f: changes[f] for f in ("language", "speaker") if f in changes and f in self._editable}
        for clip, error in across:
            if labels and Interval.of(clip).is_mostly_in(span):
                self.matches.applied_in_part.add(anchor)
                clip = replace(clip, **labels)
            others.append((clip, error))
        return others

    def _relabelled(self, clip: Clip, error: ClipError | None) -> Outcome:
        if not (changes := self._changes(clip)):
            return clip, error
        if labels := {label: changes[label] for label in LABELS if label in changes}:
            self._unedited[place_of(clip)] = clip
            clip = replace(clip, **labels)
        if readings := changes.get("readings"):
            clip = replace(clip, readings=tuple(sorted(readings.items())))
        if changes.get("cut") == REPLACED:
            return clip, ClipError(EXCLUDED, "You split or merged it, and other clips have taken its place.")
        if reworded := bool(labels.keys() - {"speaker"}):
            clip = replace(clip, given=None, script=False)
        is_foreign = error and error.reason == OTHER_VOICE
        if clip.text is not None and not is_foreign and (reworded or (error and changes.get("keep"))):
            clip, error = replace(clip, name=clip.source.name), _fault(clip)
        return clip, _excluded() if error and changes.get("keep") is False else error

    def is_relabelled(self, clip: Clip) -> bool:
        """Tell whether the user has said who speaks in a clip, which overrules the check of its voice."""
        return "speaker" in self._changes(clip)

    def _changes(self, clip: Clip, span: Span | None = None) -> Changes:
        _, changes = self.matches.find(clip, span) or (None, {})
        return {name: value for name, value in changes.items() if name in self._editable}

    def trimmed(self, clip: Clip) -> Clip:
        """Apply the clip's trim, and take out the time that other edits remove. Raises `ClipError`."""
        span = (clip.start, clip.end)
        own, changes = self.matches.find(clip) or (None, {})
        start, end = changes.get("trim", span)
        trimmed = replace(clip, start=start, end=end)
        if own and "trim" in changes and not Interval.of(own).is_near(Interval.of(clip)):
            trimmed = clear_of(clip, removed_time(own, {"trim": (start, end)}), has_words=False)
        is_meant = "keep" in changes or "cut" in changes or (own and extends(own, changes))
        if not is_meant and (removed := self._removed.get(clip.source)):
            held = Interval.of(trimmed)
            removed = [(time, edit) for time, edit in removed if held.overlap(time) > SLACK]
            removed = [(time, edit) for time, edit in removed if edit != own and edit.is_for(clip.channel)]
            self.matches.applied_in_part.update(edit for _, edit in removed)
            trimmed = clear_of(trimmed, [time for time, _ in removed], has_words=not self._in_pieces)
        if changes or trimmed != clip:
            self._amended[_identity(trimmed)] = span
        return trimmed

    def choice(self, clip: Clip) -> bool | None:
        """Whether the user keeps or excludes a clip that has been through `trimmed`."""
        span = self._amended.get(_identity(clip))
        return None if span is None else self._changes(clip, span).get("keep")

    def is_chosen(self, clip: Clip) -> bool:
        return self.choice(clip) is not None

    def is_kept(self, clip: Clip) -> bool:
        return self.choice(clip) is True

    def history(self, clip: Clip, whole: Clip | None) -> tuple[Filed, Changes, dict[str, str | None]]:
        """Give what a clip's edits are filed under, its changes, and the labels that they replaced."""
        span = (clip.start, clip.end)
        if not self.edits:
            return (*span, clip.channel), {}, {}
        span = self._amended.get(_identity(clip), span)
        labelled = (whole.start, whole.end) if whole else span
        labels = {k: v for k, v in self._changes(clip, labelled).items() if k in LABELS}
        changes = {k: v for k, v in self._changes(clip, span).items() if k not in LABELS} | labels
        unedited = {label: getattr(self._unedited[place_of(clip, labelled)], label) for label in labels}
        found = self.matches.find(clip, span)
        return found[0][2:5] if found else (*span, clip.channel), changes, unedited

    def replaced_labels(self) -> list[tuple[str | None, ...]]:
        return [(clip.text, clip.language, clip.speaker) for clip in self._unedited.values()]


def _identity(clip: Clip) -> tuple[str, Path, Span]:
    return clip.name, clip.source, (clip.start, clip.end)


def _fault(clip: Clip) -> ClipError | None:
    if clip.language is None:
        return ClipError("unknown-language", f"The clip has no language. The codes are {ACCEPTED}.")
    return transcript.fault_of(clip.text or "", clip.language)


def _tracks(clips: list[Clip]) -> dict[str, int]:
    """Give the sound track of each recording that does not have the first."""
    return {str(clip.source): clip.selection.track + 1 for clip in clips if clip.selection.track}


@dataclass(frozen=True)
class Trimmed(Rewrite):
    corrections: Corrections = field(compare=False)

    def rewrite(self, task: Task) -> Pieces:
        return [self.corrections.trimmed(task.clip)]


@dataclass(frozen=True)
class NotExcluded(Rewrite):
    corrections: Corrections = field(compare=False)

    def rewrite(self, task: Task) -> Pieces:
        if self.corrections.choice(task.clip) is False:
            raise _excluded()
        return [task.clip]
