"""Phones and tones: spelled from the text, or taken from a list that already has them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NotRequired

from voxprep.clip import Clip, GivenPhones
from voxprep.engine.stages import Task
from voxprep.errors import ClipError, setting
from voxprep.models.locate import ModelFiles
from voxprep.stages.pronounce import Spelled, SpellStep
from voxprep.targets.bert_vits2 import dialects, spelling
from voxprep.targets.bert_vits2.layout import LANGUAGE_CODES
from voxprep.targets.bert_vits2.variants import VARIANTS
from voxprep.targets.g2pw import resources
from voxprep.text.lexicon import Lexicon
from voxprep.text.spelling import Spelling

TONES = {"zh": 6, "en": 4, "ja": 2}
CLEAN_AGAIN = "Mend the line, or remove its last three fields to have them worked out."


def with_ends(spelled: Spelling) -> tuple[list[str], list[int]]:
    """The phones and tones as the lists hold them. The ends belong to BERT's two special tokens."""
    return ["_", *spelled.phones, "_"], [0, *spelled.tones, 0]


class PhonesAndTones(Spelled):
    """Phones and tones are joined by spaces. A spelled text has `groups`, and given phones have `word2ph`."""

    phones: str
    tones: str
    groups: NotRequired[list[list[int]]]
    word2ph: NotRequired[list[int]]


@dataclass(frozen=True)
class VitsPhonemeStep(SpellStep[PhonesAndTones]):
    chinese = spelling.CHINESE
    version: str = field(compare=False)
    """It counts only for the clips that it affects, so that a change of version spares the others."""
    g2pw: ModelFiles | None

    def spell(self, text: str, language: str, lexicon: Lexicon | None = None) -> Spelling:
        self._refuse_other(language)
        return dialects.spell(text, language, self.version, resources(lexicon or self.lexicon, self.g2pw))

    def reads(self, clip: Clip, value: PhonesAndTones | None) -> Any:
        if clip.language not in VARIANTS[self.version].berts:
            return [clip.language, self.version]
        if given := clip.given:
            return [clip.text, clip.language, given.phones, given.tones, given.word2ph]
        own_way = value is not None and dialects.matters(self.version, value["norm_text"])
        return [super().reads(clip, value), self.version if own_way else None]

    def cost(self, task: Task) -> float:
        return 0.1 if self.g2pw and not task.clip.given else super().cost(task)

    def process(self, task: Task) -> PhonesAndTones:
        text, language = task.clip.text or "", task.clip.language or ""
        if given := task.clip.given:
            self._refuse_other(language)
            _check(given, text, language)
            return {**_joined(text, given.phones, given.tones, ()), "word2ph": list(given.word2ph)}
        spelled = self.spell(text, language, self.lexicon_for(task.clip))
        groups = [list(group) for group in spelled.groups]
        return {**_joined(spelled.text, *with_ends(spelled), spelled.guessed), "groups": groups}

    def _refuse_other(self, language: str) -> None:
        if language not in (languages := VARIANTS[self.version].berts):
            raise ClipError(
                "unsupported-language",
                f"Bert-VITS2 {self.version} has no language {language!r}; it has {', '.join(languages)}. "
                f"Check the line's language and {setting('version')}.",
            )


def _joined(text: str, phones: Sequence[str], tones: Sequence[int], guessed: Sequence[str]) -> PhonesAndTones:
    return {
        "norm_text": text,
        "phones": " ".join(phones),
        "tones": " ".join(map(str, tones)),
        "guessed": list(guessed),
    }


def _check(given: GivenPhones, text: str, language: str) -> None:
    count = len(given.phones)
    if unknown := sorted(set(given.phones).difference(spelling.symbols())):
        fault = f"Bert-VITS2 has no phone {', '.join(map(repr, unknown[:10]))}"
    elif len(given.tones) != count:
        fault = f"The line has {count} phones and {len(given.tones)} tones"
    elif max(given.tones) >= TONES[language]:
        code, highest = LANGUAGE_CODES[language], TONES[language] - 1
        fault = f"The line has tone {max(given.tones)}, and {code} has 0 to {highest}"
    elif sum(given.word2ph) != count:
        fault = f"The line has {count} phones, and its word2ph sums to {sum(given.word2ph)}"
    elif "|" in text:
        fault = "The text holds a |, which ends a field in the trainer's lists"
    else:
        return
    raise ClipError("bad-phones", f"{fault}. {CLEAN_AGAIN}")
