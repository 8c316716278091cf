"""Chooses the checks of voices, backgrounds and words that a run can make, and says which it did not make."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from voxprep.blocks.sequence import facts
from voxprep.clip import Clip
from voxprep.engine.report import CHECKS, Report
from voxprep.engine.stages import BestEffort, Stage, Task
from voxprep.engine.state import State
from voxprep.errors import ModelNotFoundError, setting
from voxprep.models import listeners
from voxprep.models.locate import ModelFiles, ModelSpec
from voxprep.models.recognisers import PROOF
from voxprep.models.vad import locate_vad
from voxprep.stages.clean.background import BackgroundStep
from voxprep.stages.clean.denoise import Cleaned, CleanStep
from voxprep.stages.clean.vocals import VocalsStep, require_extra
from voxprep.stages.proofread.doubts import STEP
from voxprep.stages.voices.choice import ALL, ANY, MAIN, needs_voice_model
from voxprep.stages.voices.listen import ClipTurnStep, TurnStep
from voxprep.stages.voices.register import Register


@dataclass
class Listening:
    """`voice` and `clean` are the user's choices, and `given` the roles that the user gave a model for.

    A default model that cannot be had costs only its own check.
    """

    voice: str | None
    clean: str | None
    audit: bool
    locate: Callable[[ModelSpec], ModelFiles]
    given: Collection[str]
    reads_text: bool = True
    absent: dict[str, str] = field(default_factory=dict)
    """Why each model that was wanted cannot be had, by role."""
    _found: dict[str, ModelFiles] = field(default_factory=dict)

    def model(self, spec: ModelSpec) -> ModelFiles | None:
        if spec.role not in self._found and spec.role not in self.absent:
            try:
                self._found[spec.role] = self.locate(spec)
            except ModelNotFoundError as error:
                if spec.role in self.given:
                    raise
                self.absent[spec.role] = error.message
        return self._found.get(spec.role)

    def _needed(self, spec: ModelSpec, name: str) -> ModelFiles:
        if not (model := self.model(spec)):
            value = getattr(self, name)
            raise ModelNotFoundError(f"{setting(name, value)} needs a model. {self.absent[spec.role]}")
        return model

    def _hearing(self) -> tuple[ModelFiles, ModelFiles | None] | None:
        turns, voice = self.model(listeners.TURNS), self.model(listeners.VOICE)
        return (turns or locate_vad(), voice) if turns or voice else None

    def turn_step(self, clips: Sequence[Clip]) -> TurnStep | None:
        """Give the step that hears who speaks when. A choice of voice extends it to the user's own clips."""
        if self.voice == ANY or not (self.voice or any(clip.is_cut for clip in clips)):
            return None
        if self.voice not in (None, MAIN, ALL):
            self._needed(listeners.VOICE, "voice")
        return (models := self._hearing()) and TurnStep(*models, hears_all=bool(self.voice))

    def refuse_merging(self, state: State) -> None:
        """Stop if the voices that an earlier run told apart would now be written as one."""
        if "voice" in self.absent and Register(state).has_told_voices_apart:
            raise needs_voice_model("This set holds several voices", self.absent["voice"])

    def vocals_step(self) -> VocalsStep | None:
        if self.clean != "vocals":
            return None
        require_extra()
        return VocalsStep(self.locate(listeners.VOCALS))

    def cleaning(self, clips: Sequence[Clip], out: Path, spared: Callable[[Clip], bool]) -> Iterator[Stage]:
        """Give the stages that hear backgrounds and remove them."""
        asked = self.clean in ("auto", "always")
        cleans = asked or (not self.clean and any(clip.is_cut for clip in clips))
        if not cleans and not self.audit and self.clean != "vocals":
            return
        music = self.model(listeners.MUSIC)
        denoise = (
            self._needed(listeners.DENOISE, "clean")
            if self.clean == "always"
            else self.model(listeners.DENOISE)
        )
        yield BackgroundStep(music, denoise, hears_all=asked or self.audit)
        step = None
        if cleans and denoise:
            voice = self.model(listeners.VOICE)
            yield (step := CleanStep(denoise, music, voice, locate_vad(), self.clean == "always", asked))
        if cleans:
            yield Cleaned(step, out, spared)

    def auditing(self, clips: Sequence[Clip]) -> Iterator[BestEffort]:
        is_due = self.audit and not self.voice and not all(clip.is_cut for clip in clips)
        if is_due and (models := self._hearing()):
            yield BestEffort([ClipTurnStep(*models)])

    def proofreading(self, clips: Sequence[Clip]) -> Iterator[BestEffort]:
        """Give the check for a wrong word, if some clip's text is given and is not the user's own claim."""
        is_due = any(clip.text and clip.guesses is None and (clip.is_cut or self.audit) for clip in clips)
        if is_due and (model := self.model(PROOF)):
            from voxprep.stages.proofread.step import Proofread, ProofStep

            yield BestEffort([Proofread(ProofStep(model), self.audit)])

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        counts = list(facts(kept, _counts))
        report.cleaned = sum(cleaned for cleaned, _, _ in counts)
        unchecked = set(self.absent)
        if any(uncut for _, uncut, _ in counts) and not self.audit:
            left_to_audit = set() if self.voice else {"turns", "voice"}
            left_to_audit |= set() if self.clean in ("auto", "always") else {"music", "reverberation"}
            report.unaudited = bool(left_to_audit)
            unchecked |= left_to_audit
        unchecked |= {"turns", "voice"} if self.voice == ANY else set()
        unchecked |= {"music", "reverberation"} if self.clean == "off" and not self.audit else set()
        if self.reads_text and any(unproved for _, _, unproved in counts):
            unchecked.add("proof")
        report.unchecked = [name for name in CHECKS if name in unchecked]
        report.notes += self.absent.values()


def _counts(kept: list[Task]) -> tuple[int, int, int]:
    """Count the clips that were cleaned, that the user cut, and whose given text was not checked."""
    return (
        sum(bool(task.clip.vocals) or "audio" in (task.get(CleanStep) or {}) for task in kept),
        sum(not task.clip.is_cut for task in kept),
        sum(bool(t.clip.text) and t.clip.guesses is None and STEP not in t.stored for t in kept),
    )
