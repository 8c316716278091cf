"""What `prepare` and `align` do for every target: measure, apply the edits, flag, and report."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from voxprep.corpus.clip import Clip, Corpus
from voxprep.curation import placing
from voxprep.curation.corrections import Corrections
from voxprep.curation.edit_log import FIELDS, read_edits
from voxprep.curation.publishing import FILES, Run, publish
from voxprep.curation.requirements import parse_requirements
from voxprep.curation.rows import Outcome
from voxprep.engine.inspector import Inspector
from voxprep.engine.plan import Item
from voxprep.engine.stages import Split, Stage, Task
from voxprep.engine.state import State
from voxprep.engine.walk import Walk
from voxprep.errors import UsageError
from voxprep.steps.align import alignment_stages, describe_alignment
from voxprep.text.lexicon import Lexicon


@dataclass(frozen=True)
class Subject:
    """What the curator must know of the target."""

    name: str
    version: str
    needs_text: bool
    lexicon: Callable[[], Lexicon]
    sounds: Callable[[str], Mapping[str, str]]


class Curator(Inspector):
    """`command` and `arguments` are the call that made the set, for the review page to make it again."""

    reports = FILES

    def __init__(self, subject: Subject, out: Path, command: str, arguments: dict[str, Any]) -> None:
        self._subject, self._command, self._arguments = subject, command, arguments
        self._requirements = parse_requirements(arguments.get("require", ()))
        self._audit = bool(arguments.get("audit")) or placing.needs_audit(self._requirements)
        if not subject.needs_text:
            for requirement in self._requirements:
                if requirement.measure in (placing.FIT, "speaking_rate"):
                    raise UsageError(f"{subject.name} reads no text, so it cannot require {requirement}.")
        self._editable = [f for f in FIELDS if subject.needs_text or f not in ("text", "language")]
        self._corrections = Corrections(read_edits(out), self._editable)
        self._stages: Sequence[Stage] = ()

    @property
    def _in_pieces(self) -> bool:
        return any(isinstance(stage, Split) for stage in self._stages)

    def may_mend(self, corpus: Corpus) -> bool:
        return bool(corpus.rejected and self._corrections.edits)

    def stages(self, stages: Sequence[Stage], clips: Sequence[Clip]) -> Sequence[Stage]:
        def aligning() -> Sequence[Stage]:
            return alignment_stages(clips, self._subject.lexicon())

        self._stages = placing.with_inspection(
            stages,
            self._corrections,
            self._requirements,
            aligning if self._subject.needs_text else None,
            audit=self._audit,
        )
        return self._stages

    def correct(self, read: Corpus, taken_in: Corpus, walk: Walk, state: State) -> Corpus:
        corpus = self._corrections.correct(read, taken_in, walk, state)
        self._unheard = corpus.skipped
        return corpus

    def describe(self, kept: Sequence[Item], walk: Walk) -> None:
        report, matches = walk.report, self._corrections.matches
        if self._audit and not any(role.startswith("aligner-") for role in report.models):
            describe_alignment([Task(item.clip, item.values()) for item in kept], report)
        for item, _ in walk.left_out:
            # A piece that was left out early has not yet asked for its edits.
            matches.find(item.clip.source, item.clip.start, item.clip.end)
        report.edited = matches.applied
        report.stale_edits = list(matches.stale(spans_known=not (report.dry_run and report.computed)))
        if self._in_pieces:
            report.stale_edits += self._corrections.meant_for_wholes([*kept, *(i for i, _ in walk.left_out)])
        self._run = Run(
            self._command,
            self._arguments,
            self._subject.name,
            self._subject.version,
            self._editable,
            self._stages,
            report.seconds,
            dict(report.models),
            list(dict.fromkeys(report.notes)),
            [asdict(edit) for edit in report.stale_edits],
            self._subject.sounds,
        )

    def publish(self, kept: Sequence[Item], walk: Walk, state: State) -> None:
        outcome = Outcome(kept, walk.left_out, self._unheard, self._corrections, self._in_pieces)
        publish(self._run, outcome, walk, state)
