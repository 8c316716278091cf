"""`voxprep clips`."""

from __future__ import annotations

from dataclasses import asdict

from voxprep.api import make_hints
from voxprep.cli import options
from voxprep.cli.output import print_json, say, stop, stopping_cleanly
from voxprep.cli.summary import count, show_notes, show_skips
from voxprep.corpus.clip import Clip
from voxprep.corpus.files import absolute
from voxprep.corpus.names import name_clips
from voxprep.corpus.read import read_corpus
from voxprep.errors import InputError


def clips(
    input: options.Input,
    language: options.Language = None,
    speaker: options.Speaker = None,
    audio_dir: options.AudioDir = None,
    encoding: options.Encoding = None,
    format: options.Format = None,
    transcribe: options.Transcribe = False,
    as_json: options.Json = False,
) -> None:
    """Show how an input is read. It loads no model and opens no recording."""
    with stopping_cleanly(as_json=as_json):
        hints = make_hints(language, speaker, audio_dir, encoding, format, transcribe, needs_text=True)
        corpus = read_corpus(absolute(input), hints)
    named, _ = name_clips(corpus, lambda clip: clip.name, {})
    if as_json:
        skipped = list(map(asdict, corpus.skipped))
        found = [clip.to_dict() for clip in named]
        print_json({"form": corpus.form, "clips": found, "skipped": skipped, "notes": corpus.notes})
    else:
        say("\n".join(map(_row, named)))
        show_skips(corpus.skipped)
        show_notes(corpus.notes)
        say(f"Read as a {corpus.form}: {count(len(named), 'clip')}, {len(corpus.skipped)} skipped.", "bold")
    if not named:
        raise stop(InputError(f"No clip can be used. The first: {corpus.skipped[0].message}"))


def _row(clip: Clip) -> str:
    end = "the end" if clip.end is None else f"{clip.end:.2f} s"
    span = None if clip.start is None else f"{clip.start:.2f} s to {end}"
    return " | ".join(filter(None, [clip.name, span, clip.speaker, clip.language, clip.text]))
