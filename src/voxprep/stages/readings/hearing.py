"""Decides for one clip where the audio clearly holds another reading than the text's first choice."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from voxprep.models.aligner.chain import fewest_frames
from voxprep.models.aligner.sounds import SpokenWord
from voxprep.stages.pronounce import SpellStep, pronounced, spoken_words
from voxprep.text.choices import Choice, Chooser

if TYPE_CHECKING:
    from voxprep.models.aligner.compare import Evidence, Models, Speech

# These turn each kind of evidence into log odds. They were fitted to known readings and tones.
_FRAMES, _SOUNDS, _ACCENTS = 0.042, 0.16, 0.6
# The audio must outweigh this share of the text's log odds by a margin.
_PRIOR_SHARE = 0.7
# The margin is wider for models that learnt from few seconds of speech.
_SECONDS, _MARGINS = (45, 120), (1.5, 0.5)
# Where even the better reading fits this badly, the text is wrong in some other way.
_WORST_MISFIT = 3.0
# A neutral tone takes its pitch from its neighbours, so pitch cannot outweigh these odds against a full one.
_SURELY_NEUTRAL = -3.0


class Line(NamedTuple):
    """A clip's text as it is read with some readings given."""

    text: str
    words: Sequence[SpokenWord]
    choices: Sequence[Choice]


Reader = Callable[[Mapping[str, str]], Line]
"""Reads one clip's text with these readings, by place."""


def read_line(text: str, language: str, speller: SpellStep[Any], chooser: Chooser) -> Line:
    """Pronounce a text for the aligner, or raise `ClipError`."""
    utterance = speller.read(text, language, chooser)
    return Line(utterance.text, spoken_words(pronounced(utterance)), chooser.choices)


def doubted_phones(read: Reader, given: Mapping[str, str]) -> list[int]:
    """Give the numbers of the phones that another plausible reading would change."""
    from voxprep.models.aligner.compare import differing

    line = read(given)
    return [
        number
        for choice in line.choices
        for reading in choice.plausible[1:]
        if choice.place not in given
        for number in differing(line.words, read({**given, choice.place: reading}).words)
    ]


def changed_readings(
    read: Reader, given: Mapping[str, str], models: Models, speech: Callable[[], Speech]
) -> dict[str, str]:
    """Give the reading that was heard at each place where that is not the first choice.

    The places in `given` are the user's, and stay. `speech` is called only if there is something to hear.
    """
    from voxprep.models.aligner.compare import Listening, weigh

    speech = cache(speech)
    listening = cache(lambda: Listening(models.aligner, speech()))
    changed: dict[str, str] = {}
    line, followed, settled = read(given), None, set(given)
    # A number that is said otherwise has other characters, and so moves the places after it.
    while choice := next((choice for choice in line.choices if choice.place not in settled), None):
        settled.add(choice.place)
        leads = {}
        for reading in choice.readings[1:]:
            other = read({**given, **changed, choice.place: reading})
            if choice.priors[reading] < _SURELY_NEUTRAL and _restores_tone(line.words, other.words):
                continue
            needed = max(fewest_frames(line.words), fewest_frames(other.words))
            if other.words != line.words and needed < len(speech().prosody):
                followed = followed or listening().follow(line.words)
                evidence = weigh(models.segments, followed, listening().follow(other.words))
                leads[reading] = lead(evidence, choice.priors[reading], models.aligner.seconds)
        if max(leads.values(), default=0) > 0:
            changed[choice.place] = max(leads, key=leads.__getitem__)
            line, followed = read({**given, **changed}), None
    return changed


def _restores_tone(words: Sequence[SpokenWord], others: Sequence[SpokenWord]) -> bool:
    """Tell whether `others` has the same sounds, and a full tone for one of Mandarin's neutral ones."""
    ours, theirs = ([phone for word in line for phone in word.phones] for line in (words, others))
    return [phone.sounds for phone in ours] == [phone.sounds for phone in theirs] and any(
        one.label.endswith("5") and one != other for one, other in zip(ours, theirs, strict=True)
    )


def lead(evidence: Evidence, prior: float, seconds: float) -> float:
    """Give how far a reading is past the point where it replaces the first choice."""
    heard = _FRAMES * evidence.frames + _SOUNDS * evidence.sounds + _ACCENTS * evidence.accents
    margin = float(np.interp(seconds, _SECONDS, _MARGINS))
    return heard + _PRIOR_SHARE * prior - margin if evidence.misfit < _WORST_MISFIT else 0.0
