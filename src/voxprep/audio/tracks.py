"""Chooses among a file's sound tracks."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from voxprep.audio.container import require_pyav
from voxprep.audio.decode import open_soundfile
from voxprep.audio.parts import find_parts
from voxprep.languages import base_of, language_named

# FFmpeg's dispositions. A commentary, or a description for the blind, is not what subtitles transcribe.
_DEFAULT, _COMMENTARY, _DESCRIPTION = 0x1, 0x8, 0x100


class Track(NamedTuple):
    language: str = ""
    """As the file writes it."""
    disposition: int = 0


def list_tracks(path: Path) -> list[Track]:
    part = find_parts(path)[0]
    with open_soundfile(part) as sound:
        if sound or part.format:
            return [Track()]
    require_pyav()
    from voxprep.audio.packets import open_part

    with open_part(part) as container:
        # The oldest PyAVs do not tell a track's disposition.
        return [
            Track(track.language or "", track.disposition.value if hasattr(track, "disposition") else 0)
            for track in container.streams.audio
        ]


def choose_track(tracks: list[Track], language: str | None) -> int:
    """Choose the track in this language, or else the default one, or else the first."""
    # A Cantonese track is mostly labelled as Chinese, and a Brazilian one as Portuguese.
    near = "zh" if language == "yue" else language and base_of(language)

    def rank(index: int) -> tuple[bool, ...]:
        tag, disposition = tracks[index]
        own = language_named(tag) or tag
        is_aside = bool(disposition & (_COMMENTARY | _DESCRIPTION))
        return not is_aside, own == language, own == near, bool(disposition & _DEFAULT)

    return max(range(len(tracks)), key=rank, default=0)
