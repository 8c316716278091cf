"""The pipeline of a second set. The first set's results stand in for listening and cleaning."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from voxprep.blocks.sequence import Blocks
from voxprep.clip import Clip, Corpus
from voxprep.clips import in_blocks
from voxprep.engine.items import Item
from voxprep.engine.report import CHECKS, Progress, Report
from voxprep.engine.run import Run
from voxprep.engine.stages import Stage, Task
from voxprep.errors import ClipError, UsageError, setting
from voxprep.pipeline import Pipeline
from voxprep.request import Request
from voxprep.reuse.corpus import corpus_of
from voxprep.reuse.finished import FinishedSet
from voxprep.reuse.voices import with_voices_chosen
from voxprep.stages.clean.background import BackgroundStep
from voxprep.stages.edit.corrections import Corrections
from voxprep.stages.edit.log import Edit
from voxprep.stages.edit.spans import Interval
from voxprep.stages.inherited import Earlier, EarlierClips, InheritStep, TakeInherited
from voxprep.stages.listening import Listening
from voxprep.stages.proofread import doubts
from voxprep.stages.sound import Sounds
from voxprep.stages.user import UserStep
from voxprep.stages.voices.choice import ALL, MAIN
from voxprep.stages.voices.listen import ClipTurnStep
from voxprep.targets import ALIGNERS
from voxprep.targets.target import Target
from voxprep.text.lexicon import Lexicon

_CHECKED_BY = {
    BackgroundStep.name: {"music", "reverberation", "denoise"},
    ClipTurnStep.name: {"turns", "voice"},
    doubts.STEP: {"proof"},
}


def finished_input(request: Request, notes: list[str]) -> FinishedSet | None:
    """Give the set that is this run's input, unless its own files are to be read as any others."""
    folder, settings = request.input, request.settings
    if not folder or settings.format or settings.audio_dir or settings.target in ALIGNERS:
        return None
    if not os.path.isdir(folder) or os.path.realpath(folder) == os.path.realpath(request.out):  # noqa: PTH112
        return None
    finished = FinishedSet.at(folder)
    if finished and not any(os.path.isfile(entry.clip.source) for entry in finished.entries):  # noqa: PTH113
        notes.append(
            "None of the recordings that the first set was made from is there now, so its own copies were "
            "read, at their own sample rate."
        )
        return None
    return finished


class SecondPipeline(Pipeline):
    """Runs a request whose input is a finished set."""

    def __init__(
        self,
        request: Request,
        target: Target,
        first: FinishedSet,
        steps: Sequence[UserStep],
        progress: Progress,
    ) -> None:
        settings = request.settings
        given = [name for name in ("track", "channel", "voice_name") if getattr(settings, name)]
        if name := next(iter(given), "clean" if settings.clean == "vocals" else None):
            raise UsageError(f"The first set has settled {setting(name)}. Change it in {first.folder}.")
        corpus = corpus_of(first, settings.hints(needs_text=target.needs_text))
        corpus = with_voices_chosen(corpus, first, settings.voice or (MAIN if target.has_one_voice else ALL))
        lexicon = first.header["arguments"].get("lexicon")
        if lexicon and target.needs_text and not settings.lexicon and "lexicon" not in settings.hidden:
            target.lexicon = Lexicon.load(Path(lexicon))
            corpus.notes.append(f"The first set's {setting('lexicon')} applies here too.")
        super().__init__(request, target, corpus, steps, progress)
        earlier: dict[Path, EarlierClips] = {}
        step = InheritStep(any(entry.whole for entry in first.entries), earlier)
        self._sounds = _FirstSounds(first, earlier, with_cleaning=settings.clean != "off")
        choices = None, settings.clean or "off", settings.audit
        self._listening = _FirstListening(
            *choices, target.locate, settings.model, target.needs_text, first=first, step=step
        )
        self._corrections = _FirstCorrections(first, self._corrections.edits, self._editable, target)

    def review(self, kept: Blocks[Item], run: Run) -> None:
        if long := sum(skip.reason in ("too-long", "text-too-long") for skip in run.report.skipped):
            run.report.notes.append(
                f"{long} of the first set's clips are too long for {self.target.name}. If voxprep cut them, "
                f"update that set with a lower {setting('max_seconds')}, and then this one."
            )
        super().review(kept, run)


class _FirstSounds(Sounds):
    """Keeps each clip's track and channels, and fills `earlier` once files can be digested."""

    def __init__(self, first: FinishedSet, earlier: dict[Path, EarlierClips], *, with_cleaning: bool) -> None:
        super().__init__(None, None, needs_text=False)
        self._earlier = earlier
        self._entries = [
            e if with_cleaning else replace(e, cleaned=None) for e in first.entries if not e.reason
        ]

    def choose(self, corpus: Corpus, run: Run) -> Corpus:
        sources = {clip.source for clip in (*corpus.clips, *(one.clip for one in corpus.rejected))}
        entries = [entry for entry in self._entries if entry.clip.source in sources]
        files = [*sources, *(entry.cleaned.path for entry in entries if entry.cleaned)]
        digests = {p: d for p, d in run.digests(files).items() if isinstance(d, str)}
        changed = set()
        marked = {entry.clip.source for entry in entries if entry.cleaned or entry.doubts}
        earlier = defaultdict(list)
        for entry in entries:
            source, cleaned = entry.clip.source, entry.cleaned
            if digests.get(source, entry.digest) != entry.digest or (cleaned and cleaned.path not in digests):
                changed.add(source)
            elif source in marked:
                clip = replace(entry.clip, start=entry.made_from[0], end=entry.made_from[1])
                audio = cleaned and replace(cleaned, digest=digests[cleaned.path])
                earlier[source].append(Earlier(clip, audio, entry.doubts))
        self._earlier |= {source: EarlierClips(clips) for source, clips in earlier.items()}
        error = ClipError(
            "changed-audio",
            "Its audio has changed since the first set was made. Update that set, and then this.",
        )
        run.leave_out(Item(clip, error=error) for clip in corpus.clips if clip.source in changed)
        same = (clip for clip in corpus.clips if clip.source not in changed)
        return replace(corpus, clips=in_blocks(corpus.store, same))


@dataclass(kw_only=True)
class _FirstListening(Listening):
    first: FinishedSet
    step: InheritStep

    def turn_step(self, clips: Sequence[Clip]) -> None:
        return None

    def cleaning(self, clips: Sequence[Clip], out: Path, spared: Callable[[Clip], bool]) -> Iterator[Stage]:
        if any(entry.cleaned or entry.doubts for entry in self.first.entries):
            yield from (self.step, TakeInherited(self.step, out))
        yield from super().cleaning(clips, out, spared)

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        report.cleaned = sum(bool(task.clip.replacement) for task in kept)
        unchecked = set(self.first.header.get("unchecked", CHECKS))
        if "text" not in self.first.header["editable"] and any(t.clip.guesses is None for t in kept):
            unchecked.add("proof")
        for step, checks in _CHECKED_BY.items():
            if all(step in task.stored for task in kept):
                unchecked -= checks - self.absent.keys()
        unchecked -= set() if self.reads_text else {"proof"}
        report.unchecked = [name for name in CHECKS if name in unchecked]
        report.notes += self.absent.values()


class _FirstCorrections(Corrections):
    """A clip that the user keeps in the first set is kept here too, whatever its measures."""

    def __init__(
        self, first: FinishedSet, edits: Sequence[Edit], editable: Sequence[str], target: Target
    ) -> None:
        super().__init__(edits, editable, in_pieces=bool(target.pieces()))
        self._kept: defaultdict[Path, list[Clip]] = defaultdict(list)
        for entry in filter(lambda entry: entry.edit.get("keep"), first.entries):
            self._kept[entry.clip.source].append(entry.clip)

    def choice(self, clip: Clip) -> bool | None:
        if (own := super().choice(clip)) is not None:
            return own
        span = Interval.of(clip)
        kept = (one for one in self._kept.get(clip.source, ()) if one.selection == clip.selection)
        return any(span.is_mostly_in(Interval.of(one)) for one in kept) or None
