"""The steps that run Whisper on slices: a recording's language, and each slice's text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxprep.audio.decode import Samples, Seconds
from voxprep.audio.load import load
from voxprep.corpus.clip import Clip
from voxprep.corpus.languages import LANGUAGES
from voxprep.engine.stages import Made, Step, Task
from voxprep.errors import ClipError
from voxprep.models.locate import Layout, ModelFiles, ModelSpec
from voxprep.models.placement import Placement
from voxprep.models.vad import RATE
from voxprep.steps.intake.transcripts import PROMPTS, Transcript, polish

if TYPE_CHECKING:
    from voxprep.models.whisper import Heard, Whisper

ASR = ModelSpec(
    "asr",
    "openai/whisper-large-v3-turbo",
    layout=Layout(
        (("config.json",), ("model.safetensors", "pytorch_model.bin"), ("tokenizer.json", "vocab.json")),
        ("generation_config.json", "tokenizer_config.json", "merges.txt", "added_tokens.json"),
    ),
)
MAX_SECONDS = 30
"""The most that Whisper hears at once."""
BATCH = 16
_LANGUAGE_SAMPLES = 3
_MODEL_BYTES_PER_SECOND = 1.5e8


@dataclass(frozen=True)
class WhisperStep(Step["Whisper"]):
    accelerated = True
    reads_audio = True
    asr: ModelFiles

    def memory_bytes(self) -> int:
        # The large models are stored in half precision, and run in full on a CPU.
        return (1000 << 20) + 3 * self.asr.size

    def cost(self, task: Task) -> float:
        return self.asr.size / _MODEL_BYTES_PER_SECOND

    def load(self, placement: Placement, first: Task, out: Path) -> Whisper:
        from voxprep.models.whisper import Whisper

        return Whisper(self.asr.path, placement)


def samples_of(source: Path, span: Seconds | None) -> Samples:
    samples = load(source, RATE, MAX_SECONDS + 1, span).samples
    if samples is None:
        raise ClipError("too-long", "The recording changed while it was being read. Run again.")
    return samples


def detect_language(whisper: Whisper, source: Path, slices: Sequence[Sequence[float]]) -> str:
    """The language of a recording, by the slice with the most speech in each third of it."""
    size = -(-len(slices) // _LANGUAGE_SAMPLES)
    chosen = [max(slices[i : i + size], key=lambda piece: piece[2]) for i in range(0, len(slices), size)]
    encoded = whisper.encode([samples_of(source, (start, end)) for start, end, _ in chosen])
    votes: Counter[str] = Counter()
    for probabilities in whisper.detect(encoded):
        votes.update(probabilities)
    return _supported(votes.most_common(1)[0][0])


def _supported(language: str) -> str:
    if language not in LANGUAGES:
        raise ClipError(
            "other-language",
            f"Whisper takes the language for {language!r}, and voxprep knows {', '.join(LANGUAGES)}. "
            "If it is one of those, give it with --language.",
        )
    return language


def require_known(whisper: Whisper, language: str) -> None:
    if language not in whisper.languages:
        raise ClipError(
            "asr-language",
            f"This Whisper model does not know the language {language!r}. Use the default model, or "
            "another of the large-v3 family, with --model asr=.",
        )


def transcript_of(heard: Heard, language: str) -> Transcript:
    return Transcript(
        text=polish("".join(heard.pieces), language),
        language=language,
        confidence=round(heard.confidence, 3),
        no_speech=round(heard.no_speech, 3),
        finished=heard.finished,
    )


@dataclass(frozen=True)
class LanguageStep(WhisperStep):
    """Its value is None for a single slice, whose language comes with its text at no cost."""

    name = "language"

    def needs(self) -> tuple[str, ...]:
        return ("slices",)

    def applies(self, clip: Clip) -> bool:
        return clip.text is None and clip.language is None

    def cost(self, task: Task) -> float:
        return super().cost(task) * _LANGUAGE_SAMPLES * (len(task.values["slices"]["slices"]) > 1)

    def run(self, model: Whisper, tasks: Sequence[Task], out: Path) -> Iterator[Made]:
        for task in tasks:
            slices = task.values["slices"]["slices"]
            yield Made(detect_language(model, task.clip.source, slices) if len(slices) > 1 else None)


@dataclass(frozen=True)
class TranscribeStep(WhisperStep):
    """It depends on the span alone, so a slice that outlives a change of limits is not heard again."""

    name = "transcripts"

    def applies(self, clip: Clip) -> bool:
        return clip.text is None

    def reads(self, clip: Clip, value: Any) -> Any:
        return clip.language

    def run(self, model: Whisper, tasks: Sequence[Task], out: Path) -> Iterator[Made | ClipError]:
        for first in range(0, len(tasks), BATCH):
            yield from _transcribe(model, [task.clip for task in tasks[first : first + BATCH]])


def _transcribe(whisper: Whisper, clips: Sequence[Clip]) -> list[Made | ClipError]:
    sounds = [samples_of(clip.source, clip.span) for clip in clips]
    encoded = whisper.encode(sounds)
    languages = [clip.language or "" for clip in clips]
    if unknown := [row for row, language in enumerate(languages) if not language]:
        for row, probabilities in zip(unknown, whisper.detect(encoded[unknown]), strict=True):
            languages[row] = max(probabilities, key=probabilities.__getitem__)
    outcomes: dict[int, Made | ClipError] = {}
    for language in sorted(set(languages)):
        rows = [row for row, own in enumerate(languages) if own == language]
        try:
            require_known(whisper, _supported(language))
        except ClipError as error:
            outcomes |= dict.fromkeys(rows, error)
            continue
        lengths = [len(sounds[row]) for row in rows]
        heard = whisper.transcribe(encoded[rows], lengths, language, PROMPTS.get(language, ""))
        outcomes |= {row: Made(transcript_of(one, language)) for row, one in zip(rows, heard, strict=True)}
    return [outcomes[row] for row in range(len(clips))]
