"""Orders the stages: read, listen, cut, edit, the user's own steps, measure, select, export."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import takewhile
from pathlib import Path

from voxprep.blocks.sequence import Blocks
from voxprep.clip import Clip, Corpus
from voxprep.clips import in_blocks, kinds
from voxprep.engine.build import Build, Policy
from voxprep.engine.hardware import Hardware
from voxprep.engine.items import Item, clips_of, tasks_of
from voxprep.engine.members import Member
from voxprep.engine.report import Progress, Report
from voxprep.engine.run import Run
from voxprep.engine.stages import BestEffort, Rewrite, Stage, Stages, flattened
from voxprep.engine.state import State
from voxprep.errors import InputError, UsageError, setting
from voxprep.models.dnsmos import locate_dnsmos
from voxprep.models.locate import ModelFinder, NotDownloaded
from voxprep.models.recognisers import ASR, MAX_SECONDS
from voxprep.models.vad import locate_vad
from voxprep.readers.transcript import tidy
from voxprep.reports import publishing
from voxprep.reports.catalog import open_catalog
from voxprep.reports.rows import Outcome
from voxprep.request import Request
from voxprep.settings import SlicingSettings
from voxprep.stages.align import alignment_stages, describe_alignment
from voxprep.stages.best import Best
from voxprep.stages.clean.vocals import VocalsStep, with_vocals
from voxprep.stages.coverage import SoundStep
from voxprep.stages.cut.cuts import Limits
from voxprep.stages.cut.passages import IntoPassages
from voxprep.stages.edit.corrections import Corrections, NotExcluded, Trimmed
from voxprep.stages.edit.log import FIELDS, read_edits
from voxprep.stages.listening import Listening
from voxprep.stages.measure.scales import MEASURES
from voxprep.stages.measure.steps import MeasureStep, MosStep
from voxprep.stages.numbers import NumberStep, WithNumbersSpelled
from voxprep.stages.readings.steps import describe_readings, reading_stages
from voxprep.stages.select import DUPLICATE, Required, Requirement, Unrepeated, parse_requirements
from voxprep.stages.sound import Sounds
from voxprep.stages.user import TakeAudio, UserStep
from voxprep.stages.voices.choice import ALL, ANY, MAIN, ChosenVoices, Voices
from voxprep.targets import ALIGNERS
from voxprep.targets.target import Target


class Pipeline(Build):
    """Runs one request of `prepare`, `align` or `update`, for any target."""

    target: Target
    reports = publishing.FILES
    costly = ("phrases", "slices", "transcripts", "retries", "speech", "voices")

    def __init__(
        self, request: Request, target: Target, corpus: Corpus, steps: Sequence[UserStep], progress: Progress
    ) -> None:
        settings, run = request.settings, request.run
        hardware = Hardware(run.device, run.workers, settings.precision, remote=bool(run.ray))
        policy = Policy(run.dry_run, run.overwrite, run.refit, settings.max_skipped, run.prune)
        super().__init__(target, corpus, request.out, hardware, policy, progress, run.ray)
        target.models = ModelFinder(settings.trainer, progress, fetch=not run.dry_run)
        self._request, self._steps = request, steps
        self._requirements = parse_requirements(settings.require)
        self._audit = settings.audit or any(map(_needs_audit, self._requirements))
        for requirement in () if target.needs_text else self._requirements:
            if requirement.measure in ("fit", "speaking_rate"):
                raise UsageError(f"{target.name} reads no text, so it cannot require {requirement}.")
        self._languages = target.language_limit()
        if self._languages and settings.language:
            self._languages.require(settings.language)
        self._editable = [f for f in FIELDS if target.needs_text or f not in ("text", "language", "readings")]
        self._corrections = Corrections(read_edits(self.out), self._editable, in_pieces=bool(target.pieces()))
        self._sounds = Sounds(settings.track, settings.channel, target.needs_text)
        # The aligners take recordings as they are.
        self._listens = listens = "voice" in settings.roles
        choices = (settings.voice, settings.clean, settings.audit) if listens else (ANY, "off", False)
        self._listening = Listening(*choices, target.locate, settings.model, target.needs_text)
        self._voices: Voices | None = None
        self._vocals: VocalsStep | None = None
        self._stages: Stages = ()
        self._rejected_cues: dict[Path, list[Clip]] = {}
        self.notes: list[str] = []
        """What the summary should say of the settings."""

    def run(self) -> Report:
        try:
            return super().run()
        except NotDownloaded as error:
            report = Report(self.target.name, str(self.out), self.corpus.form, True, len(self.corpus.clips))
            report.downloads = self.target.models.missing | {error.name: error.size}
            report.notes.append(f"The steps are not known until {error.name} has been downloaded.")
            return report

    def _limits(self) -> tuple[Limits, float] | None:
        """Give the limits of a slice, and the seconds up to which a clip with text stays whole."""
        given = self._request.settings
        if not self.target.slice_seconds or not isinstance(given, SlicingSettings):
            return None
        usual_min, usual_max = self.target.slice_seconds
        longest = usual_max if given.max_seconds is None else given.max_seconds
        shortest = min(usual_min, longest / 3) if given.min_seconds is None else given.min_seconds
        if not 0 < shortest < longest < math.inf:
            raise UsageError(f"{setting('min_seconds')} must be above 0 and below {setting('max_seconds')}.")
        return Limits(shortest, longest), self.target.longest_clip() if given.max_seconds is None else longest

    def with_cuts_marked(self, corpus: Corpus) -> Corpus:
        limits, in_pieces = self._limits(), self.target.cuts_pieces()

        def marked(clip: Clip) -> Clip:
            is_raw = clip.text is None or clip.cue
            is_cut = limits and (is_raw or (clip.script and clip.audio.declared_seconds() > limits[1]))
            return replace(clip, is_cut=True) if is_cut or in_pieces else clip

        rejected = [replace(one, clip=marked(one.clip)) if one.clip.cue else one for one in corpus.rejected]
        clips = corpus.blocks
        if in_pieces or (limits and any(c.text is None or c.cue or c.script for c in kinds(clips))):
            # A recording that is to be cut takes the room of many clips.
            clips = in_blocks(corpus.store, map(marked, clips))
        return replace(corpus, clips=clips, rejected=rejected)

    def intake(self, clips: Sequence[Clip]) -> Stages:
        """Listen and cut. Voices are chosen before transcripts are judged, so another voice is no fault."""
        step, settings = self._listening.turn_step(kinds(clips)), self._request.settings
        self._vocals = self._listening.vocals_step()
        gathering, cutting, transcribing = self._cutting(clips)
        if step:
            folders = {unicodedata.normalize("NFC", tidy(folder.name)) for folder in self.corpus.folders}
            self._voices = Voices(
                step,
                settings.voice,
                MAIN if self.target.has_one_voice else ALL,
                folders - {settings.speaker},
                self._corrections.is_relabelled,
                self._listening.absent.get("voice", ""),
                {int(n): tidy(name) for n, _, name in (one.partition("=") for one in settings.voice_name)},
            )
            passages = [IntoPassages()] if self.target.cuts_pieces() else []
            cutting = [step, *cutting, *passages, ChosenVoices(self._voices)]
        self._refuse_taken_names(stages := [*gathering, *cutting, *transcribing])
        return stages

    def _cutting(self, clips: Sequence[Clip]) -> tuple[list[Stage], list[Stage], list[Stage]]:
        """Give the stages that gather cues into recordings, that cut recordings, and that give slices text.

        Only a clip that lacks text, or has a script and is too long, needs a recogniser.
        """
        given, cut = self._request.settings, [clip for clip in kinds(clips) if clip.is_cut]
        if not cut or not (found := self._limits()) or not isinstance(given, SlicingSettings):
            return [], [], []
        # Imported here, since most inputs need none of it.
        from voxprep.stages.cut.cues import CueLimits, cue_stages
        from voxprep.stages.cut.script import IntoSentences, MatchStep
        from voxprep.stages.cut.slices import IntoSlices, SliceStep, WithTranscripts
        from voxprep.stages.transcribe.stages import transcription

        (limits, whole), vad, edited = found, locate_vad(), self._corrections.edited_spans
        untranscribed = any(clip.text is None for clip in cut)
        # Only a recogniser can part a cue that has no mark at a pause, so it takes asking for one.
        heard = {clip.source for clip in clips if clip.is_cut and clip.cue} if given.transcribe else set()
        scripted = bool(heard) or any(clip.script for clip in cut)
        if untranscribed and limits.longest > MAX_SECONDS:
            raise UsageError(
                f"A slice of a recording without text lasts at most {MAX_SECONDS} s, so "
                f"{setting('max_seconds')} cannot be {limits.longest:g}. Lower it."
            )
        stages: list[Stage] = []
        if any(clip.cue for clip in cut):
            cue_limits = CueLimits(given.min_seconds or 0.0, limits.longest, whole)
            stages = cue_stages(vad, cue_limits, heard, self.notes, edited, self._rejected_cues)
        gathering, stages = stages[:1], stages[1:]
        if untranscribed or scripted:
            heard_clips = (clip for clip in clips if clip.is_cut and (not clip.cue or clip.source in heard))
            stages += transcription(vad, self.target.locate(ASR), self.target.lexicon.written, heard_clips)
        if untranscribed:
            stages += [SliceStep(limits), IntoSlices(limits, edited, given.min_seconds is None)]
        if scripted:
            stages += [MatchStep(limits), IntoSentences(limits)]
        return gathering, stages, [WithTranscripts()] if untranscribed else []

    def recall(self) -> Iterator[Member]:
        with suppress(InputError), open_catalog(self.out) as (_, rows):
            for row in filter(lambda row: not row["reason"], rows):
                yield Member(row["source"], row["audio"] or "", (row["start"], row["end"]), [row["name"]])

    def may_mend(self) -> bool:
        return bool(self.corpus.rejected and self._corrections.edits)

    def begin(self, run: Run, state: State) -> None:
        self._listening.refuse_merging(state)
        self._read = self.corpus
        self.corpus = self._sounds.choose(self.corpus, run)
        self._corrections.find_recordings(self.corpus, run, state)
        if self._voices:
            self._voices.begin(run, state)
        if self._vocals:
            self.corpus = with_vocals(self._vocals, self.corpus, run)
        for clip in (rejected.clip for rejected in self.corpus.rejected if rejected.clip.cue):
            self._rejected_cues.setdefault(clip.source, []).append(clip)

    def correct(self, corpus: Corpus, run: Run) -> Corpus:
        if self._voices:
            self._voices.describe(run)
        read, moved = self.corpus, {source: iter(cues) for source, cues in self._rejected_cues.items()}
        # The items that were rejected for their text join the run's, since they too can be heard and edited.
        taken_over = {rejected.skip for rejected in read.rejected}
        self._unheard = [skip for skip in corpus.skipped if skip not in taken_over]
        rejected = [(next(moved[r.clip.source]) if r.clip.cue else r.clip, r.error) for r in read.rejected]
        corpus = self._sounds.by_turn(replace(corpus, skipped=self._unheard), rejected, run)
        return self._corrections.correct(self._read, corpus, run)

    def stages(self, clips: Sequence[Clip]) -> Stages:
        """Edits and measures come once the clips have their final spans, and before any file is exported."""
        export, own = list(self.target.stages(clips)), kinds(clips)
        self._stages = [
            *self.target.pieces(),
            *([Trimmed(self._corrections)] if self._corrections.edits else []),
            *self._listening.cleaning(
                [*own, *kinds(self.corpus.clips)], self.out, self._corrections.is_chosen
            ),
            *(stage for step in self._steps for stage in (step, TakeAudio(step, self.out))),
            *(reading_stages(clips, export, self.target.lexicon) if self.target.needs_text else ()),
            *self._selection(own, export),
        ]
        self._stages += [stage for stage in export if stage not in self._stages]
        self._refuse_taken_names(self._stages)
        return self._stages

    def _selection(self, clips: Sequence[Clip], export: Sequence[Stage]) -> Iterator[Stage | BestEffort]:
        """Measure and select. A measure that fails costs the clip only if a requirement rests on it.

        Excluded clips are still measured and audited, so that the review page can say what is wrong.
        """
        kept, chosen = self._corrections.is_kept, self._corrections.is_chosen

        def measuring(measures: Sequence[Stage], required: Sequence[Requirement]) -> Stages:
            return (
                [BestEffort(measures, chosen), Required(required, chosen)]
                if required
                else [BestEffort(measures)]
            )

        on_fit = [r for r in self._requirements if r.measure == "fit"]
        on_mos = [r for r in self._requirements if r.measure != "fit" and _needs_audit(r)]
        plain = [r for r in self._requirements if r.measure != DUPLICATE and not _needs_audit(r)]
        unrepeated = any(r.measure == DUPLICATE for r in self._requirements)
        yield BestEffort([MeasureStep()], chosen if plain or unrepeated else None)
        # Only now, so that a second trainer finds these clips cleaned and measured.
        if self._languages:
            yield self._languages
        if plain:
            yield Required(plain, chosen)
        yield from self._listening.auditing(clips)
        if self.target.needs_text:
            yield from self._listening.proofreading(clips)
        if self._audit:
            yield from measuring([MosStep(locate_dnsmos())], on_mos)
        if self._audit and self.target.needs_text:
            alignment = alignment_stages(clips, self.target.lexicon)
            # A target that aligns anyway does it once: here if clips are chosen by it, and else in its place.
            if not any(stage in export for stage in alignment):
                yield from measuring(alignment, on_fit)
            elif on_fit:
                yield from [*alignment, Required(on_fit, chosen)]
        if self._corrections.edits:
            yield NotExcluded(self._corrections)
        if unrepeated:
            yield Unrepeated(kept)
        if minutes := self._request.settings.best:
            # What the target leaves out without computing anything must take none of the minutes.
            yield from takewhile(_is_cheap, export)
            trims = getattr(self._request.settings, "trim", False)
            yield BestEffort([SoundStep(self.target.lexicon)])
            yield Best(minutes, lambda clip: kept(clip) or self.target.must_keep(clip), trims)

    def _refuse_taken_names(self, stages: Stages) -> None:
        ours = {stage.name for stage in flattened(stages) if not isinstance(stage, UserStep)}
        for step in self._steps:
            if step.name in {*ours, publishing.STEP}:
                raise UsageError(f"voxprep has a step {step.name!r} of its own. Give yours another name.")

    def update(self, intake: Stages, stages: Stages, state: State, run: Run) -> None:
        with self._request.saving(state, self.notes):
            super().update(intake, stages, state, run)

    def review(self, kept: Blocks[Item], run: Run) -> None:
        report, matches, tasks = run.report, self._corrections.matches, tasks_of(kept)
        report.downloads = self.target.models.missing
        if self._listens:
            self._listening.describe(tasks, report)
        if any(not clip.language for clip in kinds(self.corpus.clips)) and any(
            clip.language == "zh" and clip.guesses is not None for clip in kinds(clips_of(tasks))
        ):
            report.notes.append(
                "The language was detected as Mandarin. Whisper takes Cantonese for that too, so if it is "
                f"Cantonese, give {setting('language', 'yue')}."
            )
        describe_readings(tasks, report)
        for step in self._steps:
            results = ((item.clip.name, item.task().get(step)) for item in kept)
            report.results[step.name] = {n: r["value"] for n, r in results if r and "audio" not in r}
        if self._audit and not any(role.startswith("aligner-") for role in report.models):
            describe_alignment(tasks, report)
        for item in run.left_out.unkeyed() if self._corrections.edits else ():
            # A piece that was left out early has not yet asked for its edits.
            matches.find(item.clip)
        report.edited = matches.applied
        report.stale_edits = list(matches.stale(spans_known=not (report.dry_run and report.computed)))
        self._about = publishing.About(
            self.corpus.root,
            "align" if self.target.name in ALIGNERS else "prepare",
            self._request.arguments(),
            self.target.name,
            self.target.version,
            self._editable,
            self._stages,
            report.seconds,
            dict(report.models),
            list(dict.fromkeys(report.notes)),
            [asdict(edit) for edit in report.stale_edits],
            self.target.sounds,
        )

    def publish(self, kept: Blocks[Item], run: Run, state: State) -> None:
        outcome = Outcome(kept, run.left_out, self._unheard, self._corrections, bool(self.target.pieces()))
        publishing.publish(self._about, outcome, run, state)


def _is_cheap(stage: Stage) -> bool:
    is_filter = isinstance(stage, Rewrite) and not stage.needs
    return is_filter or isinstance(stage, NumberStep | WithNumbersSpelled)


def _needs_audit(requirement: Requirement) -> bool:
    return requirement.measure != DUPLICATE and MEASURES[requirement.measure].audit
