"""The user's own pronunciations."""

from __future__ import annotations

import codecs
import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, cast

from voxprep.blocks.signature import signature
from voxprep.errors import InputError, setting
from voxprep.languages import language_of, script_of
from voxprep.text import latin
from voxprep.text.choices import Chooser, Priors, likeliest

Pronunciation = tuple[str, ...]
Entry = tuple[str, str, str]

# An English entry starts and ends where these do. "don't" is one, so that it holds no "don".
_UNIT = re.compile(rf"(?:{latin.PART.pattern})(?:'[tT](?![A-Za-z]))?|[0-9]+|.")


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Language -> word -> pronunciation. Words are case-folded."""

    entries: Mapping[str, Mapping[str, Pronunciation]] = field(default_factory=dict)
    written: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Language -> the words as the file spells them."""
    chooser: Chooser | None = None
    """What chooses among the readings of words that have no entry. Without one, the likeliest is taken."""
    derived: dict[str, Any] = field(default_factory=dict, repr=False)
    """Indexes of the entries, made when they are first needed."""

    @property
    def signature(self) -> object:
        """What a remembered result knows the lexicon by."""
        if "signature" not in self.derived:
            self.derived["signature"] = signature([self.entries, self.written])
        return None if self.chooser else self.derived["signature"]

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Lexicon:
        """Read a file of `word|language|pronunciation` lines, or raise one `InputError` for all faults."""
        entries: dict[str, dict[str, Pronunciation]] = {}
        first_lines: dict[tuple[str, str], int] = {}
        written: dict[str, list[str]] = {}
        problems = []
        for number, line in enumerate(_lines(Path(path)), 1):
            if not (line := _COMMENT.sub("", line).strip()).strip(_SEPARATORS + '"'):
                continue
            try:
                language, word, pronunciation = _parse(line)
            except ValueError as error:
                problems.append(f"{path}:{number}: {error}")
                continue
            if (first := first_lines.setdefault((language, word.casefold()), number)) == number:
                written.setdefault(language, []).append(word)
            word = word.casefold()
            if entries.setdefault(language, {}).setdefault(word, pronunciation) != pronunciation:
                problems.append(
                    f"{path}:{number}: {word!r} has another pronunciation on line {first}; keep one of them"
                )
        if problems:
            raise InputError("\n  ".join(["The lexicon cannot be used. Correct these lines:", *problems]))
        return cls(entries, {language: tuple(words) for language, words in written.items()})

    def words(self, language: str) -> Mapping[str, Pronunciation]:
        return self.entries.get(language, {})

    def for_line(self, chooser: Chooser) -> Lexicon:
        """Give the same entries, for reading one line with `chooser`."""
        return replace(self, chooser=chooser)

    def anew(self) -> Lexicon:
        """Give the same entries and given readings, for reading the line a second time."""
        return self.for_line(Chooser(self.chooser.given)) if self.chooser else self

    def choose(self, written: str, priors: Priors) -> str:
        """Choose among the readings of a word that has no entry."""
        return (self.chooser.choose if self.chooser else likeliest)(written, priors)

    def affecting(self, *texts: str) -> list[Entry]:
        """The sorted `(word, language, pronunciation)` of each entry that may apply to any of the texts."""
        found: set[Entry] = set()
        for language, index in self._indexes.items():
            for text in set(texts):
                for form in _forms(text, language):
                    found.update(index.within(form))
        return sorted(found)

    def split(self, text: str, language: str) -> Iterator[tuple[str, Pronunciation]]:
        """A folded Japanese or Korean text in parts, each with the pronunciation of its entry, if it is one.

        The longest entry wins, from the left. None begins or ends inside a Latin word or a number.
        """
        done = start = 0
        while (index := self._indexes.get(language)) and start < len(text):
            leading = index.leading(text[at] for at in range(start, len(text)))
            found = [pair for pair in leading if is_edge(text, start) and is_edge(text, start + pair[0])]
            if found:
                size, entry = found[-1]
                yield text[done:start], ()
                yield text[start : start + size], tuple(entry[2].split())
                done = start + size
            start = max(done, start + 1)
        yield text[done:], ()

    def english_at(self, text: str, start: int) -> list[tuple[int, Pronunciation]]:
        """The end and phones of each English entry that begins at `start` of a plain text, longest first."""
        if not (index := self._indexes.get("en")):
            return []
        units = (match[0] for match in _UNIT.finditer(text, start))
        found = [(start + size, tuple(entry[2].split())) for size, entry in index.leading(units)]
        return found[::-1]

    @property
    def _indexes(self) -> dict[str, _EntryIndex]:
        if "indexes" not in self.derived:
            self.derived["indexes"] = self._index()
        return cast("dict[str, _EntryIndex]", self.derived["indexes"])

    def _index(self) -> dict[str, _EntryIndex]:
        indexes: dict[str, _EntryIndex] = {}
        for language, words in self.entries.items():
            for word, pronunciation in sorted(words.items()):
                key = _fold(word, language).casefold()
                indexes.setdefault(language, _EntryIndex()).add(
                    key, (word, language, " ".join(pronunciation))
                )
        return indexes


def is_edge(text: str, position: int) -> bool:
    """Whether an entry may begin or end here, which is not inside a Latin word or a number."""
    return not re.fullmatch("[A-Za-z]{2}|[0-9]{2}", text[max(position - 1, 0) : position + 1])


class _EntryIndex(dict[str, tuple[Entry, ...]]):
    """Every beginning of a word -> the entries that end there. A search costs the same for any number."""

    def add(self, key: str, entry: Entry) -> None:
        for size in range(1, len(key)):
            self.setdefault(key[:size], ())
        self[key] = (*self.get(key, ()), entry)

    def leading(self, units: Iterator[str]) -> Iterator[tuple[int, Entry]]:
        """The entries made of the first few units, each with its length."""
        text = ""
        for unit in units:
            text += unit
            if (entries := self.get(text.casefold())) is None:
                return
            for entry in entries:
                yield len(text), entry

    def within(self, units: Sequence[str]) -> Iterator[Entry]:
        """The entries made of consecutive units."""
        for start, unit in enumerate(units):
            text, end = unit.casefold(), start + 1
            while (entries := self.get(text)) is not None:
                yield from entries
                if end == len(units):
                    break
                text, end = text + units[end].casefold(), end + 1


def _fold(text: str, language: str) -> str:
    """The form in which the language's front end compares words."""
    if language == "en":
        return latin.plain(text)
    if script_of(language) == "han":
        from voxprep.text.chinese import normalise, script

        return script.comparable(normalise.fold(text))
    if language == "ja":
        from voxprep.text.japanese.normalise import fold
    else:
        from voxprep.text.korean.normalise import fold
    return fold(text)


def _forms(text: str, language: str) -> list[Sequence[str]]:
    """The text as the units of which the language's entries are made."""
    if language != "en":
        return [_fold(text, language)]
    forms = {latin.plain(text)}
    if not text.isascii() and re.search("[A-Za-z]", "".join(forms)):
        # Japanese and Korean fold a line in their own ways, which moves the edges of its English words.
        forms.update(latin.plain(_fold(text, host)) for host in ("ja", "ko"))
    return [_UNIT.findall(form) for form in forms]


# A # inside a word is part of it, as in C#.
_COMMENT = re.compile(r'(?:^"?|\s)#.*')
_SEPARATORS = "|\t;,"


def _lines(path: Path) -> list[str]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the lexicon {path}: {error.strerror}. Check {setting('lexicon')}."
        ) from error
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return re.split(r"\r\n?|\n", data.decode("utf-16" if wide else "utf-8-sig", errors="replace"))


def _parse(line: str) -> tuple[str, str, Pronunciation]:
    """The language, word and pronunciation of a line. A `ValueError` says what is wrong with it."""
    if "\ufffd" in line or "\0" in line:
        raise ValueError("this is not UTF-8 text; save the file as UTF-8")
    # A spreadsheet saves with any of the separators, quotes cells and pads rows.
    plain = line.replace("\t", "|")
    separator = next((sign for sign in _SEPARATORS if sign in plain), "|")
    fields = [*filter(None, map(str.strip, plain.split(separator)))]
    fields = [cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in fields]
    if len(fields) != 3:
        raise ValueError(f"expected word|language|pronunciation, found {line[:60]!r}")
    word, language, written = fields
    language = language_of(language) or ""
    if language not in _READERS:
        raise ValueError(f"unknown language {fields[1]!r}; use one of {', '.join(_READERS)}")
    word = latin.plain(word) if language == "en" else unicodedata.normalize("NFC", word)
    if not word:
        raise ValueError("the word has no visible character")
    return language, word, _READERS[language](word.casefold(), unicodedata.normalize("NFKC", written))


_ARPABET = re.compile(r"(?:A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]|[BDFGKLMNPRSTVWYZ]|[CDHJSTZ]H|NG")
_JYUTPING = re.compile(
    r"(?:(?:[gk]w|ng|[bpmfdtnlgkhwzcsj])?"
    r"(?:aa?(?:[iumnptk]|ng)?|e(?:[iumnptk]|ng)?|i(?:[umnptk]|ng)?|o(?:[iumnptk]|ng)?|u(?:[imnptk]|ng)?"
    r"|oe(?:[tk]|ng)?|eo[int]|yu[nt]?)|h?(?:m|ng))[1-6]"
)


def _check(items: Sequence[str], valid: Callable[[str], object], expected: str) -> Pronunciation:
    if bad := [item for item in items if not valid(item)]:
        raise ValueError(f"{', '.join(map(repr, bad))}: expected {expected}")
    return tuple(items)


def _one_per_character(word: str, syllables: Pronunciation) -> Pronunciation:
    if len(syllables) != len(word):
        raise ValueError(f"{word!r} needs one syllable per character, so {len(word)}, not {len(syllables)}")
    return syllables


@cache
def _pinyin_syllables() -> frozenset[str]:
    return frozenset(json.loads(Path(__file__).with_name("pinyin-initial-final.json").read_bytes()))


def _arpabet(word: str, written: str) -> Pronunciation:
    expected = "ARPAbet phones, with stress 0, 1 or 2 on each vowel, as in HH AH0 L OW1"
    return _check(written.upper().split(), _ARPABET.fullmatch, expected)


def _pinyin(word: str, written: str) -> Pronunciation:
    written = written.lower().replace("ü", "v").replace("u:", "v")
    written = re.sub(r"\b([ln])ue", r"\1ve", re.sub(r"\b([jqxy])v", r"\1u", written))
    syllables = _check(
        written.split(),
        lambda item: item[:-1] in _pinyin_syllables() and item[-1] in "12345",
        "pinyin syllables, each with a tone from 1 to 5, as in chong2 qing4",
    )
    return _one_per_character(word, syllables)


def _jyutping(word: str, written: str) -> Pronunciation:
    expected = "Jyutping syllables, each with a tone from 1 to 6, as in nei5 hou2"
    return _one_per_character(word, _check(written.lower().split(), _JYUTPING.fullmatch, expected))


def _katakana(word: str, written: str) -> Pronunciation:
    match = re.fullmatch(r"((?![ーァィゥェォャュョヮ])[ァ-ヴー]+)(?:\s+([0-9]{1,3}))?", written)
    if not match:
        raise ValueError(f"{written!r}: expected katakana, then optionally the accent number, as in ハシ 2")
    morae = len(re.sub("[ァィゥェォャュョヮ]", "", match[1]))
    if int(match[2] or 0) > morae:
        raise ValueError(f"the accent of {match[1]} must be from 0 (flat) to {morae}, not {match[2]}")
    return tuple(written.split())


def _hangul(word: str, written: str) -> Pronunciation:
    return _check(written.split(), re.compile("[가-힣]+").fullmatch, "Hangul as it is spoken, as in 궁물")


_READERS = {"en": _arpabet, "zh": _pinyin, "yue": _jyutping, "ja": _katakana, "ko": _hangul}
