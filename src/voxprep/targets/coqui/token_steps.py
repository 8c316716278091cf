"""A clip's text as the token ids of a VITS model."""

from __future__ import annotations

import base64
import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from voxprep.clip import Clip
from voxprep.engine.stages import Step, Task
from voxprep.errors import ClipError, advice, setting
from voxprep.targets.coqui.cleaners import CLEANERS
from voxprep.targets.coqui.config import CoquiConfig, match_language
from voxprep.targets.coqui.vocabulary import Vocabulary
from voxprep.text import espeak


def cache_name(key: str) -> str:
    """A clip's file in Coqui's phoneme cache."""
    return f"{base64.urlsafe_b64encode(key.encode(errors='replace')).decode()}_phoneme.npy"


class TokenIds(TypedDict):
    ids: list[int]
    dropped: NotRequired[str]
    """The characters that have no token."""
    cached: NotRequired[bool]
    """Present if the ids came from Coqui's phoneme cache."""


@dataclass(frozen=True)
class TextTokenStep(Step[TokenIds], ABC):
    name = "tokens"
    vocabulary: Vocabulary

    @abstractmethod
    def spell(self, clip: Clip) -> str:
        """The text with one character for each token."""

    def cost(self, task: Task) -> float:
        return 0.001

    @cached_property
    def _ids(self) -> dict[str, int]:
        return self.vocabulary.ids()

    def process(self, task: Task) -> TokenIds:
        spelled = self.spell(task.clip)
        known = [character for character in spelled if character in self._ids]
        if not any(map(str.isalnum, known)):
            raise ClipError(
                "empty-text",
                f"The model's vocabulary has none of the letters of {spelled.strip()!r}. "
                "Check that the checkpoint is for this language.",
            )
        ids = self.vocabulary.frame(self.trim([self._ids[character] for character in known]))
        return TokenIds(ids=ids, dropped="".join(sorted(set(spelled) - {*known, "\n"})))

    def trim(self, ids: list[int]) -> list[int]:
        return ids


@dataclass(frozen=True)
class CoquiTokens(TextTokenStep):
    """`moved` says that the user vouches for `cache`, wherever the recordings now are.

    With `by_language` the cleaner follows the dataset's language, as it does from Coqui 0.28 on.
    """

    config: CoquiConfig = field(compare=False)
    cache: Path | None = field(compare=False)
    moved: bool = field(compare=False)
    by_language: bool = field(compare=False)
    signature = None  # It reads the trainer's cache, so every run looks at every clip.

    def reads(self, clip: Clip, value: Any) -> Any:
        if file := self._cached(clip):
            return hashlib.sha256(file.read_bytes()).hexdigest()
        cleaner, language, voice = self._plan(clip)
        return [clip.text, cleaner, language, voice, voice and espeak.espeak_version()]

    def check(self, clips: Sequence[Clip]) -> None:
        """Stop unless each clip can be tokenised."""
        for clip in clips:
            if not self._cached(clip) and self._plan(clip)[2]:
                espeak.espeak_version()

    def process(self, task: Task) -> TokenIds:
        if file := self._cached(task.clip):
            return TokenIds(ids=self._read_cached(file), cached=True)
        return super().process(task)

    def spell(self, clip: Clip) -> str:
        cleaner, language, voice = self._plan(clip)
        text = CLEANERS[cleaner](clip.text or "", language)
        return espeak.phonemize(text, voice) if voice else text

    def _plan(self, clip: Clip) -> tuple[str, str, str | None]:
        """The cleaner, the language that it works in, and espeak's voice if the model takes phonemes."""
        config = self.config
        cleaner = str(config.values.get("text_cleaner") or "")
        if cleaner not in CLEANERS:
            known = ", ".join(filter(None, CLEANERS))
            raise config.error(f"the text cleaner {cleaner} is unknown. voxprep has {known}.")
        languages = config.dataset_languages
        language = languages[0] if len(languages) == 1 else match_language(clip.language, languages) or ""
        cleaning = language.partition("-")[0] if self.by_language else CLEANERS[cleaner].language
        return cleaner, cleaning, self._voice(clip, language) if config.values.get("use_phonemes") else None

    def _voice(self, clip: Clip, language: str) -> str:
        phonemizer, voice = (self.config.values.get(name) for name in ("phonemizer", "phoneme_language"))
        if phonemizer == "multi_phonemizer":
            named = {dataset.get("language"): dataset.get("phonemizer") for dataset in self.config.datasets}
            phonemizer, voice = named.get(language), language
        if phonemizer not in (None, "", "espeak"):
            raise self.config.error(
                f"voxprep does not have the phonemizer {phonemizer}, and no phoneme cache holds "
                f"{clip.source.name}. "
                + advice(
                    f"Give the cache that Coqui made of these clips with {setting('phoneme_cache')}.",
                    "Check phoneme_cache_path.",
                )
            )
        if not voice:
            raise self.config.error(f"it names no phoneme language for {clip.source.name}.")
        return str(voice)

    def _cached(self, clip: Clip) -> Path | None:
        if self.cache is None:
            return None
        files = (self.cache / cache_name(key) for key in self.config.keys(clip.source, moved=self.moved))
        # Path.is_file raises for a name that is too long, as a wrong key's may be.
        return next(filter(os.path.isfile, files), None)

    def _read_cached(self, file: Path) -> list[int]:
        remedy = (
            "Delete it" + advice(f", or give this model's own cache with {setting('phoneme_cache')}") + "."
        )
        try:
            with file.open("rb") as stream:
                array = np.lib.format.read_array(stream)
        except (ValueError, EOFError) as error:
            raise ClipError("bad-phoneme-cache", f"{file} cannot be read ({error}). {remedy}") from None
        ids: list[int] = array.tolist() if array.ndim == 1 and array.dtype.kind in "iu" else []
        if not self.vocabulary.could_give(ids):
            raise ClipError("bad-phoneme-cache", f"{file} does not hold this model's tokens. {remedy}")
        return ids


@dataclass(frozen=True)
class TransformersTokens(TextTokenStep):
    """The fields are those of the folder's `tokenizer_config.json`."""

    normalize: bool
    phonemize: bool
    is_uroman: bool
    language: str | None

    def reads(self, clip: Clip, value: Any) -> Any:
        return [clip.text, self.phonemize and espeak.espeak_version()]

    def spell(self, clip: Clip) -> str:
        text = clip.text or ""
        if self.normalize:
            text = "".join(letter if letter in self._ids else letter.lower() for letter in text)
        if self.language == "ron":
            text = text.replace("ț", "ţ")
        if self.is_uroman and any(letter.isalpha() and not letter.isascii() for letter in text):
            raise ClipError("not-romanised", "This model reads romanised text. Convert the text with uroman.")
        return espeak.phonemize(text, "en-us") if self.phonemize else text

    def trim(self, ids: list[int]) -> list[int]:
        """Dropping a quotation mark can leave a space at either end."""
        spoken = [place for place, token in enumerate(ids) if token != self._ids.get(" ")]
        return ids[spoken[0] : spoken[-1] + 1] if self.normalize else ids
