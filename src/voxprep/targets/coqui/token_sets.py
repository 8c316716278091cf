"""The texts of the lists, and the config values under which Coqui makes the right tokens of them."""

from __future__ import annotations

import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voxprep.engine.stages import Task
from voxprep.engine.state import State
from voxprep.stages.align import timings_of
from voxprep.targets.coqui import layout
from voxprep.targets.coqui.cleaners import CLEANERS
from voxprep.targets.coqui.languages import PHONEMES, Reading, reading_of
from voxprep.targets.coqui.token_steps import CoquiTokens, TextTokenStep
from voxprep.targets.coqui.vocabulary import GRAPHEMES, SPECIAL, characters_of
from voxprep.targets.streams import digest_of_array

PAUSE = "sp"
_PRIVATE_USE = 0xE000


@dataclass(frozen=True)
class TokenSet:
    """`text` gives a clip's text. `language` is the dataset's, which Coqui 0.28 tells the cleaner."""

    text: Callable[[Task], str]
    config: Mapping[str, Any]
    language: str = ""
    phones: Mapping[str, str] = field(default_factory=dict)


def transcripts(kept: Sequence[Task], state: State, is_fitted: bool) -> TokenSet:
    """The texts as they are, with a vocabulary that drops nothing of them and only ever grows."""
    reading = reading_of({task.clip.language for task in kept}, phonemes=False)
    if not is_fitted:
        reading = Reading(*reading[:2]) if reading.language == "en" else Reading("basic_cleaners")
    # English's cleaner is slow, and adds only letters and commas.
    clean = CLEANERS["basic_cleaners" if reading.language == "en" else reading.cleaner]
    found = {character for task in kept for character in clean(_transcript(task), reading.language)}
    characters = state.numbers("characters", [*string.ascii_lowercase, " ", ",", *sorted(found)])
    return TokenSet(
        _transcript, _graphemes("".join(characters), reading.cleaner) | _phonemizer(reading), reading.language
    )


def phonemised(kept: Sequence[Task], out: Path) -> TokenSet:
    """Texts for Coqui's phonemiser. Its cache knows clips by name, so new texts get a new one."""
    reading = reading_of({task.clip.language for task in kept}, phonemes=True)
    tag = digest_of_array(reading, (task.clip.name for task in kept), map(_transcript, kept))
    cache = out / layout.RUNS / f"phonemes-{tag}"
    config = _graphemes(PHONEMES, reading.cleaner) | _phonemizer(reading)
    return TokenSet(
        _transcript, config | {"use_phonemes": True, "phoneme_cache_path": str(cache)}, reading.language
    )


def _phonemizer(reading: Reading) -> dict[str, Any]:
    named = {"phonemizer": reading.phonemizer, "phoneme_language": reading.phoneme_language}
    return named if reading.phonemizer else {}


def phones(kept: Sequence[Task], state: State) -> TokenSet:
    """Coqui makes a token of each character, so each phone is given one of Unicode's private ones."""
    numbers = state.numbers("phones", [PAUSE, *sorted({label for task in kept for label in _labels(task)})])
    table = {label: chr(_PRIVATE_USE + number) for label, number in numbers.items()}
    config = _graphemes("".join(table.values()), "no_cleaners")
    return TokenSet(lambda task: "".join(table[label] for label in _labels(task)), config, phones=table)


def _labels(task: Task) -> list[str]:
    return [phone.label or PAUSE for phone in timings_of(task).phones]


def checkpoint_tokens(step: TextTokenStep, out: Path) -> TokenSet:
    """A Coqui checkpoint's own tokenizer, less the blanks. Any other's tokens are written out as the text."""
    if not isinstance(step, CoquiTokens):
        vocabulary = step.vocabulary

        def spelled(task: Task) -> str:
            ids = vocabulary.without_blanks(task[TextTokenStep]["ids"])
            return "".join(vocabulary.symbols[token] for token in ids)

        letters = "".join(symbol for symbol in vocabulary.symbols if len(symbol) == 1)
        return TokenSet(spelled, _graphemes(letters, "no_cleaners"))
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
    return TokenSet(_transcript, config, language)


def _transcript(task: Task) -> str:
    return task.clip.text or ""


def _graphemes(characters: str, cleaner: str) -> dict[str, Any]:
    listed = {"characters": characters, "punctuations": "", "is_unique": False, "is_sorted": False}
    return {"text_cleaner": cleaner, "characters": {"characters_class": GRAPHEMES, **SPECIAL, **listed}}
