"""Gathers the doubtful words of clips, and ranks them within the set."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import quantiles
from typing import Any, NamedTuple

from voxprep.engine.stages import Task
from voxprep.models.recognisers import SENSEVOICE
from voxprep.stages.timings import PAUSE, TRUSTED_SECONDS, Timings
from voxprep.writing import WORD

STEP = "wrong-words"
_LEAST_LIMIT, _PEER_FACTOR, _FEWEST_PEERS = 3.3, 1.5, 8
# Of a recogniser's own words, one is flagged at a probability under a fifth, in the worst tenth of the clips.
_GUESS_LIMIT = 1.6
# The aligner's fit that leaves a score as it is, and how far a better or a worse one may change it.
_NEUTRAL_FIT, _LEAST_WEIGHT, _MOST_WEIGHT = -2.5, 0.6, 1.5
_REACH = 0.15
# The function words of written Mandarin. Cantonese has them only within a few compounds.
_MANDARIN = re.compile(
    "(?<![目中眾众])的(?![士確确])|(?<![於于但凡若])是(?![非但])|(?<![實实現现存自所好内內])在(?![乎意於于])|[這这們们沒没嗎吗]"
)


class Doubt(NamedTuple):
    """A word, by its characters in the clip's text. Where those are none, the text lacks what was `heard`.

    `heard` is None for a recogniser's own guess. `at` counts from the clip's start.
    """

    start: int
    end: int
    word: str
    heard: str | None
    at: float | None
    score: float


def word_measures(task: Task, timings: Timings | None) -> dict[str, Any]:
    """Give a clip's `doubts`, the worst first, and any `mandarin` words that were written for Cantonese."""
    clip, text = task.clip, task.clip.text or ""
    if clip.guesses is not None:
        mandarin = _MANDARIN.findall(text) if clip.language == "yue" else []
        return {"doubts": sorted(_guesses(task), key=lambda doubt: -doubt.score), "mandarin": mandarin}
    if STEP not in task.stored:
        return {}
    doubts = [moved for row in task.stored[STEP] if (moved := _in_text(Doubt(*row), text))]
    if timings and timings.trained_seconds >= TRUSTED_SECONDS:
        doubts = [_weighed(doubt, timings) for doubt in doubts]
    return {"doubts": sorted(doubts, key=lambda doubt: -doubt.score)}


def _guesses(task: Task) -> Iterator[Doubt]:
    """Find the guesses in the text as it is now. One that was corrected is no longer there."""
    clip = task.clip
    words = list(WORD.finditer(clip.text or "")) if clip.guesses else []
    for word, earlier, at, score in clip.guesses or ():
        for found in [one for one in words if one[0] == word][earlier : earlier + 1]:
            yield Doubt(*found.span(), word, None, round(max(at - (clip.start or 0), 0), 2), -score)


def _in_text(doubt: Doubt, text: str) -> Doubt | None:
    """Follow a word through a later change to the text, such as numbers that were spelled out."""
    if text[doubt.start : doubt.end] == doubt.word:
        return doubt
    start = text.find(doubt.word, doubt.start)
    return doubt._replace(start=start, end=start + len(doubt.word)) if start >= 0 else None


def _weighed(doubt: Doubt, timings: Timings) -> Doubt:
    at = doubt.at or 0
    near = [
        w.fit for w in timings.words if w.label != PAUSE and w.start - _REACH <= at + _REACH <= w.end + _REACH
    ]
    weight = min(max(min(near, default=_NEUTRAL_FIT) / _NEUTRAL_FIT, _LEAST_WEIGHT), _MOST_WEIGHT)
    return doubt._replace(score=round(doubt.score * weight, 2))


def shown(doubts: Sequence[Doubt]) -> list[Doubt]:
    """Give the doubts that are worth a mark in the text, in its order."""
    return sorted(d for d in doubts if d.heard is None or d.score > _LEAST_LIMIT / 2)


DoubtLimits = tuple[dict[str | None, float], float]
"""The score above which a word is flagged: of a given text, by its language, and of the recogniser's own."""


def telling_scores(
    clips: Iterable[tuple[str | None, Mapping[str, Any]]],
) -> list[tuple[bool, str | None, float]]:
    """Give what the limits rise with: whether the text is the recogniser's, its language, and a score.

    For a given text that is the second worst word's, which shows how often the recogniser itself is wrong
    here. One wrong word in a clip, or in every clip, does not move those.
    """
    scores: list[tuple[bool, str | None, float]] = []
    for language, measures in clips:
        if "mandarin" in measures:
            scores.append((True, None, measures["doubts"][0].score if measures["doubts"] else 0))
        elif (doubts := measures.get("doubts")) is not None:
            scores.append((False, language, doubts[1].score if len(doubts) > 1 else 0))
    return scores


def doubt_limits(scores: Mapping[tuple[bool, str | None], Sequence[float]]) -> DoubtLimits:
    given = {
        language: max(_LEAST_LIMIT, _PEER_FACTOR * _ninth_decile(own))
        for (is_guess, language), own in scores.items()
        if not is_guess
    }
    return given, max(_GUESS_LIMIT, _ninth_decile(scores.get((True, None), ())))


def _ninth_decile(scores: Sequence[float]) -> float:
    return quantiles(scores, n=10, method="inclusive")[-1] if len(scores) >= _FEWEST_PEERS else 0


class Verdict(NamedTuple):
    place: int
    score: float
    limit: float
    message: str


def wrong_words(
    clips: Sequence[tuple[str | None, Mapping[str, Any]]], limits: DoubtLimits
) -> Iterator[Verdict]:
    """Name the clips to flag, from each one's language and measures."""
    by_language, for_guesses = limits
    for index, (language, measures) in enumerate(clips):
        if words := measures.get("mandarin"):
            message = (
                f"The recogniser wrote Mandarin words ({'、'.join(dict.fromkeys(words))}) for Cantonese, "
                f"which give wrong phones: correct the text, or transcribe with SenseVoice ({SENSEVOICE})."
            )
            yield Verdict(index, 2, 1, message)
        elif doubts := measures.get("doubts"):
            limit = for_guesses if doubts[0].heard is None else by_language[language]
            if doubts[0].score > limit:
                yield Verdict(index, doubts[0].score, limit, _message(doubts[0]))


def _message(doubt: Doubt) -> str:
    if doubt.heard is None:
        return (
            f"The recogniser was unsure of “{doubt.word}”, at {doubt.at:.1f} s: listen, and correct the text."
        )
    if not doubt.word:
        found = f"“{doubt.heard}” was heard at {doubt.at:.1f} s, and the text lacks it"
    elif not doubt.heard:
        found = f"The text has “{doubt.word}”, which was not heard at {doubt.at:.1f} s"
    else:
        found = f"The text has “{doubt.word}” where “{doubt.heard}” was heard, at {doubt.at:.1f} s"
    return f"{found}: listen, and correct the text."
