"""The closing summary of a run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from voxprep.cli.output import say
from voxprep.clip import Skip
from voxprep.engine.report import (
    CHECKS,
    NOT_BEST,
    OTHER_VOICE,
    SEVERAL_SPEAKERS,
    Flagged,
    HeardReading,
    Report,
    StaleEdit,
    Suspect,
)

_SHOWN = 10


def show_report(report: Report) -> None:
    say(f"The input was read as a {report.form}.", "dim")
    _show_steps(report)
    for role, origin in report.models.items():
        say(f"{role} model: {origin}", "dim")
    hidden = show_skips(report.skipped, _SHOWN)
    if hidden:
        say(f"{count(hidden, 'more skip')} not shown. With --json, all are listed.")
    _show_suspects(report.suspects)
    _show_flagged(
        [doubt for doubt in report.flagged if not (report.suspects and doubt.reason == "transcript")]
    )
    _show_listening(report)
    _show_edits(report.edited, report.stale_edits)
    _show_counts("Guessed pronunciations (--lexicon corrects them)", report.guessed)
    _show_readings(report.readings)
    _show_counts("Characters with no reading", report.unpronounceable)
    show_notes(report.notes)
    tail = f", skipped {len(report.skipped)}" if report.skipped else ""
    for name, size in report.downloads.items():
        say(f"Would download {name} ({'size unknown' if size is None else f'{max(size / 1e6, 1):.0f} MB'}).")
    if report.dry_run:
        work = "" if report.computed or report.downloads else " Nothing needs computing."
        more = f" and those of {count(report.uncut, 'recording')} yet to be cut" if report.uncut else ""
        kept = f"Clips kept at most: {report.kept - report.uncut}{more}{tail}."
        say(f"Dry run: nothing was changed.{work} {kept}", "bold")
        if report.removed:
            say(f"Up to {count(report.removed, 'stale file')} would be removed.")
    elif report.kept:
        removed = f", removed {count(report.removed, 'stale file')}" if report.removed else ""
        kept = f"{count(report.kept, 'clip')} ({_duration(report.seconds)})"
        say(f"Kept {kept}{tail}{removed}. The {report.target} set is in {report.out}", "bold green")
    if report.flagged:
        say("Its report.html shows the flagged clips, and voxprep review on that folder plays them.")
    _show_amount(report)
    if report.next:
        say(
            "To start training, run this in the trainer's environment, and in its folder if it has one:",
            "bold",
        )
    for command in report.next:
        say(command)


def _show_amount(report: Report) -> None:
    if report.advised_minutes:
        advised = f"the trainer's makers advise at least {_duration(60 * report.advised_minutes)}."
        if report.enough:
            say(f"That is enough: {advised}")
        else:
            say(f"That is too little: {advised}", "yellow")
    for language, sounds in report.missing_sounds.items():
        if sounds:
            say(f"Sounds of {language} that no clip has: {' '.join(sounds)}", "yellow")


def _show_steps(report: Report) -> None:
    if not report.why:
        return
    computed = "to compute" if report.dry_run else "computed"
    table = Table(
        "step", Column(computed, justify="right"), Column("reused", justify="right"), "why", box=None
    )
    for step, why in report.why.items():
        causes = ", ".join(f"{number} {cause}" if len(why) > 1 else cause for cause, number in why.items())
        table.add_row(step, str(report.computed.get(step, 0)), str(report.reused.get(step, 0)), causes)
    Console().print(table)


def show_skips(skipped: Sequence[Skip], most_per_reason: int | None = None) -> int:
    """List the skips under their reasons, and return how many were not shown."""
    hidden = 0
    for reason, number in Counter(skip.reason for skip in skipped).most_common():
        say(f"Skipped, {reason}: {number}", "yellow")
        shown = [skip for skip in skipped if skip.reason == reason][:most_per_reason]
        shown = (
            shown[:1] if most_per_reason and reason in (NOT_BEST, OTHER_VOICE, SEVERAL_SPEAKERS) else shown
        )
        for skip in shown:
            line = f"{Path(skip.listed_in).name} line {skip.line}" if skip.listed_in else ""
            place = line if skip.source == skip.listed_in else ", ".join(filter(None, [line, skip.source]))
            say(f"  {place}: {skip.message}")
        hidden += number - len(shown)
    return hidden


def _show_suspects(suspects: Sequence[Suspect]) -> None:
    if suspects:
        say(f"Transcripts that may not match their audio (kept, the worst first): {len(suspects)}", "yellow")
    for suspect in suspects[:_SHOWN]:
        place = f"line {suspect.line}, {suspect.source}" if suspect.line else suspect.source
        say(f"  {place}: fit {suspect.fit:.2f}, worst at {suspect.word!r} ({suspect.start:.2f} s)")
    if len(suspects) > _SHOWN:
        say(f"  {len(suspects) - _SHOWN} more not shown. With --json, all are listed.")


def _show_flagged(flagged: Sequence[Flagged]) -> None:
    if not flagged:
        return
    causes = ", ".join(f"{n} {reason}" for reason, n in Counter(f.reason for f in flagged).most_common())
    say(f"Flagged (kept, the worst first): {causes}", "yellow")
    for doubt in flagged[:_SHOWN]:
        say(f"  {doubt.name}: {doubt.message}")
    if len(flagged) > _SHOWN:
        say(f"  {len(flagged) - _SHOWN} more not shown. All are in clips.csv.")


def _show_listening(report: Report) -> None:
    if report.voices:
        say(f"Voices: {len(report.voices)}" + " (--voice N takes another)" * (len(report.voices) > 1))
    shown = sorted(report.voices, key=lambda voice: -voice.seconds)[: 2 * _SHOWN]
    for voice in sorted(shown, key=lambda voice: voice.number):
        sample = f" Hear it: {voice.sample}" if voice.sample else ""
        state = "kept" if voice.kept else "left out"
        say(f"  {voice.number}. {voice.name}, {voice.seconds / 60:.1f} min, {state}.{sample}")
    if len(report.voices) > len(shown):
        say(f"  {len(report.voices) - len(shown)} more not shown. With --json, all are listed.")
    if report.cleaned:
        say(f"Cleaned {count(report.cleaned, 'clip')}. voxprep review plays each before and after.")
    show_unchecked(report.unchecked, unaudited=report.unaudited)


def show_unchecked(names: Sequence[str], *, unaudited: bool) -> None:
    if names:
        checks = ", ".join(CHECKS[name] for name in names)
        say(f"Not checked: {checks}." + " --audit listens for these too." * unaudited, "yellow")


def _show_readings(readings: Sequence[HeardReading]) -> None:
    if readings:
        say(f"Readings that the audio changed: {len(readings)}")
    for one in readings[:_SHOWN]:
        say(f"  {one.name}: {one.word} is “{one.heard}”, not “{one.expected}”")
    if len(readings) > _SHOWN:
        say(f"  {len(readings) - _SHOWN} more not shown. With --json, all are listed.")


def _show_edits(edited: int, stale: Sequence[StaleEdit]) -> None:
    if edited:
        say(f"Edits from edits.jsonl apply to {count(edited, 'clip')}.", "dim")
    if stale:
        say(f"Edits that fit no clip, and were not applied: {len(stale)}", "yellow")
    for edit in stale[:_SHOWN]:
        span = "" if edit.start is None else f" at {edit.start:.2f} s"
        say(f"  {edit.source}{span} ({', '.join(edit.changes)}): {edit.message}")
    if len(stale) > _SHOWN:
        say(f"  {len(stale) - _SHOWN} more not shown. With --json, all are listed.")


def show_notes(notes: Sequence[str]) -> None:
    for note in notes:
        say(f"Note: {note}", "cyan")


def _show_counts(title: str, counts: Mapping[str, int]) -> None:
    if counts:
        shown = ", ".join(f"{word} ({number})" for word, number in list(counts.items())[:_SHOWN])
        say(f"{title}: {shown}{f' and {len(counts) - _SHOWN} more' if len(counts) > _SHOWN else ''}")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"
