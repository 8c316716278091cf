"""Surveys a whole recording: its tracks, what its channels hold, and what is irregular about it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from voxprep.audio.channels import Channels, examine
from voxprep.audio.decode import open_channels, open_soundfile
from voxprep.audio.parts import find_parts
from voxprep.audio.selection import Selection
from voxprep.audio.stream import Quirk
from voxprep.audio.tracks import choose_track, list_tracks
from voxprep.errors import ClipError


class Survey(NamedTuple):
    """`tracks` has each track's language. The rest is about `track`, which counts from 0."""

    tracks: tuple[str, ...] = ("",)
    track: int = 0
    quirks: tuple[Quirk, ...] = ()
    damaged: bool = False
    channels: Channels = Channels()


ORDINARY = Survey()


def survey_recording(path: Path, track: int | None, language: str | None) -> Survey:
    """Survey the given track, or else the one that suits the language."""
    found = ORDINARY
    quirks: set[Quirk] = set()
    try:
        if not track and _is_plain_mono(path):
            return found
        tracks = list_tracks(path)
        track = choose_track(tracks, language) if track is None else track
        found = Survey(tuple(one.language for one in tracks), track)
        if track >= len(tracks) > 0:
            return found
        with open_channels(path, None, Selection(track), quirks) as stream:
            found = found._replace(channels=examine(stream))
    except ClipError:
        # The steps that decode it say what is wrong, and some of its spans may be sound.
        found = found._replace(damaged=True)
    return found._replace(quirks=tuple(sorted(quirks)))


def _is_plain_mono(path: Path) -> bool:
    first, *others = find_parts(path)
    if first.pcm:
        return first.pcm.channels == 1
    with open_soundfile(first) as sound:
        return not others and sound is not None and sound.channels == 1
