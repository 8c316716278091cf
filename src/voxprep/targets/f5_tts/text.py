"""Turns text into the very tokens that F5-TTS makes of it when it speaks, and holds them to a vocabulary."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

from voxprep.errors import ClipError, ModelError, advice, setting
from voxprep.targets.wav_list.limits import refuse_characters

FRAMES_PER_SECOND = 24000 / 256
_MARKS = str.maketrans(";“”‘’", ",\"\"''")
_VARIANT, _QUOTES = re.compile("[\u3000！-～„‚『』]"), str.maketrans("„‚『』", '"\'""')
_NO_SPACE_AFTER = (" ", ":", "'", '"')


def narrowed(text: str, known: Container[str]) -> str:
    """Write the full-width characters and quotation marks that a vocabulary lacks in their plain forms."""
    return _VARIANT.sub(lambda c: c[0] if c[0] in known else normalize("NFKC", c[0]).translate(_QUOTES), text)


def tokenise(text: str, pinyin: Mapping[int, str] | None = None) -> list[str]:
    """Give a token for each character. A Chinese one becomes a space and its pinyin.

    `pinyin` has the syllables to take in place of the trainer's, by position.
    """
    tokens: list[str] = []
    start, pinyin = 0, pinyin or {}
    for word in cut(text):
        if word.isascii():
            # This parts a hyphen or a bracket from the word after it too.
            is_apart = len(word) > 1 and tokens and tokens[-1] not in _NO_SPACE_AFTER
            tokens += [" ", *word] if is_apart else word
        else:
            for position, own in enumerate(syllables_of(word, sandhi=True), start):
                syllable = pinyin.get(position, own)
                tokens += [" ", syllable] if syllable else word[position - start]
        start += len(word)
    return tokens


def cut(text: str) -> list[str]:
    import rjieba

    return list(rjieba.cut(text.translate(_MARKS)))


def syllables_of(word: str, sandhi: bool) -> list[str]:
    """Give the trainer's syllable for each character of a word, or "" for one that is not Chinese."""
    # Only a word that is all of such characters is read as a whole, and so with its tone sandhi.
    runs = [word] if all(map(_is_chinese, word)) else word
    return [one for run in runs for one in (_syllables(run, sandhi) if _is_chinese(run[0]) else [""])]


def _is_chinese(character: str) -> bool:
    return "\u3100" <= character <= "\u9fff"


def _syllables(word: str, sandhi: bool) -> list[str]:
    from pypinyin import Style, lazy_pinyin

    return lazy_pinyin(word, Style.TONE3, errors=list, tone_sandhi=sandhi)  # type: ignore[arg-type]


def parse_vocabulary(text: str) -> list[str]:
    """Read it as the trainer does, which cuts the last character off every line, even off an unended one."""
    *lines, unended = text.split("\n")
    return [*lines, unended[:-1]] if unended else lines


def load_vocabulary(path: Path) -> list[str]:
    """Read a checkpoint's vocab.txt as it is meant, however it was saved."""
    try:
        tokens = path.read_text("utf-8-sig").removesuffix("\n").split("\n")
    except UnicodeError:
        tokens = []
    if tokens[:1] != [" "]:
        raise ModelError(
            f"{path} is no vocabulary of F5-TTS: those are in UTF-8, and their first line is a space. Give "
            "the checkpoint's vocab.txt."
        )
    return tokens


def vet_tokens(tokens: Sequence[str], known: Container[str], seconds: float) -> None:
    """Raise `ClipError` if the model would not get every token."""
    refuse_characters(
        (token for token in tokens if token not in known),
        "The vocabulary lacks {}, and F5-TTS would put a space there",
        advice(
            f", or give that of a checkpoint for this language: {setting('model', {'vocabulary': 'FILE'})}"
        ),
    )
    if len(tokens) > (frames := int(seconds * FRAMES_PER_SECOND) + 1):
        raise ClipError(
            "text-too-long",
            f"The text has {len(tokens)} tokens, and F5-TTS cuts it to the clip's {frames} frames. Check "
            "that the text is this clip's.",
        )
