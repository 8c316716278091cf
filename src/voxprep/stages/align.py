"""Trains the built-in aligner on a set and aligns its clips, for any target.

A target adds `alignment_stages(clips, lexicon)` to its stages. Its own later stages name `AlignStep` in
`needs` and call `timings_of(task)`, and its `describe` calls `describe_alignment`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from voxprep.audio.load import refuse_silence
from voxprep.clip import Clip
from voxprep.engine.report import Report, Suspect
from voxprep.engine.stages import Pieces, Rewrite, SetStep, Stage, Step, Task
from voxprep.errors import ClipError, setting
from voxprep.languages import LANGUAGES
from voxprep.models.aligner import features
from voxprep.models.aligner.chain import fewest_frames
from voxprep.models.placement import Placement
from voxprep.readers.files import STATE_FOLDER
from voxprep.stages.pronounce import Pronounced, WordStep, guessed_words, require_text, spoken_words
from voxprep.stages.sampling import sample, shuffled
from voxprep.stages.sounding import AnyWordStep, letters_note, uses_letters
from voxprep.stages.timings import PAUSE, TRUSTED_SECONDS, TimedPhone, TimedWord, Timings
from voxprep.text.lexicon import Lexicon

if TYPE_CHECKING:
    from voxprep.models.aligner.decode import Alignment
    from voxprep.models.aligner.model import Aligner

MAX_SECONDS = 300
SAMPLE_SECONDS = 1200
# Training finds its feet more surely in clips up to this length, so they are taken first.
_EASY_SECONDS = 30


def _seconds(task: Task) -> float:
    return task[LengthStep]["seconds"]


def _features(clip: Clip) -> features.Features:
    return features.extract(clip.audio.load(features.RATE).samples)


class Length(TypedDict):
    seconds: float
    samples: int
    rate: int


@dataclass(frozen=True)
class LengthStep(Step[Length]):
    name = "length"
    reads_audio = True

    def process(self, task: Task) -> Length:
        samples, peak = 0, 0.0
        with task.clip.audio.stream() as stream:
            for block in stream.blocks:
                samples, peak = samples + len(block), max(peak, float(abs(block).max(initial=0)))
        refuse_silence(samples, peak)
        return Length(seconds=samples / stream.rate, samples=samples, rate=stream.rate)


@dataclass(frozen=True)
class Alignable(Rewrite):
    needs = (WordStep, LengthStep)

    def rewrite(self, task: Task) -> Pieces:
        seconds, words = _seconds(task), spoken_words(task[WordStep])
        if seconds > MAX_SECONDS:
            raise ClipError(
                "too-long",
                f"It lasts {seconds:.0f} s, and the aligner takes up to {MAX_SECONDS} s. "
                "Cut the recording and its transcript into shorter clips.",
            )
        # One frame more, since resampling may round the length down.
        if seconds < (needed := (fewest_frames(words) + 1) * features.HOP / features.RATE):
            raise ClipError(
                "too-short",
                f"It lasts {seconds:.2f} s, and its {sum(len(word.phones) for word in words)} phones need at "
                f"least {needed:.2f} s. Check that the transcript is this recording's.",
            )
        return [task.clip]


@dataclass(frozen=True)
class FitAligner(SetStep):
    lasting = True
    needs = (WordStep, LengthStep)
    language: str

    @property
    def name(self) -> str:  # type: ignore[override]
        # An aligner is kept once it is trained, and one for letters does not suit espeak-ng's phones.
        return f"aligner-{self.language}{'-letters' if uses_letters(self.language) else ''}"

    def memory_bytes(self) -> int:
        return 1000 << 20

    def choose(self, tasks: Iterable[Task]) -> Sequence[Task]:
        own = (task for task in tasks if task.clip.language == self.language)
        return sample(own, _seconds, SAMPLE_SECONDS, lambda t: (_seconds(t) > _EASY_SECONDS, shuffled(t)))

    def files(self, tasks: Sequence[Task], tag: str) -> tuple[str, ...]:
        return (f"{STATE_FOLDER}/{self.name}-{tag}.npz",)

    def run(self, tasks: Sequence[Task], tag: str, placement: Placement, out: Path) -> Mapping[str, bytes]:
        if not tasks:
            return {}
        from threadpoolctl import threadpool_limits

        from voxprep.models.aligner.train import Example, train

        # More threads gain nothing on matrices this small, and would make the sums depend on their number.
        with threadpool_limits(1):
            examples = [
                Example(_features(task.clip), spoken_words(task[WordStep]), task.clip.speaker or "")
                for task in tasks
            ]
            return {self.files(tasks, tag)[0]: train(examples).to_bytes()}


@dataclass(frozen=True)
class AlignStep(Step[Timings, "Aligner"]):
    reads_audio = True
    language: str

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"align-{self.language}"

    @property
    def needs(self) -> Sequence[Stage | type[Stage]]:
        return (WordStep, LengthStep, FitAligner(self.language))

    @classmethod
    def encode(cls, value: Timings) -> Any:
        return {name: getattr(value, name) for name in value.__slots__}

    @classmethod
    def decode(cls, stored: Any) -> Timings:
        words = tuple(TimedWord(*word) for word in stored["words"])
        phones = tuple(TimedPhone(*phone) for phone in stored["phones"])
        return Timings(**{**stored, "words": words, "phones": phones})

    def applies(self, clip: Clip) -> bool:
        return clip.language == self.language

    def reads(self, clip: Clip, value: Any) -> Any:
        return clip.speaker

    def cost(self, task: Task) -> float:
        return 0.005 * _seconds(task)

    def load(self, placement: Placement, first: Task, out: Path) -> Aligner:
        from voxprep.models.aligner.model import Aligner

        return Aligner.load(out / first[FitAligner(self.language)][0])

    def run(self, model: Aligner, tasks: Sequence[Task], out: Path) -> list[Timings]:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):
            return [_timings(model, task) for task in tasks]


def _timings(aligner: Aligner, task: Task) -> Timings:
    from voxprep.models.aligner.decode import align

    spelled = task[WordStep]
    found = align(aligner, _features(task.clip), spoken_words(spelled), task.clip.speaker or "")
    words: list[TimedWord] = []
    phones: list[TimedPhone] = []
    for word, intervals in _entries(spelled, found, _seconds(task)):
        words.append(word)
        phones += intervals
    suspect = found.fit < aligner.suspect_below
    return Timings(
        spelled["norm_text"], tuple(words), tuple(phones), round(found.fit, 3), suspect, aligner.seconds
    )


def _entries(
    spelled: Pronounced, found: Alignment, seconds: float
) -> Iterator[tuple[TimedWord, list[TimedPhone]]]:
    """Each word or pause with its phones, from 0 to `seconds`."""
    times = found.spans.round(3)
    # What is left over after the last whole frame is no pause.
    if seconds - times[-1, 1] < 1.5 * features.HOP / features.RATE:
        times[-1, 1] = seconds
    spans, now, read = iter(times.tolist()), 0.0, 0
    for (start, end, phones, _), fit in zip(spelled["words"], found.word_fits, strict=True):
        intervals = [
            TimedPhone(phone[0], *span)
            for phone, span in zip(phones, islice(spans, len(phones)), strict=True)
        ]
        if intervals[0].start > now:
            yield _pause(now, intervals[0].start, read)
        now, read = intervals[-1].end, end
        yield (
            TimedWord(spelled["norm_text"][start:end], intervals[0].start, now, start, end, round(fit, 2)),
            intervals,
        )
    if seconds > now:
        yield _pause(now, seconds, read)


def _pause(start: float, end: float, place: int) -> tuple[TimedWord, list[TimedPhone]]:
    return TimedWord(PAUSE, start, end, place, place, 0.0), [TimedPhone(PAUSE, start, end)]


_OUTGROWN = 3


def alignment_stages(clips: Sequence[Clip], lexicon: Lexicon) -> list[Stage]:
    """Pronounce and measure the clips, then fit an aligner for each language and align with it.

    Each language has stages of its own, so that a new one recomputes nothing of the others.
    """
    require_text(clips, "The aligner", LANGUAGES)
    stages: list[Stage] = [AnyWordStep(lexicon), LengthStep(), Alignable()]
    for language in sorted({clip.language or "" for clip in clips}):
        stages += [FitAligner(language), AlignStep(language)]
    return stages


def timings_of(task: Task) -> Timings:
    return task[AlignStep(task.clip.language or "")]


def describe_alignment(kept: Sequence[Task], report: Report) -> None:
    """Add the suspect transcripts, the guessed words, the models and any warning about them."""
    report.guessed = report.guessed or guessed_words(kept, WordStep)
    for step in map(AlignStep, sorted({task.clip.language or "" for task in kept})):
        if not (first := next((task for task in kept if step in task), None)):
            continue
        seconds = 0.0
        for task in (task for task in kept if step in task):
            timings = task[step]
            seconds += timings.seconds
            if timings.suspect:
                report.suspects.append(_suspect(task.clip, timings))
        fitted = FitAligner(step.language)
        report.models[fitted.name] = str(Path(report.out, first[fitted][0]))
        if uses_letters(step.language):
            report.notes.append(letters_note(step.language))
        report.notes += _warnings(step.language, timings.trained_seconds, seconds)
    report.suspects.sort(key=lambda suspect: suspect.fit)


def _suspect(clip: Clip, timings: Timings) -> Suspect:
    word = timings.worst_word
    return Suspect(clip.name, str(clip.source), clip.line, timings.fit, word.label, word.start, word.end)


def _warnings(language: str, trained: float, seconds: float) -> Iterator[str]:
    if trained < TRUSTED_SECONDS:
        yield (
            f"The {language} aligner was trained on only {trained:.0f} s of audio, too little to trust its "
            f"timings or its suspects. Give it {TRUSTED_SECONDS // 60} minutes or more, and use "
            f"{setting('refit', True)}."
        )
    elif min(seconds, SAMPLE_SECONDS) > _OUTGROWN * trained:
        yield (
            f"The {language} aligner was trained on {trained / 60:.0f} minutes of audio, and the corpus now "
            f"has {seconds / 60:.0f}. With {setting('refit', True)} it learns from more, and every clip is "
            "aligned again."
        )
