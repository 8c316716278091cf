"""The stages that learn a set's sounds, hear each clip's readings, and hand them to the later steps."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxprep.audio.load import refuse_silence
from voxprep.blocks.sequence import Blocks, facts
from voxprep.clip import Clip
from voxprep.clips import kinds
from voxprep.engine.fingerprints import digest, settings_of
from voxprep.engine.report import HeardReading, Report
from voxprep.engine.stages import BestEffort, Pieces, Rewrite, SetStep, Stage, Task, each
from voxprep.errors import ClipError
from voxprep.models.aligner import features
from voxprep.models.aligner.chain import fewest_frames
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.readers.files import STATE_FOLDER
from voxprep.stages.numbers import NumberStep
from voxprep.stages.pronounce import Spelled, SpellStep, WordStep
from voxprep.stages.readings.hearing import Line, changed_readings, doubted_phones, read_line
from voxprep.stages.sampling import shuffled
from voxprep.text.choices import Chooser
from voxprep.text.dictionaries import dictionary_versions
from voxprep.text.lexicon import Lexicon
from voxprep.text.numbers import has_digits

if TYPE_CHECKING:
    from voxprep.models.aligner.compare import Lesson, Models, Speech

WITH_WORDS, WITH_NUMBERS = ("en", "zh", "ja"), ("en", "zh", "ko", "yue")
"""The languages whose front ends offer several readings of a word, and of a number."""
LEAST_SECONDS, SAMPLE_SECONDS = 45, 400
_LONGEST_EXAMPLE, _LONGEST_CLIP = 30, 60
_Example = tuple[bytes, str, float]
"""A clip's place in the draw, its name and its seconds."""


def _speech(clip: Clip) -> Speech:
    from voxprep.models.aligner.compare import Speech

    samples = clip.audio.load(features.RATE).samples
    refuse_silence(len(samples), float(abs(samples).max(initial=0)))
    return Speech.of(samples, clip.speaker or "")


def _seconds(clip: Clip) -> float:
    return clip.audio.declared_seconds()


def _is_example(clip: Clip, language: str) -> bool:
    return clip.language == language and bool(clip.text) and 0.1 < _seconds(clip) <= _LONGEST_EXAMPLE


def _examples(language: str, tasks: list[Task]) -> list[_Example]:
    """Draw all that these clips may add to the sample. A length takes opening a file, so no more get one."""
    drawn = (task for task in sorted(tasks, key=shuffled) if _is_example(task.clip, language))
    return [one for _, one in _filling((shuffled(t), t.clip.name, _seconds(t.clip)) for t in drawn)]


def _filling(examples: Iterable[_Example]) -> Iterator[tuple[float, _Example]]:
    """Give each example with the seconds so far, up to the first that is too much for the sample."""
    total = 0.0
    for example in examples:
        yield (total := total + example[2]), example
        if total > SAMPLE_SECONDS:
            return


def _named(names: Container[str], tasks: Iterable[Task]) -> list[Task]:
    return [task for task in tasks if task.clip.name in names]


@dataclass(frozen=True)
class FitSounds(SetStep):
    """Trains an aligner of its own, since the one that gives timings needs the readings to be settled."""

    lasting = True
    revision = 2
    language: str
    doublings: int
    """How often the set's length has doubled from the least. The models are learnt anew each time."""
    lexicon: Lexicon = field(compare=False)

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"sounds-{self.language}"

    def memory_bytes(self) -> int:
        return 700 << 20

    def choose(self, tasks: Sequence[Task]) -> Sequence[Task]:
        drawn = chain.from_iterable(facts(tasks, partial(_examples, self.language)))
        names = {name for total, (_, name, _) in _filling(sorted(drawn)) if total <= SAMPLE_SECONDS}
        chosen = partial(_named, names)
        return tasks.view(chosen) if isinstance(tasks, Blocks) else chosen(tasks)

    def reads(self, clip: Clip) -> Sequence[Any]:
        """Clips from which nothing could be learnt are tried again once they have changed."""
        entries, versions = self.lexicon.affecting(clip.text or ""), dictionary_versions(self.language)
        return clip.text, clip.speaker, clip.readings, _seconds(clip), entries, versions

    def files(self, tasks: Sequence[Task], tag: str) -> tuple[str, ...]:
        return tuple(f"{STATE_FOLDER}/{self.name}-{tag}{part}.npz" for part in ("", "-segments"))

    def run(self, tasks: Sequence[Task], tag: str, placement: Placement, out: Path) -> Mapping[str, bytes]:
        from threadpoolctl import threadpool_limits

        from voxprep.models.aligner.compare import Models

        with threadpool_limits(1):
            lessons = list(self._lessons(task.clip for task in sorted(tasks, key=shuffled)))
            frames = sum(len(lesson.speech.prosody) for lesson in lessons)
            is_enough = len(lessons) > 1 and frames * features.HOP / features.RATE >= 0.9 * LEAST_SECONDS
            if not is_enough or not (models := Models.train(lessons)):
                return {}
        contents = (models.aligner.to_bytes(), models.segments.to_bytes())
        return dict(zip(self.files(tasks, tag), contents, strict=True))

    def _lessons(self, clips: Iterable[Clip]) -> Iterator[Lesson]:
        from voxprep.models.aligner.compare import Lesson

        for clip in clips:
            # The steps that export the clip say what is wrong with it.
            with suppress(ClipError):
                read, given = _Reader(clip, WordStep(self.lexicon)), dict(clip.readings)
                words = read(given).words
                if fewest_frames(words) < len((speech := _speech(clip)).prosody):
                    yield Lesson(speech, words, doubted_phones(read, given))


@dataclass(frozen=True)
class _Reader:
    """Reads one clip's text, and keeps each line that it gave."""

    clip: Clip
    speller: SpellStep[Any]
    hears_words: bool = True
    hears_numbers: bool = True
    lines: dict[frozenset[tuple[str, str]], Line] = field(default_factory=dict)

    def __call__(self, given: Mapping[str, str]) -> Line:
        if (key := frozenset(given.items())) not in self.lines:
            text, language = self.clip.text or "", self.clip.language or ""
            line = read_line(text, language, self.speller, Chooser(given))
            self.lines[key] = line._replace(choices=[c for c in line.choices if self._is_heard(c.written)])
        return self.lines[key]

    def _is_heard(self, written: str) -> bool:
        if has_digits(written):
            return self.hears_numbers
        return self.hears_words and self.speller.pronounces(self.clip.language or "", written)


def _least_seconds(line: Line) -> float:
    return fewest_frames(line.words) * features.HOP / features.RATE


class Heard(Spelled):
    """`norm_text` has a line for each text that was tried, since the lexicon's entries for all count."""

    changed: list[list[str]]
    """Each place whose reading the audio changed, with the text's first choice and what was heard."""
    choices: list[tuple[str, list[str], str]]
    """Each place that has several plausible readings, with those and the one that was taken."""


@dataclass(frozen=True)
class HearStep(SpellStep[Heard]):
    reads_audio = True
    revision = SpellStep.revision + 1
    sounds: FitSounds = field(compare=False)
    speller: SpellStep[Any] = field(compare=False)
    """The target's, since the audio must be weighed against the readings that it would write."""
    g2pw: ModelFiles | None
    """The speller's, so that it enters the fingerprint."""
    hears_words: bool
    hears_numbers: bool
    """Whether the target writes the pronunciations of words, and whether it writes out numbers."""

    @property
    def name(self) -> str:  # type: ignore[override]
        return step_name(self.sounds.language)

    @property
    def needs(self) -> Sequence[Stage]:
        return (self.sounds,)

    def applies(self, clip: Clip) -> bool:
        if clip.language != self.sounds.language or not clip.text or clip.given:
            return False
        return (clip.language in WITH_WORDS and self.hears_words) or has_digits(clip.text)

    def reads(self, clip: Clip, value: Heard | None) -> Any:
        return [super().reads(clip, value), clip.speaker, self._first_choices]

    @cached_property
    def _first_choices(self) -> str:
        """Digest what else decides which reading comes first. Sets for two trainers share their results."""
        if self.sounds.language not in ("zh", "yue"):
            return ""
        settings = settings_of(self.speller) | asdict(self.speller.chinese) | {"g2pw": None, "choose": None}
        return digest([self.speller.name, settings])

    def cost(self, task: Task) -> float:
        return 0.12 if self.g2pw else 0.02

    def load(self, placement: Placement, first: Task, out: Path) -> Models | None:
        from voxprep.models.aligner.compare import Models

        files = [out / name for name in first[self.sounds]]
        return Models.load(*files) if files else None

    def run(self, model: Models | None, tasks: Sequence[Task], out: Path) -> list[Heard | ClipError]:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):
            return list(each(lambda task: self._hear(task.clip, model), tasks))

    def _hear(self, clip: Clip, models: Models | None) -> Heard:
        read, given = _Reader(clip, self.speller, self.hears_words, self.hears_numbers), dict(clip.readings)
        line, changed = read(given), {}
        if models and line.choices and _least_seconds(line) < _seconds(clip) <= _LONGEST_CLIP:
            changed = changed_readings(read, given, models, partial(_speech, clip))
        choices = read(given | changed).choices
        offered = [(c.place, list(dict.fromkeys([*c.plausible, c.chosen])), c.chosen) for c in choices]
        return {
            "norm_text": "\n".join(dict.fromkeys(line.text for line in read.lines.values())),
            "guessed": [],
            "changed": [[c.place, c.readings[0], c.chosen] for c in choices if c.place in changed],
            "choices": [choice for choice in offered if len(choice[1]) > 1],
        }


def step_name(language: str | None) -> str:
    return f"readings-{language}"


def heard_in(task: Task) -> Heard | None:
    return task.stored.get(step_name(task.clip.language))


def _changes(task: Task) -> list[list[str]]:
    return heard["changed"] if (heard := heard_in(task)) else []


@dataclass(frozen=True)
class WithHeardReadings(Rewrite):
    steps: tuple[HearStep, ...]

    @property
    def needs(self) -> Sequence[Stage]:
        return self.steps

    def rewrite(self, task: Task) -> Pieces:
        heard = tuple((place, reading) for place, _, reading in _changes(task))
        return [replace(task.clip, readings=task.clip.readings + heard) if heard else task.clip]


def reading_stages(
    clips: Sequence[Clip], export: Sequence[Stage], lexicon: Lexicon
) -> list[Stage | BestEffort]:
    """Give the stages that go before `export`, if that pronounces text and there is enough speech."""
    present = {clip.language for clip in kinds(clips)}
    languages = [language for language in dict.fromkeys(WITH_WORDS + WITH_NUMBERS) if language in present]
    steps = [step for language in languages if (step := _hear_step(clips, language, export, lexicon))]
    stages: list[Stage] = [*(step.sounds for step in steps), *steps]
    return [BestEffort(stages), WithHeardReadings(tuple(steps))] if steps else []


def _hear_step(
    clips: Sequence[Clip], language: str, export: Sequence[Stage], lexicon: Lexicon
) -> HearStep | None:
    own = next((s for s in export if isinstance(s, SpellStep) and s.pronounces(language)), None)
    spells = any(isinstance(s, NumberStep) and language not in s.except_in for s in export)
    words, numbers = own is not None, spells or bool(own and own.pronounces(language, "0"))
    has_choices = (words and language in WITH_WORDS) or (
        numbers and language in WITH_NUMBERS and any(facts(clips, partial(_has_numbers, language)))
    )
    if not has_choices or (doublings := _doublings(clips, language)) < 0:
        return None
    speller = own or WordStep(lexicon)
    g2pw = speller.polyphone_model if language == "zh" else None
    return HearStep(lexicon, FitSounds(language, doublings, lexicon), speller, g2pw, words, numbers)


def _has_numbers(language: str, clips: list[Clip]) -> bool:
    return any(has_digits(clip.text or "") for clip in clips if clip.language == language and not clip.given)


def _doublings(clips: Sequence[Clip], language: str) -> int:
    """Count how often the speech to learn from has doubled from the least. Less than that gives -1."""
    seconds = _up_to_sample(facts(clips, partial(_example_seconds, language)))
    return int(seconds // LEAST_SECONDS).bit_length() - 1


def _example_seconds(language: str, clips: list[Clip]) -> float:
    return _up_to_sample(_seconds(clip) for clip in clips if _is_example(clip, language))


def _up_to_sample(lengths: Iterable[float]) -> float:
    """Add up lengths, and ask for no more of them than fill a sample."""
    total = 0.0
    for length in lengths:
        if (total := total + length) >= SAMPLE_SECONDS:
            return SAMPLE_SECONDS
    return total


def describe_readings(kept: Sequence[Task], report: Report) -> None:
    """List each reading that the audio changed."""
    report.readings = [HeardReading(*fields) for own in facts(kept, _heard_otherwise) for fields in own]


def _heard_otherwise(kept: list[Task]) -> list[tuple[str, str, int | None, str, str, str]]:
    return [
        (task.clip.name, str(task.clip.source), task.clip.line, place.rpartition("#")[0], first, said)
        for task in kept
        for place, first, said in _changes(task)
    ]
