"""Turns raw clips into clips and skips, by the same rules for every form."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from voxprep.blocks.sequence import Block, Blocks, facts
from voxprep.clip import Clip, Corpus, Hints, Skip
from voxprep.clips import look_at, sources_of
from voxprep.errors import ClipError, InputError, setting
from voxprep.languages import ACCEPTED, language_named
from voxprep.readers import transcript
from voxprep.readers.finder import Finder, clean_path
from voxprep.readers.gather import Outcome, gather
from voxprep.readers.markup import spoken_part
from voxprep.readers.scripts import language_of_all
from voxprep.readers.source import RawClip, Reading, Source

_MOST_TEXTS = 20_000
_UNDECODED = re.compile("[\ud800-\udfff]")
_UNSAID = ("empty-text", "placeholder")
# Each is the code or the name of some language, but in a list it is a missing value or a misplaced field.
_NOT_LANGUAGES = re.compile("(?i)na|nan|nil|unk|all|mix|val|dev|man|male|boy|old|yes|sad|mad|bad|spk|wav")
_AFTER_WRONG_GUESS = ("wrong-script", "lost-characters", "empty-text", "malformed-line", "missing-audio")


def add_clips(corpus: Corpus, readings: Sequence[tuple[Source, Reading]], hints: Hints) -> None:
    """Add each item to `corpus`, as a clip or a skip. A reading comes with the file or folder it is of."""
    parts = [Blocks.of(corpus.store, reading.items).map(_spoken) for _, reading in readings]
    raw = Blocks(corpus.store, (block for items in parts for block in items.blocks))
    language = hints.language or _detect_language(corpus, raw, readings[0][0])
    outcomes: list[tuple[Block[Any], bool]] = []
    relocated = 0
    for (source, reading), items in zip(readings, parts, strict=True):
        contents = list(facts(items, _content))
        if any(has_phonemes for _, has_phonemes, _ in contents):
            _refuse_phonemes(source, reading)
        listed = (clean_path(item.audio) for item in items if isinstance(item.audio, str))
        finder = Finder(source.folder, hints.audio_dir, listed, reading.subfolder)
        has_text = any(has_text for has_text, _, _ in contents)
        rules = _Rules(source.path, finder, hints, language, has_text)
        outcomes += [rules.apply(block, source.guessed) for block in items.blocks]
        relocated += finder.relocated
        finder.release()
    if relocated:
        corpus.notes.append(
            f"{relocated} of the listed recordings were found by name under {corpus.root}, "
            "not at the listed path."
        )
    gather(corpus, outcomes)


def _spoken(items: list[RawClip]) -> list[RawClip]:
    texts = (item.text and spoken_part(item.text) for item in items)
    pairs = zip(items, texts, strict=True)
    return [item if text == item.text else replace(item, text=text, given=None) for item, text in pairs]


def _content(items: list[RawClip]) -> tuple[bool, bool, list[str | None]]:
    """Tell whether any item has text, and whether any has phonemes, and give the languages as written."""
    languages = list(dict.fromkeys(item.language for item in items))
    return any(item.text is not None for item in items), any(item.phonemes for item in items), languages


def _lists(items: list[RawClip]) -> list[str]:
    return [str(path) for path in dict.fromkeys(item.listed_in for item in items) if path]


@dataclass(frozen=True)
class _Rules:
    """What the items of one reading are judged by."""

    path: Path
    finder: Finder
    hints: Hints
    language: str | None
    has_text: bool

    def apply(self, block: Block[RawClip], guessed: Mapping[Path, str]) -> tuple[Block[Any], bool]:
        """Give each item's outcome, and whether they are all clips.

        If the recordings were all where they are listed, and are as they were, the items need not be read.
        """
        files = [self.path, *map(Path, block.fact(_lists))] if guessed else []
        judge = partial(self._outcomes, {file: guessed[file] for file in files if file in guessed})
        memo = block.memo("clips", judge)
        for key, size, paths, look in memo.get() or ():
            if look_at(paths)[0] == look:
                return Block(block.store, key, lambda: _still_clips(judge(block.load())), size), True
        searches, items = self.finder.searches, block.load()
        outcomes = judge(items)
        if len(clips := [one for one in outcomes if isinstance(one, Clip)]) < len(outcomes):
            return Block.of(block.store, outcomes, beside=None), False
        if not block.store.is_large:
            return Block.of(block.store, clips), True
        # An id means its WAV only while no file has that very name.
        listed = {self.finder.as_listed(clean_path(i.audio)) for i in items if isinstance(i.audio, str)}
        paths = sources_of(clips)
        paths += (ids := sorted(listed.difference(paths)))
        look, missing = look_at(paths)
        found = Block.of(block.store, clips, beside=look)
        if self.finder.searches == searches and missing == len(ids):
            memo.put((found.key, len(clips), paths, look))
        return found, True

    def _outcomes(self, guessed: Mapping[Path, str], items: list[RawClip]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for item in items:
            if self.has_text and item.text is None:
                item = replace(item, text="")
            if guessed and not item.guessed_encoding:
                item = replace(item, guessed_encoding=guessed.get(item.listed_in or self.path))
            clip = _clip(item, self.finder, self.language, self.hints)
            if isinstance(clip, ClipError):
                outcomes.append(_skip(item, self.finder, _explained(clip, item)))
            else:
                outcomes.append((clip[0], _explained(clip[1], item)) if isinstance(clip, tuple) else clip)
        return outcomes


def _still_clips(outcomes: list[Outcome]) -> list[Outcome]:
    if skip := next((one for one in outcomes if isinstance(one, Skip)), None):
        raise InputError(f"{skip.source} was moved or removed during the run. Run again.")
    return outcomes


def _is_named(language: str | None) -> bool:
    return bool(language) and language not in ("auto", "AUTO", "Auto")


def _language(written: str | None, hints: Hints) -> str | None:
    language = language_named(written or "")
    return None if language != hints.language and _NOT_LANGUAGES.fullmatch(written or "") else language


def _unnamed_texts(step: int, items: list[RawClip]) -> list[str]:
    texts = [item.text for item in items if item.text and not _is_named(item.language)]
    return [text for text in texts[::step] if not transcript.fault_of(text, None)]


def _detect_language(corpus: Corpus, items: Blocks[RawClip], source: Source) -> str | None:
    """Detect the language of the items that name none, from all of their text."""
    hints, written = source.hints, {code for _, _, codes in facts(items, _content) for code in codes}
    named = {_language(code, hints) for code in written if _is_named(code)}
    sample = partial(_unnamed_texts, len(items) // _MOST_TEXTS + 1)
    texts = [] if all(map(_is_named, written)) else [text for own in facts(items, sample) for text in own]
    language = language_of_all(texts)
    # In a set of several languages, the rest may be of several too.
    if named and (not language or named != {language}):
        return None
    if hints.needs_text and language:
        corpus.notes.append(
            f"The language was told from the text: {language}. {setting('language')} overrules that."
        )
    elif hints.needs_text and texts:
        raise InputError(
            f"{source} was read as a {corpus.form}. It names no language, and its text does not show "
            f"one, as in {texts[0][:60]!r}. Give {setting('language')}: the codes are {ACCEPTED}."
            + "".join(map(_blame_encoding, set(source.guessed.values())))
        )
    return language


def _refuse_phonemes(source: Source, reading: Reading) -> None:
    hints = source.hints
    if hints.needs_text and not hints.transcribe:
        raise InputError(
            f"{source} was read as a {reading.form}. It holds phonemes where text is needed, and they cannot "
            f"be phonemised again. Give the list that has the text, or {setting('transcribe', True)}."
        )


def _clip(
    item: RawClip, finder: Finder, default: str | None, hints: Hints
) -> Clip | tuple[Clip, ClipError] | ClipError:
    """Return the clip; the clip and an error, if an edit can mend its text or language; or an error."""
    if error := item.error or _span_error(item):
        return error
    if not (audio := clean_path(item.audio) if isinstance(item.audio, str) else item.audio):
        return ClipError("malformed-line", "The line has no path. Add the recording's.")
    named = _is_named(item.language)
    language = _language(item.language, hints) if named else default
    text = None if item.text is None else transcript.tidy(item.text)
    error = item.text_error or (None if text is None else transcript.fault_of(text, language))
    if not error and item.text and item.guessed_encoding and not item.guessed_encoding.startswith("utf"):
        error = transcript.decoding_error(item.text, language, item.guessed_encoding)
    if error and (
        not hints.needs_text or (hints.transcribe and (item.text_error or error.reason in _UNSAID))
    ):
        text = error = None
    if hints.needs_text and language is None and (named or (text and not error)):
        error = ClipError(
            "unknown-language",
            f"Unknown language {(item.language or '')[:40]!r}. The codes are {ACCEPTED}; "
            f"{setting('language')} stands in for an empty field or 'auto'.",
        )
    try:
        source = finder.find(audio) if isinstance(audio, str) else audio
    except ClipError as error:
        return error or error.with_traceback(None)
    clip = Clip(
        source,
        name=item.name or source.name,
        speaker=_speaker(item.speaker, hints.encoding) or hints.speaker,
        language=language if text or named or error else hints.language,
        text=(text or "") if error else text,
        start=item.start,
        end=item.end,
        given=item.given if text else None,
        listed_in=item.listed_in,
        line=item.line,
        script=item.script and text is not None,
        cue=item.cue,
        new_turn=item.new_turn,
        phonemes=item.phonemes,
    )
    return (clip, error) if error else clip


@lru_cache(maxsize=1024)
def _speaker(written: str | None, encoding: str | None) -> str:
    """Tidy a speaker's name. A folder's may not be UTF-8, and its bytes are then spelled as in a URL."""
    name = written or ""
    if _UNDECODED.search(name):
        try:
            name = os.fsencode(name).decode(encoding or "utf-8")
        except UnicodeError:
            name = quote(os.fsencode(name), safe=" ")
    return transcript.tidy(name).replace("|", "_")


def _span_error(item: RawClip) -> ClipError | None:
    if item.start is None or (item.start >= 0 and (item.end is None or item.end > item.start)):
        return None
    end = "the end" if item.end is None else f"{item.end:g} s"
    return ClipError("bad-span", f"No span runs from {item.start:g} s to {end}. Correct the times.")


def _explained(error: ClipError, item: RawClip) -> ClipError:
    """Add the position of an item that is in no file, and an encoding that may have been guessed wrongly."""
    message = f"Item {item.line}: {error.message}" if item.line and not item.listed_in else error.message
    if (
        item.guessed_encoding
        and error.reason in _AFTER_WRONG_GUESS
        and not f"{item.audio}{item.text}".isascii()
    ):
        message += _blame_encoding(item.guessed_encoding)
    return ClipError(error.reason, message, error.characters)


def _blame_encoding(encoding: str) -> str:
    remedy = f"name its encoding with {setting('encoding')}"
    return f" A likely cause is that the file was read as {encoding}: {remedy}."


def _skip(item: RawClip, finder: Finder, error: ClipError) -> Skip:
    source = item.audio
    if isinstance(source, str):
        source = finder.as_listed(written) if (written := clean_path(source)) else item.listed_in or ""
    listed_in = str(item.listed_in) if item.listed_in else None
    return Skip(str(source), item.line, error.reason, error.message, listed_in)
