"""The user's own pronunciations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Language -> word -> pronunciation. Words are case-folded."""

    entries: Mapping[str, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)

    def words(self, language: str) -> Mapping[str, tuple[str, ...]]:
        return self.entries.get(language, {})
