"""One reader per form of input, and the table from which one is chosen."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from voxprep.corpus.items import Reading
from voxprep.corpus.readers import (
    aishell3,
    columns,
    common_voice,
    folder,
    jsonl,
    kaldi,
    lhotse,
    libritts,
    parquet,
    pipe_list,
    short_list,
    subtitles,
    vctk,
)
from voxprep.corpus.source import Source


@dataclass(frozen=True, slots=True)
class Form:
    """A form is that of a file, of a folder as a whole, or either; each has its test.

    `names` match the files that stand for a folder in which they lie. The first that matches any is used.
    """

    read: Callable[[Source], Reading]
    fits_file: Callable[[Source], bool] | None = None
    fits_folder: Callable[[Source], bool] | None = None
    names: tuple[str, ...] = ()
    is_list: bool = True


_METADATA = (r"metadata\.(csv|tsv|txt|xlsx)", r"metadata[_-]\w+\.csv")

# The first that fits is chosen, so those that need no text come first, and those that take anything last.
FORMS = {
    "recording": Form(folder.read_recording, folder.is_one_recording, is_list=False),
    "parquet": Form(parquet.read, parquet.fits, names=(r"metadata\.parquet",)),
    "kaldi": Form(kaldi.read, kaldi.fits, names=(r"wav\.scp",)),
    "lhotse": Form(lhotse.read, lhotse.fits, names=lhotse.NAMES),
    "jsonl": Form(jsonl.read, jsonl.fits, names=(r"metadata\.jsonl", r".*manifest.*\.jsonl?")),
    "subtitles": Form(subtitles.read, subtitles.fits, is_list=False),
    "aishell3": Form(aishell3.read, aishell3.fits, names=(r"content\.txt",)),
    "common-voice": Form(common_voice.read, common_voice.fits, names=(r"(validated|train|dev|test)\.tsv",)),
    "csv": Form(columns.read, columns.fits, names=_METADATA),
    "ljspeech": Form(short_list.LJSPEECH.read, short_list.LJSPEECH.fits, names=_METADATA),
    "id-text": Form(short_list.ID_TEXT.read, short_list.ID_TEXT.fits, names=_METADATA),
    "id-speaker-text": Form(short_list.SPEAKER_TEXT.read, short_list.SPEAKER_TEXT.fits, names=_METADATA),
    "id-text-speaker": Form(short_list.TEXT_SPEAKER.read, short_list.TEXT_SPEAKER.fits, names=_METADATA),
    "styletts2": Form(short_list.STYLETTS2.read, short_list.STYLETTS2.fits, names=_METADATA),
    "list": Form(pipe_list.read, lambda _: True, names=_METADATA),
    "vctk": Form(vctk.read, fits_folder=vctk.fits),
    "libritts": Form(libritts.read, fits_folder=libritts.fits),
    "folder": Form(folder.read, fits_folder=lambda _: True),
}
