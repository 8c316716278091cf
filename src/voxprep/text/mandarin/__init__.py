"""Mandarin: a line of text to words with toned pinyin."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.chinese.line import read_line, write_out
from voxprep.text.chinese.script import simplify, traditional
from voxprep.text.choices import Priors, likeliest
from voxprep.text.lexicon import Lexicon
from voxprep.text.mandarin import g2pm
from voxprep.text.mandarin.clause import Clause
from voxprep.text.mandarin.neutral import neutral_positions
from voxprep.text.mandarin.readings import weigh_readings
from voxprep.text.mandarin.tones import ToneConventions, change_tones
from voxprep.text.resources import Resources
from voxprep.text.words import Utterance, Word

# Traditional text writes both 着 and 著 as 著. These are the uses that stay 著.
_NOT_ZHU = re.compile("(?<![显名巨原土专编论卓昭所译遗拙合新])著(?!名|作|称|述|者|书立|有《)")
# Hummed syllables have no initial and final; the nearest that do stand in.
_HUMS = str.maketrans("嗯呣", "恩母")
_G2PW_LEAD = 4.0
# The votes overstate the odds. A reading that is further behind than two dictionaries' votes is not offered.
_PRIOR_SCALE, _FURTHEST = 0.25, 24.0
# The log odds of a full tone where the text gives a neutral one: offered, but only clear audio takes it.
_FULL_TONE = -4.0


def read(text: str, lexicon: Lexicon) -> Utterance:
    return pronounce(text, Resources(lexicon), ChineseConventions(), ToneConventions())


def pronounce(
    text: str, extras: Resources, conventions: ChineseConventions, tones: ToneConventions
) -> Utterance:
    """Read one line, or raise `ClipError`."""
    written = write_out(text, "zh", conventions, extras.lexicon)
    line = simplify(written)
    if "著" in line and (line != written or traditional(line) == line):
        line = _NOT_ZHU.sub("着", line)
    line = line.translate(_HUMS)

    def read_clause(start: int, end: int, given: Mapping[int, str]) -> list[Word]:
        clause = Clause.of(line[start:end], given)
        weighed = weigh_readings(clause, lambda position: g2pm.odds(line, start + position))
        if extras.g2pw:
            from voxprep.text.mandarin import g2pw

            asked = [i for i, one in enumerate(weighed) if not one.listed and i not in given]
            # The model is shown the clause with the mark that ends it.
            for position, reading in g2pw.load(extras.g2pw).choose(line[start : end + 1], asked).items():
                odds = weighed[position].odds
                odds[reading] = max(odds.values()) + _G2PW_LEAD
        _choose(clause, [_priors(odds) for odds, _ in weighed], extras.lexicon, tones)
        if all(clause.syllables):
            change_tones(clause, tones)
        return [
            Word(t.text, start + t.start, start + t.end, "zh", tuple(clause.syllables[t.start : t.end]))
            for t in clause.tokens
        ]

    return read_line(written, line, "zh", extras.lexicon, read_clause)


def _choose(clause: Clause, priors: Sequence[Priors], lexicon: Lexicon, tones: ToneConventions) -> None:
    """Read each character as the text suggests, unless an edit or the audio chose otherwise."""
    for position, odds in enumerate(priors):
        clause.read(position, likeliest(clause.text[position], odds))
    neutral = set(neutral_positions(clause, tones.neutral_guo)) if all(clause.syllables) else set()
    for position, odds in enumerate(priors):
        if position in clause.given:
            continue
        first = clause.syllables[position]
        if position in neutral and len(odds) > 1:
            # The first choice is what will be said, so that a full tone can be chosen in its place.
            first = first[:-1] + "5"
            full = {r: min(odd, _FULL_TONE) for r, odd in odds.items() if r[:-1] == first[:-1]}
            odds = {first: 0.0} | {r: full.get(r, odd) for r, odd in odds.items() if r != first}
        if (reading := lexicon.choose(clause.text[position], odds)) != first:
            clause.read(position, reading)
            clause.chosen.add(position)


def _priors(odds: Mapping[str, float]) -> dict[str, float]:
    best = max(odds.values())
    return {reading: _PRIOR_SCALE * (odd - best) for reading, odd in odds.items() if best - odd <= _FURTHEST}
