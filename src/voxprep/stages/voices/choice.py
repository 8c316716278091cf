"""Groups the voices of all recordings, and keeps the clips that hold a chosen voice and no other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from voxprep.clip import Clip
from voxprep.engine.report import OTHER_VOICE, SEVERAL_SPEAKERS, FoundVoice
from voxprep.engine.run import Run
from voxprep.engine.stages import Pieces, Rewrite, Task
from voxprep.engine.state import State
from voxprep.errors import ClipError, InputError, ModelNotFoundError, UsageError, setting
from voxprep.stages.voices.grouping import Floats, Labels, group_recordings, likeness
from voxprep.stages.voices.listen import SampleTurnStep, TurnStep
from voxprep.stages.voices.register import Register
from voxprep.stages.voices.samples import SampleStep
from voxprep.stages.voices.shares import ShareKey, Shares
from voxprep.stages.voices.turns import MIXED, LocalVoice, Turns

MAIN, ALL, ANY = "main", "all", "any"
_UNNAMED = ""
# A sample is short, and often from another microphone.
_LIKE_SAMPLE = 0.45


@dataclass
class _Voice:
    number: int
    name: str
    speaker: str
    vector: Floats
    seconds: float
    sample: Clip
    kept: bool = False


def several_speakers() -> ClipError:
    return ClipError(SEVERAL_SPEAKERS, "More than one voice is heard here, or it is unsure who speaks.")


def needs_voice_model(found: str, absence: str) -> ModelNotFoundError:
    return ModelNotFoundError(
        f"{found}, and telling voices apart takes the voice model. {absence} To take all voices for one "
        f"speaker, give {setting('voice', ANY)}."
    )


@dataclass
class Voices:
    """The voices of one run. `choice` is the user's, and `usual` holds for the clips that name no speaker.

    `folders` are the speakers that are only the name of an input folder, and so name nobody. `names` are
    the user's names for voices, by number. Voices that have one name count as one.
    """

    step: TurnStep
    choice: str | None
    usual: str
    folders: Collection[str]
    is_relabelled: Callable[[Clip], bool]
    absence: str = ""
    """Why there is no voice model."""
    names: Mapping[int, str] = field(default_factory=dict)
    _voices: list[_Voice] = field(default_factory=list)
    _shares: Shares = field(default_factory=Shares)
    _given: LocalVoice | None = None

    def begin(self, run: Run, state: State) -> None:
        """Hear the user's sample, before any long work."""
        self._state, self._report = state, run.report
        if self.choice in (None, MAIN, ALL) or self._numbers():
            return
        step = SampleTurnStep(self.step.turns, self.step.voice, hears_all=True)
        items = run.beside(step, [Clip(Path(self.choice), name="sample")])
        if items and not items[0].knows([step.name]):
            return
        if not (turns := items[0].task().get(step) if items else None) or not turns.voices:
            raise InputError(
                f"{setting('voice', self.choice)}: no voice is heard in it. Give a recording with a few "
                "seconds of that voice alone."
            )
        self._given = max(turns.voices, key=lambda voice: voice.seconds)

    def _numbers(self) -> list[int]:
        """Give the voices that are chosen by their numbers."""
        parts = (self.choice or "").split(",")
        return list(map(int, parts)) if all(map(str.isdecimal, parts)) else []

    def _speaker(self, clip: Clip) -> str:
        name = _base_name(clip) or _UNNAMED
        return _UNNAMED if name in self.folders else name

    def _key(self, clip: Clip, turns: Turns) -> ShareKey:
        voice = turns.voice_in(*_span(clip, turns))
        return ShareKey(self._speaker(clip), str(clip.source), clip.channel, turns.start, voice)

    def group(self, tasks: Iterable[Task]) -> None:
        """Find the voices of the clips of each speaker that the input names, and of all that it does not."""
        heard = ((task.clip, task[TurnStep]) for task in tasks if TurnStep in task)
        if not self.step.voice:
            self._refuse_two_as_one(heard)
            return
        shares = self._shares
        for clip, turns in heard:
            start, end = _span(clip, turns)
            if (
                turns.voices
                and not turns.is_shared(start, end)
                and (key := self._key(clip, turns)).voice != MIXED
            ):
                shares.add(key, clip, turns.voices[key.voice], end - start)
        register = Register(self._state)
        self._of_share = np.empty(len(shares), object)
        for speaker, rows in shares.of_speakers.items():
            self._group_speaker(speaker, np.asarray(rows), register)
        register.save()
        self._voices.sort(key=lambda voice: voice.number)
        self._choose()
        kept = {self.names.get(voice.number) for voice in self._voices if voice.kept} - {None}
        for voice in self._voices:
            voice.kept |= self.names.get(voice.number) in kept

    def _group_speaker(self, speaker: str, rows: Labels, register: Register) -> None:
        shares = self._shares
        labels, means, weights = group_recordings(map(shares.vector, rows), shares.speech(rows))
        members = np.split(rows[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels))[:-1])
        entries = register.enter(speaker, means, weights)
        for own, vector, (number, entry) in zip(members, means, entries, strict=True):
            seconds = shares.seconds(own)
            name = _base_name(shares.sample(own[0])) or "speaker"
            name = self.names.get(number, name if entry.was_alone else f"{name}-{number}")
            sample = replace(shares.sample(own[seconds.argmax()]), name=str(number))
            voice = _Voice(number, name, speaker, vector, float(seconds.sum()), sample)
            self._voices.append(voice)
            self._of_share[own] = voice

    def _names_apart(self, speaker: str) -> bool:
        choice = self.choice or (self.usual if speaker == _UNNAMED else MAIN)
        return choice == ALL or len(self._numbers()) > 1

    def _choose(self) -> None:
        voices = self._voices
        if self.choice in (None, MAIN, ALL):
            speech: defaultdict[str | int, float] = defaultdict(float)
            for voice in voices:
                speech[self.names.get(voice.number, voice.number)] += voice.seconds
            ranked = sorted(voices, key=lambda v: (speech[self.names.get(v.number, v.number)], -v.number))
            main = {voice.speaker: voice for voice in ranked}
            for voice in voices:
                voice.kept = self._names_apart(voice.speaker) or voice is main[voice.speaker]
            self._note_changes({name: v.number for name, v in main.items() if not self._names_apart(name)})
            return
        if self._given and voices:
            given = self._given.vector[None], np.array([self._given.seconds])
            alike = likeness(
                *given, np.stack([v.vector for v in voices]), np.array([v.seconds for v in voices])
            )
            voices[int(alike.argmax())].kept = bool(alike.max() >= _LIKE_SAMPLE)
        for voice in voices:
            voice.kept |= voice.number in self._numbers()
        is_lacking = sum(voice.kept for voice in voices) < max(len(set(self._numbers())), 1)
        if is_lacking and voices and not self._report.dry_run:
            listed = ", ".join(f"{v.number} ({v.seconds / 60:.1f} min)" for v in voices[:20])
            raise UsageError(
                f"{setting('voice', self.choice)} is none of the voices that were found: {listed}. "
                f"{setting('voice', MAIN)} lists them, each with a sample."
            )

    def _note_changes(self, main: dict[str, int]) -> None:
        """Say so if new recordings have given another voice the most speech."""
        before = self._state.table("main-voices")
        for speaker, number in main.items():
            if before.get(speaker, number) != number:
                self._report.notes.append(
                    f"Voice {number} now has the most speech, in place of voice {before[speaker]}. "
                    f"{setting('voice', before[speaker])} keeps that one."
                )
        before.update(main)

    def _refuse_two_as_one(self, heard: Iterable[tuple[Clip, Turns]]) -> None:
        """Stop at a recording with a second voice, unless its subtitles say who speaks when."""
        speakers: defaultdict[Path, set[str]] = defaultdict(set)
        mixed: dict[Path, Turns] = {}
        for clip, turns in heard:
            if not turns.is_plain:
                speakers[clip.source].add(self._speaker(clip))
                mixed.setdefault(clip.source, turns)
        for source, named in speakers.items():
            if len(named) == 1 or _UNNAMED in named:
                start = next(turn.start for turn in mixed[source].turns if turn.voice == MIXED)
                found = f"A second voice seems to speak at {start:.0f} s in {source}"
                raise needs_voice_model(found, self.absence)

    def checked(self, clip: Clip, turns: Turns) -> Clip:
        """Give the clip under its voice's name. Raises `ClipError` unless it holds a chosen voice alone."""
        if self.is_relabelled(clip):
            return clip
        key = self._key(clip, turns)
        if turns.is_shared(*_span(clip, turns)) or (turns.voices and key.voice == MIXED):
            raise several_speakers()
        if (row := self._shares.find(key)) is None:
            if self.choice in (None, MAIN, ALL):
                return clip
            raise ClipError(OTHER_VOICE, "It holds too little speech to tell whether it is the chosen voice.")
        voice: _Voice = self._of_share[row]
        if not voice.kept:
            raise ClipError(
                OTHER_VOICE,
                f"It is voice {voice.number}. {setting('voice', voice.number)} takes that one, and "
                f"{setting('voice', ALL)} every voice.",
            )
        is_renamed = self._names_apart(voice.speaker) and voice.name != (_base_name(clip) or "speaker")
        is_renamed |= voice.number in self.names
        return replace(clip, speaker=voice.name if is_renamed else _base_name(clip))

    def describe(self, run: Run) -> None:
        """Write each voice's sample, and list the voices in the report."""
        step = SampleStep()
        items = run.beside(step, [voice.sample for voice in self._voices])
        files = {i.clip.name: str(run.out / step.files(i.clip)[0]) for i in items if step in i.task()}
        run.report.voices = [
            FoundVoice(v.number, v.name, round(v.seconds, 2), v.kept, files.get(v.sample.name))
            for v in self._voices
        ]


def _base_name(clip: Clip) -> str | None:
    """Give a clip's speaker as the input has it, without the channel that was added."""
    return clip.speaker.removesuffix(f"-ch{clip.channel}") if clip.speaker and clip.channel else clip.speaker


def _span(clip: Clip, turns: Turns) -> tuple[float, float]:
    return clip.start or 0.0, turns.end if clip.end is None else clip.end


@dataclass(frozen=True)
class ChosenVoices(Rewrite):
    needs = (TurnStep,)
    voices: Voices = field(compare=False)

    def for_set(self, tasks: Iterable[Task]) -> Self:
        self.voices.group(tasks)
        return self

    def rewrite(self, task: Task) -> Pieces:
        turns = task.get(TurnStep)
        return [self.voices.checked(task.clip, turns) if turns else task.clip]
