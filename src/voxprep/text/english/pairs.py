"""The two pronunciations of a word that is said one way as a noun or adjective and another way as a verb.

CMUdict does not say which is which, and often lacks one. The verb's shows in its -ed and -ing forms.
"""

from __future__ import annotations

import re
from functools import lru_cache

from voxprep.text.english import dictionary, endings
from voxprep.text.english.dictionary import Phones
from voxprep.text.english.rules import table, word_set

# CMUdict has one pronunciation of these, and the other follows by rule.
_ONE_LISTED = word_set(
    "annex complement compliment confine conglomerate conjugate consort discard expatriate fragment "
    "incense indent initiate intercept interchange invert invite isolate overthrow perfume "
    "precipitate reboot rebound rebuild recap recoil recount redo refit rehash relapse relay reload remake "
    "replay reprint rerun restart retake retard rethink retry rework rewrite transplant upgrade"
)
# CMUdict has two pronunciations of these, and the part of speech does not choose between them.
_EITHER_WAY = word_set(
    "augment capitulate chauffeur confound costume debut defense detach detail detour dispatch effect "
    "emasculate emerge erode erupt escrow espouse finance inaugurate louse nestle nominate outlast "
    "predominate protract purport radiate ravel research resource reverberate romance rouse simulate"
)
_IRREGULAR = table(
    "resume R EH1 Z AH0 M EY2/R IH0 Z UW1 M, sow S AW1/S OW1, live L AY1 V/L IH1 V, dove D AH1 V/D OW1 V, "
    "wind W IH1 N D/W AY1 N D, wound W UW1 N D/W AW1 N D, buffet B AH0 F EY1/B AH1 F AH0 T, "
    "moped M OW1 P EH2 D/M OW1 P T, entrance EH1 N T R AH0 N S/IH0 N T R AE1 N S, "
    "analyses AH0 N AE1 L AH0 S IY2 Z/AE1 N AH0 L AY2 Z IH0 Z, refuse R EH1 F Y UW2 S/R IH0 F Y UW1 Z, "
    "document D AA1 K Y AH0 M AH0 N T/D AA1 K Y AH0 M EH2 N T, "
    "diagnoses D AY2 AH0 G N OW1 S IY0 Z/D AY2 AH0 G N OW1 S IH0 Z"
)
_STRESSED_PREFIX = table("co AA, re IY, de IY, an AE, ex EH, in IH, di IH, pe ER")


@lru_cache(maxsize=16384)
def noun_and_verb(word: str) -> tuple[Phones, Phones] | None:
    """Give the two pronunciations of a lower-case word, or None if it has only one."""
    if pair := _of_stem(word):
        return pair
    # A listed word is no form of an unlisted one: "reaches" is not from "re-ache".
    if dictionary.look_up(word) and not dictionary.look_up(word[:-1]):
        return None
    if word.endswith("s") and (pair := _of_stem(word[:-1])):
        return _with_s(word, pair[0]), _with_s(word, pair[1])
    return None


def may_be_name(word: str) -> bool:
    """Tell whether an unlisted word in re- has no verb after that, as Resta has not."""
    stem = word.removesuffix("s")
    return word.startswith("re") and not dictionary.look_up(stem) and not _verb_stems(stem[2:])


def _with_s(word: str, stem: Phones) -> Phones:
    listed = [phones for phones in dictionary.variants(word) if phones[: len(stem)] == stem]
    return listed[0] if listed else endings.attach(stem, "s")


def _of_stem(word: str) -> tuple[Phones, Phones] | None:
    if word in _IRREGULAR:
        noun, verb = (tuple(phones.split()) for phones in _IRREGULAR[word].split("/"))
        return noun, verb
    if word in _EITHER_WAY:
        return None
    if not (listed := dictionary.variants(word)):
        # A new word with re- is stressed there as a noun: a rerelease, a reupload.
        stem = dictionary.look_up(word[2:]) if word.startswith("re") and len(word) > 4 else ()
        if not stem or word.endswith(("s", "ed", "ing", "ion")):
            return None
        return _stressed(("R", "IY1", *stem), 0), ("R", "IY2", *stem)
    # A noun such as "overhaul" is stressed late as a verb.
    if word in _ONE_LISTED or (word.startswith("over") and listed[0][0] == "OW1" and _verb_stems(word)):
        listed = [*listed, *_as_both(word, listed[0])]
    elif not (inflected := _verb_stems(word)):
        return None
    else:
        listed = [*listed, *inflected] if word.endswith(("ment", "port", "use", "mouth")) else listed
    if word.endswith(("ate", "ment")) and len(_vowels(listed[0])) > 2:
        is_noun, is_verb = r"[AI]H0 (?:N )?T$", r"(?:EY\d|EH2 N) T$"
    elif word.endswith(("use", "close", "mouth")):
        is_noun, is_verb = "(?:S|TH)$", "(?:Z|DH)$"
    elif len(_vowels(listed[0])) == 2 or word.startswith(("over", "under", "inter", "attr")):
        is_noun, is_verb = r"^\D*1[^1]*$", r"^\D*\d.*1"
    else:
        return None
    noun, verb = (
        next((p for p in listed if re.search(shape, " ".join(p))), ()) for shape in (is_noun, is_verb)
    )
    return (noun, verb) if noun and verb else None


def _verb_stems(word: str) -> list[Phones]:
    """Give the word's phones as they are in its -ed and -ing forms."""
    if dictionary.look_up(word + "e") and not word.endswith(("ly", "mouth")):
        return []  # Those forms are the longer word's: breath, breathing.
    stems = []
    for stem in (word.removesuffix("e"), word + word[-1]):
        stems += [phones[:-2] for phones in dictionary.variants(stem + "ing")]
        for phones in dictionary.variants(re.sub("(?<![aeiou])y$", "i", stem) + "ed"):
            stems.append(phones[: -2 if re.search("[td]e?$", word) else -1])
    return stems


def _vowels(phones: Phones) -> list[int]:
    """Give the place of each vowel."""
    return [at for at, phone in enumerate(phones) if phone[-1].isdigit()]


def _as_both(word: str, phones: Phones) -> tuple[Phones, Phones]:
    """Give a word with its ending reduced and full, or with its stress on the first syllable and the last."""
    if word.endswith("ate"):
        stem = (_stressed(phones, 0) if phones[-2] == "EY1" else phones)[:-2]
        return (*stem, "AH0", "T"), (*stem, "EY2", "T")
    if word.endswith("ment") and len(_vowels(phones)) > 2:
        return (*phones[:-3], "AH0", "N", "T"), (*phones[:-3], "EH2", "N", "T")
    early, first = list(_stressed(phones, 0)), _vowels(phones)[0]
    if phones[first].endswith("0") and word[:2] in _STRESSED_PREFIX:
        early[first] = _STRESSED_PREFIX[word[:2]] + "1"
    late = _stressed(phones, -1)
    return tuple(early), (*late[:-3], "EH1", "N", "T") if word.endswith("ment") else late


def _stressed(phones: Phones, syllable: int) -> Phones:
    chosen = _vowels(phones)[syllable]
    return tuple(p[:-1] + "1" if at == chosen else p.replace("1", "2") for at, p in enumerate(phones))
