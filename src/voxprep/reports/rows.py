"""From the outcome of a run to the catalog's rows."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from voxprep.clip import Skip
from voxprep.engine.plan import Item
from voxprep.errors import ClipError, word
from voxprep.reports.catalog import Row
from voxprep.stages.align import AlignStep
from voxprep.stages.clean.background import BackgroundStep
from voxprep.stages.clean.denoise import CleanStep
from voxprep.stages.edit.corrections import Corrections
from voxprep.stages.inherited import InheritStep
from voxprep.stages.measure.flags import Flag, Measured, judge
from voxprep.stages.measure.scales import MEASURES
from voxprep.stages.measure.steps import MeasureStep, MosStep, measures_of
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


@dataclass(frozen=True)
class Outcome:
    """Every item of the input. `unheard` are the skips that have no clip of their own to listen to."""

    kept: Sequence[Item]
    left_out: Sequence[tuple[Item, ClipError]]
    unheard: Sequence[Skip]
    corrections: Corrections
    in_pieces: bool
    """Whether the target cuts clips into pieces."""

    def _items(self) -> Iterator[tuple[Item, ClipError | None]]:
        yield from ((item, None) for item in self.kept)
        yield from self.left_out

    def digest(self) -> str:
        """Of all that the rows depend on, at a fraction of the cost of making them."""
        beside = (self.unheard, self.corrections.edits, self.corrections.replaced_labels())
        digest = hashlib.sha256(repr(beside).encode(errors="surrogatepass"))
        for item, error in self._items():
            clip = item.clip
            facts = (clip.name, clip.speaker, clip.language, clip.text, clip.start, clip.end, clip.line)
            shown = {
                *_SHOWN_STEPS,
                AlignStep(clip.language or "").name,
                NumberStep.name,
                step_name(clip.language),
            }
            made = [result.fingerprint for step, result in item.results.items() if step in shown]
            line = f"{facts}{clip.source}{clip.listed_in}{item.recording}{made}{error and error.message}\n"
            digest.update(f"{clip.selection}{clip.guesses or ''}{line}".encode(errors="surrogatepass"))
        return digest.hexdigest()

    def judge(self) -> tuple[list[Measured], list[list[Flag]]]:
        """Kept clips come first, so that of two copies the one in the set is taken for the original."""
        measured = [
            Measured(i.clip.name, i.clip.speaker, i.clip.language, measures_of(i.task()))
            for i, _ in self._items()
        ]
        return measured, judge(measured)

    def rows(self, measured: Sequence[Measured], verdicts: Sequence[list[Flag]]) -> Iterator[Row]:
        """The kept clips in the order of the input, then the others."""
        holders = Counter({str(item.clip.source): item.recording for item, _ in self._items()}.values())
        for (item, error), one, flags in zip(self._items(), measured, verdicts, strict=True):
            yield self._row(
                item, error, one, flags, twin=bool(item.recording) and holders[item.recording] > 1
            )
        yield from map(_unheard_row, self.unheard)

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


def _unheard_row(skip: Skip) -> Row:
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
