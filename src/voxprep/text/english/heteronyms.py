"""Words with two pronunciations, told apart by their part of speech and the words nearby."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from voxprep.text.choices import Priors
from voxprep.text.english import context as grammar
from voxprep.text.english import dictionary, tagger
from voxprep.text.english.context import Context
from voxprep.text.english.pairs import may_be_name, noun_and_verb
from voxprep.text.english.rules import table, word_set

# A logistic regression on the training split of Google's Wikipedia homograph data gave these weights.
_TAGGER_WEIGHT, _NEIGHBOUR_WEIGHT, _BIAS, _LEANING = 0.14, 0.33, -0.4, 1.8
_MOSTLY_VERBS = word_set(
    "combine compress construct converse correlate discard implement initiate invert invite isolate "
    "overthrow rebuild redo refuse reject reload restart resume retard rethink retry rework sow"
)
_MOSTLY_NOUNS = word_set(
    "appropriate buffet concert conglomerate deliberate desert entrance expatriate graduate house "
    "incense intimate moderate moped mouth perfect predicate subject subordinate wind"
)
# What a rule's verdict counts for, in log odds.
_SURE, _LIKELY = 4.0, 2.0

_PAST = word_set("yesterday ago last once earlier already was were had said when")
_PRESENT = word_set("every usually often always sometimes daily rarely seldom tomorrow")
_METAL = word_set(
    "pipe pipes paint poisoning pencil pencils exposure acid weight weights bullet bullets shot levels "
    "content contamination balloon ore dust free based lined shield crystal"
)
_MATERIALS = word_set("metal metals copper zinc iron tin mercury gold silver toxic heavy molten pencil")
_FISH = word_set("fish fishing fished caught catch lake river pond trout bait grilled striped sea")
_MUSIC = word_set("play plays played playing guitar drum drums band voice sang sings player music speaker")
_BENDING = word_set("take takes took taking deep final polite stage audience ship ship's boat stern curtain")
_ARCHERY = word_set(
    "arrow arrows tie tied ribbon hair violin cello archer string strings hunting drew equip aim shoot shot "
    "sword weapon quiver"
)
_CLOTH = word_set("wear fabric cloth shirt dress jeans sleeve coat page paper muscle ligament mend sail")
_WEEPING = word_set("eye eyes cheek cheeks face cry cried shed wiped rolled drop drops")
_TURNS = word_set("up down around round through back")
_VESSEL = word_set(
    "ship ships ship's boat boats vessel hull stern deck waterline port starboard keel mast torpedo yacht"
)
_DRINK = word_set(
    "drink drinks drank drinking cup cups bottle bottles glass rice wine beer warm hot brewery brewed "
    "served poured sipped japanese sushi"
)
_GEOMETRY = word_set(
    "x y z graph chart plot coordinate coordinates rotation symmetry horizontal vertical perpendicular "
    "parallel along plane principal major orthogonal label"
)
_TOOLS = word_set("stone swords spears knives battle hand wood chop armed bronze iron picks hammers tools")
_HOLDING = word_set("keep keeps kept keeping hold holds held holding")
_AFTER_CLOSING = word_set("at on for in early late down higher lower")
_QUARREL = word_set("blazing furious bitter diplomatic political erupted broke huge")


def priors(context: Context) -> Priors:
    """Give the pronunciations of a heteronym with their log odds, or nothing for any other word."""
    word = context.lower(0)
    if word in _BY_SENSE:
        usual, other, odds = _BY_SENSE[word]
        return {usual: 0.0, other: odds(context)}
    if word in _NAMES and (odds_of_name := _name(context)) is not None:
        return {" ".join(dictionary.look_up(word)): 0.0, _NAMES[word]: odds_of_name}
    if word in _FIXED:
        return {_FIXED[word]: 0.0}
    if (pair := noun_and_verb(word)) and not (context.word().istitle() and may_be_name(word)):
        return {" ".join(pair[0]): 0.0, " ".join(pair[1]): _verb(context)}
    return {}


def _tag_lead(context: Context, tags: tuple[str, ...]) -> float:
    """Give the tagger's log odds that the word has one of these tags."""
    scores = tagger.scores(*context.sentence())
    inside, outside = (
        max((score for tag, score in scores.items() if tag.startswith(tags) == wanted), default=0.0)
        for wanted in (True, False)
    )
    return _TAGGER_WEIGHT * (inside - outside)


def _tag(context: Context, offset: int) -> str:
    """Give a neighbour's likeliest tag, or "" for a mark."""
    words, index = context.sentence()
    if not context.word(offset).isalpha() or index + offset < 0:
        return ""
    return tagger.scores(words, index + offset).most_common(1)[0][0]


def _verb(context: Context) -> float:
    """Give the log odds of a verb. The tagger learned from newspapers, and the neighbours add speech."""
    word = context.lower(0)
    stem = word if word.endswith("ss") else word.removesuffix("s")
    leaning = _LEANING * ((stem in _MOSTLY_VERBS) - (stem in _MOSTLY_NOUNS))
    odds = _tag_lead(context, ("VB",)) + _NEIGHBOUR_WEIGHT * context.verb_score(stem != word)
    if stem != word and _tag(context, 1) in ("JJ", "NN", "NNS", "NNP", "CD"):
        odds += _LIKELY  # A plural seldom describes the next word, which must then be an object.
    if stem == "live" and context.verb_score() > -2 and context.lower(1) in ("in", "with", "near", "alone"):
        odds += _LIKELY
    if stem in ("wind", "wound"):
        after = context.lower(2 if context.lower(1) in grammar.OBJECTS else 1)
        # "To wound" keeps the noun's sound. The other is the past of "wind".
        present = stem == "wound" and context.governors()[0] in grammar.MODALS
        odds += _SURE * (after in _TURNS and context.verb_score() > -3) - 3 * _SURE * present
    if stem == word and context.lower(-1) in ("", ".", "!", "?") and context.lower(1) in grammar.DETERMINERS:
        odds += _SURE  # A command.
    if word == "close" and _closes(context):
        return _SURE
    if word == "upset" and context.governors()[0] in grammar.BE | grammar.DEGREES:
        return _SURE  # The adjective is said as the verb is.
    if context.lower(-1) == "to" and _joins_adjectives(context):
        odds -= 2 * _SURE
    return odds + leaning + _BIAS


def _closes(context: Context) -> bool:
    """Tell whether "close" has its Z, as in "shops close at five" and "the close of trading"."""
    previous, following = context.lower(-1), context.lower(1)
    if previous in ("the", "a"):
        return following in ("of", "", ".") or (following == "," and context.lower(-2) == "to")
    is_near = context.lower(2) in ("hand", "age") or not _HOLDING.isdisjoint(context.outward(-1))
    return grammar.is_plural(previous) and following in _AFTER_CLOSING and not is_near


def _joins_adjectives(context: Context) -> bool:
    """Tell whether the "to" before the word spans a range, as in "light to moderate", with no object."""
    ends = not context.word(1).isalpha() or context.lower(1) in grammar.PREPOSITIONS
    return context.lower(0) in _MOSTLY_NOUNS and ends and _tag(context, -2) == "JJ"


def _sense(context: Context, usual: frozenset[str], other: frozenset[str], prior: float) -> float:
    """Give the log odds of the other sense, by the nearest word that belongs to either."""
    found = [
        (distance, word in other)
        for step in (-1, 1)
        for distance, word in enumerate(context.outward(step))
        if word in usual or word in other
    ]
    return (_SURE if min(found)[1] else -_SURE) if found else prior


def _tear(context: Context) -> float:
    if context.lower(1) == "gas":
        return -_SURE
    if (verb := _verb(context)) > 1:
        return verb
    moves = context.lower(1) in ("ran", "fell", "slid", "trickled", "welled", "escaped", "dropped")
    return _sense(
        context, _WEEPING, _CLOTH, 0.5 if context.lower(0) == "tear" and not moves else min(verb, -0.5)
    )


def _bow(context: Context) -> float:
    if context.lower(1) in ("down", "out", "before") or _verb(context) > 1:
        return _SURE
    return _sense(context, _ARCHERY, _BENDING | _VESSEL, 0.5 if context.lower(-1) in ("the", "its") else -0.5)


def _read(context: Context) -> float:
    """Give the log odds of the past."""
    previous, earlier = context.governors()
    asked = previous in grammar.SUBJECTS or previous in grammar.SINGULAR_SUBJECTS
    governor = earlier if asked and earlier in grammar.MODALS | grammar.HAVE else previous
    if governor in grammar.MODALS or governor in grammar.DETERMINERS or governor.endswith("'ll"):
        return -_SURE
    if governor in grammar.HAVE | grammar.BE | grammar.SINGULAR_SUBJECTS or governor.endswith(("'ve", "'s")):
        return _SURE
    if not previous.isalpha() or (earlier in grammar.DETERMINERS and context.verb_score() <= -4):
        past = context.lower(-2) == "well" or (bool(previous) and context.lower(1) == "by")
    elif tense := _sense(context, _PRESENT, _PAST, 0.0):
        past = tense > 0
    elif previous in ("and", "or", "then"):
        past = any(word.endswith("ed") or word in ("sat", "took", "went") for word in context.outward(-1))
    else:
        past = previous == "i" or not (asked or grammar.is_plural(previous) or previous in grammar.OBJECTS)
    return 1.0 if past else -1.0


def _lead(context: Context) -> float:
    """Give the log odds of the metal."""
    previous = context.lower(-1)
    following = context.lower(2 if context.lower(1) == "-" else 1)
    if context.verb_score() >= 3 or (previous == "the" and following not in _METAL):
        return -_SURE
    bare = previous in word_set("of contain contains contained containing found detected like as from with")
    alone = bare and (not following.isalpha() or following in grammar.FUNCTION_WORDS)
    if following in _METAL or alone or (not previous and following in grammar.BE):
        return _LIKELY
    return _sense(context, frozenset(), _MATERIALS, -_LIKELY)


def _adjective(context: Context) -> float:
    """Give the log odds of an adjective, for a word that is more often a noun."""
    previous, following = context.governors()[0], context.lower(1)
    feels = word_set("feel feels felt seem seems seemed look looks looked remain remained heart's")
    points = not {"this", "that", "it", "there", "it's", "that's"}.isdisjoint(context.governors())
    is_thing = points and context.lower(0) == "content" and following in word_set("for that from about on")
    if (previous in grammar.BE | feels and not is_thing) or previous in grammar.DEGREES:
        return _LIKELY
    return -_LIKELY + _SURE * (
        context.lower(0) == "content" and following == "with" and context.verb_score() > -3
    )


def _minute(context: Context) -> float:
    counted = context.lower(-1) in ("last", "-", "one", "per") or context.lower(-1) in grammar.NUMBERS
    describes = _tag(context, 1) in ("NN", "NNS") and context.lower(1) not in ("hand", "mark")
    return -_SURE if counted else 1.0 if describes else _adjective(context)


def _attributive(context: Context) -> float:
    """Give the log odds that a form in -ed describes the noun after it, as in "a learned friend"."""
    previous = context.lower(-1)
    introduced = previous in grammar.DETERMINERS or previous in ("this", "her", "most", "very")
    return _LIKELY if introduced and context.lower(1) not in grammar.NUMBERS else -_LIKELY


def _invalid(context: Context) -> float:
    following = context.lower(1)
    ends = not following.isalpha() or following in grammar.FUNCTION_WORDS
    return _LIKELY if context.lower(-1) in ("an", "the") and ends else -_LIKELY


def _used(context: Context) -> float:
    """The "used to" of habits has no Z; "is used to cut" has."""
    previous, beyond = context.governors()[0], context.lower(2)
    purpose = previous in grammar.BE and not (beyond.endswith("ing") or beyond in grammar.FUNCTION_WORDS)
    return _SURE if context.lower(1) == "to" and not purpose else -2 * _SURE


def _sake(context: Context) -> float:
    owned = context.lower(-1).endswith(("'s", "'")) or context.lower(-1) in word_set(
        "my your his her our own"
    )
    if owned or context.lower(1) == "of" or "for" in (context.lower(-2), context.lower(-3)):
        return -_SURE
    return _sense(context, frozenset(), _DRINK, 1.0)


def _proceeds(context: Context) -> float:
    """Give the log odds of the verb."""
    if context.governors()[0] in grammar.SINGULAR_SUBJECTS:
        return _LIKELY
    is_noun = context.verb_score(inflected=True) <= -3 or context.lower(-1) in ("all", "net")
    return -_LIKELY if is_noun or context.lower(1) in ("from", "go", "went") else _LIKELY


def _row(context: Context) -> float:
    has_topic = context.lower(1) in ("about", "over") and context.word(2).isalpha()
    is_counted = not grammar.NUMBERS.isdisjoint((context.lower(-1), context.lower(2)))
    if has_topic and not is_counted and _tag(context, 2) != "RB" and context.verb_score() < 0:
        return _LIKELY
    return _sense(context, frozenset(), _QUARREL, -_SURE) - _LIKELY


def _name(context: Context) -> float | None:
    """Give the log odds that a word with a capital is the name, or None if it has no capital."""
    if not context.word().istitle():
        return None
    if not context.word(-1).isalpha():
        return 1.0 if context.lower(0) in _MOSTLY_NAMES and context.verb_score() <= 0 else -_LIKELY
    in_title = any(context.word(side).istitle() for side in (-1, 1))
    return _LIKELY if context.lower(0) in _MOSTLY_NAMES else -1.0 if in_title else 1.0


# Forms of heteronyms that have one pronunciation, which is not CMUdict's first.
_FIXED = table(
    "houses HH AW1 Z IH0 Z, buffeted B AH1 F AH0 T IH0 D, buffeting B AH1 F AH0 T IH0 NG, sowed S OW1 D"
)
_NAMES = {
    "polish": "P OW1 L IH0 SH",
    "nestle": "N EH1 S L IY0",
    "ravel": "R AH0 V EH1 L",
    "bologna": "B AH0 L OW1 N Y AH0",
    "reading": "R EH1 D IH0 NG",
    "job": "JH OW1 B",
    "nice": "N IY1 S",
    "mobile": "M OW0 B IY1 L",
}
_MOSTLY_NAMES = word_set("polish nestle ravel bologna")


class _Senses(NamedTuple):
    usual: str
    other: str
    odds: Callable[[Context], float]
    """The log odds of the other."""


_BY_SENSE = {
    "read": _Senses("R IY1 D", "R EH1 D", _read),
    "lead": _Senses("L IY1 D", "L EH1 D", _lead),
    "tear": _Senses("T IH1 R", "T EH1 R", _tear),
    "tears": _Senses("T IH1 R Z", "T EH1 R Z", _tear),
    "bow": _Senses("B OW1", "B AW1", _bow),
    "bows": _Senses("B OW1 Z", "B AW1 Z", _bow),
    "bowing": _Senses("B AW1 IH0 NG", "B OW1 IH0 NG", lambda c: _sense(c, _BENDING, _ARCHERY, -_LIKELY)),
    "proceeds": _Senses("P R OW1 S IY0 D Z", "P R AH0 S IY1 D Z", _proceeds),
    "used": _Senses("Y UW1 Z D", "Y UW1 S T", _used),
    "sake": _Senses("S EY1 K", "S AA1 K EY0", _sake),
    "minute": _Senses("M IH1 N AH0 T", "M AY0 N UW1 T", _minute),
    "content": _Senses("K AA1 N T EH0 N T", "K AH0 N T EH1 N T", _adjective),
    "invalid": _Senses("IH2 N V AE1 L AH0 D", "IH1 N V AH0 L AH0 D", _invalid),
    "aged": _Senses("EY1 JH D", "EY1 JH IH0 D", _attributive),
    "blessed": _Senses("B L EH1 S T", "B L EH1 S IH0 D", lambda c: _attributive(c) + 3 * c.word().istitle()),
    "dogged": _Senses("D AO1 G D", "D AO1 G IH0 D", _attributive),
    "learned": _Senses("L ER1 N D", "L ER1 N IH0 D", _attributive),
    "august": _Senses(
        "AA1 G AH0 S T", "AA0 G AH1 S T", lambda c: _attributive(c) - _SURE * c.word().istitle()
    ),
    "bass": _Senses("B EY1 S", "B AE1 S", lambda c: _sense(c, _MUSIC, _FISH, -_LIKELY)),
    "axes": _Senses("AE1 K S IH0 Z", "AE1 K S IY2 Z", lambda c: _sense(c, _TOOLS, _GEOMETRY, 0.5)),
    "row": _Senses("R OW1", "R AW1", _row),
    "pasty": _Senses("P EY1 S T IY0", "P AE1 S T IY0", lambda c: _tag_lead(c, ("NN",))),
    "celtic": _Senses("K EH1 L T IH0 K", "S EH1 L T IH0 K", lambda c: -1.0),
}
