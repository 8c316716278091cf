"""Makes one cue of those that show the same speech: highlighted words, rolling lines and stacked lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from voxprep.readers.subtitles.cue import Cue, several_speakers
from voxprep.writing import STOPS

_WORD_TIME = re.compile(r"<\d[\d:.]*>")
_FILLER_SECONDS = 0.05
_LONGEST_HESITATION = 2.0
_SENTENCE_END = re.compile(rf"[{STOPS}]\W*$")


def _runs(cues: list[Cue], goes_on: Callable[[list[Cue], Cue], bool]) -> list[list[Cue]]:
    runs: list[list[Cue]] = []
    for cue in cues:
        if runs and cue.lines and not (cue.error or runs[-1][-1].error) and goes_on(runs[-1], cue):
            runs[-1].append(cue)
        else:
            runs.append([cue])
    return runs


def without_highlights(cues: list[Cue]) -> list[Cue]:
    """Join the cues that highlight one text word by word, or that reveal it word by word."""
    cues = _joined(_runs(cues, _highlights), lambda run: len(set(map(_highlight, run)) - {""}) > 1)
    return _joined(_runs(cues, _reveals), lambda run: len(run) > 2)


def _joined(runs: list[list[Cue]], is_one: Callable[[list[Cue]], bool]) -> list[Cue]:
    cues = []
    for run in runs:
        whole = replace(run[0], end=max(cue.end for cue in run), lines=run[-1].lines)
        cues += [whole] if is_one(run) else run
    return cues


def _highlight(cue: Cue) -> str:
    """Return a cue's markup, unless it has none or is an automatic caption's."""
    return cue.markup if re.search("[<{]", cue.markup) and not _WORD_TIME.search(cue.markup) else ""


def _highlights(run: list[Cue], cue: Cue) -> bool:
    last = run[-1]
    is_near = last.start <= cue.start <= last.end + _LONGEST_HESITATION
    # A highlight that is back on the first word shows that the text is said again.
    first = next(filter(None, map(_highlight, run[:2])), None)
    is_again = cue.markup == first != last.markup
    return is_near and not is_again and (cue.lines, cue.speaker) == (last.lines, last.speaker)


def _reveals(run: list[Cue], cue: Cue) -> bool:
    last = run[-1]
    grows = bool(last.lines) and cue.text != last.text and cue.text.startswith(last.text)
    return grows and abs(cue.start - last.end) <= _FILLER_SECONDS and not _WORD_TIME.search(cue.markup)


def _is_filler(cue: Cue) -> bool:
    return not cue.error and 0 <= cue.end - cue.start <= _FILLER_SECONDS


def are_rolling(cues: list[Cue]) -> bool:
    """Tell whether lines scroll up through the cues, as against being said twice."""
    shown = [cue for cue in cues if cue.lines]
    carried = [
        (before, cue)
        for before, cue in pairwise(shown)
        if _carried(before.lines, cue.lines) and cue.start > before.start
    ]
    if any(
        _is_filler(cue) or _WORD_TIME.search(before.markup + cue.markup)
        for before, cue in carried
        if not _is_new(cue)
    ):
        return True
    scrolled = sum(_carried(before.lines, cue.lines) < len(cue.lines) for before, cue in carried)
    return scrolled > max(1, len(shown) / 2)


def _carried(before: list[str], lines: list[str]) -> int:
    """Count the first lines that were the last of the cue before."""
    return next((n for n in (3, 2, 1) if n <= len(lines) and before[-n:] == lines[:n]), 0)


def _is_new(cue: Cue) -> bool:
    """Tell whether the first line has word times, which a line loses when it scrolls up."""
    return bool(_WORD_TIME.search(cue.markup.partition("\n")[0]))


def unrolled(cues: list[Cue]) -> Iterator[Cue]:
    shown: list[str] = []
    for cue in cues:
        said = cue.lines[0 if _is_new(cue) else _carried(shown, cue.lines) :]
        if cue.error or (said and not (_is_filler(cue) and said == shown[-1:])):
            shown = (shown + said)[-3:]
            yield replace(cue, lines=said)


def stacked(cues: list[Cue]) -> list[Cue]:
    """Join the cues with the same times that are the lines of one sentence, and refuse two that are not."""
    result = []
    for run in _runs(cues, lambda run, cue: (cue.start, cue.end) == (run[0].start, run[0].end)):
        pairs = [(one, other) for one, other in pairwise(run) if one.lines and one.lines != other.lines]
        if any(_SENTENCE_END.search(one.text) or one.speaker != other.speaker for one, other in pairs):
            error = several_speakers(f"The cues on lines {run[0].line} and {run[1].line} have the same times")
            run = [replace(cue, error=error) for cue in run]
        elif pairs and all(one.text.endswith(",") or not other.text[0].isupper() for one, other in pairs):
            run = [replace(run[0], lines=list(dict.fromkeys(line for cue in run for line in cue.lines)))]
        result += run
    return result
