"""Audits a folder of Parquet files as the notebooks read it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from voxprep.errors import UsageError, setting
from voxprep.targets.check.findings import Audit, CheckedClip
from voxprep.targets.check.report import Effect
from voxprep.targets.huggingface.target import HuggingFace
from voxprep.targets.wav_list.arrow import require_pyarrow
from voxprep.targets.wav_list.audit import REMEDIES, Row, find_list, look

_BATCH_ROWS = 16


def check(target: HuggingFace, audit: Audit) -> None:
    if target.settings.audit:
        raise UsageError(
            f"{setting('audit')} cannot hear audio inside Parquet files. Give it to voxprep prepare."
        )
    audit.remedies = REMEDIES
    if not (first := find_list(audit, "data/train*.parquet", "data/*.parquet", "*.parquet")):
        return
    files = sorted(first.parent.glob("train*.parquet" if first.name.startswith("train") else "*.parquet"))
    preset, sources, first_rate = target.settings.preset, set(), None
    audit.progress.start("check", len(files))
    with TemporaryDirectory() as scratch:
        for file in files:
            for number, row in enumerate(_rows(audit, file), 1):
                item, rate = _look(target, audit, row, Path(scratch, "clip"), f"{file.name} row {number}")
                first_rate = first_rate or rate
                if rate and rate != first_rate and preset != "csm":
                    message = f"It is at {rate} Hz, and Orpheus takes it for the first row's {first_rate}."
                    item.add("wrong-rate", message, Effect.RUINED)
                sources.add(row.get("source"))
                audit.items.append(item)
            audit.progress.advance(1)
    sources.discard(None)
    if preset == "csm" and (named := sorted(str(s) for s in sources if not str(s).isdecimal())):
        message = f"CSM takes only numbers for speakers, and source holds {named[0]!r}."
        audit.add(audit.shown(first), "bad-speaker", message, Effect.STOPS)
    elif preset != "csm" and len(sources) == 1:
        audit.note("There is one source, and the Orpheus notebook puts it before every text.")


def _rows(audit: Audit, path: Path) -> Iterator[dict[str, Any]]:
    """Give the rows. Each has under `rate` the one to which the datasets library would resample its audio."""
    pyarrow = require_pyarrow("huggingface")

    def fault(message: str, effect: Effect = Effect.STOPS) -> None:
        audit.add(audit.shown(path), "wrong-columns", message, effect)

    try:
        with path.open("rb") as file:
            table = pyarrow.parquet.ParquetFile(file)
            columns = table.schema_arrow.names
            if missing := [name for name in ("audio", "text") if name not in columns]:
                fault(f"It has no column {' or '.join(missing)}.")
                return
            if (feature := _audio_feature(table.schema_arrow.metadata)).get("_type") != "Audio":
                fault("Its metadata does not declare the column audio as Audio, so that is never decoded.")
            if "speaker" in columns and not {"source", "speaker_id"} & set(columns):
                fault("The notebooks ignore its column speaker, and read source.", Effect.FLAWED)
            for batch in table.iter_batches(_BATCH_ROWS):
                yield from (row | {"rate": feature.get("sampling_rate")} for row in batch.to_pylist())
    except (pyarrow.ArrowException, OSError, UnicodeError):
        fault("The file cannot be read as Parquet.")


def _audio_feature(metadata: dict[bytes, bytes] | None) -> dict[str, Any]:
    try:
        return dict(json.loads((metadata or {})[b"huggingface"])["info"]["features"]["audio"])
    except (KeyError, TypeError, ValueError):
        return {}


def _look(
    target: HuggingFace, audit: Audit, row: dict[str, Any], scratch: Path, name: str
) -> tuple[CheckedClip, int | None]:
    """Examine a row, and give the rate at which the notebook gets its audio."""
    audio = row["audio"] if isinstance(row["audio"], dict) else {"path": row["audio"]}
    path = audit.folder / str(audio.get("path"))
    if isinstance(content := audio.get("bytes"), bytes):
        (path := scratch).write_bytes(content)
    item, sound = look(target, Row(path, str(row["text"] or "")), name)
    return item, (row["rate"] or sound.rate) if sound else None
