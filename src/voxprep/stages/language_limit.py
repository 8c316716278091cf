"""A trainer's own list of languages, as one of its limits."""

from __future__ import annotations

from dataclasses import dataclass

from voxprep.engine.stages import Pieces, Rewrite, Task
from voxprep.errors import ClipError, UsageError
from voxprep.languages import language_among


@dataclass(frozen=True)
class LanguageLimit(Rewrite):
    """Leaves out the clips in other languages. `codes` are written as the trainer writes them."""

    trainer: str
    codes: tuple[str, ...]

    def code_of(self, language: str) -> str:
        """Give the trainer's code for a language, such as `zh-cn` for `zh`, or raise `ClipError`."""
        if code := language_among(language, self.codes):
            return code
        raise ClipError(
            "unsupported-language",
            f"{self.trainer} has no language {language!r}; it has {', '.join(self.codes)}.",
        )

    def require(self, language: str) -> None:
        """Refuse the language of a whole run, before any work is done."""
        try:
            self.code_of(language)
        except ClipError as error:
            raise UsageError(error.message) from None

    def rewrite(self, task: Task) -> Pieces:
        if task.clip.language:
            self.code_of(task.clip.language)
        return [task.clip]
