"""Reads subtitles, as one clip for each cue. Its text is only what was said."""

from __future__ import annotations

import re
from pathlib import Path

from voxprep.clip import Hints
from voxprep.errors import ClipError
from voxprep.languages import LANGUAGES, base_of, evident_language
from voxprep.readers.files import is_recording
from voxprep.readers.finder import fold
from voxprep.readers.scripts import is_other_script
from voxprep.readers.source import RawClip, Reading, Source, no_transcript
from voxprep.readers.subtitles import repeats, subrip, substation, ttml
from voxprep.readers.subtitles.bilingual import without_translations
from voxprep.readers.subtitles.cue import Cue
from voxprep.readers.subtitles.speakers import keep_speech

SUFFIXES = (".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp", ".sbv")
_CODE = re.compile(r"\.([a-z]{2,3}([-_][a-z0-9]{2,8}){0,2})$")
# For players that lay out every line from the left, a right-to-left line has its last mark first.
_MARK_FIRST = re.compile(r"^([.,!?،؟])(?=[\u0590-\u06ff])(.*[^\W\d])$")


def fits(source: Source) -> bool:
    return source.path.suffix.lower() in SUFFIXES or any(
        form.fits(source.opening) for form in (substation, ttml, subrip)
    )


def _tag(stem: str) -> re.Match[str] | None:
    """Find what may be a language at the end of a stem: a code, or a name such as `german`."""
    named = re.search(r"\.(\w{4,})$", stem)
    return _CODE.search(stem) or (named if named and evident_language(named[1]) else None)


def stems_of(file: Path) -> list[str]:
    """Return the folded stems that its recording may have, best first: `talk.en.vtt` gives `talk`."""
    stems = [fold(file.stem)]
    while len(stems) < 3 and (tag := _tag(stems[-1]) or re.search(r"\.(\w{2,4})$", stems[-1])):
        if not (_tag(tag[0]) or is_recording(tag[0])):
            break
        stems.append(stems[-1][: tag.start()])
    return stems


def tag_of(file: Path, recording: Path) -> str:
    """Return the language tag in the name of a subtitle file, if any."""
    tag = _tag(fold(file.stem).removeprefix(fold(recording.stem)))
    return tag[1] if tag and not is_recording(tag[0]) else ""


def cue_reading(file: Path, lines: list[str], recording: Path, speaker: str | None, hints: Hints) -> Reading:
    form, cues = _read_cues(file, lines)
    for cue in cues:
        cue.lines = [_MARK_FIRST.sub(r"\2\1", line) for line in cue.lines]
    cues = repeats.stacked(without_translations(cues, hints.language))
    keep_speech(cues)
    language = evident_language(tag_of(file, recording))
    # `talk.hi.srt` may be for the hearing impaired.
    if language and language not in LANGUAGES and is_other_script(" ".join(c.text for c in cues), language):
        language = None
    elif language and hints.language and base_of(hints.language) == language:
        language = hints.language
    items = []
    for cue in cues:
        labels = cue.speaker or speaker, cue.language or language
        item = RawClip(recording, file, cue.line, cue.text, *labels, cue.start, cue.end)
        item.cue, item.new_turn = True, cue.new_turn
        if cue.error and _is_final(cue.error, hints):
            item.error = cue.error
        else:
            item.text_error = cue.error
        items.append(item)
    empty = RawClip(
        recording, file, 1, speaker=speaker, text_error=no_transcript("The subtitles have no cues")
    )
    return Reading(form, items or [empty])


def _is_final(error: ClipError, hints: Hints) -> bool:
    """Tell whether a cue stays out. Any other can be mended in the review, or needs no text.

    A song or a second voice would still be there if the cue were transcribed, or its text not read.
    """
    if error.reason in ("music", "several-speakers"):
        return hints.transcribe or not hints.needs_text
    return error.reason == "bad-span" or (error.reason == "empty-text" and hints.transcribe)


def _read_cues(path: Path, lines: list[str]) -> tuple[str, list[Cue]]:
    """Return the name of the file's form, and its cues, each said once."""
    filled = list(filter(None, map(str.strip, lines)))
    if substation.fits(filled):
        form, cues = "SubStation file", substation.cues(path, lines)
    elif ttml.fits(filled):
        form, cues = "TTML file", ttml.cues(path, lines)
    else:
        form, cues = subrip.read(lines)
    cues = repeats.without_highlights(cues)
    if repeats.are_rolling(cues):
        return "file of automatic captions", list(repeats.unrolled(cues))
    return form, cues
