"""The stages that cut a long recording by its script."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from voxprep.clip import Clip
from voxprep.engine.stages import Pieces, Rewrite, Step, Task
from voxprep.errors import ClipError
from voxprep.stages.cut.cuts import Limits
from voxprep.stages.cut.matching import Passage, match
from voxprep.stages.cut.passages import passage
from voxprep.stages.cut.phrases import PhraseStep
from voxprep.stages.cut.slices import loud_passages, unfit
from voxprep.stages.transcribe.stages import Transcribed
from voxprep.stages.transcribe.transcript import words_in
from voxprep.stages.transcripts import quoted
from voxprep.stages.voices.choice import several_speakers
from voxprep.stages.voices.listen import TurnStep
from voxprep.writing import WORD

_MIN_MATCHED = 0.1


@dataclass(frozen=True)
class MatchStep(Step[list[Passage]]):
    name = "script"
    needs = (PhraseStep, Transcribed, TurnStep)
    limits: Limits

    @classmethod
    def decode(cls, stored: Any) -> list[Passage]:
        return [Passage(*row) for row in stored]

    def applies(self, clip: Clip) -> bool:
        return clip.script and clip.is_cut

    def reads(self, clip: Clip, value: Any) -> Any:
        return clip.text

    def process(self, task: Task) -> list[Passage]:
        text, heard = task.clip.text or "", task[Transcribed]
        if not WORD.search(text):
            raise ClipError("empty-text", "The script has no words. Write what is said, or remove the file.")
        # A word of a garbled phrase was not made out.
        words = [
            found[0] if said["finished"] and not said["stray"] and (found := WORD.search(word.text)) else ""
            for said in heard.spoken()
            for word in words_in(said)
        ]
        gaps = heard.gaps(task.clip.start or 0.0, task[PhraseStep].end)
        passages = match(text, heard.language, words, gaps, self.limits, task.get(TurnStep))
        matched = sum(p.end - p.start for p in passages if p.verdict != "differs")
        matched_text = sum(len(p.text) for p in passages if p.verdict != "differs")
        if matched < _MIN_MATCHED * sum(
            p.end - p.start for p in passages
        ) and matched_text < _MIN_MATCHED * len(text):
            said = quoted(" ".join(p.heard for p in passages))
            raise ClipError(
                "script-mismatch",
                f"The script is not what is said: the recogniser heard {said}. "
                "Check that it is this recording's and that the language is right, or remove it to have the "
                "recording transcribed.",
            )
        return passages


@dataclass(frozen=True)
class IntoSentences(Rewrite):
    cuts = True
    needs = (PhraseStep, Transcribed, MatchStep, TurnStep)
    limits: Limits

    def rewrite(self, task: Task) -> Pieces:
        if MatchStep not in task:
            yield task.clip
            return
        turns = task.get(TurnStep)
        for part in task[MatchStep]:
            clip = passage(task.clip, part.start, part.end)
            clip = replace(clip, text=part.text, language=task[Transcribed].language)
            if part.verdict == "kept":
                yield clip
            elif (
                part.verdict == "unfit"
                and turns
                and not turns.is_plain
                and part.end - part.start < self.limits.shortest
            ):
                yield clip, several_speakers()
            else:
                yield clip, unfit(self.limits) if part.verdict == "unfit" else _difference(part)
        yield from loud_passages(task.clip, task[PhraseStep].loud)


def _difference(part: Passage) -> ClipError:
    if not part.heard:
        message = f"The script has {quoted(part.text)}, which was not heard. If it is not said, remove it."
        return ClipError("unspoken-script", message)
    if not part.text:
        message = f"The script lacks {quoted(part.heard)}, which was heard. Add it to keep this passage."
        return ClipError("unscripted-speech", message)
    return ClipError(
        "script-mismatch",
        f"The script has {quoted(part.text)} where the recogniser heard {quoted(part.heard)}. "
        "Listen, and correct the script if it is wrong.",
    )
