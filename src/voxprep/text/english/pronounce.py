"""The phones of each word: the user's lexicon, then context, the dictionary, derivation, and a guess."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

from voxprep.text import latin
from voxprep.text.choices import or_else
from voxprep.text.english import abbreviations, capitals, dictionary, endings, heteronyms
from voxprep.text.english.context import BE, CONJUNCTIONS, DETERMINERS, Context
from voxprep.text.english.dictionary import Phones
from voxprep.text.english.rules import ReadingOptions, table, word_set
from voxprep.text.english.scanner import Token

_LABELS = word_set(
    "plan grade type vitamin class section part exhibit option point group team letter hepatitis model series"
)
_ELIDED = word_set("em n cause til bout tis twas")
_SURNAME = re.compile(r"(?:Ma?c|D[aeiu]|L[aeo]|Van|Fitz)[A-Z][a-z]+")
# Sounds that would otherwise be spelled out, and names that are said against their spelling.
_EXTRA = table(
    "psst P S T, pst P S T, brr B ER1, grr G ER1, tsk T IH1 S K, mm AH1 M, mmm AH1 M, mhm AH0 M HH AH1 M, "
    "pfft F T, nth EH1 N TH, json JH EY1 S AH0 N, jpeg JH EY1 P EH2 G, covid K OW1 V IH0 D, gif G IH1 F, "
    "mpeg EH1 M P EH2 G, ascii AE1 S K IY0, nvidia EH0 N V IH1 D IY0 AH0, wifi W AY1 F AY2, ok OW2 K EY1, "
    "erm ER1 M, aww AO1, eww IY1 UW0, oww AW1"
)


def pronounce(tokens: Sequence[Token], settings: ReadingOptions, all_capitals: bool) -> list[list[Token]]:
    """Each token as its parts, with their phones: itself, its letters, or the parts of its camel case."""
    words = [token.text for token in tokens]
    all_capitals = all_capitals and sum(token.is_word for token in tokens) > 1
    pronounced = []
    for index, token in enumerate(tokens):
        if token.phones or not token.is_word:
            pronounced.append([token])
            continue
        shouted = all_capitals or (token.text.isupper() and _beside_shouted_word(words, index))
        first, *rest = _in_context(Context(words, index, shouted), settings)
        pronounced.append([replace(first, spaced=token.spaced), *rest])
    return pronounced


def _beside_shouted_word(words: Sequence[str], index: int) -> bool:
    beside = (*words[max(index - 1, 0) : index], *words[index + 1 : index + 2])
    return any(word.isupper() and word.lower() in capitals.SHORT_WORDS for word in beside)


def _part(text: str, phones: Phones, guessed: bool = False) -> Token:
    return Token(text, True, phones=phones, guessed=guessed)


def _in_context(context: Context, settings: ReadingOptions) -> list[Token]:
    word, key = context.word(), context.lower(0)
    if phones := settings.lexicon.words("en").get(key):
        return [_part(word, phones)]
    if key == "a":
        phones = dictionary.spell_out("a") if _is_letter_a(context, settings) else dictionary.look_up("a")
    elif key == "and" and settings.conventions.strong_and:
        phones = ("AE1", "N", "D")
    elif key in _ELIDED and context.word(-1) in ("'", '"') and context.word(1) not in ("'", '"'):
        phones = dictionary.look_up(f"'{key}")
    elif key == "n" and context.word(-1) in ("'", '"'):
        phones = ("AH0", "N")
    elif stammer := _stammer(context):
        phones = stammer
    elif expansion := abbreviations.expand(context):
        ways = or_else(expansion, *abbreviations.other_senses(key))
        phones = dictionary.say(settings.lexicon.choose(word, ways))
    else:
        priors = heteronyms.priors(context)
        phones = tuple(settings.lexicon.choose(word, priors).split()) if priors else ()
    shouted = context.shouted and (word, context.lower(-1)) != ("US", "the")
    return [_part(word, phones)] if phones else _parts(word, shouted, settings)


def _stammer(context: Context) -> Phones:
    """The "w" of "w-what" is the word's first sound. After a determiner it is a letter: a T-test."""
    key, at = context.lower(0), 0
    if context.word(1) != "-" or not re.fullmatch("[^aeiou']{1,3}", key) or context.lower(-1) in DETERMINERS:
        return ()
    while context.lower(at) == key and context.word(at + 1) == "-":
        at += 2
    word = context.word(at)
    if not word.startswith(key) or dictionary.look_up(f"{key}-{word}"):
        return ()
    onset = tuple(takewhile(lambda phone: not phone[-1].isdigit(), dictionary.look_up(word)))
    return onset[: len(re.sub("(?<=[cpstw])h", "", key))]


def _is_letter_a(context: Context, settings: ReadingOptions) -> bool:
    previous, following = context.word(-1), context.word(1)
    if following == "-":
        return previous != "-"  # A-list, but once-in-a-lifetime
    if not following[:1].isalpha() and following not in ('"', "'", "(", "…", "—"):
        return True
    if context.word() == "a":
        return False
    if settings.conventions.capital_a_is_letter and not context.shouted:
        return True
    if following.lower() in BE | DETERMINERS | CONJUNCTIONS or (len(following) == 1 and following != '"'):
        return following.isalpha()
    mid_sentence = previous.isalpha() and following.islower()
    return not context.shouted and (mid_sentence or previous.lower() in _LABELS)


def _parts(word: str, shouted: bool, settings: ReadingOptions) -> list[Token]:
    key = word.lower()
    if phones := settings.lexicon.words("en").get(key):
        return [_part(word, phones)]
    if "'" in word:
        return _with_apostrophe(word, shouted, settings)
    pieces = latin.PART.findall(word)
    if len(pieces) == 1:
        return _one_piece(word, shouted)
    plural = pieces[-1] == "s" and pieces[-2].isupper()
    whole = not settings.conventions.split_capitals or _SURNAME.fullmatch(word)
    if whole and not plural and not any(piece.lower() in settings.lexicon.words("en") for piece in pieces):
        initials = any(len(piece) > 1 and piece.isupper() for piece in pieces)
        if not initials and (phones := _listed(key)):
            return [_part(word, phones)]
    parts = [part for piece in pieces[: len(pieces) - plural] for part in _parts(piece, False, settings)]
    return _with_ending(parts, "s", "s") if plural else parts


def _with_apostrophe(word: str, shouted: bool, settings: ReadingOptions) -> list[Token]:
    listed = dictionary.look_up(word.lower())
    clitic = endings.CLITIC.fullmatch(word)
    if clitic and "'" not in clitic[1][2:]:
        stem, ending = clitic.groups()
        # "IT'S" is no initialism, though "IT" is.
        parts = _parts(stem, shouted or (bool(listed) and ending.isupper()), settings)
        own = stem.lower() in settings.lexicon.words("en") or len(parts) > 1 or stem == "A"
        if own or not listed:
            return _with_ending(parts, f"'{ending}", ending.lower())
    if listed:
        return [_part(word, listed)]
    key = word.lower().replace("'", "")
    if phones := dictionary.look_up(key):
        return [_part(word, phones)]
    return [_part(word, _guess(word.lower()), guessed=True)]


def _with_ending(parts: list[Token], written: str, ending: str) -> list[Token]:
    last = parts[-1]
    return [*parts[:-1], replace(last, text=last.text + written, phones=endings.attach(last.phones, ending))]


def _listed(key: str) -> Phones:
    return tuple(_EXTRA[key].split()) if key in _EXTRA else dictionary.look_up(key)


def _one_piece(word: str, shouted: bool) -> list[Token]:
    key = word.lower()
    if len(word) == 1 or (
        (key not in _EXTRA or word in ("OK", "MM", "PST")) and capitals.is_spelled(word, shouted)
    ):
        if word.isupper():
            return [_part(letter, dictionary.spell_out(letter)) for letter in word]
        return [
            _part(word, dictionary.spell_out(word), guessed=len(word) > 1 and not dictionary.look_up(key))
        ]
    if phones := _listed(key) or endings.derive(key):
        return [_part(word, phones)]
    return [_part(word, endings.compound(key) or _guess(key), guessed=True)]


@lru_cache(maxsize=8192)
def _guess(key: str) -> Phones:
    from voxprep.text.english import guesser  # numpy and the model, which most lines do without

    return guesser.default().guess(key) or dictionary.spell_out(key.replace("'", ""))
