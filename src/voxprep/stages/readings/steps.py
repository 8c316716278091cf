"""The stages that learn a set's sounds, hear each clip's readings, and hand them to the later steps."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxprep.audio.load import refuse_silence
from voxprep.clip import Clip
from voxprep.engine.report import HeardReading, Report
from voxprep.engine.stages import BestEffort, Pieces, Rewrite, SetStep, Stage, Task, each
from voxprep.errors import ClipError
from voxprep.models.aligner import features
from voxprep.models.aligner.chain import fewest_frames
from voxprep.models.placement import Placement
from voxprep.readers.files import STATE_FOLDER
from voxprep.stages.numbers import NumberStep
from voxprep.stages.pronounce import Spelled, SpellStep
from voxprep.stages.readings.hearing import Line, changed_readings, read_line
from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.choices import Chooser
from voxprep.text.lexicon import Lexicon
from voxprep.text.numbers import has_digits

if TYPE_CHECKING:
    from voxprep.models.aligner.model import Aligner
    from voxprep.models.aligner.train import Example

LANGUAGES = ("en", "zh")
"""The languages in which the audio's choice has been measured."""
LEAST_SECONDS, SAMPLE_SECONDS = 120, 400
_LONGEST_EXAMPLE, _LONGEST_CLIP = 30, 60
_PLAUSIBLE = -4.5


def _features(clip: Clip) -> features.Features:
    samples = clip.audio.load(features.RATE).samples
    refuse_silence(len(samples), float(abs(samples).max(initial=0)))
    return features.extract(samples)


def _seconds(clip: Clip) -> float:
    return clip.audio.declared_seconds()


def _is_example(clip: Clip, language: str) -> bool:
    return clip.language == language and bool(clip.text) and 0 < _seconds(clip) <= _LONGEST_EXAMPLE


@dataclass(frozen=True)
class FitSounds(SetStep):
    """Trains an aligner of its own, since the one that gives timings needs the readings to be settled."""

    lasting = True
    language: str
    lexicon: Lexicon = field(compare=False)

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"sounds-{self.language}"

    def memory_bytes(self) -> int:
        return 700 << 20

    def choose(self, tasks: Sequence[Task]) -> Sequence[Task]:
        """Pick a sample that is spread over the set and does not depend on its order."""
        chosen, seconds = [], 0.0
        for task in sorted(tasks, key=lambda task: hashlib.sha256(task.clip.name.encode()).digest()):
            if seconds < SAMPLE_SECONDS and _is_example(task.clip, self.language):
                chosen.append(task)
                seconds += _seconds(task.clip)
        return chosen

    def files(self, tasks: Sequence[Task], tag: str) -> tuple[str, ...]:
        return (f"{STATE_FOLDER}/{self.name}-{tag}.npz",)

    def run(self, tasks: Sequence[Task], tag: str, placement: Placement, out: Path) -> Mapping[str, bytes]:
        from threadpoolctl import threadpool_limits

        from voxprep.models.aligner.train import train

        with threadpool_limits(1):
            examples = list(self._examples(task.clip for task in tasks))
            frames = sum(len(example.features.cepstra) for example in examples)
            if frames * features.HOP / features.RATE < 0.9 * LEAST_SECONDS:
                return {}
            return {self.files(tasks, tag)[0]: train(examples).to_bytes()}

    def _examples(self, clips: Iterable[Clip]) -> Iterator[Example]:
        from voxprep.models.aligner.train import Example

        for clip in clips:
            # The steps that export the clip say what is wrong with it.
            with suppress(ClipError):
                words = _read(clip, self.lexicon, ChineseConventions(), dict(clip.readings)).words
                if _seconds(clip) > 0.1 and fewest_frames(words) < len((heard := _features(clip)).cepstra):
                    yield Example(heard, words, clip.speaker or "")


def _read(clip: Clip, lexicon: Lexicon, chinese: ChineseConventions, given: Mapping[str, str]) -> Line:
    return read_line(clip.text or "", clip.language or "", lexicon, chinese, Chooser(given))


def _least_seconds(line: Line) -> float:
    return fewest_frames(line.words) * features.HOP / features.RATE


class Heard(Spelled):
    changed: list[list[str]]
    """Each place whose reading the audio changed, with the text's first choice and what was heard."""
    choices: list[tuple[str, list[str], str]]
    """Each place that has several plausible readings, with those and the one that was taken."""


@dataclass(frozen=True)
class HearStep(SpellStep[Heard]):
    reads_audio = True
    language: str
    conventions: ChineseConventions = field(compare=False)
    """The trainer's, since they decide which way to say a number comes first."""
    numbers_only: bool
    """Whether the trainer pronounces the words itself."""

    @property
    def name(self) -> str:  # type: ignore[override]
        return step_name(self.language)

    @property
    def needs(self) -> Sequence[Stage]:
        return (FitSounds(self.language, self.lexicon),)

    def applies(self, clip: Clip) -> bool:
        return clip.language == self.language and bool(clip.text) and not clip.given

    def reads(self, clip: Clip, value: Heard | None) -> Any:
        return [super().reads(clip, value), clip.speaker]

    def cost(self, task: Task) -> float:
        return 0.02

    def load(self, placement: Placement, first: Task, out: Path) -> Aligner | None:
        from voxprep.models.aligner.model import Aligner

        files = [out / name for name in first[FitSounds(self.language, self.lexicon)]]
        return Aligner.load(files[0]) if files else None

    def run(self, model: Aligner | None, tasks: Sequence[Task], out: Path) -> list[Heard | ClipError]:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):
            return list(each(lambda task: self._hear(task.clip, model), tasks))

    def _hear(self, clip: Clip, aligner: Aligner | None) -> Heard:
        read, given = partial(_read, clip, self.lexicon, self.conventions), dict(clip.readings)
        line, changed = read(given), {}
        choices = [choice for choice in line.choices if has_digits(choice.written) or not self.numbers_only]
        given |= {choice.place: choice.chosen for choice in line.choices if choice not in choices}
        if aligner and choices and _least_seconds(line) < _seconds(clip) <= _LONGEST_CLIP:
            changed = changed_readings(read, given, aligner, partial(_features, clip), clip.speaker or "")
        taken = {choice.place: changed.get(choice.place, choice.chosen) for choice in choices}
        offered = [
            (
                c.place,
                [r for r, odds in c.priors.items() if odds > _PLAUSIBLE or r == taken[c.place]],
                taken[c.place],
            )
            for c in choices
        ]
        return {
            "norm_text": line.text,
            "guessed": [],
            "changed": [[c.place, c.readings[0], taken[c.place]] for c in choices if c.place in changed],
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
    spellers = [stage for stage in export if isinstance(stage, SpellStep)]
    stages: list[Stage] = []
    for language in LANGUAGES:
        spells_numbers = any(isinstance(s, NumberStep) and language not in s.except_in for s in export)
        worded = (clip for clip in clips if clip.language == language and not clip.given)
        if not spellers and not (spells_numbers and any(NumberStep().applies(clip) for clip in worded)):
            continue
        totals = accumulate(_seconds(clip) for clip in clips if _is_example(clip, language))
        if any(total >= LEAST_SECONDS for total in totals):
            conventions = spellers[0].chinese if spellers else ChineseConventions()
            stages += [FitSounds(language, lexicon), HearStep(lexicon, language, conventions, not spellers)]
    steps = tuple(stage for stage in stages if isinstance(stage, HearStep))
    return [BestEffort(stages), WithHeardReadings(steps)] if steps else []


def describe_readings(kept: Iterable[Task], report: Report) -> None:
    """List each reading that the audio changed."""
    report.readings = [
        HeardReading(
            task.clip.name, str(task.clip.source), task.clip.line, place.rpartition("#")[0], first, said
        )
        for task in kept
        for place, first, said in _changes(task)
    ]
