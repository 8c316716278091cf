"""From the outcome of a run to the catalog's rows."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from voxprep.blocks.index import KeyIndex, repeated
from voxprep.blocks.sequence import Block, Blocks, facts
from voxprep.clip import Skip
from voxprep.engine.items import Item, tasks_of
from voxprep.errors import ClipError, word
from voxprep.reports.catalog import Row
from voxprep.stages.align import AlignStep
from voxprep.stages.clean.background import BackgroundStep
from voxprep.stages.clean.denoise import CleanStep
from voxprep.stages.edit.corrections import Corrections
from voxprep.stages.inherited import InheritStep
from voxprep.stages.measure.flags import Flag, judge
from voxprep.stages.measure.judging import measured, norms_by_block
from voxprep.stages.measure.norms import Measured, Norms
from voxprep.stages.measure.scales import MEASURES
from voxprep.stages.measure.steps import MeasureStep, MosStep
from voxprep.stages.numbers import NumberStep
from voxprep.stages.pronounce import SpellStep
from voxprep.stages.proofread.doubts import STEP, shown
from voxprep.stages.readings.steps import heard_in, step_name
from voxprep.stages.timings import PAUSE
from voxprep.stages.voices.listen import ClipTurnStep

_SHOWN_STEPS = frozenset(
    {MeasureStep.name, MosStep.name, SpellStep.name, BackgroundStep.name, CleanStep.name, ClipTurnStep.name}
    | {InheritStep.name, STEP}
)


@dataclass
class Outcome:
    """Every item of the input. `unheard` are the skips that have no clip of their own to listen to."""

    kept: Blocks[Item]
    left_out: Blocks[Item]
    unheard: Sequence[Skip]
    corrections: Corrections
    in_pieces: bool
    """Whether the target cuts clips into pieces."""

    def __post_init__(self) -> None:
        # Kept clips come first, so that of two copies the one in the set is taken for the original.
        self.items = self.kept + self.left_out
        # Made in every run, since the memos of a block that a run does not make are forgotten.
        self._tasks = tasks_of(self.items)

    def digest(self) -> str:
        """Of all that the rows depend on, at a fraction of the cost of making them."""
        blocks = list(facts(self.items, _digest))
        beside = (blocks, self.unheard, self.corrections.edits, self.corrections.replaced_labels())
        return hashlib.sha256(repr(beside).encode(errors="surrogatepass")).hexdigest()

    def blocks(self) -> Iterator[tuple[Block[Item], Rows]]:
        """Give each block of items with what makes its rows."""
        items = self.items
        norms = norms_by_block(self._tasks)
        # A recording may be in several blocks, with its kept clips and with the others.
        seen = KeyIndex()

        def new_recordings() -> Iterator[list[str]]:
            for digests in facts(items, _recordings):
                yield [digests[source] for source in seen.absent(digests)]
                seen.add(digests)

        twins = repeated(new_recordings())
        for block, own in zip(items.blocks, norms, strict=True):
            digests = block.fact(_recordings).values() if twins else ()
            yield block, Rows(self.corrections, self.in_pieces, own, {d for d in digests if hash(d) in twins})


def _digest(items: list[Item]) -> str:
    digest = hashlib.sha256()
    for item in items:
        clip, error = item.clip, item.error
        facts = (clip.name, clip.speaker, clip.language, clip.text, clip.start, clip.end, clip.line)
        shown = _shown_steps(clip.language)
        made = [result.fingerprint for step, result in item.results.items() if step in shown]
        line = f"{facts}{clip.source}{clip.listed_in}{item.recording}{made}{error and error.message}\n"
        digest.update(f"{clip.selection}{clip.guesses or ''}{line}".encode(errors="surrogatepass"))
    return digest.hexdigest()


@cache
def _shown_steps(language: str | None) -> set[str]:
    return {*_SHOWN_STEPS, AlignStep(language or "").name, NumberStep.name, step_name(language)}


def _recordings(items: list[Item]) -> dict[str, str]:
    return {str(item.clip.source): item.recording for item in items if item.recording}


@dataclass(frozen=True)
class Rows:
    """Makes one block's rows. `twins` are the digests of the recordings that the input has twice."""

    corrections: Corrections
    in_pieces: bool
    norms: Norms
    twins: set[str]

    def of(self, items: list[Item]) -> Iterator[Row]:
        own = [measured(item.task()) for item in items]
        for item, one, flags in zip(items, own, judge(own, self.norms), strict=True):
            yield self._row(item, item.error, one, flags, twin=item.recording in self.twins)

    def _row(self, item: Item, error: ClipError | None, one: Measured, flags: list[Flag], twin: bool) -> Row:
        clip, whole = item.clip, item.whole if self.in_pieces else None
        (start, end, channel), changes, unedited = self.corrections.history(clip, whole)
        phones, words = _speech(item)
        row = Row(
            name=clip.name,
            source=str(clip.source),
            key=self.corrections.matches.key(clip.source),
            audio=item.recording or None,
            twin=twin,
            selection=clip.selection,
            channel=channel,
            start=start,
            end=end,
            span=[clip.start, clip.end],
            whole=[whole.start, whole.end] if whole else None,
            cleaned=[clip.audio.path.name, clip.audio.start, clip.audio.end] if clip.audio.digest else None,
            listed_in=str(clip.listed_in) if clip.listed_in else None,
            line=clip.line,
            text=clip.text,
            language=clip.language,
            speaker=clip.speaker,
            edit=changes,
            unedited=unedited,
            reason=error.reason if error else None,
            message=word(error.message) if error else None,
            measures={name: one.measures[name] for name in MEASURES if one.measures.get(name) is not None},
            flags=[asdict(flag) for flag in flags if not error or flag.cause != error.reason],
            doubts=[doubt._asdict() for doubt in shown(one.measures.get("doubts", ()))],
            choices=heard["choices"] if (heard := heard_in(item.task())) else [],
            phones=phones,
            words=words,
        )
        if numbers := item.task().get(NumberStep):
            row["written"] = numbers["written"]
        return row


def _speech(item: Item) -> tuple[str | None, list[Any] | None]:
    """The trainer's phones if it has any, or else the aligner's, and the aligner's words."""
    task, offset = item.task(), item.clip.start or 0
    phones = task[SpellStep]["phones"] if SpellStep in task else None
    if not (timings := task.get(AlignStep(item.clip.language or ""))):
        return phones, None
    words = [
        (word.label, round(offset + word.start, 3), round(offset + word.end, 3), word.fit)
        for word in timings.words
        if word.label != PAUSE
    ]
    return phones or " ".join(phone.label for phone in timings.phones if phone.label != PAUSE), words


def unheard_row(skip: Skip) -> Row:
    return Row(
        name=Path(skip.source).name,
        source=skip.source,
        key=skip.source,
        audio=None,
        twin=False,
        start=None,
        end=None,
        span=[None, None],
        whole=None,
        listed_in=skip.listed_in,
        line=skip.line,
        text=None,
        language=None,
        speaker=None,
        edit={},
        unedited={},
        reason=skip.reason,
        message=word(skip.message),
        measures={},
        flags=[],
        phones=None,
        words=None,
    )
