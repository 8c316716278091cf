"""Cuts a recording that has no text into slices, and gives each the words that were heard in it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from voxprep.clip import Clip, Guess
from voxprep.engine.stages import Pieces, Rewrite, Step, Task
from voxprep.errors import ClipError, setting
from voxprep.stages import transcripts
from voxprep.stages.cut.cuts import Limits
from voxprep.stages.cut.passages import passage
from voxprep.stages.cut.phrases import PhraseStep
from voxprep.stages.cut.slicer import Slicing, slice_words
from voxprep.stages.edit.slices import around
from voxprep.stages.edit.spans import SLACK, EditedSpans, Interval
from voxprep.stages.transcribe.stages import Transcribed
from voxprep.stages.transcribe.transcript import Said, Word, hides_speech
from voxprep.stages.voices.choice import several_speakers
from voxprep.stages.voices.listen import TurnStep
from voxprep.stages.voices.turns import BRIEFEST_TURN, Turns
from voxprep.writing import WORD

# A word is a guess if a token of it had a probability under a third.
_GUESSED = -1.1


def unfit(limits: Limits) -> ClipError:
    return ClipError(
        "unfit-speech",
        f"The speech here fits in no clip of {limits.shortest:g} to {limits.longest:g} s. "
        f"Lower {setting('min_seconds')} or raise {setting('max_seconds')} to keep it.",
    )


def loud_passages(clip: Clip, spans: Sequence[tuple[float, float]]) -> Pieces:
    error = ClipError(
        "no-speech",
        "The sound here is as loud as the speech, but no speech was found in it. If a voice is under "
        f"music, give {setting('clean', 'vocals')}.",
    )
    return ((passage(replace(clip, text=None), *span), error) for span in spans)


@dataclass(frozen=True)
class SliceStep(Step[Slicing]):
    """Chooses the cuts. It opens no audio and runs no model."""

    name = "slices"
    revision = 2
    needs = (PhraseStep, Transcribed, TurnStep)
    limits: Limits

    def applies(self, clip: Clip) -> bool:
        return clip.text is None

    def process(self, task: Task) -> Slicing:
        found, start = task[PhraseStep], task.clip.start or 0.0
        slicing = slice_words(task[Transcribed], start, found.end, self.limits, task.get(TurnStep))
        return slicing if slicing.whole else replace(slicing, loud=found.loud)

    @classmethod
    def encode(cls, value: Slicing) -> Any:
        return vars(value)

    @classmethod
    def decode(cls, stored: Any) -> Slicing:
        return Slicing(**stored)


@dataclass(frozen=True)
class IntoSlices(Rewrite):
    cuts = True
    needs = (SliceStep, Transcribed, TurnStep)
    limits: Limits
    edited: EditedSpans = field(compare=False)
    keeps_short: bool = False
    """Whether a recording that is shorter than any slice stays whole, for the trainer's limits to judge."""

    def rewrite(self, task: Task) -> Pieces:
        if not (slicing := task.get(SliceStep)):
            yield task.clip
            return
        clip = replace(task.clip, language=task[Transcribed].language)
        turns = task.get(TurnStep)
        if turns and not turns.is_plain:
            yield from self._in_turns(clip, slicing, turns)
            return
        slicing = around(slicing, Interval.of(clip), self.edited(clip), self.limits)
        is_short = slicing.end - (clip.start or 0.0) < self.limits.shortest
        if slicing.whole or (self.keeps_short and is_short):
            yield clip
            return
        yield from (passage(clip, start, end) for start, end, _ in slicing.slices)
        yield from ((passage(clip, *span), unfit(self.limits)) for span in slicing.unfit)
        yield from loud_passages(clip, slicing.loud)

    def _in_turns(self, clip: Clip, slicing: Slicing, turns: Turns) -> Pieces:
        """Give the slices of a conversation. What is left beside a change of speaker is put down to that."""
        limits = self.limits
        if self.keeps_short:
            limits = limits._replace(shortest=min(BRIEFEST_TURN, limits.shortest))
        slicing = around(slicing, Interval.of(clip), self.edited(clip), limits)
        if slicing.whole:
            yield clip
            return
        slices = [Interval(a, b) for a, b, _ in slicing.slices if b - a >= limits.shortest - SLACK]
        yield from (passage(clip, *span) for span in slices)
        spans = (Interval(*span[:2]) for span in (*slicing.slices, *slicing.unfit))
        for start, end in sorted({*spans} - {*slices}):
            is_long = end - start > limits.longest and not turns.is_shared(start, end)
            yield passage(clip, start, end), unfit(limits) if is_long else several_speakers()
        yield from loud_passages(clip, slicing.loud)


@dataclass(frozen=True)
class WithTranscripts(Rewrite):
    """Transcripts are judged here and not where they are stored, so a new rule transcribes nothing."""

    needs = (SliceStep, Transcribed)

    def rewrite(self, task: Task) -> Pieces:
        if SliceStep not in task:
            return [task.clip]
        span, language = Interval.of(task.clip), task[Transcribed].language
        phrases = list(task[Transcribed].between(*span))
        words = [word for _, own in phrases for word in own]
        text = transcripts.polish("".join(word.text for word in words), language)
        clip = replace(task.clip, text=text, guesses=_guesses(text, words))
        try:
            _refuse_doubtful(text, language, phrases, task[SliceStep].speech_seconds(*span))
        except ClipError as error:
            return [(clip, error)]
        return [clip]


def _guesses(text: str, words: Sequence[Word]) -> tuple[Guess, ...]:
    """Give the unsure words as the polished text spells them."""
    written = WORD.findall(text)
    return tuple(
        Guess(written[at], written[:at].count(written[at]), word.start, word.score)
        for at, word in enumerate([word for word in words if word.text][: len(written)])
        if word.score < _GUESSED
    )


def _refuse_doubtful(
    text: str, language: str, phrases: Sequence[tuple[Said, Sequence[Word]]], speech: float
) -> None:
    each = [said for said, words in phrases for _ in words]
    if foreign := next((said["language"] for said in each if said.get("foreign")), None):
        raise ClipError(
            "other-language",
            f"The recogniser takes this for {foreign!r}, and the rest of the recording for {language!r}. "
            f"If it is all one language, give that with {setting('language')}.",
        )
    judged = transcripts.Transcript(
        text=text,
        language=language,
        confidence=sum(said["confidence"] for said in each) / max(len(each), 1),
        no_speech=max((said["no_speech"] for said in each), default=0.0),
        finished=all(said["finished"] for said in each),
        stray="".join(said["stray"] for said, _ in phrases),
    )
    transcripts.refuse_doubtful(judged, speech)
    if any(hides_speech(word, said) for said, words in phrases for word in words):
        raise ClipError(
            "partial-transcript",
            f"The recogniser wrote {transcripts.quoted(text)}, and passed over some of the speech. Listen "
            "to it, and give its text in a list if it is worth keeping.",
        )
