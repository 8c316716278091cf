"""How often the audio mends a wrong first reading, and how often it spoils a right one.

Run: python benchmarks/heard_readings.py LIST [--seconds N] [--verbose]

With a `truth.json` beside the list, as `spoken_homographs.py` writes it, those places are scored. Any other
list is taken to be read rightly, after its spelled-out numbers have been put into digits. It is then heard
again for each other reading of each place, with that reading as the first choice and the right one a step
behind. The aligner always learns from the first choices, right or wrong.
"""

from __future__ import annotations

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate, groupby
from pathlib import Path

from voxprep.clip import Audio
from voxprep.models.aligner import features
from voxprep.models.aligner.compare import Lesson, Models, Speech
from voxprep.stages.pronounce import WordStep
from voxprep.stages.readings.hearing import Line, changed_readings, doubted_phones, read_line
from voxprep.stages.readings.steps import SAMPLE_SECONDS
from voxprep.text.chinese.numerals import amount
from voxprep.text.choices import Choice, Chooser, Priors
from voxprep.text.english import numbers
from voxprep.text.lexicon import Lexicon
from voxprep.text.notation import any_of


@dataclass
class Misled(Chooser):
    """Ranks one wrong reading first."""

    wrong: Mapping[str, str] = field(default_factory=dict)

    def choose(self, written: str, priors: Priors) -> str:
        if reading := self.wrong.get(f"{written}#{self.uses[written] + 1}"):
            priors = {**priors, reading: max(priors.values()) + 2}
        return super().choose(written, priors)


@dataclass(frozen=True)
class Case:
    path: Path
    speaker: str
    language: str
    text: str
    truth: Mapping[str, str]
    wrong: Mapping[str, str] = field(default_factory=dict)

    def read(self, given: Mapping[str, str]) -> Line:
        return read_line(self.text, self.language, WordStep(Lexicon()), Misled(given, wrong=self.wrong))

    def speech(self) -> Speech:
        return speech_of(self.path, self.speaker)


@cache
def speech_of(path: Path, speaker: str) -> Speech:
    return Speech.of(Audio(path).load(features.RATE).samples, speaker)


def in_digits(case: Case) -> Case:
    """Write each number in digits that then reads as it did."""
    say = amount if case.language == "zh" else numbers.as_label
    spelled = {say(str(number)): str(number) for number in range(10, 2100)}
    for words in re.findall(any_of(spelled), case.text):
        short = replace(case, text=case.text.replace(words, spelled[words]))
        case = short if short.read({}).text == case.read({}).text else case
    return case


def rounds(listing: Path) -> Iterator[list[Case]]:
    rows = [line.split("|") for line in listing.read_text(encoding="utf-8").splitlines()]
    cases = [
        Case(listing.parent / path, speaker, code.lower(), text, {}) for path, speaker, code, text in rows
    ]
    if (known := listing.with_name("truth.json")).exists():
        truth = json.loads(known.read_text(encoding="utf-8"))
        yield [replace(case, truth=truth[case.path.name]) for case in cases]
        return
    cases = list(map(in_digits, cases))
    choices = [case.read({}).choices for case in cases]
    yield [
        replace(case, truth={c.place: c.chosen for c in own})
        for case, own in zip(cases, choices, strict=True)
    ]
    faults = [[(c, reading) for c in own for reading in c.readings[1:]] for own in choices]
    for turn in range(max(map(len, faults))):
        yield [
            replace(
                case,
                truth={own[turn][0].place: own[turn][0].chosen},
                wrong={own[turn][0].place: own[turn][1]},
            )
            if turn < len(own)
            else case
            for case, own in zip(cases, faults, strict=True)
        ]


def sets(cases: list[Case], seconds: float) -> list[list[Case]]:
    """Cut the cases into sets of about that length."""
    lengths = (len(case.speech().prosody) * features.HOP / features.RATE for case in cases)
    parts = groupby(zip(accumulate(lengths), cases, strict=True), lambda pair: pair[0] // seconds)
    return [[case for _, case in part] for _, part in parts]


def hear(cases: list[Case]) -> Iterator[tuple[Case, dict[str, str]]]:
    """Learn from the start of a set, and hear those of its clips that are scored."""
    if scored := [case for case in cases if case.truth]:
        sample = sets(cases, SAMPLE_SECONDS)[0]
        models = Models.train(
            [Lesson(c.speech(), c.read({}).words, doubted_phones(c.read, {})) for c in sample]
        )
        for case in scored:
            yield case, changed_readings(case.read, {}, models, case.speech) if models else {}


def kind_of(choice: Choice, right: str) -> str:
    if re.search(r"\d", choice.written):
        return "numbers"
    others = [choice.readings[0]] if right != choice.readings[0] else choice.readings[1:]
    bare = {re.sub(r"(?<!AH)\d", "", reading) for reading in (right, *others)}
    return "words" if len(bare) > 1 else "words, by tone or stress alone"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("list", type=Path)
    parser.add_argument("--seconds", type=float, default=1e9, help="hear the list as sets of this length")
    parser.add_argument("--verbose", action="store_true", help="list what ends up wrong")
    options = parser.parse_args()
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for cases in rounds(options.list):
        for case, heard in (pair for part in sets(cases, options.seconds) for pair in hear(part)):
            for choice in (choice for choice in case.read({}).choices if choice.place in case.truth):
                right, taken = case.truth[choice.place], heard.get(choice.place, choice.chosen)
                counts[kind_of(choice, right), choice.chosen == right, taken == right] += 1
                if options.verbose and taken != right:
                    print(f"{case.path.name} {choice.place}: {choice.chosen} > {taken}, not {right}")
    for kind in sorted({kind for kind, *_ in counts}):
        wrong, right = (counts[kind, was, False] + counts[kind, was, True] for was in (False, True))
        mended, spoiled = counts[kind, False, True], counts[kind, True, False]
        print(f"{kind}: mended {mended} of {wrong}, spoiled {spoiled} of {right}")


if __name__ == "__main__":
    main()
