"""The ids that a VITS model has for characters."""

from __future__ import annotations

import string
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from voxprep.targets.coqui.config import CoquiConfig

Item = TypeVar("Item")

SPECIAL = {"pad": "<PAD>", "eos": "<EOS>", "bos": "<BOS>", "blank": "<BLNK>"}
GRAPHEMES = "TTS.tts.utils.text.characters.Graphemes"
_PUNCTUATION = "!'(),-.:;? "
_IPA = (
    "abcdefhijklmnopqrstuvwxyzæçðøħŋœǀǁǂǃɐɑɒɓɔɕɖɗɘəɚɛɜɞɟɠɡɢɣɤɥɦɧɨɪɫɬɭɮɯɰɱɲɳ"
    "ɴɵɶɸɹɺɻɽɾʀʁʂʃʄʈʉʊʋʌʍʎʏʐʑʒʔʕʘʙʛʜʝʟʡʢʲˈˌːˑ˞\u0303βθχᵻⱱ"
)


class Vocabulary(NamedTuple):
    """`blank` is set if it goes between the tokens, and `ends` if a first and last token go around them."""

    symbols: tuple[str, ...]
    blank: int | None = None
    ends: tuple[int, int] | None = None

    def ids(self) -> dict[str, int]:
        """A repeated symbol has its last id."""
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    def frame(self, ids: Sequence[int]) -> list[int]:
        """The ids of a text, with the blanks and ends."""
        framed = list(ids)
        if self.blank is not None:
            framed = [self.blank, *(item for token in ids for item in (token, self.blank))]
        return [self.ends[0], *framed, self.ends[1]] if self.ends else framed

    def without_blanks(self, framed: Sequence[Item]) -> list[Item]:
        """Blanks are known by their places, since MMS models have a letter's id for the blank."""
        if self.blank is None:
            return list(framed)
        return [framed[0], *framed[2:-1:2], framed[-1]] if self.ends else list(framed[1::2])

    def could_give(self, framed: list[int]) -> bool:
        """Whether these are the ids of some text, with the blanks and ends in their places."""
        inner = framed[1:-1] if self.ends else framed
        ids = inner if self.blank is None else inner[1::2]
        return bool(ids) and self.frame(ids) == framed and all(0 <= i < len(self.symbols) for i in ids)


def read_vocabulary(config: CoquiConfig) -> Vocabulary:
    characters = characters_of(config)
    kind = characters["characters_class"].rpartition(".")[2]
    if kind == "VitsCharacters":
        characters |= {"blank": SPECIAL["blank"], "bos": None, "eos": None}
        listed = "".join(characters.get(name) or "" for name in ("punctuations", "characters", "phonemes"))
        symbols = (characters["pad"] or "", *listed, characters["blank"])
    elif kind in ("Graphemes", "IPAPhonemes"):
        special = [characters[name] for name in SPECIAL if characters.get(name)]
        symbols = (*special, *_letters(config, characters, kind), *(characters.get("punctuations") or ""))
    else:
        raise config.error(
            f"the characters class {characters['characters_class']} is unknown. "
            "voxprep knows Graphemes, IPAPhonemes and VitsCharacters."
        )
    ids: Mapping[Any, int] = Vocabulary(symbols).ids()
    # Coqui gives a special token that is not set the id after the last.
    blank, bos, eos = (ids.get(characters.get(name), len(symbols)) for name in ("blank", "bos", "eos"))
    return Vocabulary(
        symbols,
        blank if config.values.get("add_blank", True) else None,
        (bos, eos) if config.values.get("enable_eos_bos_chars") else None,
    )


def characters_of(config: CoquiConfig) -> dict[str, Any]:
    """The config's `characters`, with Coqui's defaults for what it leaves out."""
    phonemes = config.values.get("use_phonemes")
    characters = {"pad": SPECIAL["pad"], "is_unique": True, "is_sorted": True, **config.section("characters")}
    if not config.section("characters"):
        letters = _IPA if phonemes else string.ascii_letters
        characters |= {**SPECIAL, "characters": letters, "punctuations": _PUNCTUATION, "is_unique": False}
    default = GRAPHEMES.replace("Graphemes", "IPAPhonemes") if phonemes else GRAPHEMES
    return characters | {"characters_class": characters.get("characters_class") or default}


def _letters(config: CoquiConfig, characters: Mapping[str, Any], kind: str) -> Sequence[str]:
    letters: str = characters.get("characters") or ""
    if kind == "IPAPhonemes" and characters.get("phonemes") is not None:
        letters = characters["phonemes"]
    if characters["is_sorted"]:
        return sorted(set(letters) if characters["is_unique"] else letters)
    if characters["is_unique"]:
        raise config.error(
            "with is_unique and without is_sorted, Coqui orders the characters at random in each run, "
            "so the ids that the model learned are lost."
        )
    return letters
