"""Cantonese: a line of text to words with Jyutping."""

from __future__ import annotations

import re
from collections.abc import Mapping

from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.chinese.line import read_line, write_out
from voxprep.text.chinese.script import simplify, traditional
from voxprep.text.lexicon import Lexicon
from voxprep.text.resources import Resources
from voxprep.text.words import Utterance, Word

# These look simplified, but in Cantonese they are words of their own.
_OWN_CHARACTERS = "吓晒揾咔啰系郁仆挨涌"
# Everyday uses that ToJyutping reads otherwise. Each pattern matches the one character.
_CORRECTIONS = [
    (re.compile(pattern), syllable)
    for pattern, syllable in [
        ("(?:^|(?<=[呢嗰邊每一兩两三四五六七八九十幾]))間(?![中唔接斷隔諜])", "gaan1"),
        ("(?<=[層買賣租供睇炒])樓(?![上下梯])", "lau2"),
        ("(?<=[收聆旁打])聽", "ting1"),
        ("請(?=問|勿|注意)", "cing2"),
        ("(?<=[一二三四五六七八九十百千])分(?=之)", "fan6"),
        ("(?:(?<=瞓.)|(?<=瞓..))覺(?!得)", "gaau3"),
        ("(?:(?<=瞓)|(?<=瞓[唔得]))[着著]", "zoek6"),
    ]
]
# Typed where a keyboard lacks the character: an o stands for its 口, and a D for 啲.
_MOUTHED = dict(zip("既左甘的黎係系野地個拉", "嘅咗咁啲嚟喺喺嘢哋嗰啦", strict=True))
_TYPED = re.compile(f"(?<![A-Za-z])o([{''.join(_MOUTHED)}])|(?<=[呢嗰多少快慢好早遲])[Dd](?![A-Za-z0-9])")
_JYUTPING = re.compile("[a-z]+[1-6]( [a-z]+[1-6])*")


def read(text: str, lexicon: Lexicon) -> Utterance:
    return pronounce(text, Resources(lexicon), ChineseConventions())


def pronounce(text: str, extras: Resources, conventions: ChineseConventions) -> Utterance:
    """Read one line, or raise `ClipError`. Each character is a word: ToJyutping shows no longer ones."""
    text = _TYPED.sub(lambda match: _MOUTHED.get(match[1], "啲"), text)
    written = write_out(text, "yue", conventions.in_cantonese(), extras.lexicon)
    line = simplify(written)
    # Simplifying merges characters that sound different (隻 and 只), so traditional ones are read.
    source = written if line != written else _restore(written)

    def read_clause(start: int, end: int, given: Mapping[int, str]) -> list[Word]:
        syllables = [given.get(i, found) for i, found in enumerate(_look_up(source[start:end]))]
        return [
            Word(line[i], i, i + 1, "yue", (syllable if _JYUTPING.fullmatch(syllable) else "",))
            for i, syllable in enumerate(syllables, start)
        ]

    return read_line(written, line, "yue", extras.lexicon, read_clause)


def _restore(simplified: str) -> str:
    pairs = zip(simplified, traditional(simplified), strict=True)
    return "".join(old if old in _OWN_CHARACTERS else new for old, new in pairs)


def _look_up(clause: str) -> list[str]:
    import ToJyutping

    syllables = [syllable or "" for _, syllable in ToJyutping.get_jyutping_list(clause)]
    for pattern, syllable in _CORRECTIONS:
        for match in pattern.finditer(clause):
            syllables[match.start()] = syllable
    return syllables
