"""Words with two pronunciations, told apart by their neighbours."""

from __future__ import annotations

from collections.abc import Callable

from voxprep.text.english import context as grammar
from voxprep.text.english import dictionary, endings
from voxprep.text.english.context import Context
from voxprep.text.english.dictionary import Phones
from voxprep.text.english.rules import table, word_set

# The noun or adjective is stressed on its first syllable and the verb later; the dictionary has both.
_USUALLY_NOUNS = word_set(
    "addict address ally attribute combat commune compact compound concert conduct conflict console "
    "contest contract contrast convict decrease defect desert digest discharge discount escort "
    "exploit extract impact implant import imprint incense incline increase insult object "
    "overflow perfect permit pervert present progress project protest rebel record refill "
    "refund segment subject survey suspect transfer transport update upset"
)
_USUALLY_VERBS = word_set("combine compress construct converse convert insert produce recall refuse reject")
# The verb ends in a full "ate" and the noun or adjective in a reduced one.
_ATE_NOUNS = word_set(
    "advocate affiliate aggregate alternate appropriate approximate articulate associate coordinate delegate "
    "deliberate duplicate elaborate estimate graduate intimate moderate separate subordinate syndicate"
)
# Noun or adjective / verb.
_OTHERS = table(
    "use Y UW1 S/Y UW1 Z, abuse AH0 B Y UW1 S/AH0 B Y UW1 Z, excuse IH0 K S K Y UW1 S/IH0 K S K Y UW1 Z, "
    "misuse M IH0 S Y UW1 S/M IH0 S Y UW1 Z, reuse R IY0 Y UW1 S/R IY0 Y UW1 Z, house HH AW1 S/HH AW1 Z, "
    "diffuse D IH0 F Y UW1 S/D IH0 F Y UW1 Z, resume R EH1 Z AH0 M EY2/R IH0 Z UW1 M, sow S AW1/S OW1, "
    "live L AY1 V/L IH1 V, close K L OW1 S/K L OW1 Z, wind W IH1 N D/W AY1 N D, tear T IH1 R/T EH1 R, "
    "upgrade AH1 P G R EY2 D/AH0 P G R EY1 D, recount R IY1 K AW2 N T/R IH0 K AW1 N T, "
    "transplant T R AE1 N S P L AE2 N T/T R AE0 N S P L AE1 N T, "
    "bow B OW1/B AW1, dove D AH1 V/D OW1 V, wound W UW1 N D/W AW1 N D"
)
_LEANING = dict.fromkeys(_USUALLY_VERBS | word_set("use excuse reuse resume sow live close tear"), 1.0) | {
    "house": -4.0,
    "perfect": -3.5,
    "concert": -4.0,
    "wind": -1.5,
    "subject": -1.5,
    "desert": -1.5,
}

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
_ARCHERY = word_set("arrow arrows tie tied ribbon hair violin cello archer string")
_CLOTH = word_set("wear fabric cloth shirt dress jeans sleeve coat page paper muscle ligament mend sail")
_WEEPING = word_set("eye eyes cheek cheeks face cry cried shed wiped gas")
_SMALL = word_set(
    "amount amounts detail details particle particles quantity trace traces difference "
    "differences quantities change changes fraction"
)
_TURNS = word_set("up down around round through back")


def choose(context: Context) -> Phones:
    """The pronunciation that the context calls for, or nothing if the word is no known heteronym."""
    word = context.lower(0)
    if word in _BY_SENSE:
        return tuple(_BY_SENSE[word](context).split())
    for stem, ending in ((word, ""), (word.removesuffix("s"), "s")):
        if readings := _readings(stem):
            verb = _is_verb(stem, context, inflected=bool(ending))
            return _with_s(word, readings[verb]) if ending else readings[verb]
    return ()


def _with_s(word: str, stem: Phones) -> Phones:
    listed = [phones for phones in dictionary.variants(word) if phones[: len(stem)] == stem]
    return listed[0] if listed else endings.attach(stem, "s")


def _readings(word: str) -> tuple[Phones, Phones] | None:
    """The noun's or adjective's pronunciation, and the verb's."""
    if word in _OTHERS:
        noun, verb = _OTHERS[word].split("/")
        return tuple(noun.split()), tuple(verb.split())
    if word not in _ATE_NOUNS and word not in _USUALLY_NOUNS and word not in _USUALLY_VERBS:
        return None
    variants = dictionary.variants(word)
    is_verb = _ends_in_full_ate if word in _ATE_NOUNS else _is_stressed_late
    # Where the dictionary has only one of the two, both get it.
    return min(variants, key=is_verb), max(variants, key=is_verb)


def _ends_in_full_ate(phones: Phones) -> bool:
    return phones[-2].startswith("EY")


def _is_stressed_late(phones: Phones) -> bool:
    return "1" in "".join(phone[-1] for phone in phones if phone[-1].isdigit())[1:]


def _is_verb(stem: str, context: Context, inflected: bool) -> bool:
    if stem in _VERB_CUES and (verdict := _VERB_CUES[stem](context)) is not None:
        return verdict
    return context.verb_score(inflected) + _LEANING.get(stem, -0.25) > 0


def _nearest(context: Context, *groups: frozenset[str]) -> int | None:
    """Which group has a word nearest in the sentence."""
    found = [
        (distance, index)
        for step in (-1, 1)
        for distance, word in enumerate(context.outward(step))
        for index, group in enumerate(groups)
        if word in group
    ]
    return min(found)[1] if found else None


def _close(context: Context) -> bool | None:
    previous, following = context.lower(-1), context.lower(1)
    if context.lower(0) == "closes" or (previous, context.lower(-2)) == ("a", "to"):
        return True
    if previous in grammar.MODALS or previous in grammar.SUBJECTS:
        return True
    if following in ("to", "by", "enough", "together", "behind", "friend", "friends"):
        return False
    if previous in word_set("so how as stay stayed get got come came keep stand pretty really up"):
        return following in grammar.DETERMINERS
    return True if following in ("at", "down", "early") and previous not in grammar.BE else None


def _live(context: Context) -> bool | None:
    previous, following = context.governors()[0], context.lower(1)
    if previous in word_set("go goes going went broadcast streamed aired played performed perform recorded"):
        return False
    if following in word_set(
        "music show shows stream broadcast concert performance audience band wire coverage"
    ):
        return False
    noun = previous in grammar.DETERMINERS | grammar.POINTERS | grammar.BE | grammar.PREPOSITIONS
    placed = following in word_set("in on at near with alone here there by next abroad together nearby")
    modified = context.verb_score(inflected=True) <= -2 or grammar.is_plural(previous) == (
        context.lower(0) == "lives"
    )
    return True if placed and not noun and not (modified and previous not in grammar.MODALS) else None


def _turns(context: Context) -> bool | None:
    """A verb before "up", "around" and the like, unless it is plainly a noun."""
    turning = context.lower(1) in _TURNS or (
        context.lower(1) in grammar.OBJECTS and context.lower(2) in _TURNS
    )
    return True if turning and context.verb_score(context.lower(0).endswith("s")) > -3 else None


def _past_tense(context: Context) -> bool | None:
    """For "dove" and "wound", which as verbs are past forms and so follow any subject."""
    previous, following = context.governors()[0], context.lower(1)
    if previous in grammar.MODALS or previous in grammar.DETERMINERS:
        return False
    if previous in grammar.BE or previous in grammar.HAVE or context.lower(-1) == "tightly":
        return True
    return (
        True if following in word_set("into off under its") and context.verb_score() > -3 else _turns(context)
    )


def _tear(context: Context) -> bool | None:
    if context.lower(1) == "gas":
        return False
    if context.verb_score(context.lower(0) == "tears") >= 3:
        return True
    if (sense := _nearest(context, _WEEPING, _CLOTH)) is not None:
        return bool(sense)
    return False if context.lower(0) == "tears" else None


def _bow(context: Context) -> bool | None:
    if context.verb_score(context.lower(0) == "bows") >= 3 or context.lower(1) in ("down", "out", "before"):
        return True
    return None if (sense := _nearest(context, _ARCHERY, _BENDING)) is None else bool(sense)


_VERB_CUES: dict[str, Callable[[Context], bool | None]] = {
    "close": _close,
    "live": _live,
    "wind": _turns,
    "wound": _past_tense,
    "dove": _past_tense,
    "tear": _tear,
    "bow": _bow,
}


def _read(context: Context) -> str:
    previous, earlier = context.governors()
    asked = previous in grammar.SUBJECTS or previous in grammar.SINGULAR_SUBJECTS
    governor = earlier if asked and earlier in grammar.MODALS | grammar.HAVE else previous
    if governor in grammar.MODALS or governor in grammar.DETERMINERS or governor.endswith("'ll"):
        past = False
    elif governor in grammar.HAVE | grammar.BE | grammar.SINGULAR_SUBJECTS or governor.endswith(
        ("'ve", "'s")
    ):
        past = True
    elif not previous.isalpha() or (earlier in grammar.DETERMINERS and context.verb_score() <= -4):
        past = context.lower(-2) == "well" or (bool(previous) and context.lower(1) == "by")
    elif (tense := _nearest(context, _PRESENT, _PAST)) is not None:
        past = bool(tense)
    elif previous in ("and", "or", "then"):
        past = any(word.endswith("ed") or word in ("sat", "took", "went") for word in context.outward(-1))
    else:
        past = previous == "i" or not (asked or grammar.is_plural(previous) or previous in grammar.OBJECTS)
    return "R EH1 D" if past else "R IY1 D"


def _lead(context: Context) -> str:
    previous = context.lower(-1)
    following = context.lower(2 if context.lower(1) == "-" else 1)
    verb = context.verb_score() >= 3
    bare = previous in word_set("of contain contains contained containing like as from with")
    metal = (
        following in _METAL or _nearest(context, _MATERIALS) is not None or (bare and not following.isalpha())
    )
    metal = (
        metal or (bare and following in grammar.FUNCTION_WORDS) or (not previous and following in grammar.BE)
    )
    in_front = previous == "the" and following not in _METAL
    return "L EH1 D" if metal and not verb and not in_front else "L IY1 D"


def _minute(context: Context) -> str:
    counted = context.lower(-1) in ("last", "-", "one", "per")
    tiny = context.lower(1) in _SMALL or context.lower(-1) in word_set("very most so extremely")
    return "M AY0 N UW1 T" if tiny and not counted else "M IH1 N AH0 T"


def _content(context: Context) -> str:
    previous, following = context.governors()[0], context.lower(1)
    feels = word_set("feel feels felt seem seems seemed look looks looked quite very remain remained heart's")
    pleased = previous in grammar.BE | feels or (following == "with" and context.verb_score() > -3)
    return "K AH0 N T EH1 N T" if pleased else "K AA1 N T EH0 N T"


def _polish(context: Context) -> str:
    starts = not context.word(-1).isalpha() and context.verb_score() > 0
    return "P OW1 L IH0 SH" if context.word().istitle() and not starts else "P AA1 L IH0 SH"


def _invalid(context: Context) -> str:
    following = context.lower(1)
    person = context.lower(-1) in ("an", "the") and (
        not following.isalpha() or following in grammar.FUNCTION_WORDS
    )
    return "IH1 N V AH0 L AH0 D" if person else "IH2 N V AE1 L AH0 D"


def _used(context: Context) -> str:
    """The "used to" of habits has no Z; "is used to cut" has."""
    previous, beyond = context.governors()[0], context.lower(2)
    purpose = previous in grammar.BE and not (beyond.endswith("ing") or beyond in grammar.FUNCTION_WORDS)
    return "Y UW1 S T" if context.lower(1) == "to" and not purpose else "Y UW1 Z D"


_BY_SENSE: dict[str, Callable[[Context], str]] = {
    "read": _read,
    "lead": _lead,
    "minute": _minute,
    "content": _content,
    "polish": _polish,
    "invalid": _invalid,
    "used": _used,
    "bass": lambda context: "B AE1 S" if _nearest(context, _MUSIC, _FISH) == 1 else "B EY1 S",
    "houses": lambda context: "HH AW1 Z IH0 Z",
    "leads": lambda context: "L IY1 D Z",
}
