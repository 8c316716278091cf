"""`voxprep clips`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from voxprep.cli.options import Input, Json, Options, shared
from voxprep.cli.output import print_json, say, stop, stopping_cleanly
from voxprep.cli.summary import count, show_notes, show_skips
from voxprep.clip import Clip
from voxprep.errors import InputError, word
from voxprep.readers.files import absolute
from voxprep.readers.names import with_own_names
from voxprep.readers.read import read_corpus


def options(arguments: Sequence[str]) -> Options:
    return shared("language", "speaker", "audio_dir", "encoding", "format", "transcribe")


def clips(input: Input, as_json: Json = False, **given: object) -> None:
    """Show how an input is read. It loads no model and opens no recording."""
    from voxprep.settings import Settings

    with stopping_cleanly(as_json=as_json):
        corpus = read_corpus(absolute(input), Settings.of(given).hints(needs_text=True), unpack=False)
    skips = [replace(skip, message=word(skip.message)) for skip in corpus.skipped]
    notes = list(map(word, corpus.notes))
    named = with_own_names(corpus)
    if as_json:
        skipped = list(map(asdict, skips))
        found = [clip.to_dict() for clip in named]
        print_json({"form": corpus.form, "clips": found, "skipped": skipped, "notes": notes})
    else:
        say("\n".join(map(_row, named)))
        show_skips(skips)
        show_notes(notes)
        say(f"Read as a {corpus.form}: {count(len(named), 'clip')}, {len(corpus.skipped)} skipped.", "bold")
    if not named:
        raise stop(InputError(f"No clip can be used. The first: {corpus.skipped[0].message}"))


def _row(clip: Clip) -> str:
    end = "the end" if clip.end is None else f"{clip.end:.2f} s"
    span = None if clip.start is None else f"{clip.start:.2f} s to {end}"
    return " | ".join(filter(None, [clip.name, span, clip.speaker, clip.language, clip.text]))
