"""Finds the speakers' labels and the marks of a new voice in cues, and leaves only what was said."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

from voxprep.errors import ClipError
from voxprep.readers.subtitles.cue import Cue, filled, several_speakers, shared_by, sung
from voxprep.readers.subtitles.sounds import BRACKETED, is_sung, without_sounds
from voxprep.readers.subtitles.words import CREDIT, CROWD, LEAD_IN, LINKING, PERSONAL, ROLE, SOUND, UNHEARD
from voxprep.writing import STOPS

_DASH = r"[-‐–—－](?![-—])"
_CHEVRONS = r">{2,3}|＞＞|≫|\[SPEAKER_TURN\]"
_AFTER_SENTENCE = rf"(?<=[{STOPS}\])）])(?<!\.\.)(?<!\bDR\.)(?<!\bDr\.)(?<!\bM[RSrs]\.)(?<!\bM[Rr][Ss]\.)"
_OPENING_DASH = re.compile(rf"{_DASH}(?!\d)")
_TURN = re.compile(
    rf"{_CHEVRONS}|^{_OPENING_DASH.pattern}|{_AFTER_SENTENCE}(?:\n{_DASH}| -) ?(?![ a-z\d])"
    rf"|(?<=[\u2e80-\ud7ff])\n[-－](?![-\d])"
)
# Once a cue has opened with a dash, more of the dashes in it are marks.
_DASHED_TURN = re.compile(
    rf"{_CHEVRONS}|(?m:^){_DASH}|(?<=[{STOPS}…\])）]) ?{_DASH}|(?<=[\u2e80-\ud7ff])\s{{1,3}}{_DASH}(?!\d)"
)
_NAME = r"[^\W\d_][\w\u0900-\u0963\u0981-\u0e4e .'’#&＆/·・?-]{0,30}?"
_MANNER = r"(?: ?[(\[（][^()\[\]（）\n]{1,40}[)\]）]|, [a-z ]{1,30}(?=[)\]]))?"
_LABEL = re.compile(
    rf"(?:^|(?<=\n)|{_AFTER_SENTENCE} ?)(?:"
    rf"(?P<bracket>[\[(（【［〔])(?P<enclosed>{_NAME}){_MANNER}[\])）】］〕](?P<colon> ?[:：])?"
    rf"|(?P<bare>{_NAME}){_MANNER} ?(?:：|:(?![/\\]))(?<!\d[:：](?=\d))"
    rf"|(?P<quoting>[^\W\d_]{{1,8}})(?=「[^「」]*」$))"
)
_MOST_WORDS, _MOST_CHARACTERS = 3, 8


def keep_speech(cues: list[Cue]) -> None:
    """Reduce each cue to its words and its speaker, or give it the error that leaves it out."""
    usable = [cue for cue in cues if cue.lines and not cue.error]
    names = _recurring_names(usable)
    # whisper.cpp puts its mark at the end of the old turn.
    handing_over = {cue.line for cue in usable if cue.text.endswith("[SPEAKER_TURN]")}
    for cue in usable:
        _reduce(cue, names)
    for before, cue in pairwise(cues):
        if before.error or not before.lines or before.line in handing_over:
            cue.new_turn = True
        elif not (cue.speaker or cue.new_turn) and _runs_on(before.text, cue.text):
            cue.speaker = before.speaker


def _runs_on(before: str, after: str) -> bool:
    return before.endswith((",", "，", "、", "،")) or (before[-1].isalnum() and after[:1].islower())


def _turns(cue: Cue) -> list[str]:
    """Split a cue at the marks of a new voice. The first part is empty if it opens with one."""
    text = "\n".join(cue.lines)
    return [part.strip() for part in (_DASHED_TURN if _OPENING_DASH.match(text) else _TURN).split(text)]


def _reduce(cue: Cue, names: Collection[str]) -> None:
    turns = _turns(cue)
    cue.new_turn = not turns[0]
    parts = [part for turn in turns for part in _labelled(turn, names)]
    said = [(name, text) for name, part in parts if re.search(r"\w", text := without_sounds(part))]
    speakers = [name for name, _ in said]
    unheard = next((found for found in BRACKETED.findall(cue.text) if UNHEARD.search(found)), None)
    if any(is_sung(part) for _, part in parts):
        cue.error = sung()
    elif not said or CREDIT.match(cue.text):
        cue.error = ClipError(
            "empty-text",
            f"The cue has only {cue.text[:80]!r}, which is not speech. If it is, write the words.",
        )
    elif len(said) > 1 and not (all(speakers) and len(set(speakers)) == 1):
        cue.error = shared_by(speakers) or several_speakers("A dash, >> or label marks a second voice")
    elif CROWD.fullmatch(speakers[0]):
        cue.error = several_speakers(f"The label {speakers[0]!r} is that of several voices")
    elif unheard:
        cue.error = ClipError("lost-characters", f"Words are hidden behind {unheard}. Write what is said.")
    else:
        cue.lines = [line for _, text in said for line in filled(text)]
        # whisper.cpp writes a question mark for a speaker whom it cannot tell.
        cue.speaker = cue.speaker or (None if speakers[0].endswith("?") else speakers[0])


def _labelled(turn: str, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Split a turn at its labels, into names and texts. The first name is empty."""
    name, position = "", 0
    for label, found, is_sure in _candidates(turn):
        if is_sure or found in names:
            yield name, turn[position : label.start()].strip()
            name, position = found, label.end()
    yield name, turn[position:].strip()


def _candidates(turn: str) -> Iterator[tuple[re.Match[str], str, bool]]:
    """Give what may be a label, its name, and whether it is one whatever the other cues hold."""
    for label in _LABEL.finditer(turn):
        name = (label["enclosed"] or label["bare"] or label["quoting"]).strip()
        rest = turn[label.end() :].lstrip()
        if ROLE.fullmatch(name) or (label["colon"] and not SOUND.fullmatch(name)):
            yield label, name, True
        elif not _is_name(name) or not re.search(r"\w", rest):
            continue
        elif label["bracket"]:
            opens_line = turn[: label.start()][-1:] in ("", "\n")
            if opens_line and not SOUND.search(name) and not UNHEARD.search(name):
                yield label, name, label["bracket"] in "[［" or not rest[0].islower()
        else:
            is_capitals = len(name) > 1 and re.sub(r"\bMa?c", "", name).isupper()
            yield label, name, is_capitals or bool(re.search(r"^\W*(Dr|Mrs?|Ms)\. |[)）\]]", label[0]))


def _is_name(name: str) -> bool:
    if CROWD.fullmatch(name) and not name.islower():
        return all(_is_name(part) for part in re.split("(?i) and | ?[&＆/] ?", name) if part != name)
    words = name.split()
    if (
        not words
        or len(words) > _MOST_WORDS
        or LEAD_IN.fullmatch(name)
        or PERSONAL.search(name)
        or "?" in name
    ):
        return False
    if re.search("[\u2e80-\ud7ff]", name):
        return len(name) <= _MOST_CHARACTERS
    return not any(word[0].islower() for word in words) and (len(name) == 1 or not LINKING.search(name))


def _recurring_names(cues: list[Cue]) -> set[str]:
    """Find the names that are labels by the company they keep: `John:` alone might be spoken."""
    found = [
        (name, is_sure, turn[label.end() :].lstrip()[:1].islower())
        for cue in cues
        for turn in _turns(cue)
        for label, name, is_sure in _candidates(turn)
    ]
    counts = Counter(name for name, _, _ in found)
    opening = {name for name, _, goes_on in found if not goes_on}
    recurring = {name for name, count in counts.items() if count > 1}
    if 2 * len(found) > len(cues) and len(found) > 1:
        return opening | recurring
    # A name that is there once counts if others are written like it.
    unsure = {name for name, is_sure, _ in found if not is_sure} & opening
    return opening if len(unsure & recurring) > 1 else opening & recurring
