"""Decides for one clip where the audio clearly holds another reading than the text's first choice."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from voxprep.models.aligner.chain import fewest_frames
from voxprep.models.aligner.features import Features
from voxprep.models.aligner.sounds import SpokenWord
from voxprep.stages.pronounce import pronounced, spoken_words
from voxprep.text import front_end
from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.choices import Choice, Chooser
from voxprep.text.lexicon import Lexicon
from voxprep.text.resources import Resources

if TYPE_CHECKING:
    from voxprep.models.aligner.compare import Comparison, Evidence
    from voxprep.models.aligner.model import Aligner

# What one unit of the text's log odds is worth in the aligner's scores, and the lead that is clear.
_PRIOR_WEIGHT, _MARGIN = 9.0, 5.0
# Where even the better reading fits this badly, the text is wrong in some other way.
_WORST_MISFIT = 3.0


class Line(NamedTuple):
    """A clip's text as it is read with some readings given."""

    text: str
    words: Sequence[SpokenWord]
    choices: Sequence[Choice]

    @property
    def sounds(self) -> list[str]:
        return [sound for word in self.words for phone in word.phones for sound in phone.sounds]


Reader = Callable[[Mapping[str, str]], Line]
"""Reads one clip's text with these readings, by place."""


def read_line(
    text: str, language: str, lexicon: Lexicon, chinese: ChineseConventions, chooser: Chooser
) -> Line:
    """Pronounce a text for the aligner, or raise `ClipError`."""
    lexicon = lexicon.for_line(chooser)
    if language == "zh":
        from voxprep.text import mandarin
        from voxprep.text.mandarin.tones import ToneConventions

        utterance = mandarin.pronounce(text, Resources(lexicon), chinese, ToneConventions())
    else:
        utterance = front_end(language).read(text, lexicon)
    return Line(utterance.text, spoken_words(pronounced(utterance)), chooser.choices)


def changed_readings(
    read: Reader, given: Mapping[str, str], aligner: Aligner, features: Callable[[], Features], speaker: str
) -> dict[str, str]:
    """Give the reading that was heard at each place where that is not the first choice.

    The places in `given` are the user's, and stay. `features` is called only if there is something to hear.
    """
    from voxprep.models.aligner.compare import Comparison

    features = cache(features)
    changed: dict[str, str] = {}
    line = read(given)
    comparison: Comparison | None = None
    for choice in [choice for choice in line.choices if choice.place not in given]:
        others = {
            reading: read({**given, **changed, choice.place: reading}) for reading in choice.readings[1:]
        }
        # Tone and stress are not among the aligner's sounds.
        others = {reading: other for reading, other in others.items() if other.sounds != line.sounds}
        if not others or fewest_frames(line.words) >= len(features().cepstra):
            continue
        comparison = comparison or Comparison(aligner, features(), line.words, speaker)
        leads = {
            reading: lead(comparison.against(other.words), choice.priors[reading])
            for reading, other in others.items()
            if fewest_frames(other.words) < len(features().cepstra)
        }
        if max(leads.values(), default=0) > 0:
            changed[choice.place] = best = max(leads, key=leads.__getitem__)
            line, comparison = others[best], None
    return changed


def lead(evidence: Evidence, prior: float) -> float:
    """Give how far a reading is past the point where it replaces the first choice."""
    return evidence.gain + _PRIOR_WEIGHT * prior - _MARGIN if evidence.misfit < _WORST_MISFIT else 0.0
