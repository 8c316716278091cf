"""The clips of a Coqui config's datasets, as its common formatters find them."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from voxprep.clip import Clip, Corpus, Skip
from voxprep.errors import ClipError, InputError
from voxprep.readers.files import absolute
from voxprep.readers.textfile import read_lines
from voxprep.targets.coqui.config import CoquiConfig


class DatasetRow(NamedTuple):
    """`audio` starts from the dataset's folder. Coqui knows the speaker as `prefix` and `speaker` joined."""

    audio: str
    text: str
    speaker: str
    prefix: str = ""


Fields = list[str]
Rows = Iterator[tuple[Path, int, DatasetRow | None]]
"""A file, a line in it, and what that says, unless it is malformed."""


def _lines(file: Path) -> list[str]:
    """With their ends, which Coqui leaves in the last column."""
    *ended, last = read_lines(file)
    return [*(f"{line}\n" for line in ended), last]


def _split(file: Path, separator: str, row: Callable[[Fields], DatasetRow]) -> Rows:
    for number, line in enumerate(_lines(file), 1):
        if line.strip() and not line.startswith(("client_id\t", "wav_filename|")):
            try:
                yield file, number, row(line.split(separator))
            except IndexError:
                yield file, number, None


def _columns(separator: str, row: Callable[[Fields], DatasetRow]) -> Callable[[Path, str], Rows]:
    return lambda root, meta: _split(root / meta, separator, row)


def _table(audio: str, text: str, speaker: str, default: str, root: Path, meta: str) -> Rows:
    """Each line is parsed on its own, so that an open quotation mark cannot swallow the lines after it."""
    file = root / meta
    header, *rows = (_csv_fields(line) for line in read_lines(file))
    if audio not in header or text not in header:
        raise InputError(f"The first line of {file} must name the columns {audio} and {text}.")
    for number, fields in enumerate(rows, 2):
        named = dict(zip(header, fields, strict=False))
        if len(fields) == len(header):
            yield file, number, DatasetRow(named[audio], named[text], named.get(speaker, default))
        elif any(fields):
            yield file, number, None


def _csv_fields(line: str) -> Fields:
    try:
        fields = next(csv.reader([f"{line}\n"], delimiter="|"))
    except csv.Error:
        return [line]
    return line.split("|") if fields and fields[-1].endswith("\n") else fields


def _vctk(audio: Callable[[str, str], str], prefix: str, root: Path, meta: str) -> Rows:
    for file in sorted(root.glob("txt/*/*.txt")):
        speaker = file.parent.name
        yield (
            file,
            1,
            DatasetRow(audio(speaker, file.name.partition(".")[0]), _lines(file)[0], speaker, prefix),
        )


def _libri_tts(root: Path, meta: str) -> Rows:
    def row(fields: Fields) -> DatasetRow:
        parts = fields[0].split("_")
        return DatasetRow(f"{parts[0]}/{parts[1]}/{fields[0]}.wav", fields[2], parts[0], "LTTS_")

    for file in [root / meta] if meta else sorted(root.rglob("*trans.tsv")):
        yield from _split(file, "\t", row)


def _mailabs(root: Path, meta: str) -> Rows:
    def row(book: Path, fields: Fields) -> DatasetRow:
        return DatasetRow(str(book / "wavs" / f"{fields[0]}.wav"), fields[1].strip(), book.parent.name)

    for file in sorted(root.rglob("by_book/*male/*/*/metadata.csv")):
        yield from _split(file, "|", partial(row, file.parent))


def _mls(root: Path, meta: str) -> Rows:
    def row(fields: Fields) -> DatasetRow:
        parts = fields[0].split("_")
        audio = Path(meta).parent / "audio" / parts[0] / parts[1] / f"{fields[0]}.wav"
        return DatasetRow(str(audio), fields[1].rstrip("\n"), parts[0], "MLS_")

    return _split(root / meta, "\t", row)


def _ljspeech_test(root: Path, meta: str) -> Rows:
    for file, line, row in FORMATTERS["ljspeech"](root, meta):
        yield file, line, row and row._replace(speaker=f"ljspeech-{(line + 1) // 2}")


FORMATTERS: dict[str, Callable[[Path, str], Rows]] = {
    "baker": _columns("|", lambda f: DatasetRow(f"clips_22/{f[0]}", f[1].rstrip("\n"), "baker")),
    "brspeech": _columns("|", lambda f: DatasetRow(f[0], f[2], f[3])),
    "cml_tts": partial(_table, "wav_filename", "transcript", "client_id", "default"),
    "common_voice": _columns(
        "\t", lambda f: DatasetRow(f"clips/{f[1].replace('.mp3', '.wav')}", f[2], f[0], "MCV_")
    ),
    "coqui": partial(_table, "audio_file", "text", "speaker_name", "coqui"),
    "css10": _columns("|", lambda f: DatasetRow(f[0], f[1], "css10")),
    "kokoro": _columns("|", lambda f: DatasetRow(f"wavs/{f[0]}.wav", f[2].replace(" ", ""), "kokoro")),
    "kss": _columns("|", lambda f: DatasetRow(f[0], f[2], "kss")),
    "libri_tts": _libri_tts,
    "ljspeech": _columns("|", lambda f: DatasetRow(f"wavs/{f[0]}.wav", f[2], "ljspeech")),
    "ljspeech_test": _ljspeech_test,
    "mailabs": _mailabs,
    "mls": _mls,
    "mozilla": _columns("|", lambda f: DatasetRow(f"wavs/{f[1].strip()}", f[0].strip(), "mozilla")),
    "ruslan": _columns("|", lambda f: DatasetRow(f"RUSLAN/{f[0]}.wav", f[1], "ruslan")),
    "thorsten": _columns("|", lambda f: DatasetRow(f"wavs/{f[0]}.wav", f[1], "thorsten")),
    "tweb": _columns("\t", lambda f: DatasetRow(f"{f[0]}.wav", f[1], "tweb")),
    "vctk": partial(_vctk, "wav48_silence_trimmed/{}/{}_mic1.flac".format, "VCTK_"),
    "vctk_old": partial(_vctk, "wav48/{}/{}.wav".format, "VCTK_old_"),
}


def read_datasets(config: CoquiConfig, *, validation: bool) -> Corpus:
    """Every row of the training lists, and of the validation lists if asked, as a clip or a skip."""
    if not config.datasets:
        raise InputError(f"{config.file} lists no datasets.")
    corpus = Corpus("Coqui config", config.roots[0] or config.file.parent)
    first: dict[Path, Clip] = {}
    corpus.clips = clips = list[Clip]()
    for dataset, root in zip(config.datasets, config.roots, strict=True):
        for clip in _items(config, dataset, root, validation):
            if isinstance(clip, Skip):
                corpus.skipped.append(clip)
            elif error := _objection(clip, first.setdefault(clip.source, clip)):
                corpus.skipped.append(clip.skipped(error))
            else:
                clips.append(clip)
    if not corpus.clips and not corpus.skipped:
        raise InputError(f"The datasets of {config.file} hold no clips. Check their paths and formatters.")
    return corpus


def _items(
    config: CoquiConfig, dataset: Mapping[str, Any], root: Path | None, validation: bool
) -> Iterator[Clip | Skip]:
    name = str(dataset.get("formatter") or dataset.get("name") or "").lower()
    if name not in FORMATTERS:
        raise InputError(
            f"{config.file} names the formatter {name!r}, which is unknown. "
            f"voxprep has {', '.join(FORMATTERS)}."
        )
    if root is None:
        raise InputError(f"{config.file} names the dataset {dataset['path']}, and there is no such folder.")
    lists = [dataset.get("meta_file_train") or ""]
    lists += [dataset["meta_file_val"]] if validation and dataset.get("meta_file_val") else []
    try:
        rows = [row for meta in dict.fromkeys(map(str, lists)) for row in FORMATTERS[name](root, meta)]
    except OSError as error:
        raise InputError(
            f"{error.filename}, a list of {config.file}, cannot be read: {error.strerror}."
        ) from None
    for file, line, row in rows:
        if row is None:
            message = f"The line does not have the columns of the {name} format. Mend it, or remove it."
            yield Skip(str(file), line, "malformed-line", message, str(file))
        elif row.speaker not in (dataset.get("ignored_speakers") or ()):
            source, language = absolute(root / row.audio), dataset.get("language") or None
            yield Clip(
                source,
                name=source.name,
                speaker=row.prefix + row.speaker,
                language=language,
                text=row.text,
                listed_in=file,
                line=line,
            )


def _objection(clip: Clip, first: Clip) -> ClipError | None:
    if clip is not first:
        return ClipError(
            "duplicate", f"Line {first.line} of {first.listed_in} has this recording, and is used."
        )
    if not clip.source.is_file():
        return ClipError("missing-audio", "There is no such file. Check the dataset's path and formatter.")
    return None
