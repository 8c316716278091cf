"""Turns raw clips into clips and skips, by the same rules for every form."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

from voxprep.clip import Clip, Corpus, Hints, Rejected, Skip
from voxprep.errors import ClipError, InputError, setting
from voxprep.languages import ACCEPTED, language_named
from voxprep.readers import transcript
from voxprep.readers.finder import Finder, clean_path
from voxprep.readers.markup import spoken_part
from voxprep.readers.scripts import language_of_all
from voxprep.readers.source import RawClip, Reading, Source

_Place = tuple[str, float | None, float | None]
_UNDECODED = re.compile("[\ud800-\udfff]")
_UNSAID = ("empty-text", "placeholder")
# Each is the code or the name of some language, but in a list it is a missing value or a misplaced field.
_NOT_LANGUAGES = re.compile("(?i)na|nan|nil|unk|all|mix|val|dev|man|male|boy|old|yes|sad|mad|bad|spk|wav")
_AFTER_WRONG_GUESS = ("wrong-script", "lost-characters", "empty-text", "malformed-line", "missing-audio")


def add_clips(corpus: Corpus, readings: Sequence[tuple[Source, Reading]], hints: Hints) -> None:
    """Add each item to `corpus`, as a clip or a skip. A reading comes with the file or folder it is of."""
    for _, reading in readings:
        for item in reading.items:
            if item.text and (plain := spoken_part(item.text)) != item.text:
                item.text, item.given = plain, None
    language = hints.language or _detect_language(corpus, readings, hints)
    first: dict[_Place, Clip] = {}
    mendable: dict[_Place, Rejected] = {}
    relocated = in_two_lists = 0
    for source, reading in readings:
        _refuse_phonemes(source, reading)
        listed = (clean_path(item.audio) for item in reading.items if isinstance(item.audio, str))
        finder = Finder(source.folder, hints.audio_dir, listed, reading.subfolder)
        has_text = any(item.text is not None for item in reading.items)
        for item in reading.items:
            if has_text and item.text is None:
                item.text = ""
            item.guessed_encoding = item.guessed_encoding or source.guessed.get(item.listed_in or source.path)
            clip = _clip(item, finder, language, hints)
            if isinstance(clip, ClipError):
                corpus.skipped.append(_skip(item, finder, _explained(clip, item)))
            elif isinstance(clip, tuple):
                rejected = Rejected(clip[0], _explained(clip[1], item), len(corpus.clips))
                corpus.skipped.append(rejected.skip)
                mendable.setdefault(_place(rejected.clip), rejected)
            elif (earlier := first.setdefault(_place(clip), clip)) is clip:
                corpus.clips.append(clip)
            elif clip.listed_in and earlier.listed_in != clip.listed_in and _agree(earlier, clip):
                in_two_lists += 1
            else:
                corpus.skipped.append(clip.skipped(_repeat(clip, earlier)))
        relocated += finder.relocated
    corpus.rejected = [rejected for place, rejected in mendable.items() if place not in first]
    if relocated:
        corpus.notes.append(
            f"{relocated} of the listed recordings were found by name under {corpus.root}, "
            "not at the listed path."
        )
    if in_two_lists:
        corpus.notes.append(f"Rows that repeat a clip of another list, which is used once: {in_two_lists}.")
    _order_spans(corpus)
    _note_alike_speakers(corpus)


def _place(clip: Clip) -> _Place:
    return str(clip.source), clip.start, clip.end


def _is_named(language: str | None) -> bool:
    return bool(language) and language not in ("auto", "AUTO", "Auto")


def _language(written: str | None, hints: Hints) -> str | None:
    language = language_named(written or "")
    return None if language != hints.language and _NOT_LANGUAGES.fullmatch(written or "") else language


def _detect_language(corpus: Corpus, readings: Sequence[tuple[Source, Reading]], hints: Hints) -> str | None:
    """Detect the language of the items that name none, from all of their text."""
    items = [item for _, reading in readings for item in reading.items]
    named = {_language(code, hints) for code in {item.language for item in items} if _is_named(code)}
    texts = [item.text for item in items if item.text and not _is_named(item.language)]
    texts = [text for text in texts if not transcript.fault_of(text, None)]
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
            f"{readings[0][0]} was read as a {corpus.form}. It names no language, and its text does not show "
            f"one, as in {texts[0][:60]!r}. Give {setting('language')}: the codes are {ACCEPTED}."
            + "".join(map(_blame_encoding, set(readings[0][0].guessed.values())))
        )
    return language


def _refuse_phonemes(source: Source, reading: Reading) -> None:
    hints = source.hints
    if hints.needs_text and not hints.transcribe and any(item.phonemes for item in reading.items):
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


def _agree(one: Clip, other: Clip) -> bool:
    return (one.speaker, one.language, one.text) == (other.speaker, other.language, other.text)


def _repeat(clip: Clip, first: Clip) -> ClipError:
    if not (clip.line and first.line) or bool(clip.listed_in) != bool(first.listed_in):
        return ClipError(
            "duplicate", "The recording is in the input twice, and the first is used. Remove one."
        )
    unit = "line" if clip.listed_in else "item"
    there = f"{first.line}" if first.listed_in == clip.listed_in else f"{first.line} of {first.listed_in}"
    if _agree(clip, first):
        message = f"{unit.title()} {clip.line} repeats {unit} {there}, which is used. Remove it."
        return ClipError("duplicate", message)
    return ClipError(
        "conflict",
        f"{unit.title()}s {there} and {clip.line} say different things of one recording, and {unit} {there} "
        "is used. Remove the wrong one.",
    )


def _order_spans(corpus: Corpus) -> None:
    """Put each recording's spans in the order of time, and say where they overlap."""
    if all(clip.start is None for clip in corpus.clips):
        return
    rank: dict[Path, int] = {}
    corpus.clips.sort(key=lambda clip: (rank.setdefault(clip.source, len(rank)), clip.start or 0))
    overlaps = [
        f"lines {one.line} and {other.line} of {other.listed_in.name}"
        if other.listed_in
        else f"items {one.line} and {other.line}"
        for one, other in pairwise(corpus.clips)
        if one.source == other.source and (one.end is None or one.end > (other.start or 0) + 1e-3)
    ]
    if overlaps:
        corpus.notes.append(
            f"Spans that overlap the next, and so may hold its words: {len(overlaps)}, "
            f"such as {'; '.join(overlaps[:3])}."
        )


def _note_alike_speakers(corpus: Corpus) -> None:
    first: dict[str, str] = {}
    for speaker in filter(None, dict.fromkeys(clip.speaker for clip in corpus.clips)):
        alike = first.setdefault(unicodedata.normalize("NFKC", speaker).casefold().rstrip("."), speaker)
        if alike != speaker:
            corpus.notes.append(
                f"{alike!r} and {speaker!r} are two speakers. If they are one, write them alike."
            )
            return
