"""Foresees what XTTS's tokeniser makes of a text: whether it fails, and how many tokens it gives.

Its cleaner needs packages that voxprep lacks, so the tokens of numbers, symbols and Japanese are estimated.
"""

from __future__ import annotations

import math
import re
import unicodedata
from pathlib import Path

import regex

from voxprep.errors import ClipError, ModelError
from voxprep.targets.wav_list.limits import refuse_characters

MOST_TOKENS = 200
_UNKNOWN = "[UNK]"
_SPELLED = re.compile("(?:€ ?)?[0-9]+(?:[.,][0-9]+)*(?: ?€|[ºª])?|[&@%#$£°]")
_TOKENS_PER_SPELLED = 5
# num2words has no Hindi and no Czech ordinals, and its German nouns have capitals, which are no tokens.
_UNSPELLABLE = {
    "hi": re.compile("[0-9]+"),
    "cs": re.compile(r"[0-9]+\.(?=\s|$)"),
    "de": re.compile(
        r"[$£€][0-9]+|[0-9]+[$£€]|[0-9]+,[0-9]+|[0-9]+\.(?:[0-9]{1,2}\b|[0-9]{4})|[0-9](?:\.?[0-9]){6}"
    ),
}
_HUGE = re.compile("[0-9]{22,}")
_CHINESE_MARKS = re.compile("[!-/:-@\\[-`{-~·–—‘’‛“”„‟…‧、。〃〈-】〔-〟〰！-－／：-＠［-｀｛-､﹏]")
_JAPANESE_MARKS = str.maketrans("‘【】", "`[]")
_KANA, _KANJI = regex.compile(r"[\p{Hiragana}\p{Katakana}ー]"), regex.compile(r"\p{Han}")
_TOKENS_PER_KANA, _TOKENS_PER_KANJI = 1.5, 2.5


class Tokeniser:
    def __init__(self, vocabulary: Path) -> None:
        from tokenizers import Tokenizer

        try:
            self._tokenizer = Tokenizer.from_str(vocabulary.read_text("utf-8-sig"))
            is_good = self._tokenizer.token_to_id("[SPACE]") is not None
        except Exception:  # noqa: BLE001 (tokenizers raises no class of its own)
            is_good = False
        if not is_good:
            raise ModelError(f"{vocabulary} is no vocabulary of XTTS. Give the checkpoint's vocab.json.")

    def vet(self, text: str, code: str) -> None:
        """Raise `ClipError` if the loader would put another clip in the place of one with this text."""
        if self._tokenizer.token_to_id(f"[{code}]") is None:
            raise ClipError(
                "unsupported-language", f"The vocabulary has no language {code!r}. Give that of XTTS v2."
            )
        if code not in ("ja", "zh-cn") and (
            found := _UNSPELLABLE.get(code, _HUGE).search(text) or _HUGE.search(text)
        ):
            raise ClipError(
                "unknown-symbol",
                f"XTTS fails to spell the number {found[0]!r} in {code!r}. Write it in words.",
            )
        cleaned, estimated = _clean(text, code)
        cleaned = f"[{code}]{cleaned}".replace(" ", "[SPACE]")
        encoded = self._tokenizer.encode(cleaned)
        unknown = (
            cleaned[start:end]
            for token, (start, end) in zip(encoded.tokens, encoded.offsets, strict=True)
            if token == _UNKNOWN
        )
        refuse_characters(unknown, "The vocabulary lacks {}, so XTTS would take another clip instead")
        if (count := len(encoded.ids) + estimated) > MOST_TOKENS:
            raise ClipError(
                "text-too-long",
                f"The text has {'about ' * bool(estimated)}{count} tokens, and XTTS takes at most "
                f"{MOST_TOKENS}. Cut the clip in two, with its text.",
            )


def _clean(text: str, code: str) -> tuple[str, int]:
    """Give the part of the text whose cleaned form is known, and an estimate of the tokens of the rest."""
    if code == "ja":
        plain = unicodedata.normalize("NFKC", text).translate(_JAPANESE_MARKS).lower()
        estimate = _TOKENS_PER_KANA * len(_KANA.findall(plain)) + _TOKENS_PER_KANJI * len(
            _KANJI.findall(plain)
        )
        return plain.encode("ascii", "ignore").decode(), math.ceil(estimate)
    text = text.replace('"', "")
    text = (text.replace("İ", "i") if code == "tr" else text).lower()
    if code == "zh-cn":
        text = _CHINESE_MARKS.sub(
            ",", re.sub("[０-９ａ-ｚ]", lambda c: unicodedata.normalize("NFKC", c[0]), text)
        )
    estimated = _TOKENS_PER_SPELLED * sum(map(len, _SPELLED.findall(text)))
    text = " ".join(_SPELLED.sub(" ", text).split())
    if code == "zh-cn":
        from pypinyin import Style, lazy_pinyin

        text = "".join(lazy_pinyin(text, Style.TONE3, neutral_tone_with_five=True))
    elif code == "ko":
        # Unicode names a syllable by nearly the same romanisation.
        text = re.sub("[가-힣]", lambda c: unicodedata.name(c[0]).rpartition(" ")[2].lower(), text)
    return text, estimated
