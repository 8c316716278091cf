"""Carries a clip's chosen readings through splits and merges, and into the set's lexicon."""

from __future__ import annotations

import codecs
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from voxprep.app.guard import Refusal
from voxprep.engine.atomic import unwritable, write_file
from voxprep.errors import ClipError
from voxprep.settings_file import NAME, SettingsFile, encode
from voxprep.targets import settings_class
from voxprep.text import front_end
from voxprep.text.choices import Chooser
from voxprep.text.lexicon import Lexicon
from voxprep.text.words import Word

Readings = Mapping[str, str]
OWN_LEXICON = "lexicon.txt"
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def split_readings(readings: Readings, first_text: str, language: str) -> tuple[Readings, Readings]:
    """Give each half of a clip its own readings."""
    uses = _uses(first_text, language) if readings else Counter()
    later = {place: reading for place, reading in readings.items() if _moved(place, uses, -1)}
    earlier = {place: reading for place, reading in readings.items() if place not in later}
    return earlier, {_moved(place, uses, -1): reading for place, reading in later.items()}


def merged_readings(first: Readings, second: Readings, first_text: str, language: str) -> Readings:
    uses = _uses(first_text, language) if second else Counter()
    return {**first, **{_moved(place, uses, 1): reading for place, reading in second.items()}}


def _uses(text: str, language: str) -> Counter[str]:
    chooser = Chooser()
    with suppress(ClipError):
        front_end(language).read(text, Lexicon(chooser=chooser))
    return chooser.uses


def _moved(place: str, uses: Counter[str], sign: int) -> str:
    """Give a place once a text with these uses is put before it or taken off, or nothing if it goes too."""
    written, _, number = place.rpartition("#")
    moved = int(number) + sign * uses[written] if number.isdecimal() else 0
    return f"{written}#{moved}" if moved > 0 else ""


def add_to_lexicon(out: Path, text: str, language: str, place: str, reading: str) -> tuple[str, Path]:
    """Add an entry to the set's lexicon, and give it with the file. A set that has none gets one."""
    saved = SettingsFile.read(out / NAME)
    kind = settings_class(saved.target)
    named = saved.values(kind, saved.input()).get("lexicon")
    path = Path(str(named)) if named else out / OWN_LEXICON
    lexicon = Lexicon.load(path) if named or path.exists() else Lexicon()
    _append(path, entry := "|".join(_entry(text, language, place, reading, lexicon)))
    if not named:
        write_file(out, NAME, encode({**saved.content, "lexicon": OWN_LEXICON}, kind))
    return entry, path


def _entry(text: str, language: str, place: str, reading: str, lexicon: Lexicon) -> tuple[str, str, str]:
    def words(chooser: Chooser) -> tuple[Word, ...]:
        return front_end(language).read(text, lexicon.for_line(chooser)).words

    taken = words(chooser := Chooser({place: reading}))
    choice = next((c for c in chooser.choices if c.place == place and c.chosen == reading), None)
    if not (choice and choice.is_word):
        raise Refusal(409, "no-entry", "The lexicon has this word already, or cannot hold this reading.")
    if choice.written.isascii() or language != "zh":
        return choice.written, "en" if choice.written.isascii() else language, reading
    # An entry for the character alone would hold in every word, so it takes its word or a neighbour along.
    others = words(Chooser({place: next(other for other in choice.readings if other != reading)}))
    differing = (n for n, word in enumerate(taken) if word != others[n] and choice.written in word.text)
    at = next(differing, 0)
    spans = (taken[at : at + 1], taken[at : at + 2], taken[max(at - 1, 0) : at + 1])
    for span in (s for s in spans if all(w.language == "zh" and w.pronunciation for w in s)):
        if len(word := "".join(w.text for w in span)) > 1 and choice.written in word:
            return word, language, " ".join(syllable for w in span for syllable in w.pronunciation)
    return choice.written, language, reading


def _append(path: Path, line: str) -> None:
    """Add a line in the file's own encoding, and with its own line ends."""
    try:
        with path.open("a+b") as file:
            file.seek(0)
            data = file.read()
            encoding = _WIDE.get(data[:2], "utf-8")
            text = data.decode(encoding, "replace").removeprefix("\ufeff")
            end = "\r\n" if "\r\n" in text else "\n"
            file.write(f"{end if text and not text.endswith(end[-1]) else ''}{line}{end}".encode(encoding))
    except OSError as error:
        raise unwritable(path, error) from None
