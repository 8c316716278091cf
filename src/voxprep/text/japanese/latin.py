"""Latin letters in a Japanese line: a word of the dictionary, an initialism, romaji or English."""

from __future__ import annotations

import re
from dataclasses import replace

from voxprep.text.japanese import loanwords
from voxprep.text.japanese.accent import loanword_nucleus
from voxprep.text.japanese.kana import moras
from voxprep.text.japanese.openjtalk import Morpheme, analyse
from voxprep.text.latin import PART
from voxprep.text.lexicon import Lexicon

_LONGEST_ENTRY = 30


def read(word: str, lexicon: Lexicon, *, in_sentence: bool) -> list[Morpheme]:
    """Read letters joined by hyphens and apostrophes. `in_sentence`: other such words stand beside them."""
    plain = word.replace("’", "'")
    if plain.casefold() in lexicon.words("en"):
        return [_english(word, lexicon)]
    if known := _from_dictionary(word):
        return [known]
    if "-" in word:
        return [m for part in word.split("-") for m in read(part, lexicon, in_sentence=in_sentence)]
    if re.fullmatch("[A-Z]{2,}s", word):
        single = _spelled(word[:-1])
        return [replace(single, text=word, kana=single.kana + "ズ")]
    if "'" not in plain and len(parts := PART.findall(plain)) > 1:
        return [m for part in parts for m in read(part, lexicon, in_sentence=False)]
    if (len(word) == 1 and not (in_sentence and word == "a")) or not re.search("[aeiouy]", word.lower()):
        return [_spelled(word)]
    if word.isupper() and len(word) <= 3 and not in_sentence:
        return [_spelled(word)]
    english = _english(word, lexicon)
    if english.guessed and word.isupper() and len(word) <= 5:
        return [_spelled(word)]
    return [english]


def _spelled(word: str) -> Morpheme:
    names = [loanwords.LETTERS[letter] for letter in word.lower() if letter.isalpha()]
    return Morpheme(word, "".join(names), len(moras("".join(names[:-1]))) + 1)


def _from_dictionary(word: str) -> Morpheme | None:
    """OpenJTalk knows names such as YouTube, in their usual capitals. What it does not know, it spells."""
    if not 1 < len(word) <= _LONGEST_ENTRY:
        return None
    for written in dict.fromkeys((word, word.lower(), word.capitalize())):
        found = analyse(written)
        if len(found) == 1 and found[0].part == "名詞" and found[0].kana:
            if word.isupper() and written != word:
                return None
            # It has both ケイ and ケー for K; keep to one set of names.
            if (spelled := _spelled(word)).kana == re.sub(
                "(?<=[ケェ])イ|(?<=エ)イ(?!チ)", "ー", found[0].kana
            ):
                return replace(spelled, nucleus=found[0].nucleus)
            return Morpheme(word, found[0].kana, found[0].nucleus)
    return None


def _english(word: str, lexicon: Lexicon) -> Morpheme:
    from voxprep.text.english import pronounce_run

    plain = word.lower().replace("’", "'")
    spoken = pronounce_run(plain, 0, lexicon)
    guessed = any(part.guessed for part in spoken)
    kana = (loanwords.from_romaji(plain) if guessed else None) or "".join(
        loanwords.from_english(part.text, part.pronunciation) for part in spoken
    )
    return Morpheme(word, kana, loanword_nucleus(kana), guessed=guessed)
