"""The texts of the lists, and the config values under which Coqui makes the right tokens of them."""

from __future__ import annotations

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voxprep.engine.fingerprints import digest
from voxprep.engine.stages import Task
from voxprep.engine.state import State
from voxprep.stages.align import timings_of
from voxprep.targets.coqui import layout
from voxprep.targets.coqui.cleaners import CLEANERS
from voxprep.targets.coqui.languages import PHONEMES, Reading, reading_of
from voxprep.targets.coqui.token_steps import CoquiTokens, TextTokenStep
from voxprep.targets.coqui.vocabulary import GRAPHEMES, SPECIAL, characters_of

PAUSE = "sp"
_PRIVATE_USE = 0xE000


@dataclass(frozen=True)
class TokenSet:
    """`texts` has one for each clip. `language` is the dataset's, which Coqui 0.28 tells the cleaner."""

    texts: Sequence[str]
    config: Mapping[str, Any]
    language: str = ""
    phones: Mapping[str, str] = field(default_factory=dict)


def transcripts(kept: Sequence[Task], state: State, is_fitted: bool) -> TokenSet:
    """The texts as they are, with a vocabulary that drops nothing of them and only ever grows."""
    texts = [task.clip.text or "" for task in kept]
    reading = reading_of({task.clip.language for task in kept}, phonemes=False)
    if not is_fitted:
        reading = Reading(*reading[:2]) if reading.language == "en" else Reading("basic_cleaners")
    # English's cleaner is slow, and adds only letters and commas.
    clean = CLEANERS["basic_cleaners" if reading.language == "en" else reading.cleaner]
    found = {character for text in texts for character in clean(text, reading.language)}
    characters = state.numbers("characters", [*string.ascii_lowercase, " ", ",", *sorted(found)])
    return TokenSet(
        texts, _graphemes("".join(characters), reading.cleaner) | _phonemizer(reading), reading.language
    )


def phonemised(kept: Sequence[Task], out: Path) -> TokenSet:
    """Texts for Coqui's phonemiser. Its cache knows clips by name, so new texts get a new one."""
    texts = [task.clip.text or "" for task in kept]
    reading = reading_of({task.clip.language for task in kept}, phonemes=True)
    cache = out / layout.RUNS / f"phonemes-{digest([reading, [task.clip.name for task in kept], texts])}"
    config = _graphemes(PHONEMES, reading.cleaner) | _phonemizer(reading)
    return TokenSet(
        texts, config | {"use_phonemes": True, "phoneme_cache_path": str(cache)}, reading.language
    )


def _phonemizer(reading: Reading) -> dict[str, Any]:
    named = {"phonemizer": reading.phonemizer, "phoneme_language": reading.phoneme_language}
    return named if reading.phonemizer else {}


def phones(kept: Sequence[Task], state: State) -> TokenSet:
    """Coqui makes a token of each character, so each phone is given one of Unicode's private ones."""
    spoken = [[phone.label or PAUSE for phone in timings_of(task).phones] for task in kept]
    numbers = state.numbers("phones", [PAUSE, *sorted({label for labels in spoken for label in labels})])
    table = {label: chr(_PRIVATE_USE + number) for label, number in numbers.items()}
    texts = ["".join(table[label] for label in labels) for labels in spoken]
    return TokenSet(texts, _graphemes("".join(table.values()), "no_cleaners"), phones=table)


def checkpoint_tokens(kept: Sequence[Task], step: TextTokenStep, out: Path) -> TokenSet:
    """A Coqui checkpoint's own tokenizer, less the blanks. Any other's tokens are written out as the text."""
    if not isinstance(step, CoquiTokens):
        vocabulary = step.vocabulary
        spoken = (vocabulary.without_blanks(task[TextTokenStep]["ids"]) for task in kept)
        texts = ["".join(vocabulary.symbols[token] for token in ids) for ids in spoken]
        letters = "".join(symbol for symbol in vocabulary.symbols if len(symbol) == 1)
        return TokenSet(texts, _graphemes(letters, "no_cleaners"))
    values = step.config.values
    cleaner = values.get("text_cleaner")
    config = {
        "text_cleaner": cleaner,
        "characters": characters_of(step.config),
        "enable_eos_bos_chars": bool(step.vocabulary.ends),
    }
    if values.get("use_phonemes"):
        several = values.get("phonemizer") == "multi_phonemizer"
        config |= {
            "use_phonemes": True,
            # One dataset has one phonemizer. It serves only for new text, since every clip is in the cache.
            "phonemizer": None if several else values.get("phonemizer"),
            "phoneme_language": step.config.dataset_languages[0]
            if several
            else values.get("phoneme_language"),
            "phoneme_cache_path": str(out / layout.PHONEME_CACHE),
        }
    language = CLEANERS[cleaner].language if cleaner in CLEANERS else ""
    return TokenSet([task.clip.text or "" for task in kept], config, language)


def _graphemes(characters: str, cleaner: str) -> dict[str, Any]:
    listed = {"characters": characters, "punctuations": "", "is_unique": False, "is_sorted": False}
    return {"text_cleaner": cleaner, "characters": {"characters_class": GRAPHEMES, **SPECIAL, **listed}}
