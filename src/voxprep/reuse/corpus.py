"""Turns a finished set's clips into the input of another target."""

from __future__ import annotations

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from voxprep.clip import Clip, Corpus, Hints, Rejected
from voxprep.engine.report import EXCLUDED
from voxprep.errors import ClipError, InputError, setting
from voxprep.readers import sidecars, subtitles
from voxprep.readers.transcript import fault_of
from voxprep.reuse.finished import Entry, FinishedSet
from voxprep.stages.edit.spans import Interval


def corpus_of(finished: FinishedSet, hints: Hints) -> Corpus:
    """Give the clips that another trainer may have, as spans of the original recordings."""
    corpus = Corpus(f"finished {finished.header['target']} set", finished.root, notes=[*_notes(finished)])
    # The catalog has its kept clips first, so the input's order comes from the lists' lines.
    rank: dict[Path, tuple[Path, int, Path]] = {}
    for clip in (entry.clip for entry in finished.entries):
        place = clip.listed_in or clip.source, clip.line or 0, clip.source
        rank[clip.source] = min(place, rank.get(clip.source, place))
    clips = [entry.clip for entry in finished.entries if not entry.reason and not entry.whole]
    clips += _passages([entry for entry in finished.entries if entry.whole or entry.reason])
    has_text, exists = any(clip.text for clip in clips), cache(os.path.isfile)
    usable: list[Clip] = []
    for clip in sorted(clips, key=lambda clip: (rank[clip.source], clip.start or 0)):
        clip = replace(clip, speaker=clip.speaker or hints.speaker, language=clip.language or hints.language)
        if not exists(clip.source):
            message = f"There is no file {clip.source}. Connect its disk, or bring the first set up to date."
            corpus.skipped.append(clip.skipped(ClipError("missing-audio", message)))
        elif hints.needs_text and (error := _text_error(clip, has_text and not hints.transcribe)):
            corpus.rejected.append(Rejected(replace(clip, text=clip.text or ""), error, len(usable)))
            corpus.skipped.append(clip.skipped(error))
        else:
            usable.append(clip)
    if not clips:
        raise InputError(" ".join([f"The set in {finished.folder} holds no clips.", *corpus.notes]))
    return replace(corpus, clips=usable)


def _text_error(clip: Clip, must_have_text: bool) -> ClipError | None:
    if clip.text is None:
        message = f"The first set has no text for just this part. Give {setting('transcribe', True)}."
        return ClipError("empty-text", message) if must_have_text else None
    if clip.language is None:
        return ClipError("unknown-language", f"The first set names no language. Give {setting('language')}.")
    return fault_of(clip.text, clip.language)


def _notes(finished: FinishedSet) -> Iterator[str]:
    if causes := Counter(entry.reason for entry in finished.entries if entry.reason):
        counts = ", ".join(f"{count} {reason}" for reason, count in causes.most_common())
        yield f"What the first set left out stays out: {counts}. Its report.html lists them."
    if waiting := sum(entry.awaits_update for entry in finished.entries):
        yield (
            f"Edits in the first set may bring back {waiting} of those. Run voxprep update on that set, and "
            "then on this one."
        )


def _passages(entries: Sequence[Entry]) -> Iterator[Clip]:
    """Join RVC's pieces, which overlap and end in mid-word, into the clips that they were cut from.

    A piece that is left out or trimmed parts such a clip, and its text then fits none of the parts.
    """
    wholes: defaultdict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        wholes[entry.clip.source, entry.clip.channel, entry.whole, entry.clip.line].append(entry)
    # A change of speaker may have parted a clip before it was cut into pieces.
    parts = Counter(_text_key(pieces[0].clip) for pieces in wholes.values())
    for pieces in wholes.values():
        clip, whole = pieces[0].clip, pieces[0].whole
        if not whole:
            continue
        if any(piece.reason or "trim" in piece.edit for piece in pieces):
            yield from _runs(pieces)
        elif clip.text is None or clip.channel or parts[_text_key(clip)] > 1:
            yield replace(clip, start=whole[0], end=whole[1], text=None)
        else:
            suffix = clip.listed_in.suffix.lower() if clip.listed_in else ""
            is_cue, is_script = suffix in subtitles.SUFFIXES, suffix in sidecars.SUFFIXES
            yield replace(clip, start=whole[0], end=whole[1], cue=is_cue, script=is_script)


def _text_key(clip: Clip) -> tuple[Path, int | None, str | None]:
    return clip.source, clip.line, clip.text


def _runs(pieces: Sequence[Entry]) -> Iterator[Clip]:
    """Join the kept pieces that overlap or touch, without the time of the excluded ones."""
    runs: list[Interval] = []
    for span in sorted(Interval.of(piece.clip) for piece in pieces if not piece.reason):
        if runs and span.start <= runs[-1].end:
            runs[-1] = Interval(runs[-1].start, max(runs[-1].end, span.end))
        else:
            runs.append(span)
    excluded = [Interval.of(piece.clip) for piece in pieces if piece.reason == EXCLUDED]
    for start, end in (part for run in runs for part in run.without(excluded)):
        yield replace(pieces[0].clip, start=start, end=None if end == math.inf else end, text=None)
