"""The share of right readings, from text alone, on public sets.

Run: python benchmarks/readings.py SET FOLDER [--split NAME] [--verbose]

| SET | FOLDER is a checkout of | Splits |
|---|---|---|
| polyphones | kakaobrain/g2pM | dev, test |
| homographs | google-research-datasets/WikipediaHomographData | train, eval |
| wetext | wenet-e2e/WeTextProcessing | chinese, english, japanese |
| nemo | NVIDIA/NeMo-text-processing | |
| korean | Kyubyong/g2pK | |

The last three count any difference in sound, also one of style. `--verbose` lists them for judging.
"""

from __future__ import annotations

import argparse
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from voxprep.errors import ClipError
from voxprep.text import english, front_end
from voxprep.text.chinese.script import simplify
from voxprep.text.lexicon import Lexicon

Outcome = tuple[bool, str]


def polyphones(folder: Path, split: str) -> Iterator[Outcome]:
    """Sandhi and neutral tones are forgiven, since the labels are a dictionary's tones."""
    sentences, labels = (
        (folder / "data" / f"{split}.{kind}").read_text(encoding="utf-8").splitlines()
        for kind in ("sent", "lb")
    )
    for sentence, label in zip(sentences, labels, strict=True):
        before, character, after = sentence.split("▁")
        try:
            said = _syllable(before, character, after)
        except ClipError:
            continue
        label = label.replace("u:", "v")
        changed = "5" in (said[-1], label[-1]) or (label[-1], said[-1]) == ("3", "2")
        right = said == label or (said[:-1] == label[:-1] and changed and _may_change(sentence, said, label))
        yield right, f"{before[-8:]}[{character}]{after[:8]} {said}, not {label}"


def _may_change(sentence: str, said: str, label: str) -> bool:
    """Tell a raised third tone from a wrong second one: only the first comes before a third tone."""
    if "5" in (said[-1], label[-1]):
        return True
    before, character, after = sentence.split("▁")
    try:
        return _syllable(before + character, after[0], after[1:])[-1] in "235"
    except (ClipError, IndexError):
        return False


def _syllable(before: str, character: str, after: str) -> str:
    line = front_end("zh").read(before + character + after, Lexicon())
    plain = simplify(character)
    said = [
        syllable
        for word in line.words
        if word.language == "zh"
        for written, syllable in zip(word.text, word.pronunciation, strict=False)
        if written == plain
    ]
    if len(said) != (simplify(before) + plain + simplify(after)).count(plain):
        raise ClipError("unpronounceable", "Normalising changed the character.")
    return said[simplify(before).count(plain)]


_IPA = dict(
    zip(
        [
            "aɪ",
            "aʊ",
            "eɪ",
            "oʊ",
            "ɔɪ",
            "ɑ",
            "æ",
            "ʌ",
            "ə",
            "ɔ",
            "ɛ",
            "ɚ",
            "ɪ",
            "i",
            "ʊ",
            "u",
            "ʧ",
            "ʤ",
            "ʃ",
            "ʒ",
            "θ",
            "ð",
            "ŋ",
            "ɡ",
            "ɹ",
            "j",
            "h",
        ],
        [
            "AY",
            "AW",
            "EY",
            "OW",
            "OY",
            "AA",
            "AE",
            "AH",
            "AH",
            "AO",
            "EH",
            "ER",
            "IH",
            "IY",
            "UH",
            "UW",
            "CH",
            "JH",
            "SH",
            "ZH",
            "TH",
            "DH",
            "NG",
            "G",
            "R",
            "Y",
            "HH",
        ],
        strict=True,
    )
)


def homographs(folder: Path, split: str) -> Iterator[Outcome]:
    """A reading is right if it is nearer to the labelled pronunciation than to the word's others."""
    for row in homograph_rows(folder, split):
        word, sentence = row["homograph"], row["sentence"]
        earlier = re.findall(
            rf"(?i)\b{word}\b", sentence.encode()[: int(row["start"])].decode(errors="ignore")
        )
        try:
            line = english.read(sentence, Lexicon(), english.EnglishConventions(split_hyphens=True))
            said = [w for w in line.words if w.text.lower().removesuffix("'s") == word][len(earlier)]
        except (ClipError, IndexError):
            continue
        right = is_labelled_reading(said.pronunciation, row, folder)
        yield right, f"{row['wordid']} {' '.join(said.pronunciation)}: {sentence}"


def homograph_rows(folder: Path, split: str) -> list[dict[str, str]]:
    return [row for file in sorted((folder / "data" / split).glob("*.tsv")) for row in _rows(file)]


def is_labelled_reading(phones: Sequence[str], row: dict[str, str], folder: Path) -> bool:
    senses = (
        sense for sense in _rows(folder / "data" / "wordids.tsv") if sense["homograph"] == row["homograph"]
    )
    distances = {sense["wordid"]: _distance(phones, _arpabet(sense["pronunciation"])) for sense in senses}
    return distances.pop(row["wordid"]) < min(distances.values())


@cache
def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t"))


def _arpabet(ipa: str) -> list[str]:
    phones, stress = [], "0"
    for sound in re.findall("|".join([*_IPA, "[a-z'ˌ]"]), ipa):
        if sound in "'ˌ":
            stress = "1" if sound == "'" else "2"
        elif (phone := _IPA.get(sound, sound.upper()))[0] in "AEIOU":
            phones.append(phone + stress)
            stress = "0"
        else:
            phones.append(phone)
    return phones


def _distance(said: Sequence[str], listed: Sequence[str]) -> int:
    """Weigh the edits of sounds, of the main stress and, least, of the weak syllables."""

    def parts(phones: Sequence[str]) -> tuple[list[str], list[bool], list[bool]]:
        sounds = re.sub(r"IH\d R", "IY R", " ".join(phones)).replace("IH0", "AH0")
        vowels = [phone for phone in phones if phone[-1].isdigit()]
        weak = [vowel in ("AH0", "IH0", "ER0") for vowel in vowels]
        return re.sub(r"\d", "", sounds).split(), [vowel[-1] == "1" for vowel in vowels], weak

    return sum(
        weight * Levenshtein.distance(ours, theirs, weights=(2, 2, 3))
        for weight, ours, theirs in zip((1, 2, 1), parts(said), parts(listed), strict=True)
    )


def _sounds(text: str, language: str) -> tuple[str, list[str]]:
    try:
        line = front_end(language).read(text, Lexicon())
    except ClipError as error:
        return error.reason, []
    return line.text, [sound for word in line.words if word.text != "and" for sound in word.pronunciation]


def _same_sounds(files: Iterable[Path], separator: str, language: str) -> Iterator[Outcome]:
    for line in (line for file in sorted(files) for line in file.read_text(encoding="utf-8").splitlines()):
        written, *spoken = map(str.strip, line.split(separator))
        if spoken:
            text, sounds = _sounds(written, language)
            same = bool(sounds) and any(sounds == _sounds(way, language)[1] for way in spoken)
            yield same, f"{written} | {text} | {spoken[0]}"


def wetext(folder: Path, split: str) -> Iterator[Outcome]:
    language = {"chinese": "zh", "english": "en", "japanese": "ja"}[split]
    return _same_sounds((folder / "tn" / split / "test" / "data").glob("*.txt"), " =>", language)


def nemo(folder: Path, split: str) -> Iterator[Outcome]:
    files = (folder / "tests" / "nemo_text_processing" / "en" / "data_text_normalization").glob("*.txt")
    return _same_sounds((file for file in files if "with_audio" not in file.name), "~", "en")


def korean(folder: Path, split: str) -> Iterator[Outcome]:
    lines = (folder / "g2pk" / "rules.txt").read_text(encoding="utf-8").splitlines()
    examples = "\n".join(line for line in lines if line.startswith("->"))
    for written, spoken in re.findall(r"(?<=[>,)] )([가-힣][가-힣 ]*)\[([^]]+)\]", examples):
        ways = {re.sub("[^가-힣]", "", way.split("→")[-1]) for way in spoken.split("/")}
        said = "".join(_sounds(written, "ko")[1])
        yield said in ways, f"{written} | {said} | {spoken}"


SETS = {score.__name__: score for score in (polyphones, homographs, wetext, nemo, korean)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="")
    parser.add_argument("--verbose", action="store_true", help="list what is wrong")
    options = parser.parse_args()
    outcomes = list(SETS[options.set](options.folder, options.split))
    if options.verbose:
        print("\n".join(note for right, note in outcomes if not right))
    print(f"{sum(right for right, _ in outcomes) / len(outcomes):.1%} of {len(outcomes)}")


if __name__ == "__main__":
    main()
