"""Chooses each clip's track and channels, and parts the voices that have a channel each."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from voxprep.audio.channels import Channels, ChannelVoice, Span
from voxprep.audio.completeness import cut_off
from voxprep.audio.selection import Selection
from voxprep.audio.survey import ORDINARY, Survey, survey_recording
from voxprep.blocks.sequence import Block, Blocks, facts
from voxprep.clip import Clip, Corpus
from voxprep.clips import sources_of
from voxprep.engine.items import Item
from voxprep.engine.report import OTHER_VOICE, SEVERAL_SPEAKERS
from voxprep.engine.run import Run
from voxprep.engine.stages import Step, Task
from voxprep.errors import ClipError, setting
from voxprep.readers.names import path_key

MIX = "mix"
_BYTES_PER_CPU_SECOND = 2e7
# Another voice may say "mm" during a clip, which is then still one voice's.
_ASIDE_SECONDS, _ASIDE_SHARE = 0.5, 0.15
_NOTES = {
    "joined": "Recordings that are several files joined, and were read whole",
    "mended": "Recordings whose sound does not end where the file says, and was read to its end",
    "gaps": "Recordings with gaps in their timestamps, which were filled with silence",
    "centre": "Surround recordings, of which the centre channel was taken",
    "live": "Recordings with a silent channel, which was left out",
    "phase": "Recordings whose channels would cancel, of which the loudest was taken",
    "voices": "Recordings with a voice on each channel, which were kept apart",
}


@dataclass(frozen=True)
class SurveyStep(Step[Survey]):
    """Surveys a whole recording. `track` counts from 1."""

    name = "sound"
    reads_audio = True
    track: int | None

    def reads(self, clip: Clip, value: Survey | None) -> Any:
        return clip.language if value and len(value.tracks) > 1 else None

    def cost(self, task: Task) -> float:
        with suppress(OSError):
            return 0.0005 + task.clip.source.stat().st_size / _BYTES_PER_CPU_SECOND
        return 0

    def process(self, task: Task) -> Survey:
        return survey_recording(task.clip.source, self.track and self.track - 1, task.clip.language)

    @classmethod
    def encode(cls, value: Survey) -> Any:
        return [] if value == ORDINARY else value

    @classmethod
    def decode(cls, stored: Any) -> Survey:
        if not stored:
            return ORDINARY
        *facts, (total, finding, chosen, voices) = stored
        channels = Channels(total, finding, tuple(chosen), tuple(map(ChannelVoice._make, voices)))
        return Survey._make([*facts, channels])


Outcome = tuple[Clip, ClipError | None]


class Sounds:
    """The choices of one run. `track` and `channel` are the user's."""

    def __init__(self, track: int | None, channel: str | None, needs_text: bool) -> None:
        self._step, self._channel, self._needs_text = SurveyStep(track), channel, needs_text
        self._voices: dict[Path, tuple[ChannelVoice, ...]] = {}
        self.signature = track, channel, needs_text
        """The voices are left out, since they follow from a block's own recordings."""

    def choose(self, corpus: Corpus, run: Run) -> Corpus:
        """Give each clip its track and channels. A raw recording with several voices gives clips of each."""
        of_rejected: dict[str, Any] = {}
        found: dict[str, tuple[int, str]] = {}
        blocks = []
        for block, surveys in self._survey(corpus, run):
            for note, name in self._notes(surveys):
                count, first = found.get(note, (0, name))
                found[note] = count + 1, first
            for path, survey in surveys.items() if self._channel != MIX else ():
                self._voices |= (
                    {Path(path): voices} if (voices := SurveyStep.decode(survey).channels.voices) else {}
                )
            of_rejected |= {path: surveys[path] for path in self._languages.keys() & surveys.keys()}
            if block is not None and (surveys or self._channel):
                block = _sifted(block.map(partial(self._chosen, surveys)), run, {})
            blocks += [] if block is None else [block]
        for note, (count, first) in found.items():
            option = next((name for name in ("track", "channel") if name in note), None)
            remedy = f" {setting(option)} chooses otherwise." if option else ""
            run.report.notes.append(f"{note}: {count}, such as {first}.{remedy}")
        rejected = []
        for one in corpus.rejected:
            selection = self._selection(SurveyStep.decode(of_rejected.get(str(one.clip.source))))
            rejected.append(replace(one, clip=replace(one.clip, selection=selection)))
        return replace(corpus, clips=Blocks(corpus.store, blocks), rejected=rejected)

    def _chosen(self, surveys: Mapping[str, Any], clips: list[Clip]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        before = None
        for clip in clips:
            survey = SurveyStep.decode(surveys.get(str(clip.source)))
            if error := self._lack(clip, survey):
                outcomes.append((clip, error))
                continue
            own = self._each_voice(replace(clip, selection=self._selection(survey)))
            outcomes += [(self._with_all_voices(one, before), None) for one in own]
            before = outcomes[-1][0]
        return outcomes

    def by_turn(self, corpus: Corpus, rejected: Sequence[tuple[Clip, ClipError]], run: Run) -> Corpus:
        """Give a clip with text the channel of the voice that speaks in it, once its span is final.

        The `rejected` clips are left out, each on its channel too.
        """
        digests = run.digests([*self._voices, *(clip.source for clip, _ in rejected)])
        known = {path: digest for path, digest in digests.items() if isinstance(digest, str)}
        run.leave_out(
            Item(self._on_own_channel(clip)[0], known.get(clip.source, ""), error=error)
            for clip, error in rejected
        )
        if not self._voices:
            return corpus
        blocks = [_sifted(block, run, known) for block in corpus.blocks.map(self._on_own_channels).blocks]
        return replace(corpus, clips=Blocks(corpus.store, blocks))

    def _on_own_channels(self, clips: list[Clip]) -> list[Outcome]:
        return list(map(self._on_own_channel, clips))

    def _speaking(self, clip: Clip) -> list[int]:
        """Give the channels whose voices speak in a clip, apart from a brief aside."""
        times = [(_seconds(_within(v.turns, clip)), v.channel) for v in self._voices.get(clip.source, ())]
        most = max(times, default=(0.0, 0))[0]
        aside = min(max(_ASIDE_SECONDS, _ASIDE_SHARE * most), most / 2)
        return [channel for seconds, channel in times if seconds > aside]

    def _on_own_channel(self, clip: Clip) -> tuple[Clip, ClipError | None]:
        if clip.selection.channels or not self._voices.get(clip.source):
            return clip, None
        speaking = self._speaking(clip)
        if self._channel:
            asked = int(self._channel) - 1
            if asked in speaking or not speaking:
                return _on_channel(clip, asked), None
            message = f"It is spoken on channel {speaking[0] + 1}, and {setting('channel')} asks for another."
            return _on_channel(clip, speaking[0]), ClipError(OTHER_VOICE, message)
        if len(speaking) < 2:
            return _on_channel(clip, speaking[0]) if speaking else clip, None
        return clip, ClipError(
            SEVERAL_SPEAKERS,
            "Two voices speak in it, each on its own channel. "
            f"Give {setting('channel')} the number of the one whose text this is.",
        )

    def _with_all_voices(self, clip: Clip, before: Clip | None) -> Clip:
        """Let a cue's recording be heard whole, and keep the cue apart from one on another channel."""
        if not clip.cue or clip.channel or not self._voices.get(clip.source):
            return clip
        changes = bool(before and self._speaking(before) != self._speaking(clip))
        return replace(
            clip, selection=clip.selection._replace(channels=()), new_turn=clip.new_turn or changes
        )

    def _survey(self, corpus: Corpus, run: Run) -> Iterator[tuple[Block[Clip] | None, dict[str, Any]]]:
        """Survey each recording once. Give each block with the surveys that found anything, as stored.

        The recordings that only rejected clips have come last, without a block.
        """
        self._languages: dict[str, list[str | None]] = {}
        for clip in (rejected.clip for rejected in corpus.rejected):
            self._languages.setdefault(str(clip.source), []).append(clip.language)
        others, wholes = dict(self._languages), []
        for block in corpus.blocks.blocks:
            shared = (
                {path: others.pop(path) for path in block.fact(sources_of) if path in others}
                if others
                else {}
            )
            wholes.append(block.map(partial(_wholes, corpus.root, shared)))
        wholes += [Block.of(corpus.store, _wholes(corpus.root, others, []), beside=None)] if others else []
        # A recording that has no survey, as in a dry run, is taken at the user's word.
        unknown = Survey(track=(self._step.track or 1) - 1, damaged=bool(self._step.track or self._channel))
        found = partial(_found, json.loads(json.dumps(SurveyStep.encode(unknown))))
        items = run.beside(self._step, Blocks(corpus.store, wholes))
        return zip([*corpus.blocks.blocks, None], facts(items, found), strict=False)

    def _selection(self, survey: Survey) -> Selection:
        channels = () if self._channel == MIX else survey.channels.chosen
        if self._channel not in (None, MIX) and (survey.channels.total > 1 or survey.damaged):
            channels = (int(self._channel) - 1,)
        return Selection(
            survey.track, channels, "clock" not in survey.quirks, survey.damaged or bool(survey.quirks)
        )

    def _lack(self, clip: Clip, survey: Survey) -> ClipError | None:
        """Say if the recording lacks the track or the channel that was asked for, or the end of its text."""
        if "unfinished" in survey.quirks and self._needs_text and clip.text and clip.end is None:
            return cut_off()
        channel = 1 if self._channel in (None, MIX) else int(self._channel)
        for name, wanted, have in (
            ("track", survey.track + 1, len(survey.tracks)),
            ("channel", channel, survey.channels.total),
        ):
            if wanted > have and not survey.damaged:
                return ClipError(
                    f"missing-{name}",
                    f"The recording has no {name} {wanted}: it has {have}. "
                    f"Give a lower {setting(name)}, or {setting(name, None)} to have one chosen.",
                )
        return None

    def _each_voice(self, clip: Clip) -> list[Clip]:
        """Part a raw recording's voices. Each goes on as the passages in which no other is heard alone."""
        if clip.text is not None and self._needs_text:
            return [clip]
        clips = []
        for voice in self._voices.get(clip.source, ()):
            if clip.selection.channels not in ((), (voice.channel,)) or not _within(voice.turns, clip):
                continue
            own = replace(_on_channel(clip, voice.channel), channel=voice.channel + 1)
            if not self._channel:
                own = replace(own, speaker=f"{clip.speaker or 'speaker'}-ch{own.channel}")
            clips += [replace(own, start=start, end=end) for start, end in _within(voice.clear, clip)]
        return clips or [clip]

    def _notes(self, surveys: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        """Give each thing to be said of a recording, with the recording's name."""
        for path, survey in zip(surveys, map(SurveyStep.decode, surveys.values()), strict=True):
            if survey.track < len(survey.tracks) > 1:
                language = f" ({survey.tracks[survey.track]})" if survey.tracks[survey.track] else ""
                taken = f"track {survey.track + 1} of {len(survey.tracks)}{language}"
                yield f"Recordings of which sound {taken} was taken", Path(path).name
            for key in (*survey.quirks, None if self._channel else survey.channels.finding):
                if key in _NOTES:
                    yield _NOTES[key], Path(path).name


def _wholes(root: Path, of_others: Mapping[str, list[str | None]], clips: list[Clip]) -> list[Clip]:
    """Give each recording once, in the language that most of its clips have."""
    languages: defaultdict[Path, list[str | None]] = defaultdict(list)
    for clip in clips:
        languages[clip.source].append(clip.language)
    for path, said in of_others.items():
        languages[Path(path)] += said
    return [
        Clip(
            path,
            name=ascii(path_key(path, root)),
            language=said[0] if len(said) == 1 else Counter(said).most_common(1)[0][0],
        )
        for path, said in languages.items()
    ]


def _found(unknown: Any, items: list[Item]) -> dict[str, Any]:
    surveys = ((str(item.clip.source), item.task().stored.get(SurveyStep.name, unknown)) for item in items)
    return {path: survey for path, survey in surveys if survey}


def _sifted(outcomes: Block[Outcome], run: Run, digests: Mapping[Path, str]) -> Block[Clip]:
    """Leave out the clips that have an error, and give the others."""
    if outcomes.fact(_has_errors):
        run.leave_out(
            Item(c, digests.get(c.source, ""), error=error) for c, error in outcomes.load() if error
        )
    return outcomes.view(_without_errors)


def _has_errors(outcomes: list[Outcome]) -> bool:
    return any(error for _, error in outcomes)


def _without_errors(outcomes: list[Outcome]) -> list[Clip]:
    return [clip for clip, error in outcomes if not error]


def _on_channel(clip: Clip, channel: int) -> Clip:
    return replace(clip, selection=clip.selection._replace(channels=(channel,)))


def _within(spans: list[Span], clip: Clip) -> list[Span]:
    first, last = clip.start or 0.0, clip.end or float("inf")
    return [(max(start, first), min(end, last)) for start, end in spans if start < last and end > first]


def _seconds(spans: list[Span]) -> float:
    return sum(end - start for start, end in spans)
