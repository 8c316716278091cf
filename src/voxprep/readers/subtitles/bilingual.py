"""Takes the spoken language from subtitles that show a translation too."""

from __future__ import annotations

import re
from dataclasses import replace

from voxprep.errors import ClipError, setting
from voxprep.languages import LANGUAGES, script_of
from voxprep.readers.scripts import is_other_script, language_of_all, likely_language
from voxprep.readers.subtitles.cue import Cue
from voxprep.readers.subtitles.sounds import BRACKETED

# The share of the cues that must have a translation. Fewer are quotations and names.
_TRANSLATED = 1 / 3
_SAME_TIME = 0.7
_WIDE = "\u2e80-\ud7ff\uff00-\uffef"
_ONE_LINE = re.compile(rf"(.*[{_WIDE}][.!?]?)(?:\s+|\s*[/|]\s*)([A-Z][^{_WIDE}\s]*(?: [^{_WIDE}\s]+)+)")
_CHINESE = re.compile("[的了是我你他她們这這那嗎呢吧啊很沒不在有要好]")
_OTHER = "another language"

_Halves = tuple[list[str], list[str]]


def without_translations(cues: list[Cue], spoken: str | None) -> list[Cue]:
    """Remove the translations, be they lines of a cue or cues at the same time."""
    screens = _screens([cue for cue in cues if cue.lines and not cue.error])
    lines = [[line for cue in screen for line in cue.lines] for screen in screens]
    found = [_ONE_LINE.fullmatch(own[0]) if len(own) == 1 and len(own[0]) < 500 else None for own in lines]
    if sum(map(bool, found)) > max(1, len(lines) * 2 / 3):
        lines = [list(match.groups()) if match else own for match, own in zip(found, lines, strict=True)]
    halves = [_halves(own) for own in lines]
    pairs = [pair for pair in halves if _is_translated(*pair)]
    if not pairs or len(pairs) < _TRANSLATED * len(screens):
        return cues
    upper, lower = (_language([line for pair in pairs for line in pair[i]]) for i in (0, 1))
    is_alike = _family(upper) == _family(lower)
    if (
        is_alike
        and all(_script(pair[0]) == _script(pair[1]) for pair in pairs)
        and (upper == lower or len(pairs) < 2)
    ):
        return cues
    result = {id(cue): cue for cue in cues}
    for screen, pair in zip(screens, halves, strict=True):
        for cue in screen:
            del result[id(cue)]
        result[id(screen[0])] = _chosen(screen, pair, (upper, lower), spoken)
    return sorted(result.values(), key=lambda cue: cue.line)


def _screens(cues: list[Cue]) -> list[list[Cue]]:
    """Group the cues that are shown together."""
    screens: list[list[Cue]] = []
    for cue in sorted(cues, key=lambda cue: cue.start):
        first = screens[-1][0] if screens else None
        if first and min(first.end, cue.end) - cue.start > _SAME_TIME * (
            max(first.end, cue.end) - first.start
        ):
            screens[-1].append(cue)
        else:
            screens.append([cue])
    return [sorted(screen, key=lambda cue: cue.line) for screen in screens]


def _said(lines: list[str]) -> str:
    return re.sub(r"^\W*[^:：\s]{1,12}[:：]", "", BRACKETED.sub("", " ".join(lines))).strip()


def _script(lines: list[str]) -> str | None:
    said = _said(lines)
    if not any(map(str.isalpha, said)):
        return None
    language = likely_language(said)
    return "other" if language == "en" and is_other_script(said, "en") else script_of(language)


def _language(lines: list[str]) -> str:
    language = language_of_all([_said([line]) for line in lines])
    return language if language in LANGUAGES else _OTHER


def _family(language: str) -> str:
    return LANGUAGES[language].script if language in LANGUAGES else "latin"


def _halves(lines: list[str]) -> _Halves:
    """Divide the lines where their script changes, or else in the middle."""
    scripts = [_script([line]) for line in lines]
    first = next(filter(None, scripts), None)
    changes = [i for i, script in enumerate(scripts) if script not in (None, first)]
    # A line of Japanese may have no kana, and one of any language only a name in Latin letters.
    place = min(changes, key=lambda i: (scripts[i] == scripts[i - 1], abs(2 * i - len(lines))), default=None)
    if place is None:
        place = len(lines) if len(lines) % 2 else len(lines) // 2
    return lines[:place], lines[place:]


def _is_translated(upper: list[str], lower: list[str]) -> bool:
    scripts, one, other = (_script(upper), _script(lower)), _said(upper), _said(lower)
    if None in scripts:
        return False
    if scripts[0] != scripts[1]:
        return _stands_alone(one, other) and _stands_alone(other, one)
    if scripts[0] == "han":
        is_parallel = len(set(one) & set(other)) >= len(set(one)) / 3
    else:
        is_parallel = scripts[0] == "latin" and one[-1] == other[-1] and one[-1] in ".?!"
    return is_parallel and _language(upper) != _language(lower)


def _stands_alone(text: str, beside: str) -> bool:
    """Tell whether a line is an utterance of its own, and not a word that belongs to the line beside it."""
    script = _script([text])
    if script == "latin":
        words, is_closed = len(text.split()), text[-1] in ".?!…"
        return (words > 1 or is_closed) and (words > 3 or 4 * words >= len(beside) - 2 * is_closed)
    if script == "han" and _script([beside]) == "kana":
        is_japanese = len(text.encode("cp932", "ignore").decode("cp932")) == len(text)
        return not is_japanese or bool(_CHINESE.search(text))
    return True


def _chosen(screen: list[Cue], halves: _Halves, languages: tuple[str, str], spoken: str | None) -> Cue:
    """Give the cue of the spoken language, from those that are shown together."""
    if spoken is None:
        names = " and ".join(languages) if len(set(languages)) > 1 else "two languages"
        message = f"The subtitles are in {names}. Name the spoken one with {setting('language')}."
        return replace(screen[0], error=ClipError("ambiguous-text", message))
    lines = _spoken_lines(halves, languages, spoken)
    if not lines:
        message = f"The cue has no line in {spoken!r}. Add what is said, or correct {setting('language')}."
        return replace(screen[0], error=ClipError("wrong-script", message))
    cue = next((cue for cue in screen if lines[0] in cue.lines), screen[0])
    return replace(cue, lines=lines, language=spoken)


def _spoken_lines(halves: _Halves, languages: tuple[str, str], spoken: str) -> list[str]:
    """Choose by script, or where that does not tell, by the place that the language has in the other cues."""
    wanted, scripts = script_of(spoken), [_script(half) for half in halves]
    if spoken not in LANGUAGES:
        wanted, spoken = wanted if wanted in ("latin", "han") else "other", _OTHER
    if scripts.count(wanted) == 1:
        return halves[scripts.index(wanted)]
    if spoken not in languages or not halves[1]:
        return []
    place = languages.index(spoken)
    # Japanese may be written without kana.
    if scripts[place] != wanted and (wanted, scripts[place]) != ("kana", "han"):
        return []
    other, rest = _family(languages[1 - place]), _said(halves[1 - place])
    if scripts[1 - place] == other:
        is_translated = True
    elif other == "latin":
        is_translated = len(re.findall("[A-Za-z]+", rest)) > 2
    else:
        is_wide = bool(re.search(f"[{_WIDE}]", rest))
        is_translated = is_wide and (wanted == "latin" or scripts == ["han", "han"])
    # Otherwise it is a cue of two lines that was left untranslated.
    return halves[place] if is_translated else halves[0] + halves[1]
