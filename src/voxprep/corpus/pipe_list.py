"""Lists of `path|speaker|language|text`, which may go on with `|phones|tones|word2ph`."""

from __future__ import annotations

import re
from itertools import pairwise
from pathlib import Path

from voxprep.corpus import transcript
from voxprep.corpus.clip import Clip, Corpus, GivenPhones, Hints, Skip
from voxprep.corpus.fields import split_rows
from voxprep.corpus.finder import Finder, clean_path
from voxprep.corpus.languages import ACCEPTED, language_of
from voxprep.corpus.textfile import read_lines
from voxprep.errors import ClipError

FORM = "path|speaker|language|text"
_INTEGERS = re.compile(r"[0-9]{1,9}( +[0-9]{1,9})*")


def read_pipe_list(path: Path, hints: Hints) -> Corpus:
    rows = split_rows(read_lines(path, hints.encoding), _has_language)
    if rows and len(rows[0][1]) >= 4 and rows[0][1][2].lower() in ("language", "lang"):
        del rows[0]
    finder = Finder(path.parent, hints.audio_dir, (clean_path(fields[0]) for _, fields in rows))
    corpus = Corpus(f"{FORM} list", finder.root)
    first: dict[Path, Clip] = {}
    for (line, fields), (_, following) in pairwise([*rows, (0, [])]):
        try:
            _refuse_wrapped(fields, following)
            clip = _clip(path, line, fields, finder, hints)
            _refuse_repeat(clip, first.setdefault(clip.source, clip))
            corpus.clips.append(clip)
        except ClipError as error:
            written = clean_path(fields[0]) if len(fields) > 1 else ""
            source = finder.as_listed(written) if written else str(path)
            corpus.skipped.append(Skip(source, line, error.reason, error.message, str(path)))
    if finder.relocated:
        corpus.notes.append(
            f"{finder.relocated} of the listed recordings were found by name under {finder.root}, "
            "not at the listed path."
        )
    return corpus


def _has_language(fields: list[str]) -> bool:
    return len(fields) >= 4 and language_of(fields[2]) is not None


def _clip(path: Path, line: int, fields: list[str], finder: Finder, hints: Hints) -> Clip:
    while len(fields) > 4 and not fields[-1]:
        fields.pop()
    given = _given_phones(fields[4:])
    if len(fields) != 4 and not given:
        raise _malformed(fields)
    written, speaker, code, text = clean_path(fields[0]), *map(transcript.tidy, fields[1:4])
    if not written:
        raise ClipError("malformed-line", f"The line has no path. Write it as {FORM}.")
    language = language_of(code) if code and code.lower() != "auto" else hints.language
    if hints.needs_text:
        if language is None:
            raise ClipError(
                "unknown-language",
                f"Unknown language {code!r}. The codes are {ACCEPTED}; "
                "--language stands in for an empty field or 'auto'.",
            )
        transcript.refuse_unusable(text, language)
    source = finder.find(written)
    return Clip(
        source.name, source, speaker or hints.speaker, language, text, given=given, listed_in=path, line=line
    )


def _given_phones(fields: list[str]) -> GivenPhones | None:
    if len(fields) != 3 or not (_INTEGERS.fullmatch(fields[1]) and _INTEGERS.fullmatch(fields[2])):
        return None
    phones, tones, word2ph = (field.split() for field in fields)
    return GivenPhones(tuple(phones), tuple(map(int, tones)), tuple(map(int, word2ph)))


def _malformed(fields: list[str]) -> ClipError:
    if len(fields) > 4:
        remedy = "Remove the separator from the text, or put each clip on a line of its own."
    elif any("｜" in field for field in fields):
        remedy = "Replace the full-width ｜ with |."
    elif len(fields) == 1:
        remedy = "If it continues the line above, join the two: that clip's text is cut short."
    else:
        remedy = "Add what is missing."
    found = f"{len(fields)} field{'s' * (len(fields) != 1)}"
    return ClipError("malformed-line", f"Found {found}, expected 4: {FORM}. {remedy}")


def _refuse_wrapped(fields: list[str], following: list[str]) -> None:
    """A cell with a line break shows by its quotes. Its first half must not pass for the whole."""
    opens = len(fields) == 4 and fields[3].startswith('"') and fields[3].count('"') % 2
    if opens and len(following) == 1 and following[0].endswith('"'):
        raise ClipError("malformed-line", "The text goes on in the next line. Join the two.")


def _refuse_repeat(clip: Clip, first: Clip) -> None:
    if clip is first:
        return
    if (clip.speaker, clip.language, clip.text) == (first.speaker, first.language, first.text):
        raise ClipError("duplicate", f"Line {clip.line} repeats line {first.line}, which is used. Remove it.")
    raise ClipError(
        "conflict",
        f"Lines {first.line} and {clip.line} say different things of one recording, and line {first.line} "
        "is used. Remove the wrong one.",
    )
