"""Chooses among the voices that a finished set has told apart, by their names."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from voxprep.clip import Corpus
from voxprep.engine.report import OTHER_VOICE
from voxprep.engine.state import State
from voxprep.errors import ClipError, UsageError, setting
from voxprep.readers.transcript import tidy
from voxprep.reuse.finished import FinishedSet
from voxprep.stages.voices.choice import ALL, ANY, MAIN
from voxprep.stages.voices.register import Entry


def with_voices_chosen(corpus: Corpus, finished: FinishedSet, choice: str) -> Corpus:
    """Skip the other voices. As in a first set, each speaker whom the input names has a main voice."""
    if choice in (ALL, ANY):
        return corpus
    table = State(finished.folder, finished.header["target"], read_only=True).table("voices")
    register = {int(number): Entry(*stored) for number, stored in table.items()}
    speakers = dict.fromkeys(clip.speaker for clip in corpus.clips)
    numbers = {name: found for name in speakers if (found := _numbers(name, register, finished))}
    if choice == MAIN:
        others = _minor(corpus, {name: register[found[0]].speaker for name, found in numbers.items()})
    else:
        known = {str(number) for found in numbers.values() for number in found}
        if not (wanted := set(choice.split(","))) <= known:
            raise UsageError(
                f"{setting('voice', choice)} is not among the voices that {finished.folder} keeps "
                f"({', '.join(sorted(known)) or 'it has told none apart'}). Choose the voice in that set."
            )
        others = {name for name in speakers if wanted.isdisjoint(map(str, numbers.get(name, ())))}
    skips = [
        clip.skipped(
            ClipError(OTHER_VOICE, f"It is {clip.speaker}. {setting('voice', ALL)} takes every voice.")
        )
        for clip in corpus.clips
        if clip.speaker in others
    ]
    clips = [clip for clip in corpus.clips if clip.speaker not in others]
    return replace(corpus, clips=clips, skipped=[*corpus.skipped, *skips])


def _numbers(name: str | None, register: dict[int, Entry], finished: FinishedSet) -> list[int]:
    """Find the voices that go by a name: the user's, one with a number, or the input's own."""
    arguments = finished.header["arguments"]
    named = (entry.partition("=") for entry in arguments.get("voice_name", ()))
    if found := [int(n) for n, _, given in named if tidy(given) == name and int(n) in register]:
        return found
    if (match := re.fullmatch(r".+-([0-9]{1,9})", name or "")) and int(match[1]) in register:
        return [] if register[int(match[1])].was_alone else [int(match[1])]
    speaker = "" if name in (None, tidy(Path(arguments.get("input", "")).name)) else name
    return [number for number, entry in register.items() if entry.was_alone and entry.speaker == speaker]


def _minor(corpus: Corpus, groups: dict[str | None, str]) -> set[str | None]:
    """Name all voices but the one that speaks most in each group."""
    if len(set(groups.values())) == len(groups):
        return set()
    seconds: Counter[str | None] = Counter()
    for clip in corpus.clips:
        seconds[clip.speaker] += round(1000 * clip.origin.declared_seconds())
    main = {groups[name]: name for name, _ in reversed(seconds.most_common()) if name in groups}
    return groups.keys() - main.values()
