"""Puts the reports' and the pages' words into English, Chinese and Japanese.

Each file in `words/` gives every entry in those three, in that order. voxprep's own messages are English, and
`messages.json` translates them sentence by sentence. A sentence that it lacks stays English.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources
from typing import Any

from voxprep.stages.measure.scales import MEASURES

LANGUAGES = ("en", "zh", "ja")
_SENTENCE_END = re.compile(r"(?<=[.?]) +")
_LONGEST_SENTENCE = 1000


@cache
def load_words(name: str) -> dict[str, Any]:
    words: dict[str, Any] = json.loads((resources.files(__package__) / f"words/{name}.json").read_bytes())
    return words


@cache
def _patterns() -> list[tuple[list[str], re.Pattern[str], list[str]]]:
    """Give each English sentence's fixed parts and pattern, and its translations, the most specific first."""
    entries = sorted(load_words("messages").items(), key=lambda entry: -len(entry[0].replace("{}", "")))
    return [
        (parts := english.split("{}"), re.compile("(.*?)".join(map(re.escape, parts))), others)
        for english, others in entries
    ]


@lru_cache(maxsize=4096)
def _sentence(sentence: str, language: int) -> str | None:
    for parts, pattern, others in _patterns() if len(sentence) <= _LONGEST_SENTENCE else ():
        if all(part in sentence for part in parts) and (found := pattern.fullmatch(sentence)):
            known = load_words("messages")
            return others[language].format(*(known[v][language] if v in known else v for v in found.groups()))
    return None


def in_language(message: str, language: str) -> str:
    if language == "en":
        return message
    column = LANGUAGES.index(language) - 1
    return "".join(_sentence(one, column) or f"{one} " for one in _SENTENCE_END.split(message)).rstrip()


def translated(message: str | None) -> dict[str, str] | None:
    """Give a message in each language, so that a page can change its language without asking again."""
    return {language: in_language(message, language) for language in LANGUAGES} if message else None


@dataclass(frozen=True)
class Wording:
    """The words of report.html in one language. The pages' script has the same rules."""

    language: str

    def known(self, key: str) -> str | None:
        entry = load_words("report").get(key) or load_words("clips").get(key)
        return entry[LANGUAGES.index(self.language)] if entry else None

    def __call__(self, key: str, /, **values: object) -> str:
        text = (values.get("n") == 1 and self.known(f"{key}.one")) or self.known(key) or key
        return text.format_map({name: f"{v:,}" if isinstance(v, int) else v for name, v in values.items()})

    def named(self, kind: str, code: str) -> str:
        return self.known(f"{kind}.{code}") or code

    def listed(self, kind: str, codes: Iterable[str]) -> str:
        return self("comma").join(self.named(kind, code) for code in codes)

    def code(self, kind: str, code: str) -> str:
        """Name a cause or a reason. English keeps the code, which clips.csv and the manual use."""
        return code if self.language == "en" else self.named(kind, code)

    def message(self, message: str) -> str:
        return in_language(message, self.language)

    def remedy(self, reason: str) -> str | None:
        return self.known(f"remedy.{reason}") or self.known("remedy.unknown")

    def time(self, seconds: float) -> str:
        unit, size = ("s", 1) if seconds < 60 else ("min", 60) if seconds < 3600 else ("h", 3600)
        return self(f"time.{unit}", n=f"{seconds / size:,.1f}")

    def flag(self, flag: Mapping[str, Any]) -> str:
        if (own := self.message(flag["message"])) != flag["message"]:
            return own
        measure, value, limit = (flag.get(name) for name in ("measure", "value", "limit"))
        side = "high" if value is not None and limit is not None and value > limit else "low"
        for key in (f"flag.{measure}.{side}", f"flag.{measure}", f"flag.{flag['cause']}"):
            if self.known(key):
                value, limit = (self._amount(measure, number) for number in (value, limit))
                return self(key, value=value, limit=limit, other=flag.get("other"))
        return own

    def _amount(self, measure: Any, number: float | None) -> str:
        if number is None or not (scale := MEASURES.get(measure)):
            return ""
        if measure == "clipping":
            return f"{number:.2%}"
        return f"{number:,.{scale.digits}f} {self.named('unit', scale.unit)}".rstrip()


_BREAKS_TRAINING = re.compile(
    r"\b(fails? on|will fail|stops on|saves no|loses every|cannot align them|do not (suit|understand)"
    r"|with no error|in place of this set|before you train)\b"
)


def breaks_training(note: str) -> bool:
    """Tell whether a note says that the trainer will fail on the set, or will learn wrongly from it."""
    return bool(_BREAKS_TRAINING.search(note))
