"""Phonemes, and BERT features for Mandarin."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from voxprep.clip import Clip
from voxprep.engine.stages import Output, Task
from voxprep.models.locate import ModelFiles
from voxprep.stages.pronounce import Spelled, SpellStep
from voxprep.targets.bert_input import BertInput, TextModelStep, bert_input
from voxprep.targets.g2pw import resources
from voxprep.targets.gpt_sovits import layout, spelling
from voxprep.targets.gpt_sovits.spelling.chinese import CONVENTIONS
from voxprep.targets.tensors import encode_tensor
from voxprep.text.lexicon import Lexicon
from voxprep.text.spelling import Spelling

if TYPE_CHECKING:
    from voxprep.models.bert import TextEncoder
    from voxprep.models.tokenizer import Tokenizer


class PhoneRow(Spelled):
    phones: str
    """Joined by spaces."""
    word2ph: list[int] | None
    foreign: list[list[int]]
    """The spans of `norm_text` that are in another language."""


@dataclass(frozen=True)
class SovitsPhonemeStep(SpellStep[PhoneRow]):
    """`version` is v1 or v2: all later versions spell as v2 does."""

    chinese = CONVENTIONS
    version: str
    g2pw: ModelFiles | None

    def spell(self, text: str, language: str, lexicon: Lexicon | None = None) -> PhoneRow:
        spelled = spelling.spell(text, language, self.version, resources(lexicon or self.lexicon, self.g2pw))
        return {
            "norm_text": spelled.norm_text,
            "phones": " ".join(spelled.phones),
            "word2ph": spelling.word2ph(spelled, language),
            "guessed": list(spelled.guessed),
            "foreign": _foreign_spans(spelled, language),
        }

    def cost(self, task: Task) -> float:
        return 0.1 if self.g2pw and task.clip.language == "zh" else super().cost(task)

    def process(self, task: Task) -> PhoneRow:
        return self.spell(task.clip.text or "", task.clip.language or "", self.lexicon_for(task.clip))


def _foreign_spans(spelled: Spelling, language: str) -> list[list[int]]:
    runs = (list(run) for own, run in groupby(spelled.pieces, lambda p: p.language == language) if not own)
    return [[run[0].start, run[-1].end] for run in runs]


@dataclass(frozen=True)
class SovitsBertStep(TextModelStep[None]):
    """As in the trainer's inference, BERT reads each Chinese run alone, and English phones get zeros."""

    name = "bert"
    needs = (SovitsPhonemeStep,)

    def applies(self, clip: Clip) -> bool:
        return clip.language == "zh"

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (layout.bert(clip.name),)

    def cost(self, task: Task) -> float:
        return 0.002 + (len(task[SovitsPhonemeStep]["norm_text"]) + 2) * self.model.size / 1.5e11

    def run(
        self, model: tuple[Tokenizer, TextEncoder], tasks: Sequence[Task], out: Path
    ) -> Iterator[Output[None]]:
        import torch

        tokenizer, encoder = model
        lines = [list(_chinese_runs(task[SovitsPhonemeStep], tokenizer)) for task in tasks]
        encoded = iter(encoder.encode([run.ids for runs in lines for _, run in runs]))
        for task, runs in zip(tasks, lines, strict=True):
            features = torch.zeros(sum(task[SovitsPhonemeStep]["word2ph"] or ()), encoder.width)
            for start, run in runs:
                repeated = next(encoded)[1:-1].repeat_interleave(torch.tensor(run.phones), dim=0)
                features[start : start + len(repeated)] = repeated
            yield Output(None, {layout.bert(task.clip.name): encode_tensor(features.T)})


def _chinese_runs(value: PhoneRow, tokenizer: Tokenizer) -> Iterator[tuple[int, BertInput]]:
    """Each run between the foreign spans that has phones, with the index of its first."""
    text, word2ph = value["norm_text"], value["word2ph"] or []
    edges = [0, *(edge for span in value["foreign"] for edge in span), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if any(word2ph[start:end]):
            groups = [(i, i + 1, count) for i, count in enumerate(word2ph[start:end])]
            yield sum(word2ph[:start]), bert_input(tokenizer, text[start:end], groups)
